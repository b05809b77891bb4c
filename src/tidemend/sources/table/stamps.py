"""Take dates and times apart, without yet deciding whether the day or the month comes first.

Texts that differ only in their digits share a shape. Each shape is parsed once, and its digits are then read for all
its rows together, so that millions of rows are quick and a file may change its spelling from line to line.
"""

import re
import unicodedata
from collections.abc import Sequence
from functools import cache

import numpy as np
import pandas as pd
from babel.dates import get_day_names, get_month_names

from tidemend.catalog.time_formats import formatted_times
from tidemend.records.arrays import Array

FIELDS = ("first", "second", "third", "hour", "minute", "seconds", "offset_minutes", "order")
FIRST, SECOND, THIRD, HOUR, MINUTE, SECONDS, OFFSET, ORDER = range(len(FIELDS))
ORDERS = ("dmy", "mdy", "ymd")
OPEN = len(ORDERS)  # in ORDER: the spelling does not settle it
UNREADABLE, ABSENT = -1, -9999

_LANGUAGES = ("en", "fr", "pt", "es", "it", "de", "nl")
_FILLERS = {"de", "del", "er", "st", "nd", "rd", "th", "o", "t", "h", "at", "a", "as", "ore", "feira", "min"}
_ZONE = re.compile(
    r"(?: ?\b(?:utc|gmt))? ?(?P<sign>[+-])(?P<hours>99?)(?::?(?P<minutes>99))?(?::99)?$|(?<=[9 m])\(?(?:z|utc|gmt)\)?$"
)
_CLOCK = re.compile(r"(?<!9)(99?) ?[:h] ?(99?)(?::(99?)(?:[.,](9)9*)?)?(?!9)")
_DIGITS_AS_NINE = str.maketrans("012345678", "9" * 9)
_LONGEST = 64

Span = tuple[int, int]


def plain(text: str) -> str:
    """Lower case, without accents."""
    return "".join(c for c in unicodedata.normalize("NFKD", text.lower()) if not unicodedata.combining(c))


@cache
def _month(word: str) -> int | None:
    numbers = {
        number
        for language in _LANGUAGES
        for width in ("wide", "abbreviated")
        for number, name in get_month_names(width, locale=language).items()
        if len(word) >= 3 and plain(name).startswith(word)
    }
    return numbers.pop() if len(numbers) == 1 else None


@cache
def _is_filler(word: str) -> bool:
    days = (plain(name) for language in _LANGUAGES for name in get_day_names("wide", locale=language).values())
    return word in _FILLERS or (len(word) >= 2 and any(day.startswith(word) for day in days))


def _blank(shape: str, match: re.Match[str]) -> str:
    return shape[: match.start()] + " " * len(match[0]) + shape[match.end() :]


def _numbers(shape: str) -> list[Span]:
    """Where the numbers are. One of eight digits or more is year, month, day and so on without separators."""
    spans: list[Span] = []
    for match in re.finditer("9+", shape):
        start, stop = match.span()
        if not spans and stop - start in (8, 10, 12, 14):
            spans += [(start, start + 4), *((at, at + 2) for at in range(start + 4, stop, 2))]
        else:
            spans.append((start, stop))
    return spans


def _read_shape(shape: str, digits: Array) -> Array | None:
    """The FIELDS of rows that share a shape. `digits` has a row for each, and a column for each character."""

    def number(span: Span) -> Array:
        return digits[:, span[0] : span[1]] @ 10 ** np.arange(span[1] - span[0])[::-1]

    fields = np.full((len(digits), len(FIELDS)), ABSENT, np.int32)
    zone = _ZONE.search(shape)
    if zone and (not zone["sign"] or ":" in shape[: zone.start()] or len(_numbers(shape[: zone.start()])) > 3):
        minutes = (
            number(zone.span("hours")) * 60 + (number(zone.span("minutes")) if zone["minutes"] else 0)
            if zone["sign"]
            else 0
        )
        fields[:, OFFSET] = -minutes if zone["sign"] == "-" else minutes
        shape = _blank(shape, zone)
    if half_day := re.search(r"(?<![a-z])([ap])\.? ?m\b\.?", shape):
        shape = _blank(shape, half_day)
    clock = None
    for clock in list(_CLOCK.finditer(shape)):  # the last counts: spreadsheets add 00:00 to a column of dates
        shape = _blank(shape, clock)
    words = [plain(word) for word in re.findall(r"[^\W\d_]+", shape)]
    months = [month for word in words if (month := _month(word))]
    spans = _numbers(shape)
    date, rest = spans[: 2 if months else 3], spans[2 if months else 3 :]
    sizes = [stop - start for start, stop in date]
    if len(date) < (2 if months else 3) or not all(_month(word) or _is_filler(word) for word in words):
        return None
    if sorted(sizes)[-2] > 2 or max(sizes) not in (2, 4) or (not months and sizes[1] > 2) or (clock and rest):
        return None
    fields[:, FIRST], fields[:, THIRD] = number(date[0]), number(date[-1])
    fields[:, SECOND] = months[-1] if months else number(date[1])  # "mar" may also be a Tuesday, which comes first
    fields[:, ORDER] = ORDERS.index("ymd") if sizes[0] == 4 else ORDERS.index("dmy") if months else OPEN
    if clock:
        rest = [clock.span(group) for group in (1, 2, 3) if clock[group]]
    elif len(rest) == 1 and rest[0][1] - rest[0][0] > 2:
        start, stop = rest[0]
        rest = [(max(start, at - 2), at) for at in range(stop, start, -2)][::-1]
    elif len(rest) > 1 and shape[rest[1][0] - 1] in ".," and rest[1][1] - rest[1][0] != 2 and number(rest[1]).any():
        return None  # 1.5 may be half past one
    if len(rest) > 3 or any(stop - start > 2 for start, stop in rest):
        return None
    for field, span in zip((HOUR, MINUTE, SECONDS), rest, strict=False):
        fields[:, field] = number(span)
    if clock and clock[4]:
        fields[:, SECONDS] += number(clock.span(4)) >= 5
    if half_day and rest:
        fields[:, HOUR] = fields[:, HOUR] % 12 + 12 * (half_day[1] == "p")
    return fields


def take_apart(texts: Sequence[str], time_format: str | None = None) -> Array:
    """A row of FIELDS for each text. ORDER is UNREADABLE where it is no date."""
    fields = np.full((len(texts), len(FIELDS)), UNREADABLE, np.int32)
    if not len(texts):
        return fields
    if time_format:
        times = formatted_times(texts, time_format)
        parts = times.year, times.month, times.day, times.hour, times.minute, times.second
        rest = np.tile([0 if times.tz else ABSENT, ORDERS.index("ymd")], (len(texts), 1))
        return np.where(times.isna()[:, None], fields, np.c_[np.nan_to_num(np.transpose(parts)), rest]).astype(np.int32)
    if max(map(len, texts)) > _LONGEST:
        texts = [text if len(text) <= _LONGEST else "" for text in texts]
    joined = unicodedata.normalize("NFC", "\n".join(texts)).lower()
    characters = np.array(joined.split("\n")).view(np.int32).reshape(len(texts), -1)
    codes, shapes = pd.factorize(np.array(joined.translate(_DIGITS_AS_NINE).split("\n"), object))
    for code, rows in pd.Series(codes).groupby(codes).indices.items():
        shape = shapes[code]
        read = _read_shape(shape, characters[rows, : len(shape)] - ord("0"))
        if read is not None:
            fields[rows] = read
    return fields
