"""The time axis. Throughout the library, `hours` are times, counted in hours since 1970-01-01 UTC."""

import re
from typing import Any

import numpy as np
import pandas as pd

from tidemend.errors import TidemendError
from tidemend.records.arrays import Array

SECONDS_PER_HOUR = 3600
MINUTES_PER_HOUR = 60
HOURS_PER_DAY = 24
HOURS_PER_WEEK = 168
HOURS_PER_MONTH = 720  # of 30 days
HOURS_PER_YEAR = 8766  # of 365.25 days
DAYS_PER_YEAR = HOURS_PER_YEAR / HOURS_PER_DAY
TIDAL_DAY_HOURS = 24.8412  # between two passages of the Moon
MOST_STEPS = 6_000_000  # in a series that is asked for: ten years at one minute, or a century at ten


def to_hours(times: Any) -> Array:
    """Hours since 1970 for naive UTC times."""
    return np.asarray(times, "datetime64[ms]").astype("int64") / (1000.0 * SECONDS_PER_HOUR)


def to_times(hours: Any) -> Array:
    """Naive UTC times, to the second, for hours since 1970."""
    return np.round(np.asarray(hours, float) * SECONDS_PER_HOUR).astype("int64").astype("datetime64[s]")


def to_time(hour: float) -> np.datetime64:
    return np.datetime64(round(hour * SECONDS_PER_HOUR), "s")


def iso(hour: float) -> str:
    """An hour since 1970 as text, such as 2020-03-02T09:00:00Z."""
    return f"{to_times(hour)}Z"


def hour_of(moment: Any) -> float:
    """Hours since 1970 for a date, time or ISO text. One without a zone is in UTC."""
    return float(pd.Timestamp(moment).timestamp() / SECONDS_PER_HOUR)


def step_minutes(step: str) -> int:
    """From text such as 10min or 3h."""
    match = re.fullmatch(r"(\d{1,4}) ?(min|minutes?|h|hours?)", str(step).strip())
    minutes = int(match[1]) * (MINUTES_PER_HOUR if match[2].startswith("h") else 1) if match else 0
    if not 0 < minutes <= HOURS_PER_DAY * MINUTES_PER_HOUR:
        raise TidemendError(f"{step!r} is no step: give whole minutes or hours up to a day, such as 10min or 3h")
    return minutes


def stepped_hours(first: float, last: float, minutes: int) -> Array:
    """From `first`, so many `minutes` apart, up to and including `last`."""
    count = int((last - first) * MINUTES_PER_HOUR / minutes + 1e-6) + 1
    if count > MOST_STEPS:
        raise TidemendError(f"that is {count:,} rows, and the limit is {MOST_STEPS:,}: shorten the span")
    return first + np.arange(count) * minutes / MINUTES_PER_HOUR


def realign(values: Array, first_hour: int, hours: Array) -> Array:
    """An hourly series that starts at `first_hour`, on other consecutive `hours`; NaN beyond its ends."""
    result = np.full(len(hours), np.nan, np.result_type(values, float))
    later = int(first_hour - hours[0]) if len(hours) else 0
    shared = values[max(0, -later) : max(0, len(hours) - later)]
    result[max(0, later) :][: len(shared)] = shared
    return result


def around(times: Array, hours: Array) -> tuple[Array, Array]:
    """For each of the `times`: the index of the last of the consecutive `hours` up to it, and of the first from it."""
    before, after = (rounded(times - hours[0]).astype(int).clip(0, len(hours) - 1) for rounded in (np.floor, np.ceil))
    return before, after
