"""Read drivers from the named columns of a table, hourly to daily."""

import re
from dataclasses import replace

import numpy as np
import pandas as pd

from tidemend.catalog.entries import TableDriver, TableFormat, TableLayout
from tidemend.errors import TidemendError
from tidemend.records.drivers import QUANTITIES, DriverReadings, Quantity
from tidemend.records.hours import SECONDS_PER_HOUR
from tidemend.sources.files import InputFile
from tidemend.sources.table import levels
from tidemend.sources.table.cells import sheets
from tidemend.sources.table.layout import column_of
from tidemend.sources.table.rows import cut, find_table
from tidemend.sources.table.stamps import ABSENT, HOUR

_HEADER_LINES = 100
_NOON = 12  # a value for a whole day stands for its middle


def read_driver_table(file: InputFile, source: TableDriver) -> DriverReadings:
    contents = sheets(file, source.sheet)
    try:
        return _read(file, contents, source)
    except TidemendError as error:
        raise TidemendError(f"{file.name}: {error}") from error


def _named_as_quantities(contents: dict[str, list[str]]) -> dict[Quantity, str]:
    words = {word for lines in contents.values() for word in re.findall(r"\w+", " ".join(lines[:_HEADER_LINES]))}
    if named := {quantity: str(quantity) for quantity in QUANTITIES if quantity in words}:
        return named
    raise TidemendError(f"say with `columns` which of its columns hold any of {', '.join(QUANTITIES)}")


def _read(file: InputFile, contents: dict[str, list[str]], source: TableDriver) -> DriverReadings:
    layout_settings = source.model_dump(include=set(TableLayout.model_fields))
    wanted = source.columns or _named_as_quantities(contents)
    given = TableFormat(level=next(iter(wanted.values())), **layout_settings)
    grid, layout = find_table(contents, given, setting="columns")
    columns = [column_of(layout.names, name, "columns") for name in wanted.values()]
    rows = cut(grid, replace(layout, levels=columns))
    is_daily = (rows.fields[rows.is_dated, HOUR] == ABSENT).all()
    if is_daily and not source.timezone:
        given = given.model_copy(update={"timezone": "UTC"})
    stamped = rows.in_utc(given, layout.stated_zone, np.array([_NOON if is_daily else 0]))
    values = levels.to_numbers(rows.cells, units=None, decimal=source.decimal)[rows.codes]
    values[np.isin(values, source.missing or ())] = np.nan
    hours, series = stamped.seconds[:, 0] / SECONDS_PER_HOUR, {}
    for (quantity, name), column in zip(wanted.items(), values.T, strict=True):
        series[quantity] = pd.Series(column, hours)[np.isfinite(column + hours)]
        if series[quantity].empty:
            raise TidemendError(f"its column {name!r} holds no numbers")
    return DriverReadings(file.name, series, tuple(stamped.problems))
