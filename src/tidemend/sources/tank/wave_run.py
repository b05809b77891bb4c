"""Read a wave run of the catalog, and bring it to full scale."""

from dataclasses import replace
from pathlib import Path

import numpy as np

from tidemend.catalog.entries import WaveRun
from tidemend.errors import TidemendError
from tidemend.records.arrays import Array
from tidemend.sources.files import find_files
from tidemend.sources.tank.basin import read_basin
from tidemend.sources.tank.hos_nwt import read_positions, read_probes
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


def read_wave_run(run: WaveRun, files: list[Path]) -> Sea:
    tank = read_probes(files[0]) if run.kind == "hos_nwt" else read_basin(files[0], run.units)
    tank = replace(tank, depth=run.depth or tank.depth)
    if set(run.targets) - set(tank.probes) or len(set(run.targets)) < len(run.targets):
        raise TidemendError(f"`targets` must be distinct probes of {files[0].name}: {', '.join(tank.probes)}")
    positions = _positions(run, files, tank.probes)
    drop_s = start_up_s(tank, positions) if run.start_up_s is None else run.start_up_s
    return to_full_scale(tank, positions, scale=run.scale, step_s=run.step_s, drop_s=drop_s)
