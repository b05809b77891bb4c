"""Read a time-and-level table, however it was saved."""

from collections.abc import Callable, Mapping
from dataclasses import dataclass, replace

import numpy as np

from tidemend.catalog.entries import TableFormat
from tidemend.errors import TidemendError
from tidemend.records.arrays import Array
from tidemend.records.hours import HOURS_PER_DAY, SECONDS_PER_HOUR
from tidemend.records.readings import Quality
from tidemend.sources.files import InputFile
from tidemend.sources.merging import skipped
from tidemend.sources.parsed import Parsed, Stated
from tidemend.sources.sheets import is_plain_text, sheets
from tidemend.sources.table import levels, times
from tidemend.sources.table.cells import SEPARATORS, Grid, grids
from tidemend.sources.table.layout import NO_ROWS, Layout, NoLayout, column_of, find_layout
from tidemend.sources.table.rows import cut
from tidemend.sources.table.stamps import ABSENT, HOUR, OFFSET, ORDER, UNREADABLE

_LATEST_ROWS = 500  # that a last line is compared with
_FEW_ROWS, _MOST_UNREADABLE = 12, 0.05  # of the rows; more means that the file was misunderstood


@dataclass(frozen=True)
class Table:
    parsed: Parsed
    others: dict[str, Array]  # by column: for each value, the place of its row's text among the `cells`
    cells: list[str]
    has_clock: bool

    def texts(self, column: str) -> Array:
        return np.array(self.cells, object)[self.others[column]]

    def verdicts(self, column: str, meanings: Mapping[str, Quality]) -> Array:
        """A text without a meaning is bad."""
        return np.array([meanings.get(cell, Quality.BAD) for cell in self.cells], np.uint8)[self.others[column]]


def read_table(
    file: InputFile,
    given: TableFormat,
    *,
    also: Callable[[list[str]], list[str]] = lambda _: [],
    setting: str = "level",
) -> Table:
    """`also` picks more columns from the names. `setting` is the one that `given.level` came from."""
    tables, refusals = {}, []
    for sheet, lines in sheets(file, given).items():
        for grid in [Grid(lines, given.separator)] if given.separator and is_plain_text(file) else grids(lines):
            try:
                tables[sheet] = grid, find_layout(grid, given, setting)
                break
            except NoLayout as refusal:
                refusals.append(refusal)
    if len(tables) > 1:
        raise TidemendError(f"several sheets hold readings. Set `sheet` (--sheet) to one of {', '.join(tables)}")
    if not tables:
        raise refusals[0] if refusals else NoLayout(NO_ROWS)
    grid, layout = tables.popitem()[1]
    return _read(
        file, grid, layout, given, {name: column_of(layout.names, name, setting) for name in also(layout.names)}
    )


def read_columns(file: InputFile, rows: list[list[str]], names: list[str], stated: Stated, given: TableFormat) -> Table:
    """For a format that has cut each line itself. Among the `names` are time and level, and perhaps date."""
    time = [names.index(name) for name in ("date", "time") if name in names]
    layout = Layout(0, len(names), names, time, [names.index("level")], stated)
    others = {name: column for column, name in enumerate(names) if name not in ("date", "time", "level")}
    table = _read(file, Grid(list(map("\t".join, rows)), "\t"), layout, given, others)
    return replace(table, parsed=replace(table.parsed, notes=()))


def _read(file: InputFile, grid: Grid, layout: Layout, given: TableFormat, others: dict[str, int]) -> Table:
    others = others | ({given.flag: column_of(layout.names, given.flag, "flag")} if given.flag else {})
    rows, per_row = cut(grid, layout, [*layout.levels, *others.values()], given.time_format), len(layout.levels)
    is_open_ended = (
        file.ends_mid_line and is_plain_text(file) and len(grid.split(grid.lines[-1])) == layout.levels[0] + 1
    )
    grid.lines.clear()  # the text of a large file is most of the memory in use

    units, codes = given.units or layout.stated.units, rows.codes[:, :per_row]
    values = levels.to_numbers(rows.cells, units=units, decimal=given.decimal)[codes]
    day, clock = (
        times.days(rows.fields, given.date_order or times.date_order(rows.fields)),
        times.seconds_of_day(rows.fields),
    )
    dated = np.isfinite(day + clock)
    impossible = ~dated & ((rows.fields[:, ORDER] != UNREADABLE) | np.isfinite(values).any(axis=1))
    garbled = dated[:, None] & np.isnan(values) & ~np.array(list(map(levels.is_blank, rows.cells)), bool)[codes]
    example = next((rows.cells[code][:20] for code in codes[garbled][:1]), "")
    problems = skipped(rows.lines[impossible], "with a date or time that cannot be read")
    problems += skipped(rows.lines[garbled.any(axis=1)], f"with a value that is no number, such as {example!r}")
    if not dated.any() or impossible.sum() + garbled.any(axis=1).sum() > max(_FEW_ROWS, _MOST_UNREADABLE * len(dated)):
        raise TidemendError(
            f"too much of it is unreadable: {'; '.join(problems) or 'it has no rows'}. "
            "Check `time`, `date_order`, `level`, `missing` and `units`"
        )
    latest = np.flatnonzero(np.isfinite(values[:, 0]))[-_LATEST_ROWS:]
    is_open_ended = is_open_ended and len(latest) > 2 and latest[-1] == len(values) - 1
    if is_open_ended and levels.is_cut_short([rows.cells[code] for code in codes[latest, 0]], values[latest, 0]):
        values[-1] = np.nan
        problems += skipped(rows.lines[-1:], "that seems half-written: the file ends within it")
    local, midnight_ends_day = times.local_seconds(day[dated], clock[dated])
    notes = [
        f"cells between {SEPARATORS.get(grid.separator, grid.separator)}, from line {rows.lines[dated][0]}",
        f"time from {layout.describe(layout.time)}{', with decimal hours' * layout.has_decimal_hours}",
        f"level from {layout.describe(layout.levels)}",
        *skipped(rows.lines[~dated & ~impossible], "of text among or below the data"),
        *["midnight is dated to the day that ends"] * midnight_ends_day,
    ]
    marks = {name: np.repeat(rows.codes[dated, per_row + n], per_row) for n, name in enumerate(others)}
    is_bad = np.array(list(map(levels.is_marked, rows.cells)), bool)[codes[dated].ravel()]
    if given.flag:
        good = {*given.good_flags, *(f"{flag}.0" for flag in given.good_flags)}
        is_bad |= ~np.array([cell in good for cell in rows.cells])[marks[given.flag]]
    hours_of_day = np.arange(HOURS_PER_DAY) + layout.first_hour if per_row > 1 else np.zeros(1)
    offsets = np.repeat(rows.fields[dated, OFFSET], per_row).astype(np.float32)
    parsed = Parsed(
        seconds=(local[:, None] + hours_of_day * SECONDS_PER_HOUR).ravel(),
        values=values[dated].ravel(),
        lines=np.repeat(rows.lines[dated], per_row),
        stated=layout.stated,
        quality=is_bad * np.uint8(Quality.BAD),
        offset_minutes=np.where(offsets == ABSENT, np.nan, offsets),
        notes=tuple(notes),
        warnings=tuple(problems),
    )
    return Table(parsed, marks, rows.cells, has_clock=bool((rows.fields[dated, HOUR] != ABSENT).any()))
