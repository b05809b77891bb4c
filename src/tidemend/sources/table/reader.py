"""Read a time-and-level table, however it was saved."""

import numpy as np

from tidemend.catalog.entries import TableFormat
from tidemend.catalog.fields import METRES_IN
from tidemend.errors import TidemendError
from tidemend.records.hours import HOURS_PER_DAY, SECONDS_PER_HOUR
from tidemend.records.readings import Readings, uniform_quality
from tidemend.sources.files import InputFile
from tidemend.sources.merging import FileRows, refuse_daily_values, skipped
from tidemend.sources.table import header, levels
from tidemend.sources.table.cells import SEPARATORS, Grid, is_workbook, sheets
from tidemend.sources.table.layout import Layout
from tidemend.sources.table.rows import cut, find_table

_LATEST_ROWS = 500  # that a last line is compared with


def read_table(file: InputFile, given: TableFormat) -> FileRows:
    try:
        contents = sheets(file, given.sheet)
        try:
            return _read(file, *find_table(contents, given), given)
        except TidemendError as error:
            raise TidemendError(f"{file.name}: {error}") from error
    except MemoryError:
        raise TidemendError(f"{file.name} does not fit in memory: split it by years") from None


def _read(file: InputFile, grid: Grid, layout: Layout, given: TableFormat) -> FileRows:
    units = header.settle_units(given.units, layout.stated_units)
    is_gesla = layout.width == 5 and any("gesla" in line.lower() for line in grid.lines[: layout.first_line][-100:])
    rows = cut(grid, layout, is_gesla)
    is_open_ended = (
        file.ends_mid_line and not is_workbook(file) and len(grid.split(grid.lines[-1])) == layout.levels[0] + 1
    )
    grid.lines.clear()  # the text of a large file is most of the memory in use

    hours_of_day = np.arange(HOURS_PER_DAY) + layout.first_hour if len(layout.levels) > 1 else np.zeros(1)
    stamped = rows.in_utc(given, layout.stated_zone, hours_of_day)
    hours = stamped.seconds / SECONDS_PER_HOUR
    refuse_daily_values(hours[np.isfinite(hours)])
    values = levels.to_numbers(rows.cells, units=units, decimal=given.decimal)[rows.codes]
    garbled = np.isfinite(hours) & np.isnan(values) & ~np.array([levels.is_blank(c) for c in rows.cells])[rows.codes]
    example = next((rows.cells[code][:20] for code in rows.codes[garbled][:1]), "")
    problems = stamped.problems + skipped(
        rows.lines[garbled.any(axis=1)], f"with a level that is no number in {units}, such as {example!r}"
    )
    rows.refuse_if_many(garbled.any(axis=1), problems)
    latest = np.flatnonzero(np.isfinite(values[:, 0]))[-_LATEST_ROWS:]
    is_open_ended = is_open_ended and len(latest) > 2 and latest[-1] == len(values) - 1
    if is_open_ended and levels.is_cut_short([rows.cells[code] for code in rows.codes[latest, 0]], values[latest, 0]):
        values[-1] = np.nan
        problems += skipped(rows.lines[-1:], "that seems half-written: the file ends within it")
    notes = [f"cells between {SEPARATORS[grid.separator]}, from line {layout.first_line + 1}"]
    notes += [f"time from {layout.describe(layout.time)}", f"level from {layout.describe(layout.levels)}, in {units}"]
    notes += stamped.notes

    hours, values = hours.ravel(), values.ravel()
    at = np.flatnonzero(np.isfinite(hours + values))
    at = at[np.argsort(hours[at], kind="stable")]
    at = at[~(levels.sentinels(values[at], units) if given.missing is None else np.isin(values[at], given.missing))]
    if left_out := np.isfinite(hours).sum() - len(at):
        notes.append(f"{left_out:,} values are blank, sentinels, marked by the provider or skipped")
    metres, quality = values[at] * METRES_IN[units], uniform_quality(len(at))
    readings = Readings(file.name, hours[at], metres, quality, notes=tuple(notes), warnings=tuple(problems))
    return FileRows(readings, rows.lines[at // len(hours_of_day)])
