"""UHSLC's four file formats: NetCDF, CSV, ERDDAP CSV and the legacy 80 columns."""

import io
import re
from dataclasses import replace
from pathlib import Path

import numpy as np

from tidemend.catalog import TableFormat
from tidemend.errors import TidemendError
from tidemend.readings import Readings
from tidemend.series import Array, hour_of, to_hours
from tidemend.sources.files import read_bytes, to_lines
from tidemend.sources.merging import FileRows, merge
from tidemend.sources.table.reader import read_table

CREDIT = (
    "University of Hawaii Sea Level Center: Caldwell, Merrifield and Thompson (2015), "
    "Joint Archive for Sea Level, doi:10.7289/V5V40S7W"
)
FAST_DELIVERY = "fast delivery"
_MISSING = -32767
_NETCDF = (b"CDF", b"\x89HDF")
_LEGACY_HEADER = re.compile(r"(\d{3})(.).{40}\d{4} (\d\d)(\d{3})([NS]) (\d{3})(\d{3})([EW]) (.{4}) . (.{5})(.)")


def is_self_describing(path: Path) -> bool:
    """Whether the file shows itself to be UHSLC's, so that its units and time zone are known."""
    data = read_bytes(path)[:2000]
    start = data.decode("latin-1")
    named = re.match(r"[hd]\d{3}[a-z]?\b", path.name) and re.match(r"\W*\d{4}\W+\d", data.decode("ascii", "ignore"))
    return bool(
        data.startswith(_NETCDF)
        or _LEGACY_HEADER.match(start)
        or named
        or re.search(r"sea_level.*\s+.*millimeters", start)
    )


def read_uhslc(paths: list[Path]) -> list[Readings]:
    """A series for each version and tier among the files: the latest version first, and fast delivery last."""
    groups: dict[tuple[str | None, bool], list[tuple[FileRows, float]]] = {}
    for path in paths:
        for rows, provisional, reference_offset in _read_file(path):
            groups.setdefault((rows.readings.datum, provisional), []).append((rows, reference_offset))
    if len({datum.split()[1][:3] for datum, _ in groups if datum}) > 1:
        raise TidemendError(f"{paths[0].name} to {paths[-1].name} are files of different UHSLC stations")
    series = []
    for (datum, provisional), files in groups.items():
        # Files of one version whose reference offsets differ are put on the first one's zero.
        level = [
            replace(f, readings=replace(f.readings, level=f.readings.level + offset - files[0][1]))
            for f, offset in files
        ]
        merged = merge(level)
        name = (datum or merged.name) + ", provisional" * provisional
        series.append(replace(merged, name=name, credit=CREDIT))
    return sorted(
        series, key=lambda r: (FAST_DELIVERY not in r.name, "provisional" not in r.name, r.datum or ""), reverse=True
    )


def _datum(station: str, version: str) -> str:
    """Versions share no benchmark, so each is a datum of its own."""
    return f"UHSLC {station}{version.lower()}" if version.strip() else f"UHSLC {station} {FAST_DELIVERY}"


def _read_file(path: Path) -> list[tuple[FileRows, bool, float]]:
    """Its rows by tier, each with whether they are provisional and the metres from their zero to the staff's."""
    data = read_bytes(path)
    named = re.match(r"[hi](\d{3})([a-z]?)\b", path.name)
    datum = _datum(named[1], named[2]) if named else None
    if data.startswith(_NETCDF) or path.suffix == ".nc":
        return _read_netcdf(data, path, datum)
    if _LEGACY_HEADER.match(data[:80].decode("latin-1")):
        return _read_legacy(to_lines(data, path), path)
    is_erddap = b"sea_level" in data[:2000]
    rows = read_table(
        path, TableFormat(units="mm", timezone="UTC", missing=(_MISSING,), level="sea_level" if is_erddap else None)
    )
    # ERDDAP's stamps may read 22:59:59.
    return [
        (replace(rows, readings=replace(rows.readings, hours=_on_the_hour(rows.readings.hours), datum=datum)), False, 0)
    ]


def _on_the_hour(hours: Array) -> Array:
    return np.where(np.abs(hours - np.round(hours)) < 1 / 60, np.round(hours), hours)


def _read_netcdf(data: bytes, path: Path, datum: str | None) -> list[tuple[FileRows, bool, float]]:
    import xarray as xr

    try:
        # netCDF4 reads zeros past the end of a classic file that was cut off, where scipy refuses it.
        engine = "scipy" if data[:4] in (b"CDF\x01", b"CDF\x02") else "netcdf4"
        dataset = xr.load_dataset(io.BytesIO(data) if engine == "scipy" else data, engine=engine, decode_times=False)
        hours = _on_the_hour(to_hours(xr.decode_cf(dataset[["time"]])["time"].values))
        level = dataset["sea_level"].transpose(..., "time").values.astype(float).reshape(-1, len(hours))
    except (OSError, ValueError, KeyError, TypeError, IndexError, RuntimeError) as error:
        raise TidemendError(
            f"{path.name} is not a whole UHSLC NetCDF file with `sea_level` on `time` ({error})"
        ) from error
    if len(level) != 1:
        raise TidemendError(f"{path.name} holds {len(level)} records, and a source is one")
    if len(hours) > 1 and np.median(np.diff(hours)) >= 23:
        raise TidemendError(f"{path.name} holds daily values, which cannot show the tide. Give the hourly file")
    units = dataset["sea_level"].attrs.get("units", "mm")
    if units not in ("mm", "millimeters", "millimetres"):
        raise TidemendError(f"{path.name} gives the level in {units}, and UHSLC's files are in millimetres")

    def field(name: str) -> str:
        values = dataset[name].values.ravel() if name in dataset.variables else np.zeros(0)
        return "".join(value.decode("latin-1") if isinstance(value, bytes) else str(value) for value in values).strip()

    if field("uhslc_id").isdigit() and (field("version") or not datum):
        datum = _datum(f"{int(field('uhslc_id')):03}", field("version"))
    position = (float(field("lat")), (float(field("lon")) + 180) % 360 - 180) if field("lat") and field("lon") else None
    provisional = np.zeros(len(hours), bool)
    if field("last_rq_date"):
        epoch = hour_of(dataset["time"].attrs["units"].partition("since")[2].strip())
        provisional = ~(hours <= np.round(epoch + 24 * float(field("last_rq_date"))))
    valid = np.isfinite(level[0]) & (level[0] != _MISSING)
    untied = ((hours[0], hours[-1]),) if field("reference_code") == "X" else ()
    tiers = []
    for tier in sorted(set(provisional[valid])) or [False]:
        at = np.flatnonzero(valid & (provisional == tier))
        readings = Readings(
            path.name,
            hours[at],
            level[0, at] / 1000,
            datum=datum,
            untied=untied,
            position=position,
            notes=("UHSLC NetCDF",),
        )
        tiers.append((FileRows(readings, at + 1), bool(tier), 0.0))
    return tiers


def _read_legacy(lines: list[str], path: Path) -> list[tuple[FileRows, bool, float]]:
    """A part for each header, since years are often strung together in one file."""
    starts = [number for number, line in enumerate(lines) if _LEGACY_HEADER.match(line)]
    parts = []
    for start, stop in zip(starts, [*starts[1:], len(lines)], strict=True):
        head = _LEGACY_HEADER.findall(lines[start])[0]
        rows, number = [], start
        try:
            hours_east, reference_offset = int(head[8]) / 10, int(head[9]) / 1000
            for number in range(start + 1, stop):
                line = lines[number]
                if line.strip():
                    if len(line) < 80 or line[19] not in "12":
                        raise ValueError("it is not 80 columns with a half-day in column 20")
                    day = np.datetime64(f"{int(line[11:15]):04}-{int(line[15:17]):02}-{int(line[17:19]):02}")
                    first = to_hours(day) + 12 * (int(line[19]) - 1) - hours_east
                    rows += [(number + 1, first + k, int(line[20 + 5 * k : 25 + 5 * k])) for k in range(12)]
        except ValueError as error:
            raise TidemendError(f"{path.name} line {number + 1} is not in UHSLC's legacy format: {error}") from error
        table = np.array([row for row in rows if row[2] != 9999]).reshape(-1, 3)
        latitude = (int(head[2]) + int(head[3]) / 600) * (1 if head[4] == "N" else -1)
        longitude = (int(head[5]) + int(head[6]) / 600) * (1 if head[7] == "E" else -1)
        untied = ((table[0, 1], table[-1, 1]),) if head[10] == "X" and len(table) else ()
        readings = Readings(
            path.name,
            table[:, 1],
            table[:, 2] / 1000,
            datum=_datum(head[0], head[1]),
            untied=untied,
            position=(round(latitude, 3), round(longitude, 3)),
            notes=("UHSLC legacy format",),
        )
        parts.append((FileRows(readings, table[:, 0].astype(int)), False, reference_offset))
    return parts
