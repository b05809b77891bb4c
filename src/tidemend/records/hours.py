"""The time axis. Throughout the library, `hours` are times, counted in hours since 1970-01-01 UTC."""

from typing import Any

import numpy as np
import pandas as pd

from tidemend.records.arrays import Array

SECONDS_PER_HOUR = 3600
MINUTES_PER_HOUR = 60
HOURS_PER_DAY = 24
HOURS_PER_WEEK = 168
HOURS_PER_MONTH = 720  # of 30 days
HOURS_PER_YEAR = 8766  # of 365.25 days
TIDAL_DAY_HOURS = 24.8412  # between two passages of the Moon


def to_hours(times: Any) -> Array:
    """Hours since 1970 for naive UTC times."""
    return np.asarray(times, "datetime64[ms]").astype("int64") / (1000.0 * SECONDS_PER_HOUR)


def to_times(hours: Any) -> Array:
    """Naive UTC times, to the second, for hours since 1970."""
    return np.round(np.asarray(hours, float) * SECONDS_PER_HOUR).astype("int64").astype("datetime64[s]")


def iso(hour: float) -> str:
    """An hour since 1970 as text, such as 2020-03-02T09:00:00Z."""
    return f"{to_times(hour)}Z"


def hour_of(moment: Any) -> float:
    """Hours since 1970 for a date, time or ISO text. One without a zone is in UTC."""
    return float(pd.Timestamp(moment).timestamp() / SECONDS_PER_HOUR)


def realign(values: Array, first_hour: int, hours: Array) -> Array:
    """An hourly series that starts at `first_hour`, on other whole `hours`; NaN beyond its ends."""
    index = hours - first_hour
    inside = (index >= 0) & (index < len(values))
    result = np.full(len(hours), np.nan, np.result_type(values, float))
    result[inside] = values[index[inside]]
    return result
