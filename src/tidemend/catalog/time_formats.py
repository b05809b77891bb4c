"""The values of `time_format`, and the times that they give."""

import re
from collections.abc import Sequence

import pandas as pd

from tidemend.errors import TidemendError

_SECONDS_IN = {"day": 86400, "hour": 3600, "minute": 60, "second": 1, "millisecond": 0.001}
COUNT = re.compile(
    rf"(?i)(?<![a-z])(?P<unit>{'|'.join(_SECONDS_IN)})s? since "
    r"(?P<origin>\d{4}-\d\d?-\d\d?(?:[ T]\d\d?:\d\d(?::\d\d(?:\.\d+)?)?(?: ?(?:Z|UTC|[+-]\d\d:?\d\d))?)?)"
)
# Counts that have a name: the seconds in their unit, their value at the start of 1970, and the least that is no mere
# count of rows.
NUMBERED = {"excel": (86400, 25569, 3660), "matlab": (86400, 719529, 620_000), "unix": (1, 0, 10**8)}
_FIRST_GREGORIAN_YEAR = 1583  # programs disagree about earlier dates
_MOST_SECONDS = 15e9  # from 1970


def checked_time_format(text: str) -> str:
    """Raise ValueError unless it is a pattern or a count."""
    count = COUNT.fullmatch(text)
    if text in NUMBERED or "%" in text or (count and _origin(count).year >= _FIRST_GREGORIAN_YEAR):
        return text
    raise ValueError(
        "give a pattern such as %d/%m/%Y %H:%M; or excel, matlab or unix; or a count such as 'days since 1900-01-01', "
        f"from a date in {_FIRST_GREGORIAN_YEAR} or later"
    )


def is_count(time_format: str | None) -> bool:
    return bool(time_format and "%" not in time_format)


def formatted_times(texts: Sequence[str], time_format: str) -> pd.DatetimeIndex:
    """To the second, and NaT where a text does not fit. They have a zone if the format says which."""
    if is_count(time_format):
        return _counted_times(texts, time_format)
    try:
        has_zone = bool(re.search("%[zZ]", time_format))
        return pd.to_datetime(list(texts), format=time_format, errors="coerce", utc=has_zone).round("s")
    except (ValueError, re.error) as error:
        raise TidemendError(f"`time_format` (--time-format) is no pattern such as %d/%m/%Y %H:%M: {error}") from error


def _origin(count: re.Match[str]) -> pd.Timestamp:
    """NaT for a date that does not exist."""
    return pd.to_datetime(count["origin"].upper(), errors="coerce")


def _counted_times(texts: Sequence[str], time_format: str) -> pd.DatetimeIndex:
    numbers = pd.to_numeric(pd.Series(texts).str.replace(",", "."), errors="coerce").astype(float)
    if count := COUNT.fullmatch(time_format):
        origin = _origin(count)
        seconds = numbers * _SECONDS_IN[count["unit"].lower()] + origin.timestamp()
        is_utc = origin.tz is not None
    else:
        unit, at_1970, least = NUMBERED[time_format]
        seconds = (numbers.where(numbers.abs() >= least) - at_1970) * unit
        is_utc = time_format == "unix"
    seconds = seconds.where(seconds.abs() < _MOST_SECONDS).round()
    return pd.DatetimeIndex(seconds.to_numpy().astype("datetime64[s]"), tz="UTC" if is_utc else None)
