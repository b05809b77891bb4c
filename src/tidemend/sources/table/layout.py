"""Work out from a sample of rows where a table's data begin and which columns hold the time and the level."""

import re
from contextlib import suppress
from dataclasses import dataclass
from itertools import takewhile

import numpy as np

from tidemend.catalog.entries import TableFormat
from tidemend.catalog.time_formats import COUNT, NUMBERED, checked_time_format, formatted_times, is_count
from tidemend.errors import TidemendError
from tidemend.records.arrays import Array
from tidemend.sources.local_time import is_in_order
from tidemend.sources.parsed import Stated
from tidemend.sources.table import levels
from tidemend.sources.table.cells import Grid
from tidemend.sources.table.header import stated_units, stated_zone
from tidemend.sources.table.sample import LEVEL_WORDS, TIME_WORDS, Sample
from tidemend.sources.table.series import keep_rows, label_columns
from tidemend.sources.table.stamps import HOUR, MINUTE, plain
from tidemend.sources.table.statements import is_statement, with_labels, words

_PARTS = (
    r"year|yr|yyyy|yy|annee|an|ano|anno|jahr|jaar",
    r"month|mon|mo|mois|mes|mese|monat|maand",
    r"day|dd|dy|jour|dia|giorno|tag|dag",
    r"hour|hr|hh|h|time|heure|hora|ora|stunde|uur|hhmm",
    r"minute|minutes|min|mi|mn|mm|minuto|minuti",
    r"second|seconds|sec|ss|seconde|segundo",
)
_NOT_LEVEL = (
    r"resid|predi|previs|prev[uo]|astro|surge|flag|\bqc|quality|sigma|\bstd|std\b|"
    r"temp(?!s\b)|baro|wind|batt|salin|latitude|longitude"
)
_BOOKKEEPING = (
    r"creat|modif|updat|receiv|insert|publish|issued|retriev|ingest|arriv"  # times that are not the reading's
)
_TITLE_LINES = 100
NO_ROWS = "found no rows with both a time and a level: one is missing, or they need a `separator` (--separator)"
_ROWS_PER_GLANCE = 60  # enough to tell that a column holds no dates
_CLOCK = r"\d\d?[:h]\d\d.*"
_CLOCK_SUFFIX = r"(?i)[ap]\.?m\.?|utc|gmt|z|[+-]\d\d:\d\d|[+-](0\d|1[0-4])[03]0"


class NoLayout(TidemendError):
    """Cut this way, the lines are no time-and-level table."""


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


def column_of(names: list[str], wanted: str, setting: str) -> int:
    """The index of a column that is given by name, or by number from 1. `setting` is named in a refusal."""
    for same in (lambda name: name == wanted, lambda name: plain(name) == plain(wanted.strip())):
        matches = [c for c, name in enumerate(names) if same(name)]
        if len(matches) == 1:
            return matches[0]
    if wanted.isdigit() and 1 <= int(wanted) <= len(names):
        return int(wanted) - 1
    known = ", ".join(repr(name) for name in names if name) or f"1 to {len(names)}"
    raise NoLayout(f"{setting} names {wanted!r}, which is not exactly one of its columns: {known}")


def _named(sample: Sample, part: int) -> list[int]:
    return [c for c, name in enumerate(sample.names) if re.fullmatch(rf"({_PARTS[part]})(\W.*)?", plain(name))]


def find_layout(grid: Grid, given: TableFormat) -> Layout:
    """It empties the grid's lines that `where` does not ask for."""
    sample = Sample(grid, given)
    if sample.width < 2:
        raise NoLayout(NO_ROWS)
    date = _date_columns(sample)
    if not date and not given.time_format:
        sample.time_format = _stated_count(grid)
        date = _date_columns(sample) if sample.time_format else []
    first_line = _first_line(sample, date, given.header_row)
    sample.read_header(first_line, given.header_row, given.level)
    for name, wanted in given.where.items():
        keep_rows(grid, first_line, column_of(sample.names, name, "`where` (--where)"), wanted)
    sample.take(grid.sample(first_line))
    if not sample.rows:
        raise NoLayout(NO_ROWS)
    time = _time_columns(sample, date, given)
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
        raise _no_dates(sample)
    first_line = int(indices[dated & like_data][0])

    def is_row(index: int) -> bool:
        """The first rows of a count may have too few digits to be in the sample."""
        cells = sample.grid.split(sample.grid.lines[index])
        is_counted = is_count(sample.time_format) and len(cells) == sample.usual and all(map(levels.is_number, cells))
        return is_counted or bool(np.isin(index, indices[dated]))

    while first_line > (header_row or 0) and is_row(first_line - 1):
        first_line -= 1
    return first_line


def _time_columns(sample: Sample, date: list[int], given: TableFormat) -> list[int]:
    """`date` has the columns that looked like one before the header was read."""
    if given.time:
        time = [column_of(sample.names, name, "`time` (--time)") for name in given.time]
    else:
        named = [_named(sample, part) for part in range(3)]
        date = [columns[0] for columns in named] if all(named) and not sample.time_format else date
        if not date:
            raise _no_dates(sample)
        date = [_readings_time(sample, date[0])] if len(date) == 1 else date
        time = date if sample.time_format else date + _clock_columns(sample, date)
    sample.has_decimal_hours = len(time) > 1 and not sample.time_format and _are_decimal_hours(sample, time[-1])
    if sample.dated(time).mean() < 0.5:
        example = " ".join(sample.columns[c][len(sample.rows) // 2] for c in time)
        raise NoLayout(f"cannot read {example!r} as a date and time. Check `separator`, `time` and `time_format`")
    return time


def _readings_time(sample: Sample, first: int) -> int:
    """The `first` column of dates may say when the row was stored, and any number passes for a count of days."""

    def doubts(column: int) -> tuple[bool, ...]:
        name = words(sample.names[column])
        is_bookkeeping = bool(re.search(_BOOKKEEPING, name))
        if not is_count(sample.time_format):
            return (is_bookkeeping,)
        counts = sample.values(column)
        is_running = len(set(counts)) > 1 and (is_in_order(counts) or is_in_order(-counts))
        return is_bookkeeping, not re.search(rf"{TIME_WORDS}|since", name), not is_running

    if not any(doubts(first)):
        return first
    glance = len(sample.rows) // _ROWS_PER_GLANCE + 1
    dates = [c for c in range(sample.width) if sample.dated([c], glance).mean() > 0.5]
    return min([first, *dates], key=doubts)


def _stated(sample: Sample, first_line: int, time: list[int], columns: list[int], given_zone: str | None) -> Stated:
    grid, has_header = sample.grid, any(sample.names)
    preamble = grid.lines[max(0, first_line - _TITLE_LINES) : first_line]
    titles = [line for line in preamble if not has_header or len(grid.split(line)) < max(3, sample.usual)]
    heading = " ".join([sample.headings[column] for column in columns] if has_header else preamble[-1:])
    zone = stated_zone(" ".join(sample.headings[c] for c in time), titles, given_zone)
    above_header = takewhile(lambda line: not has_header or not all(name in line for name in sample.names), preamble)
    return with_labels(Stated(stated_units(heading, titles), zone), grid, list(above_header))


def _date_columns(sample: Sample) -> list[int]:
    """The first column of dates, or else the first few that make one up with a full year or a month's name."""
    glance = len(sample.rows) // _ROWS_PER_GLANCE + 1
    for size in range(1, 7) if sample.time_format else (1, 3, 5):
        for first in range(sample.width - size + 1):
            columns = list(range(first, first + size))
            if sample.dated(columns, glance).mean() > 0.5 and (
                size == 1 or sample.time_format or any(sample.share(c, r"\d{4}|[^\W\d]{3,}\.?") > 0.5 for c in columns)
            ):
                return columns
    return []


def _no_dates(sample: Sample) -> NoLayout:
    if sample.time_format:
        return NoLayout(f"no column fits the `time_format` (--time-format) {sample.time_format}")
    fitting = [name for name in NUMBERED if formatted_times(sample.columns[0], name).notna().mean() > 0.5]
    advice = f"If its first column counts the time, set `time_format` (--time-format) to {' or '.join(fitting)}"
    advice += ", or to a count such as 'days since 1900-01-01'"
    other = (
        "Name their columns with `time` (--time), or set `time_format` (--time-format) to their pattern, "
        "or to a count such as 'days since 1900-01-01'"
    )
    return NoLayout(f"found no column of dates. {advice if fitting else other}")


def _are_decimal_hours(sample: Sample, column: int) -> bool:
    """13.30 is half past one, unless the column has fractions that no minutes would give."""
    if sample.share(column, r"\d\d?([.,]\d+)?") < 0.9:
        return False
    fractions = set(np.round(sample.values(column) % 1, 3))
    return bool(max(fractions) >= 0.6 or fractions == {0, 0.5} or sample.share(column, r"\d+[.,]000+") > 0.9)


def _clock_columns(sample: Sample, date: list[int]) -> list[int]:
    chosen: list[int] = []
    others = [c for c in [*range(max(date) + 1, sample.width), *range(max(date))] if c not in date]
    fields = sample.stamps(date)
    if not ((fields[:, HOUR] > 0) | (fields[:, MINUTE] > 0)).any():
        chosen = [c for c in others if sample.share(c, _CLOCK) > 0.5][:1]
    numeric = [c for c in others if sample.is_numeric(c)]
    if not chosen and (len(numeric) < 24 or len(_named(sample, 3)) == 1) and (fields[:, HOUR] < 0).mean() > 0.5:
        # Hour, minute and second as plain numbers: each is named so, or tells more rows apart.
        for number in (3, 4, 5):
            named = [c for c in _named(sample, number) if c in others and c not in chosen]
            column = named[0] if named else max(date + chosen) + 1
            if number == 3 and column in numeric and _are_decimal_hours(sample, column):
                is_a_clock = abs(np.sign(np.diff(sample.values(column)[:500], append=0)).mean()) > 0.7  # few falls
                days_repeat = len(np.unique(fields, axis=0)) < len(fields)
                return [column] if named or (is_a_clock and days_repeat) else []
            if (
                column not in numeric
                or len(numeric) - len(chosen) < 2
                or sample.dated([*date, *chosen, column]).mean() < 0.8
            ):
                break
            before, after = (
                len(np.unique(sample.stamps(c), axis=0)) for c in (date + chosen, [*date, *chosen, column])
            )
            steady = number > 3 and not sample.names[column] and sample.share(column, "0?0|15|30|45") > 0.9
            if not (named or steady or after > 1.2 * before):
                break
            chosen.append(column)
    while (following := max(date + chosen) + 1) < sample.width and sample.share(following, _CLOCK_SUFFIX) > 0.8:
        chosen.append(following)
    return chosen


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
