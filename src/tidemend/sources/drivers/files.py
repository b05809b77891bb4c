"""Find a driver's files, and read them as one."""

from collections.abc import Sequence
from dataclasses import dataclass
from pathlib import Path

import numpy as np
import pandas as pd

from tidemend.catalog.entries import Driver, StationSettings, TableDriver
from tidemend.errors import TidemendError
from tidemend.records.drivers import QUANTITIES, DriverReadings, check_quantities
from tidemend.records.hours import HOURS_PER_DAY
from tidemend.sources.drivers.table import read_driver_table
from tidemend.sources.files import Hashes, InputFile, digest, find_files, read_file

_WIDEST_SPACING_HOURS = HOURS_PER_DAY + 1  # the day on which summer time ends


class ChangedMeanwhile(TidemendError):
    """What was read is not what the version would say it was made of."""


@dataclass(frozen=True)
class DriverFiles:
    """Found, but not yet read."""

    source: Driver
    paths: tuple[Path, ...] = ()
    hashes: Hashes = ()
    problem: str = ""  # why there are none

    @staticmethod
    def find(source: Driver, base: Path) -> "DriverFiles":
        try:
            paths = tuple(find_files(source.path, base))
            return DriverFiles(source, paths, tuple((path.name, digest(path)) for path in paths))
        except (TidemendError, OSError) as error:
            return DriverFiles(source, problem=str(error))

    @property
    def origin(self) -> str:
        return self.source.model_dump_json(exclude_unset=True)

    def read(self, station: StationSettings) -> DriverReadings:
        if self.problem:
            raise TidemendError(self.problem)
        parts = []
        for path, (_, sha256) in zip(self.paths, self.hashes, strict=True):
            file = read_file(path)
            if file.digest != sha256:
                raise ChangedMeanwhile(f"{file.name} changed during the run. Run again")
            parts += self._read_one(file, station)
        return merged(parts)

    def _read_one(self, file: InputFile, station: StationSettings) -> list[DriverReadings]:
        from tidemend.sources.drivers.era5 import read_era5

        if isinstance(self.source, TableDriver):
            return [read_driver_table(file, self.source)]
        if station.latitude is None or station.longitude is None:
            raise TidemendError("ERA5 is read at the station's position: set its `longitude` (--longitude)")
        return read_era5(file, station.latitude, station.longitude)


def merged(parts: Sequence[DriverReadings]) -> DriverReadings:
    """Where two give one time, the later wins, as a revision would."""
    name, series = " to ".join(dict.fromkeys([parts[0].name, parts[-1].name])), {}
    for quantity in QUANTITIES:
        if pieces := [part.series[quantity] for part in parts if quantity in part.series]:
            series[quantity] = pd.concat(pieces).groupby(level=0).last()
            spacing = np.diff(series[quantity].index)
            if len(spacing) and np.median(spacing) > _WIDEST_SPACING_HOURS:
                raise TidemendError(
                    f"{name} gives {quantity} every {np.median(spacing) / HOURS_PER_DAY:.0f} days, "
                    "and a driver needs daily values or finer"
                )
    try:
        check_quantities(set(series))
    except ValueError as error:
        raise TidemendError(f"{name} holds {', '.join(series) or 'nothing'}, but {error}") from None
    return DriverReadings(name, series, tuple(f"{part.name}: {text}" for part in parts for text in part.warnings))
