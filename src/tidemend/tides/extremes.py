"""High and low waters."""

import numpy as np
import pandas as pd
from scipy.signal import find_peaks

from tidemend.series import Array
from tidemend.tides.fit import Tide

_STEPS_PER_HOUR = 4
_LEAST_RISE = 0.03  # metres; a smaller turn is a stand of the tide, as in NOAA's tables


def _vertex(before: Array, at: Array, after: Array) -> tuple[Array, Array]:
    """The offset in steps and the height of the top of the parabola through three points."""
    bend = before - 2 * at + after
    offset = np.clip((before - after) / (2 * np.where(bend < 0, bend, -np.inf)), -0.5, 0.5)
    return offset, at + offset * (after - before) / 4


def predicted_extremes(tide: Tide, first_hour: float, last_hour: float) -> pd.DataFrame:
    """The turns of the tide within a span, in time order: hour, level and is_high."""
    hours = np.arange(np.floor(first_hour) - 13, last_hour + 13, 1 / _STEPS_PER_HOUR)
    level, parts = tide.predict(hours), []
    for sign in (1, -1):
        peaks = find_peaks(sign * level, prominence=_LEAST_RISE, wlen=26 * _STEPS_PER_HOUR)[0]
        offset, height = _vertex(*(sign * level[peaks + shift] for shift in (-1, 0, 1)))
        parts.append(
            pd.DataFrame({"hour": hours[peaks] + offset / _STEPS_PER_HOUR, "level": sign * height, "is_high": sign > 0})
        )
    turns = pd.concat(parts).sort_values("hour")
    return turns[(turns["hour"] >= first_hour) & (turns["hour"] < last_hour)].reset_index(drop=True)


def measured_extremes(hours: Array, level: Array, turns: pd.DataFrame) -> Array:
    """The hourly series' own extreme within two hours of each predicted turn; NaN if those hours have a gap."""
    sign = np.where(turns["is_high"], 1, -1)
    window = np.clip(turns["hour"].round().to_numpy(int)[:, None] + np.arange(-3, 4) - hours[0], -1, len(hours))
    values = np.append(level, np.nan)[window] * sign[:, None]
    peak, rows = 1 + np.argmax(values[:, 1:-1], axis=1), np.arange(len(values))
    return sign * _vertex(*(values[rows, peak + shift] for shift in (-1, 0, 1)))[1]
