"""Read a driver's named columns, hourly to daily, by the readers of levels."""

import re
from dataclasses import replace

import numpy as np
import pandas as pd

from tidemend.catalog.feeds import DriverColumn, TableDriver, TableLayout
from tidemend.catalog.zones import parse_zone
from tidemend.errors import TidemendError
from tidemend.records.drivers import QUANTITIES, DriverReadings, Quantity
from tidemend.records.hours import HOURS_PER_DAY, MINUTES_PER_HOUR, SECONDS_PER_HOUR
from tidemend.records.readings import Quality
from tidemend.sources.files import InputFile, reading
from tidemend.sources.formats import parse
from tidemend.sources.netcdf import SIGNATURES
from tidemend.sources.parsed import Parsed, to_middles, utc_hours
from tidemend.sources.sheets import sheets

_HEADER_LINES = 100
_NOON = HOURS_PER_DAY / 2
_UNUSABLE = (Quality.DOUBTFUL, Quality.BAD)  # a value that the provider estimated still guides a fill


def read_driver_table(file: InputFile, driver: TableDriver) -> list[DriverReadings]:
    """A part for each quantity."""
    settings = driver.model_dump(include=set(TableLayout.model_fields))
    with reading(file):
        columns = driver.columns or _named_as_quantities(file, driver)
        wanted = {quantity: DriverColumn(level=name, **settings) for quantity, name in columns.items()}
        parsed = {quantity: parse(file, given) for quantity, given in wanted.items()}
        wind = [quantity for quantity in QUANTITIES if quantity in parsed and quantity.startswith("wind")]
        for quantity in wind[1:]:  # a logger may average the speed and sample the direction, and they must stay a pair
            stated = replace(parsed[quantity].stated, stamps=parsed[wind[0]].stated.stamps)
            parsed[quantity] = replace(parsed[quantity], stated=stated)
        return [_as_driver(file.name, quantity, parsed[quantity], given) for quantity, given in wanted.items()]


def _as_driver(name: str, quantity: Quantity, parsed: Parsed, given: DriverColumn) -> DriverReadings:
    """From one column of the file with that `name`."""
    stated = parsed.stated
    if not parsed.has_clock:  # a value for a whole day stands for its middle
        stated = replace(stated, zone=stated.zone or given.timezone or "UTC", stamps="middle")
        parsed = replace(parsed, seconds=parsed.seconds + _NOON * SECONDS_PER_HOUR, stated=stated)
    hours = utc_hours(parsed, given)
    shifts = to_middles(hours, (parsed.has_clock and given.stamps) or stated.stamps, given.interval_minutes)
    is_missing = np.isin(parsed.values, (*(given.missing or ()), *(stated.missing or ())))
    is_known = np.isfinite(parsed.values + hours) & ~is_missing
    is_marked = is_known & np.isin(parsed.quality, _UNUSABLE)
    is_usable = is_known & ~is_marked
    if not is_usable.any():
        raise TidemendError(f"its column {given.level!r} holds no numbers, or only those that are marked as bad")
    marked = f"left out {is_marked.sum():,} value(s) of {quantity} that are marked as doubtful or bad"
    return DriverReadings(
        name,
        {quantity: pd.Series(parsed.values, hours + shifts)[is_usable]},
        (*parsed.warnings, *[marked] * bool(is_marked.any())),
        credit=stated.credit,
        identity=() if given.ignore_header else stated.identity,
        moved_hours={quantity: float(np.median(shifts)) + _moved_by_zone_column(parsed, given)},
    )


def _moved_by_zone_column(parsed: Parsed, given: DriverColumn) -> float:
    """The hours from where the catalog's zone would put the first stamp to where the file's own zone does."""
    minutes_east = float(np.ravel(parsed.offset_minutes)[0])
    if not (parsed.has_zone_column and given.timezone) or given.ignore_header or np.isnan(minutes_east):
        return 0.0
    assumed = parse_zone(given.timezone).utcoffset(pd.Timestamp(parsed.seconds[0], unit="s").to_pydatetime())
    return assumed / pd.Timedelta(hours=1) - minutes_east / MINUTES_PER_HOUR


def _named_as_quantities(file: InputFile, driver: TableDriver) -> dict[Quantity, str]:
    by_sheet = {} if file.data.startswith(SIGNATURES) else sheets(file, driver)
    header = " ".join(line for lines in by_sheet.values() for line in lines[:_HEADER_LINES])
    if named := {quantity: str(quantity) for quantity in QUANTITIES if re.search(rf"\b{quantity}\b", header)}:
        return named
    raise TidemendError(f"say with `columns` which of its columns hold any of {', '.join(QUANTITIES)}")
