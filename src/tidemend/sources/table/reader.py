"""Read a time-and-level table, however it was saved."""

import re
from collections.abc import Callable, Mapping
from dataclasses import dataclass, replace
from functools import partial

import numpy as np

from tidemend.catalog.feeds import TableFormat
from tidemend.errors import TidemendError
from tidemend.records.arrays import Array
from tidemend.records.hours import HOURS_PER_DAY, SECONDS_PER_HOUR
from tidemend.records.readings import Quality
from tidemend.sources.files import InputFile
from tidemend.sources.merging import skipped
from tidemend.sources.parsed import FIRST_YEAR, Parsed, Stated
from tidemend.sources.sheets import has_records, is_plain_text, sheets
from tidemend.sources.table import levels, times
from tidemend.sources.table.cells import SEPARATORS, Grid, grids
from tidemend.sources.table.columns import NoLayout, column_of
from tidemend.sources.table.labels import with_label_columns
from tidemend.sources.table.layout import NO_ROWS, Layout, find_layout
from tidemend.sources.table.rows import Rows, cut
from tidemend.sources.table.series import keep_rows
from tidemend.sources.table.stamps import ABSENT, HOUR, OFFSET, ORDER, UNREADABLE

_LATEST_ROWS = 500  # that a last line is compared with
_FEW_ROWS, _MOST_UNREADABLE = 12, 0.05  # of the rows; more means that the file was misunderstood
_FIRST_DAY = np.datetime64(f"{FIRST_YEAR}-01-01").astype(int)


@dataclass(frozen=True)
class Table:
    parsed: Parsed
    others: dict[str, Array]  # by column: for each value, the place of its row's text among the `cells`
    cells: list[str]
    level_name: str
    level_heading: str  # with what stands under the name

    def texts(self, column: str) -> Array:
        return np.array(self.cells, object)[self.others[column]]

    def verdicts(self, column: str, meanings: Mapping[str, Quality]) -> Array:
        """A text without a meaning is bad."""
        return np.array([meanings.get(cell, Quality.BAD) for cell in self.cells], np.uint8)[self.others[column]]

    def judged(self, columns: list[str], verdict: Callable[..., Quality]) -> Parsed:
        """With the `verdict` on each row's texts in those columns, where that is worse than what is known."""
        marks, places = np.unique([self.others[name] for name in columns], axis=1, return_inverse=True)
        verdicts = np.array([verdict(*(self.cells[code] for code in mark)) for mark in marks.T], np.uint8)
        return replace(self.parsed, quality=np.maximum(self.parsed.quality, verdicts[places.ravel()]))


def read_table(file: InputFile, given: TableFormat, *, also: Callable[[list[str]], list[str]] = lambda _: []) -> Table:
    """`also` picks more columns from the names. What they say is for the caller to judge."""
    separator = given.separator if is_plain_text(file) else None
    if has_records(file):
        separator, given = "\t", given.model_copy(update={"header_row": 1})
    tables, refusals = {}, []
    for sheet, lines in sheets(file, given).items():
        for grid in [Grid(lines, separator)] if separator else grids(lines):
            try:
                tables[sheet] = grid, find_layout(grid, given)
                break
            except NoLayout as refusal:
                refusals.append(refusal)
    if len(tables) > 1:
        raise TidemendError(f"several sheets hold readings. Set `sheet` (--sheet) to one of {', '.join(tables)}")
    if not tables:
        raise refusals[0] if refusals else NoLayout(NO_ROWS)
    grid, layout = tables.popitem()[1]
    others = {name: column_of(layout.names, name, "its format") for name in also(layout.names)}
    return _read(file, grid, layout, given, others)


def read_columns(file: InputFile, rows: list[list[str]], names: list[str], stated: Stated, given: TableFormat) -> Table:
    """For a format that has cut each line itself. Among the `names` are time and level, and perhaps date."""
    time = [names.index(name) for name in ("date", "time") if name in names]
    layout = Layout(0, len(names), names, time, [names.index("level")], stated)
    if not given.IS_LEVEL and given.level not in (None, "value", "level", str(names.index("level") + 1)):
        raise TidemendError(f"{given.LEVEL_SETTING} names {given.level!r}, but its format has one column: 'value'")
    others = {name: column for column, name in enumerate(names) if name not in ("date", "time", "level")}
    grid = Grid(list(map("\t".join, rows)), "\t")
    for name, wanted in given.where.items():
        keep_rows(grid, 0, column_of(names, name, "`where` (--where)"), wanted)
    table = _read(file, grid, layout, given, others)
    return replace(table, parsed=replace(table.parsed, notes=()))


def _read(file: InputFile, grid: Grid, layout: Layout, given: TableFormat, others: dict[str, int]) -> Table:
    others = others | ({given.flag: column_of(layout.names, given.flag, "`flag` (--flag)")} if given.flag else {})
    labels = [column for column in layout.labels if column not in others.values()]
    rows, per_row = cut(grid, layout, [*layout.levels, *others.values(), *labels]), len(layout.levels)
    may_be_cut = file.ends_mid_line and is_plain_text(file)
    is_open_ended = may_be_cut and len(grid.split(grid.lines[-1])) == layout.levels[0] + 1
    grid.lines.clear()  # the text of a large file is most of the memory in use

    codes = rows.codes[:, :per_row]
    to_numbers = partial(levels.to_numbers, units=given.units or layout.stated.units, decimal=given.decimal)
    values = _by_cell(rows.cells, codes, to_numbers)
    day = times.days(rows.fields, given.date_order or times.date_order(rows.fields))
    clock = times.seconds_of_day(rows.fields)
    dated, problems = _usable(rows, day + clock / times.DAY, values, given)
    latest = np.flatnonzero(np.isfinite(values[:, 0]))[-_LATEST_ROWS:]
    is_open_ended = is_open_ended and len(latest) > 2 and latest[-1] == len(values) - 1
    if is_open_ended and levels.is_cut_short([rows.cells[code] for code in codes[latest, 0]], values[latest, 0]):
        values[-1] = np.nan
        problems += skipped(rows.lines[-1:], "that seems half-written: the file ends within it")
    local, midnight_ends_day = times.local_seconds(day[dated], clock[dated])
    is_text = ~dated & (rows.fields[:, ORDER] == UNREADABLE) & ~np.isfinite(values).any(axis=1)
    between = f"cells between {SEPARATORS.get(grid.separator, grid.separator)}, from line {rows.lines[dated][0]}"
    notes = [
        f"records with the fields {', '.join(layout.names)}" if has_records(file) else between,
        f"time from {layout.describe(layout.time)}{', with decimal hours' * layout.has_decimal_hours}",
        f"level from {layout.describe(layout.levels)}",
        *skipped(rows.lines[is_text], "of text among or below the data"),
        *["midnight is dated to the day that ends"] * midnight_ends_day,
    ]
    marks = [np.repeat(column, per_row) for column in rows.codes[dated, per_row:].T]
    named_marks = dict(zip(others, marks, strict=False))
    is_bad = _by_cell(rows.cells, codes[dated].ravel(), lambda cells: np.fromiter(map(levels.is_marked, cells), bool))
    if given.flag:
        good = {*given.good_flags, *(f"{flag}.0" for flag in given.good_flags)}
        is_bad |= ~np.array([cell in good for cell in rows.cells])[named_marks[given.flag]]
    level_name = layout.names[layout.levels[0]]
    usual = Quality.PROVISIONAL if re.search("(?i)preliminary|provisional", level_name) else Quality.FINAL
    hours_of_day = np.arange(HOURS_PER_DAY) + layout.first_hour if per_row > 1 else np.zeros(1)
    offsets = np.repeat(rows.fields[dated, OFFSET], per_row).astype(np.float32)
    parsed = Parsed(
        seconds=(local[:, None] + hours_of_day * SECONDS_PER_HOUR).ravel(),
        values=values[dated].ravel(),
        lines=np.repeat(rows.lines[dated], per_row),
        stated=layout.stated,
        quality=np.where(is_bad, np.uint8(Quality.BAD), np.uint8(usual)),
        offset_minutes=np.where(offsets == ABSENT, np.nan, offsets),
        notes=tuple(notes),
        warnings=tuple(problems),
        has_clock=bool((rows.fields[dated, HOUR] != ABSENT).any()),
    )
    label_marks = dict(zip(labels, marks[len(others) :], strict=True))
    if may_be_cut and len(parsed.values) > 1:  # half a station's name is no other station
        for column in label_marks.values():
            column[-1] = column[-2]
    parsed = with_label_columns(parsed, layout, label_marks, rows.cells, given)
    return Table(parsed, named_marks, rows.cells, level_name, layout.level_heading)


def _by_cell(cells: list[str], codes: Array, judge: Callable[[list[str]], Array]) -> Array:
    """For each of the `codes`, what `judge` makes of its cell. It sees each of those cells once, and no others."""
    is_used = np.bincount(codes.ravel(), minlength=len(cells)) > 0
    results = judge([cells[code] for code in np.flatnonzero(is_used)])
    return results[(np.cumsum(is_used, dtype=np.int32) - 1)[codes]]


def _usable(rows: Rows, days: Array, values: Array, given: TableFormat) -> tuple[Array, list[str]]:
    """Which rows have a time, and what is wrong with the others. A driver may have words, such as VRB for a wind."""
    codes = rows.codes[:, : values.shape[1]]
    dated, too_early = days >= _FIRST_DAY, days < _FIRST_DAY
    impossible = np.isnan(days) & ((rows.fields[:, ORDER] != UNREADABLE) | np.isfinite(values).any(axis=1))
    is_blank = _by_cell(rows.cells, codes, lambda cells: np.fromiter(map(levels.is_blank, cells), bool))
    garbled = dated[:, None] & np.isnan(values) & ~is_blank
    example = next((rows.cells[code][:20] for code in codes[garbled][:1]), "")
    problems = [
        *skipped(rows.lines[too_early], f"dated before {FIRST_YEAR}, the first year that tidemend reads"),
        *skipped(rows.lines[impossible], "with a date or time that cannot be read"),
        *skipped(rows.lines[garbled.any(axis=1)], f"with a value that is no number, such as {example!r}"),
    ]
    unreadable = too_early.sum() + impossible.sum() + garbled.any(axis=1).sum() * given.IS_LEVEL
    if not dated.any() or unreadable > max(_FEW_ROWS, _MOST_UNREADABLE * len(dated)):
        advice = "Check `time`, `date_order`, `level`, `missing` and `units`"
        raise TidemendError(
            f"too much of it is unreadable: {'; '.join(problems) or 'it has no rows'}. "
            + ("Take the earlier years out of it" if too_early.sum() > unreadable / 2 else advice)
        )
    return dated, problems
