"""Read a driver's files as one."""

from collections.abc import Sequence

import numpy as np
import pandas as pd

from tidemend.catalog.entries import StationSettings
from tidemend.catalog.feeds import Driver, TableDriver
from tidemend.errors import TidemendError
from tidemend.records.drivers import QUANTITIES, DriverReadings, check_quantities
from tidemend.records.hours import HOURS_PER_DAY
from tidemend.sources.drivers.table import read_driver_table
from tidemend.sources.files import InputFile
from tidemend.sources.merging import common_identity

_WIDEST_SPACING_HOURS = HOURS_PER_DAY + 1  # the day on which summer time ends


def read_driver(file: InputFile, driver: Driver, station: StationSettings) -> list[DriverReadings]:
    """What one file holds. It may come in several parts."""
    from tidemend.sources.drivers.era5 import read_era5

    if isinstance(driver, TableDriver):
        return read_driver_table(file, driver)
    if station.latitude is None or station.longitude is None:
        raise TidemendError("ERA5 is read at the station's position: set its `longitude` (--longitude)")
    return read_era5(file, station.latitude, station.longitude)


def merged(parts: Sequence[DriverReadings]) -> DriverReadings:
    """Where two give one time, the later wins, as a revision would."""
    name, series = " to ".join(dict.fromkeys([parts[0].name, parts[-1].name])), {}
    identity = common_identity(parts, "List them as different drivers")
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
    warnings = tuple(dict.fromkeys(f"{part.name}: {text}" for part in parts for text in part.warnings))
    credit = next((part.credit for part in parts if part.credit), None)
    moved = {quantity: hours for part in reversed(parts) for quantity, hours in part.moved_hours.items()}
    return DriverReadings(name, series, warnings, credit=credit, identity=identity, moved_hours=moved)
