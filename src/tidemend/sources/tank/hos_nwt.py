"""HOS-NWT's probes.dat and prob.inp."""

import re
from pathlib import Path

import numpy as np

from tidemend.errors import TidemendError
from tidemend.records.arrays import Array
from tidemend.sources.files import read_file
from tidemend.waves.sea import Sea
from tidemend.waves.theory import GRAVITY

# Each setting's key, and its description in the oldest files, which have no keys.
_SETTINGS = {"h": r"depth", "f_out": r"f_out", "Tramp": r"^ramp duration", "iramp": r"no time ramp"}


def _floats(text: str) -> str:
    """Fortran's exponents as Python's: D for E, and no letter at all before three digits."""
    return re.sub(r"(?<=\d)(?=[+-]\d{3}\b)", "E", text.upper().replace("D", "E"))


def _setting(header: list[str], key: str) -> float | None:
    for line in header:
        new, old = re.search(rf"::\s*{key}::\s*(\S+)", line), re.match(r"#\s*([-+.\dEeDd]+)\s*!\s*(.*)", line)
        if match := new or (old if old and re.search(_SETTINGS[key], old[2]) else None):
            return float(_floats(match[1]))
    return None


def is_hos_nwt(path: Path) -> bool:
    return b"\nVARIABLES" in read_file(path).data[:50_000]


def read_probes(path: Path, units: str | None = None) -> Sea:
    """The elevations at model scale. `units` are those that the user gave, if any."""
    if units not in (None, "m"):
        raise TidemendError(f"{path.name} is HOS-NWT's, and states its own units. Leave out --units")
    file = read_file(path)
    data, lines = file.data, file.lines()
    first = next((number for number, line in enumerate(lines[:500], 1) if line.lstrip().startswith("VARIABLES")), None)
    if first is None:
        raise TidemendError(f"{path.name} has no VARIABLES line, so it is not HOS-NWT's probes.dat")
    names = re.findall(r'"([^"]*)"', lines[first - 1])
    columns = {match[1]: c for c, name in enumerate(names) if (match := re.fullmatch(r"(?:eta)?(p\d+)(?:/h)?", name))}
    depth, rate = _setting(lines[:first], "h"), _setting(lines[:first], "f_out")
    if not columns or not depth or not rate:
        raise TidemendError(f"{path.name} lacks the elevations p1, p2, ..., or the depth and f_out in its header")
    table = _rows(lines, first, len(names), path, is_whole=data.rstrip(b" ").endswith((b"\n", b"\r")))
    time_unit = np.sqrt(depth / GRAVITY)
    printed = table[:, 0] * (time_unit if "sqrt" in names[0] else 1)
    elevation = table[:, list(columns.values())] * (depth if "sqrt" in names[0] else 1)
    wild = ~(np.abs(elevation) <= depth).all(axis=1)
    if wild.any():
        raise TidemendError(
            f"{path.name}: the run diverged at {printed[np.argmax(wild)]:.2f} s (model scale), "
            "where an elevation is not finite or exceeds the depth"
        )
    # The printed time has too few digits to use, but it tells whether f_out is dimensional.
    for step in (1 / rate, time_unit / rate):
        if np.all(np.abs(printed - printed[0] - np.arange(len(printed)) * step) <= 1.5e-4 * printed + 0.3 * step):
            ramp = (_setting(lines[:first], "Tramp") or 0) if _setting(lines[:first], "iramp") != 0 else 0
            return Sea(tuple(columns), elevation, float(step), float(printed[0]), depth, ramp)
    raise TidemendError(
        f"{path.name}: its times do not advance evenly at f_out = {rate:g}; rows may be missing or repeated"
    )


def _rows(lines: list[str], first: int, width: int, path: Path, *, is_whole: bool) -> Array:
    rows = []
    for number, line in enumerate(lines[first:], first + 1):
        cells = re.sub(r"\*+", " NAN ", _floats(line)).split()  # Fortran prints asterisks for an overflow
        if not cells or (number == len(lines) and not is_whole and len(line) < len(lines[number - 2])):
            continue  # a run that was stopped may end in mid-row
        try:
            rows.append(np.array(cells, float).reshape(width))
        except ValueError:
            raise TidemendError(f"{path.name} line {number} is not a row of {width} numbers") from None
    if len(rows) < 2:
        raise TidemendError(f"{path.name} holds no rows of elevations")
    return np.array(rows)


def read_positions(path: Path) -> Array:
    """Each probe's x, in the file's order, which is that of the columns."""
    try:
        return np.array(
            [float(_floats(line.replace(",", " ").split()[0])) for line in read_file(path).lines() if line.strip()]
        )
    except ValueError as error:
        raise TidemendError(f"{path.name} should have a probe a line, with its x in metres first: {error}") from error
