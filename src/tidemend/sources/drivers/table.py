"""Read drivers from the named columns of a table, hourly to daily."""

import re
from dataclasses import replace

import numpy as np
import pandas as pd

from tidemend.catalog.entries import TableDriver, TableFormat, TableLayout
from tidemend.errors import TidemendError
from tidemend.records.drivers import QUANTITIES, DriverReadings, Quantity
from tidemend.records.hours import SECONDS_PER_HOUR
from tidemend.sources.files import InputFile, reading
from tidemend.sources.parsed import utc_hours
from tidemend.sources.sheets import sheets
from tidemend.sources.table import levels
from tidemend.sources.table.reader import read_table

_HEADER_LINES = 100
_NOON = 12  # a value for a whole day stands for its middle


def read_driver_table(file: InputFile, source: TableDriver) -> DriverReadings:
    with reading(file):
        wanted = source.columns or _named_as_quantities(file, source)
        given = TableFormat(
            level=next(iter(wanted.values())), **source.model_dump(include=set(TableLayout.model_fields))
        )
        table = read_table(file, given, also=lambda _: list(wanted.values()), setting="columns")
        parsed = table.parsed
        if not table.has_clock:
            stated = replace(parsed.stated, zone=source.timezone or "UTC")
            parsed = replace(parsed, seconds=parsed.seconds + _NOON * SECONDS_PER_HOUR, stated=stated)
        hours, numbers = utc_hours(parsed, given), levels.to_numbers(table.cells, units=None, decimal=source.decimal)
        numbers[np.isin(numbers, source.missing or ())] = np.nan
        series = {}
        for quantity, name in wanted.items():
            values = numbers[table.others[name]]
            series[quantity] = pd.Series(values, hours)[np.isfinite(values + hours)]
            if series[quantity].empty:
                raise TidemendError(f"its column {name!r} holds no numbers")
    return DriverReadings(file.name, series, parsed.warnings)


def _named_as_quantities(file: InputFile, source: TableDriver) -> dict[Quantity, str]:
    header = " ".join(line for lines in sheets(file, source).values() for line in lines[:_HEADER_LINES])
    if named := {quantity: str(quantity) for quantity in QUANTITIES if re.search(rf"\b{quantity}\b", header)}:
        return named
    raise TidemendError(f"say with `columns` which of its columns hold any of {', '.join(QUANTITIES)}")
