"""Work out from a sample of rows where a table's data begin and which columns hold the time and the level."""

import re
from dataclasses import dataclass

import numpy as np

from tidemend.catalog.entries import TableFormat
from tidemend.errors import TidemendError
from tidemend.records.arrays import Array
from tidemend.sources.table import levels, times
from tidemend.sources.table.cells import Grid, usual_width
from tidemend.sources.table.header import stated_units, stated_zone
from tidemend.sources.table.stamps import HOUR, MINUTE, ORDERS, plain, take_apart

_PARTS = (
    r"year|yr|yyyy|yy|annee|an|ano|anno|jahr|jaar",
    r"month|mon|mo|mois|mes|mese|monat|maand",
    r"day|dd|dy|jour|dia|giorno|tag|dag",
    r"hour|hr|hh|h|time|heure|hora|ora|stunde|uur|hhmm",
    r"minute|minutes|min|mi|mn|mm|minuto|minuti",
    r"second|seconds|sec|ss|seconde|segundo",
)
_LEVEL = (
    r"level|height|elev|nive[al]|livello|hauteur|altura|altezza|waterstand|pegel|aslv|"
    r"\b(sl|slev|wl|ssh|observed|verified)\b"
)
_NOT_LEVEL = (
    r"resid|predi|previs|prev[uo]|astro|surge|flag|\bqc|quality|sigma|std|"
    r"temp(?!s\b)|baro|wind|batt|salin|latitude|longitude"
)
_NO_DATES = (
    "found no column of dates. If they are in several columns, name them with `time` (--time); "
    "if they are a spreadsheet's day numbers, format them as dates and save again"
)
_UNITS_CELL = r"(?i)^[(\[]|^(utc|gmt|[cm]?m|\w*met(er|re)s)$"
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
    first_hour: int
    stated_units: str | None
    stated_zone: str | None

    def describe(self, columns: list[int]) -> str:
        return ", ".join(repr(self.names[c]) if self.names[c] else f"column {c + 1}" for c in columns)


def column_of(names: list[str], wanted: str, setting: str) -> int:
    """The index of a column that a `setting` gives by name, or by number from 1."""
    for same in (lambda name: name == wanted, lambda name: plain(name) == plain(wanted.strip())):
        matches = [c for c, name in enumerate(names) if same(name)]
        if len(matches) == 1:
            return matches[0]
    if wanted.isdigit() and 1 <= int(wanted) <= len(names):
        return int(wanted) - 1
    known = ", ".join(repr(name) for name in names if name) or f"1 to {len(names)}"
    option = "--driver" if setting == "columns" else f"--{setting}"
    raise NoLayout(f"`{setting}` ({option}) names {wanted!r}, which is not exactly one of its columns: {known}")


class _Sample:
    def __init__(self, grid: Grid) -> None:
        self.grid = grid
        self.rows = grid.sample()
        self.usual = usual_width(list(self.rows.values())) if self.rows else 0
        self.width = max(self.usual, int(np.percentile([len(row) for row in self.rows.values()] or [0], 90)))
        self.columns = [[row[c] if c < len(row) else "" for row in self.rows.values()] for c in range(self.width)]
        self.names = self.headings = [""] * self.width

    def stamps(self, columns: list[int]) -> Array:
        return take_apart([" ".join(cells).strip() for cells in zip(*(self.columns[c] for c in columns), strict=True)])

    def dated(self, columns: list[int]) -> Array:
        fields = self.stamps(columns)
        return np.isfinite([times.days(fields, order) for order in ORDERS]).any(axis=0) & np.isfinite(
            times.seconds_of_day(fields)
        )

    def share(self, column: int, pattern: str) -> float:
        return float(np.mean([bool(re.fullmatch(pattern, cell)) for cell in self.columns[column]]))

    def values(self, column: int) -> Array:
        values = levels.to_numbers(self.columns[column], units=None, decimal=None)
        return values[np.isfinite(values)]

    def is_numeric(self, column: int) -> bool:
        cells = [cell for cell in self.columns[column] if not levels.is_blank(cell)]
        return sum(map(levels.is_number, cells)) > 0.6 * len(cells)

    def read_header(self, first_line: int, wanted: str | None) -> None:
        """Of the few lines above the data, the headings are the first that is as wide as they are."""
        above = [self.grid.split(line.lstrip("#% ")) for line in self.grid.lines[max(0, first_line - 20) : first_line]]
        above = [cells for cells in above if re.search(r"\w", "".join(cells))][-3:]
        if self.grid.separator == " ":
            above = [re.findall(r"[^\s(\[]+(?: ?[(\[].*?[)\]])?", " ".join(cells)) or cells for cells in above]
        fits = [len(cells) == self.usual or (len(cells) > self.usual and self.grid.separator != " ") for cells in above]
        if not any(fits):
            if (
                above
                and self.grid.separator == ","
                and 1 < len(above[-1]) == self.width - 1
                and self.share(self.width - 1, r"\d*") > 0.9
            ):
                raise TidemendError(
                    "its rows have one more cell than its header, "
                    "as when commas are both separator and decimal mark. Save it with semicolons"
                )
            return
        block = above[fits.index(True) :]
        if named := [number for number, cells in enumerate(block) if wanted in cells and not wanted.isdigit()]:
            block = block[named[0] :]
        elif self.grid.separator == " ":
            block = [cells for cells in block if len(cells) == self.usual][-1:]
        elif sum(len(cell) < 2 or bool(re.search(_UNITS_CELL, cell)) for cell in block[-1]) > 0.3 * len(block[-1]):
            block = block[-2:]
        elif fits[-1]:
            block = block[-1:]
        block = [(cells + [""] * self.width)[: self.width] for cells in block]
        self.names, self.headings = block[0], [" ".join(parts).strip() for parts in zip(*block, strict=True)]

    def part(self, number: int) -> list[int]:
        return [c for c, name in enumerate(self.names) if re.fullmatch(rf"({_PARTS[number]})(\W.*)?", plain(name))]


def find_layout(grid: Grid, given: TableFormat, setting: str) -> Layout:
    sample = _Sample(grid)
    if sample.width < 2:
        raise NoLayout("found no rows with both a time and a level")
    date = _date_columns(sample)
    indices = np.array(list(sample.rows))
    like_data = np.array(
        [
            (len(row) >= 2 and any(map(levels.is_number, row[1:]))) or len(row) >= sample.usual
            for row in sample.rows.values()
        ]
    )
    dated = (
        sample.dated(date) if date else np.array([all(map(levels.is_number, row[-2:])) for row in sample.rows.values()])
    )
    if not (dated & like_data).any():
        raise NoLayout(_NO_DATES)
    first_line = int(indices[dated & like_data][0])
    while first_line and np.isin(first_line - 1, indices[dated]):
        first_line -= 1
    sample.read_header(first_line, given.level)
    if given.time:
        time = [column_of(sample.names, name, "time") for name in given.time]
    else:
        named = [sample.part(number) for number in range(3)]
        date = [columns[0] for columns in named] if all(named) else date
        if not date:
            raise NoLayout(_NO_DATES)
        time = date + _clock_columns(sample, date)
    if sample.dated(time).mean() < 0.5:
        raise NoLayout(
            f"cannot read {' '.join(sample.columns[c][len(indices) // 2] for c in time)!r} as a date and time"
        )
    numeric = [c for c in range(sample.width) if c not in time and sample.is_numeric(c)]
    if given.level:
        columns, first_hour = [column_of(sample.names, given.level, setting)], 0
    elif len(numeric) >= 24 and not (sample.stamps(time)[:, HOUR] > 0).any():
        columns, first_hour = _hour_columns(sample, numeric, given)
    else:
        columns, first_hour = [_level_column(sample, numeric)], 0
    preamble, has_header = grid.lines[:first_line][-100:], any(sample.names)
    titles = [line for line in preamble if not has_header or len(grid.split(line)) < max(3, sample.width)]
    heading = " ".join([sample.headings[column] for column in columns] if has_header else preamble[-1:])
    units, zone = stated_units(heading, titles), stated_zone(" ".join(sample.headings[c] for c in time), titles)
    return Layout(first_line, sample.width, sample.names, time, columns, first_hour, units, zone)


def _date_columns(sample: _Sample) -> list[int]:
    """The first column of dates, or else the first few that make one up with a full year or a month's name."""
    for size in (1, 3, 5):
        for first in range(min(sample.width - size, 12) + 1):
            columns = list(range(first, first + size))
            whole = any(sample.share(c, r"\d{4}|[^\W\d]{3,}\.?") > 0.5 for c in columns)
            if (size == 1 or whole) and sample.dated(columns).mean() > 0.5:
                return columns
    return []


def _clock_columns(sample: _Sample, date: list[int]) -> list[int]:
    chosen: list[int] = []
    others = [c for c in [*range(max(date) + 1, sample.width), *range(max(date))] if c not in date]
    fields = sample.stamps(date)
    if not ((fields[:, HOUR] > 0) | (fields[:, MINUTE] > 0)).any():
        chosen = [c for c in others if sample.share(c, _CLOCK) > 0.5][:1]
    numeric = [c for c in others if sample.is_numeric(c)]
    if not chosen and (len(numeric) < 24 or len(sample.part(3)) == 1) and (fields[:, HOUR] < 0).mean() > 0.5:
        # Hour, minute and second as plain numbers: each is named so, or tells more rows apart.
        for number in (3, 4, 5):
            named = [c for c in sample.part(number) if c in others and c not in chosen]
            column = named[0] if named else max(date + chosen) + 1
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
    while (following := max(date + chosen) + 1) < sample.width - 1 and sample.share(following, _CLOCK_SUFFIX) > 0.8:
        chosen.append(following)
    return chosen


def _is_counter(values: Array) -> bool:
    return len(values) > 3 and bool(
        np.all(values % 1 == 0)
        and np.all(np.diff(values) != 0)
        and np.median(np.abs(np.diff(values[:100]))) == 1
        and abs(np.sign(np.diff(values)).mean()) > 0.98
    )


def _level_column(sample: _Sample, numeric: list[int]) -> int:
    if not numeric:
        raise NoLayout("found no column of levels beside the times: it is empty, or not numbers")
    headings = [plain(heading).replace("_", " ") for heading in sample.headings]
    possible = [c for c in numeric if not re.search(_NOT_LEVEL, headings[c])]

    def is_code(column: int) -> bool:
        values = sample.values(column)
        return (
            _is_counter(values)
            or len(set(values)) == 1
            or (len(values) > 0 and set(values) <= set(range(10)) and len(set(values)) <= 6)
        )

    measured = [c for c in possible if not is_code(c)]
    named = [c for c in possible if re.search(_LEVEL, headings[c])]
    with_length = [c for c in measured if re.search(r"[(\[ ]([cm]?m|ft)\b", headings[c])]
    for candidates in (possible, named if set(with_length) <= set(named) else [], measured):
        if len(candidates) == 1:
            return candidates[0]
    choices = ", ".join(repr(sample.names[c]) if sample.names[c] else str(c + 1) for c in measured or numeric)
    raise TidemendError(f"cannot tell which column is the level. Set `level` (--level) to one of {choices}")


def _hour_columns(sample: _Sample, numeric: list[int], given: TableFormat) -> tuple[list[int], int]:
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
