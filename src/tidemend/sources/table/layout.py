"""Work out from a sample of rows where a table's data begin and which columns hold the time and the level."""

import re
from contextlib import suppress
from dataclasses import dataclass
from itertools import takewhile

import numpy as np

from tidemend.catalog.feeds import TableFormat
from tidemend.catalog.time_formats import COUNT, checked_time_format, is_count
from tidemend.errors import TidemendError
from tidemend.records.arrays import Array
from tidemend.sources.parsed import Stated
from tidemend.sources.table import levels
from tidemend.sources.table.cells import Grid
from tidemend.sources.table.columns import NoLayout, column_of
from tidemend.sources.table.header import stated_units, stated_zone
from tidemend.sources.table.sample import LEVEL_WORDS, Sample
from tidemend.sources.table.series import keep_rows, label_columns
from tidemend.sources.table.stamps import HOUR, plain
from tidemend.sources.table.statements import is_statement, with_labels, words
from tidemend.sources.table.time_columns import date_columns, no_dates, time_columns

_NOT_LEVEL = (
    r"resid|predi|previs|prev[uo]|astro|surge|flag|\bqc|quality|sigma|\bstd|std\b|"
    r"temp(?!s\b)|baro|wind|batt|salin|\bindex\b|latitude|longitude"
)
_TITLE_LINES = 100
NO_ROWS = "found no rows with both a time and a level: one is missing, or they need a `separator` (--separator)"


@dataclass(frozen=True)
class Layout:
    first_line: int  # index of the first row of data
    width: int
    names: list[str]  # "" where a column has no heading
    time: list[int]
    levels: list[int]  # one column, or 24 for a day a row
    stated: Stated
    time_format: str | None = None
    labels: tuple[int, ...] = ()  # columns that may say what a row is of
    first_hour: int = 0
    has_decimal_hours: bool = False
    level_heading: str = ""

    def describe(self, columns: list[int]) -> str:
        return ", ".join(repr(self.names[c]) if self.names[c] else f"column {c + 1}" for c in columns)


def find_layout(grid: Grid, given: TableFormat) -> Layout:
    """It empties the grid's lines that `where` does not ask for."""
    sample = Sample(grid, given)
    if sample.width < 2:
        raise NoLayout(NO_ROWS)
    date = date_columns(sample)
    if not date and not given.time_format:
        sample.time_format = _stated_count(grid)
        date = date_columns(sample) if sample.time_format else []
    first_line = _first_line(sample, date, given.header_row)
    sample.read_header(first_line, given.header_row, given.level)
    for name, wanted in given.where.items():
        keep_rows(grid, first_line, column_of(sample.names, name, "`where` (--where)"), wanted)
    sample.take(grid.sample(first_line))
    if not sample.rows:
        raise NoLayout(NO_ROWS)
    time = time_columns(sample, date, given)
    flag = column_of(sample.names, given.flag, "`flag` (--flag)") if given.flag else None
    numeric = [c for c in range(sample.width) if c not in (*time, flag) and sample.is_numeric(c)]
    if given.level:
        columns, first_hour = [column_of(sample.names, given.level, given.LEVEL_SETTING)], 0
    elif len(numeric) >= 24 and not (sample.stamps(time)[:, HOUR] > 0).any():
        columns, first_hour = _hour_columns(sample, numeric, given)
    else:
        columns, first_hour = [_level_column(sample, numeric)], 0
    stated = _stated(sample, first_line, time, columns, given.timezone)
    labels = tuple(c for c in label_columns(sample) if c not in (*time, *columns, flag))
    return Layout(
        first_line,
        sample.width,
        sample.names,
        time,
        columns,
        stated,
        sample.time_format,
        labels,
        first_hour,
        sample.has_decimal_hours,
        sample.headings[columns[0]],
    )


def _stated_count(grid: Grid) -> str | None:
    """The `time_format` that the top of the file gives, such as "days since 1900-01-01"."""
    with suppress(ValueError):
        count = COUNT.search("\n".join(grid.lines[:_TITLE_LINES]))
        return checked_time_format(count[0]) if count else None
    return None


def _first_line(sample: Sample, date: list[int], header_row: int | None) -> int:
    indices, rows = np.array(list(sample.rows)), sample.rows.values()
    like_data = [(len(row) >= 2 and any(map(levels.is_number, row[1:]))) or len(row) >= sample.usual for row in rows]
    dated = sample.dated(date) if date else np.array([all(map(levels.is_number, row[-2:])) for row in rows])
    if not (dated & like_data).any():
        raise no_dates(sample)
    first_line = int(indices[dated & like_data][0])

    def is_row(index: int) -> bool:
        """The first rows of a count may have too few digits to be in the sample."""
        cells = sample.grid.split(sample.grid.lines[index])
        is_counted = is_count(sample.time_format) and len(cells) == sample.usual and all(map(levels.is_number, cells))
        return is_counted or bool(np.isin(index, indices[dated]))

    while first_line > (header_row or 0) and is_row(first_line - 1):
        first_line -= 1
    return first_line


def _stated(sample: Sample, first_line: int, time: list[int], columns: list[int], given_zone: str | None) -> Stated:
    grid, has_header = sample.grid, any(sample.names)
    preamble = grid.lines[max(0, first_line - _TITLE_LINES) : first_line]
    titles = [line for line in preamble if not has_header or len(grid.split(line)) < max(3, sample.usual)]
    heading = " ".join([sample.headings[column] for column in columns] if has_header else preamble[-1:])
    zone = stated_zone(" ".join(sample.headings[c] for c in time), titles, given_zone)
    above_header = takewhile(lambda line: not has_header or not all(name in line for name in sample.names), preamble)
    return with_labels(Stated(stated_units(heading, titles), zone), grid, list(above_header))


def _is_counter(values: Array) -> bool:
    return len(values) > 3 and bool(
        np.all(values % 1 == 0)
        and np.all(np.diff(values) != 0)
        and np.median(np.abs(np.diff(values[:100]))) == 1
        and abs(np.sign(np.diff(values)).mean()) > 0.98
    )


def _level_column(sample: Sample, numeric: list[int]) -> int:
    if not numeric:
        raise NoLayout("found no column of levels beside the times: it is empty, or not numbers")
    headings = [plain(heading).replace("_", " ") for heading in sample.headings]

    def is_code(column: int) -> bool:
        values = sample.values(column)
        distinct = set(values)
        is_few_digits = distinct <= set(range(10)) and len(distinct) <= 6
        return len(values) > 1 and (_is_counter(values) or len(distinct) == 1 or is_few_digits)

    def is_about_the_row(column: int) -> bool:
        name = sample.names[column]
        return is_statement(name) or bool(re.search(r"\b(id|date|time|timestamp|epoch)$", words(name)))

    measured = [c for c in numeric if not re.search(_NOT_LEVEL, headings[c]) and not is_code(c)]
    named = [c for c in measured if re.search(LEVEL_WORDS, headings[c])]
    references = [c for c in named if len(sample.values(c)) == 1]  # a logger notes its reference level once
    if len(references) < len(named):
        named, measured = ([c for c in columns if c not in references] for columns in (named, measured))
    measured = [c for c in measured if c in named or not is_about_the_row(c)] or measured
    with_length = [c for c in measured if re.search(r"[(\[ ]([cm]?m|ft)\b", headings[c])]
    for candidates in (named if set(with_length) <= set(named) else [], measured):
        if len(candidates) == 1:
            return candidates[0]
    choices = ", ".join(repr(sample.names[c]) if sample.names[c] else str(c + 1) for c in measured or numeric)
    raise TidemendError(f"cannot tell which column is the level. Set `level` (--level) to one of {choices}")


def _hour_columns(sample: Sample, numeric: list[int], given: TableFormat) -> tuple[list[int], int]:
    labels = [re.fullmatch(r"\D*(\d\d?)(?:\D?00)*\D*", name) for name in sample.names]
    hours = [int(label[1]) if label else None for label in labels]
    for start in range(sample.width - 23):
        for first, expected in ((0, [*range(24)]), (1, [*range(1, 25)]), (1, [*range(1, 24), 0])):
            if hours[start : start + 24] == expected:
                return list(range(start, start + 24)), first if given.first_hour is None else given.first_hour
    if len(numeric) != 24:
        raise TidemendError(f"it has {len(numeric)} values a day, and no header that shows which are the 24 hours")
    if given.first_hour is None:
        raise TidemendError(
            "it has 24 values a day, but does not say if the first is at 00:00 or 01:00. "
            "Set `first_hour` (--first-hour) to 0 or 1"
        )
    return numeric, given.first_hour
