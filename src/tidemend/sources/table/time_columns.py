"""Work out which of a table's columns hold the date and the time of day."""

import re

import numpy as np

from tidemend.catalog.feeds import TableFormat
from tidemend.catalog.time_formats import NUMBERED, formatted_times, is_count
from tidemend.sources.local_time import is_in_order
from tidemend.sources.table.columns import NoLayout, column_of
from tidemend.sources.table.sample import TIME_WORDS, Sample
from tidemend.sources.table.stamps import HOUR, MINUTE, plain
from tidemend.sources.table.statements import words

_PARTS = (
    r"year|yr|yyyy|yy|annee|an|ano|anno|jahr|jaar",
    r"month|mon|mo|mois|mes|mese|monat|maand",
    r"day|dd|dy|jour|dia|giorno|tag|dag",
    r"hour|hr|hh|h|time|heure|hora|ora|stunde|uur|hhmm",
    r"minute|minutes|min|mi|mn|mm|minuto|minuti",
    r"second|seconds|sec|ss|seconde|segundo",
)
# Times that are not those of the reading.
_BOOKKEEPING = r"creat|modif|updat|receiv|insert|publish|issued|retriev|ingest|arriv"
_ROWS_PER_GLANCE = 60  # enough to tell that a column holds no dates
_CLOCK = r"\d\d?[:h]\d\d.*"
_CLOCK_SUFFIX = r"(?i)[ap]\.?m\.?|utc|gmt|z|[+-]\d\d:\d\d|[+-](0\d|1[0-4])[03]0"


def date_columns(sample: Sample) -> list[int]:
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


def time_columns(sample: Sample, date: list[int], given: TableFormat) -> list[int]:
    """`date` has the columns that looked like one before the header was read."""
    if given.time:
        time = [column_of(sample.names, name, "`time` (--time)") for name in given.time]
    else:
        named = [_named(sample, part) for part in range(3)]
        date = [columns[0] for columns in named] if all(named) and not sample.time_format else date
        if not date:
            raise no_dates(sample)
        date = [_readings_time(sample, date[0])] if len(date) == 1 else date
        time = date if sample.time_format else date + _clock_columns(sample, date)
    sample.has_decimal_hours = len(time) > 1 and not sample.time_format and _are_decimal_hours(sample, time[-1])
    if sample.dated(time).mean() < 0.5:
        example = " ".join(sample.columns[c][len(sample.rows) // 2] for c in time)
        raise NoLayout(f"cannot read {example!r} as a date and time. Check `separator`, `time` and `time_format`")
    return time


def no_dates(sample: Sample) -> NoLayout:
    if sample.time_format:
        return NoLayout(f"no column fits the `time_format` (--time-format) {sample.time_format}")
    fitting = [name for name in NUMBERED if formatted_times(sample.columns[0], name).notna().mean() > 0.5]
    advice = f"If its first column counts the time, set `time_format` (--time-format) to {' or '.join(fitting)}"
    other = "Name their columns with `time` (--time), or set `time_format` (--time-format) to their pattern"
    counts = "'days since 1900-01-01' or 'milliseconds since 1970-01-01'"
    return NoLayout(f"found no column of dates. {advice if fitting else other}, or to a count such as {counts}")


def _named(sample: Sample, part: int) -> list[int]:
    return [c for c, name in enumerate(sample.names) if re.fullmatch(rf"({_PARTS[part]})(\W.*)?", plain(name))]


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
