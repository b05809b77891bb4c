"""Tables of wave elevations: time in seconds, then a column for each probe."""

from dataclasses import replace
from pathlib import Path

import numpy as np
import pandas as pd

from tidemend.catalog.feeds import TableLayout
from tidemend.catalog.fields import METRES_IN
from tidemend.errors import TidemendError
from tidemend.sources.files import read_file
from tidemend.sources.parsed import settle_units
from tidemend.sources.sheets import sheets
from tidemend.sources.table import header, levels
from tidemend.sources.table.cells import Grid, grids, usual_width
from tidemend.waves.sea import Sea, evenly_sampled

_FIRST_DAY_NUMBER = 10_000  # from here on, more likely a spreadsheet's date than a time in seconds


def _is_data(row: list[str]) -> bool:
    return (
        bool(row)
        and levels.is_number(row[0])
        and all(levels.is_number(cell) or levels.is_blank(cell) for cell in row[1:])
    )


def _find_grid(path: Path) -> Grid:
    for lines in sheets(read_file(path), TableLayout()).values():
        for grid in grids(lines):
            rows = list(grid.sample(0).values())
            if rows and usual_width(rows) > 1 and np.mean([_is_data(row) for row in rows]) > 0.8:
                return grid
    raise TidemendError(
        f"{path.name} is not a table of numbers with the time in seconds first, then a column for each probe"
    )


def read_basin(path: Path, units: str | None) -> Sea:
    """The elevations in metres."""
    tank, units = read_unconverted(path, units)
    return replace(tank, elevation=tank.elevation * METRES_IN[_settled(path, units, None)])


def _settled(path: Path, given: str | None, stated: str | None) -> str:
    try:
        return settle_units(given, stated)
    except TidemendError as error:
        raise TidemendError(f"{path.name}: {error}") from error


def read_unconverted(path: Path, units: str | None) -> tuple[Sea, str | None]:
    """The file's own numbers, and their units if these are given or stated."""
    grid = _find_grid(path)
    rows = {number: row for number, line in enumerate(grid.lines, 1) if (row := grid.split(line.lstrip("#%")))}
    data = [number for number, row in rows.items() if _is_data(row)]
    width = max(len(rows[number]) for number in data)
    above = [row for number, row in rows.items() if number < data[0] and len(row) >= width][-2:]
    headings = next((row for row in above if len(set(row)) == len(row)), None)
    if headings is None:
        raise TidemendError(f"{path.name} needs a header that gives each of its {width} columns a name of its own")
    if garbled := [number for number in rows if data[0] < number < data[-1] and not _is_data(rows[number])]:
        raise TidemendError(f"{path.name} line {garbled[0]} is not a row of numbers")
    for heading in zip(*(row[1:] for row in above), strict=False):
        if stated := header.stated_units(" ".join(heading), ()):
            units = _settled(path, units, stated)
    cells = np.array([rows[number] + [""] * (len(headings) - len(rows[number])) for number in data], object)
    codes, distinct = pd.factorize(cells.ravel())
    table = levels.to_numbers(list(distinct), units=None, decimal=None)[codes].reshape(cells.shape)
    elevation = np.where(np.isin(table[:, 1:], (-9999, 9999, -999, 99999, -32767)), np.nan, table[:, 1:])
    probes = tuple(name.partition("(")[0].partition("[")[0].strip() for name in headings[1:])
    return evenly_sampled(probes, table[:, 0], elevation, path.name), units


def counts_seconds(path: Path) -> bool:
    """Whether a table's first column is a time in seconds that advances by a fraction of one a row."""
    try:
        grid = _find_grid(path)
    except TidemendError:
        return False
    first = [row[0] for row in grid.sample(0).values() if _is_data(row)][:200]
    seconds = levels.to_numbers(first, units=None, decimal=None)
    return bool(len(seconds) > 1 and 0 < np.median(np.diff(seconds)) < 1 and seconds[0] < _FIRST_DAY_NUMBER)
