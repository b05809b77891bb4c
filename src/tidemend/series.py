"""The time axis and the runs of an hourly series. Library code counts time in hours since 1970, UTC."""

from typing import Any

import numpy as np
import pandas as pd
from numpy.typing import NDArray

Array = NDArray[Any]
HOURS_PER_YEAR = 8766
Z95 = 1.96


def to_hours(times: Any) -> Array:
    """Hours since 1970 for naive UTC times."""
    return np.asarray(times, "datetime64[ms]").astype("int64") / 3.6e6


def to_times(hours: Any) -> Array:
    """Naive UTC times, to the second, for hours since 1970."""
    return np.round(np.asarray(hours, float) * 3600).astype("int64").astype("datetime64[s]")


def iso(hour: float) -> str:
    return f"{to_times(hour)}Z"


def hour_of(moment: Any) -> float:
    """Hours since 1970 for a date, time or ISO text. One without a zone is in UTC."""
    return float(pd.Timestamp(moment).timestamp() / 3600)


def runs(mask: Array) -> Array:
    """A row [start, stop) for each run of True."""
    return np.flatnonzero(np.diff(np.asarray(mask, np.int8), prepend=0, append=0)).reshape(-1, 2)


def run_lengths(mask: Array) -> Array:
    """For each element, the length of the run of True that it lies in, or 0."""
    lengths = np.diff(runs(mask)).ravel()
    result = np.zeros(len(mask), int)
    result[mask] = np.repeat(lengths, lengths)
    return result


def robust_deviation(values: Array) -> float:
    """The standard deviation that the median absolute deviation implies. NaN is ignored."""
    values = values[np.isfinite(values)]
    return float(1.4826 * np.median(np.abs(values - np.median(values)))) if len(values) else np.nan


def rms(values: Array) -> float:
    """Root mean square. NaN is ignored."""
    values = values[np.isfinite(values)]
    return float(np.sqrt(np.mean(values**2))) if len(values) else np.nan


def realign(values: Array, first_hour: int, hours: Array) -> Array:
    """An hourly series that starts at `first_hour`, on other whole hours; NaN beyond its ends."""
    index = hours - first_hour
    inside = (index >= 0) & (index < len(values))
    result = np.full(len(hours), np.nan)
    result[inside] = values[index[inside]]
    return result
