"""High and low waters."""

from typing import NamedTuple

import numpy as np
import pandas as pd
from scipy.signal import find_peaks

from tidemend.records.arrays import Array
from tidemend.tides.fit import Tide

_STEPS_PER_HOUR = 4
_LEAST_RISE_M = 0.03  # a smaller turn is a stand of the tide, as in NOAA's tables
_HALF_TIDAL_DAY_HOURS = 13  # a turn's rise is measured within this on each side
_SEARCH_HOURS = 2  # how far the weather moves a turn


class _Vertex(NamedTuple):
    offset: Array  # in steps from the middle point
    height: Array


def _vertex(before: Array, at: Array, after: Array) -> _Vertex:
    """The top of the parabola through three evenly spaced points."""
    bend = before - 2 * at + after
    offset = np.clip((before - after) / (2 * np.where(bend < 0, bend, -np.inf)), -0.5, 0.5)
    return _Vertex(offset, at + offset * (after - before) / 4)


def predicted_extremes(tide: Tide, first_hour: float, last_hour: float) -> pd.DataFrame:
    """The turns of the tide within a span, in time order: `hour`, `level` in metres, and `is_high`."""
    margin = _HALF_TIDAL_DAY_HOURS
    hours = np.arange(np.floor(first_hour) - margin, last_hour + margin, 1 / _STEPS_PER_HOUR)
    level, parts = tide.predict(hours), []
    for sign in (1, -1):
        peaks = find_peaks(sign * level, prominence=_LEAST_RISE_M, wlen=2 * margin * _STEPS_PER_HOUR)[0]
        top = _vertex(*(sign * level[peaks + shift] for shift in (-1, 0, 1)))
        times = hours[peaks] + top.offset / _STEPS_PER_HOUR
        parts.append(pd.DataFrame({"hour": times, "level": sign * top.height, "is_high": sign > 0}))
    turns = pd.concat(parts).sort_values("hour")
    return turns[(turns["hour"] >= first_hour) & (turns["hour"] < last_hour)].reset_index(drop=True)


def measured_extremes(hours: Array, level: Array, turns: pd.DataFrame) -> Array:
    """For each predicted turn, the hourly `level`'s own extreme near it, in metres; NaN if there is a gap there."""
    sign = np.where(turns["is_high"], 1, -1)
    lags = np.arange(-_SEARCH_HOURS - 1, _SEARCH_HOURS + 2)
    window = np.clip(turns["hour"].round().to_numpy(int)[:, None] + lags - hours[0], -1, len(hours))
    values = np.append(level, np.nan)[window] * sign[:, None]
    peak, rows = 1 + np.argmax(values[:, 1:-1], axis=1), np.arange(len(values))
    return sign * _vertex(*(values[rows, peak + shift] for shift in (-1, 0, 1))).height
