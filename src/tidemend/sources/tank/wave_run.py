"""Read a wave run, from its entry in the catalog or from its file alone."""

from dataclasses import replace
from pathlib import Path

import numpy as np

from tidemend.catalog.entries import WaveRun
from tidemend.errors import TidemendError
from tidemend.records.arrays import Array
from tidemend.sources.files import find_files
from tidemend.sources.tank.basin import read_basin, read_unconverted
from tidemend.sources.tank.hos_nwt import is_hos_nwt, read_positions, read_probes
from tidemend.waves.sea import Sea, start_up_s, to_full_scale


def wave_files(run: WaveRun, base: Path) -> list[Path]:
    """The elevations' file, and the positions' if they are in one."""
    patterns = [run.path, *([run.positions] if isinstance(run.positions, str) else [])]
    files = find_files(patterns, base)
    if len(files) != len(patterns):
        raise TidemendError(f"`path` and `positions` must each name one file, and they name {len(files)}")
    return files


def _positions(run: WaveRun, files: list[Path], probes: tuple[str, ...]) -> Array:
    if isinstance(run.positions, dict):
        if run.positions.keys() != set(probes):
            raise TidemendError(f"`positions` must name exactly the probes of {files[0].name}: {', '.join(probes)}")
        return np.array([run.positions[probe] for probe in probes])
    positions = read_positions(files[1]) if isinstance(run.positions, str) else np.array(run.positions)
    if len(positions) != len(probes):
        raise TidemendError(f"{files[0].name} has {len(probes)} probes, but `positions` gives {len(positions)}")
    return positions


def read_tank(run: WaveRun, files: list[Path]) -> Sea:
    """In metres at model scale, with the probes' positions."""
    tank = read_probes(files[0]) if run.kind == "hos_nwt" else read_basin(files[0], run.units)
    return replace(tank, depth=run.depth or tank.depth, positions=_positions(run, files, tank.probes))


def read_wave_run(run: WaveRun, files: list[Path]) -> Sea:
    """At full scale and on the forecast's step, without the start-up."""
    tank = read_tank(run, files)
    if set(run.targets) - set(tank.probes) or len(set(run.targets)) < len(run.targets):
        raise TidemendError(f"`targets` must be distinct probes of {files[0].name}: {', '.join(tank.probes)}")
    positions = np.asarray(tank.positions)
    drop_s = start_up_s(tank, positions) if run.start_up_s is None else run.start_up_s
    return to_full_scale(tank, positions, scale=run.scale, step_s=run.step_s, drop_s=drop_s)


def read_recording(path: Path, units: str | None, positions: Path | None) -> tuple[Sea, str | None]:
    """A file of either kind in its own numbers, and their units if these are given or stated.

    Without a file of `positions`, HOS-NWT's probes have those of a prob.inp beside their file.
    """
    if is_hos_nwt(path):
        tank, units = read_probes(path, units), "m"
        beside = path.with_name("prob.inp")
        positions = positions or (beside if beside.is_file() else None)
    else:
        tank, units = read_unconverted(path, units)
    if positions is None:
        return tank, units
    places = read_positions(positions)
    if len(places) != len(tank.probes):
        raise TidemendError(f"{path.name} has {len(tank.probes)} probes, but {positions} gives {len(places)}")
    return replace(tank, positions=places), units
