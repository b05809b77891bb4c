"""Which seasons a record has seen."""

import calendar

import numpy as np

from tidemend.records.arrays import Array
from tidemend.records.hours import HOURS_PER_DAY, to_times
from tidemend.records.spans import runs

_MONTHS = 12
_LEAST_DAYS = 10  # with readings, in all the years together


def is_seen(hours: Array) -> Array:
    """For each calendar month, from January: whether enough of the observed `hours` lie in it."""
    days = to_times(np.unique(hours // HOURS_PER_DAY) * HOURS_PER_DAY)
    return np.bincount(days.astype("datetime64[M]").astype(int) % _MONTHS, minlength=_MONTHS) >= _LEAST_DAYS


def unseen_share(hours: Array) -> float:
    return float(1 - is_seen(hours).mean())


def unseen_months(hours: Array) -> str:
    """In words, such as "October to May"; or nothing."""
    seen = is_seen(hours)
    first = int(np.argmax(seen))
    spans = (runs(~np.roll(seen, -first)) + first - [0, 1]) % _MONTHS + 1
    return " and ".join(" to ".join(dict.fromkeys(calendar.month_name[month] for month in span)) for span in spans)
