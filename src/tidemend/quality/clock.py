"""Find spans whose stamps are early or late.

Stamps that are δ late turn the tide's phase by ω·δ and leave its amplitude alone. A river turns it too, but damps it
as well, and comes and goes gradually; a clock error is fairly steady, and begins or ends at once.
"""

from dataclasses import dataclass, replace

import numpy as np
import pandas as pd
from scipy.optimize import minimize_scalar

from tidemend.quality.timing import daily_timing, high_pass
from tidemend.records.arrays import Array
from tidemend.records.hours import HOURS_PER_DAY, MINUTES_PER_HOUR
from tidemend.records.spans import runs
from tidemend.records.statistics import robust_deviation
from tidemend.tides.fit import Tide

_LEAST_RECORD_DAYS = 20  # to know how far the lag usually strays
_LEAST_MINUTES, _SIGNIFICANCE = 10, 6.0  # an error is beyond both; the second is in the lag's usual deviations
_LEAST_DAYS = 4  # a storm shifts the tide for fewer
_SMOOTHING_DAYS = 5
_MOST_GAIN_CHANGE = 0.1  # a tide that is damped more than this has met a river or a blocked well
_EDGE_DAYS, _ABRUPT_SHARE = 3, 0.65  # so much of an error must show between those days on each side of an edge
_SEARCH_HOURS = 3 * HOURS_PER_DAY  # beyond the days found, for the ends
# Most errors are whole half hours: summer time, or the wrong end of an averaging interval.
_ROUND_MINUTES, _NEAR_ROUND_MINUTES = 30, 3


@dataclass(frozen=True)
class ClockError:
    start: int  # index
    stop: int
    minutes: float  # the stamp less the true time
    usual_minutes: float  # how far the lag strays elsewhere


def find_clock_errors(level: Array, hours: Array, tide: Tide) -> list[ClockError]:
    """The errors in a `level` in metres on consecutive `hours`, in time order."""
    timing = daily_timing(level, hours, tide)
    days = np.flatnonzero(np.isfinite(timing.lag_minutes))
    if len(days) < _LEAST_RECORD_DAYS:
        return []
    lag, gain = timing.lag_minutes[days], timing.gain[days]
    centre = _usual_lag(lag)
    smooth = pd.Series(lag - centre).rolling(_SMOOTHING_DAYS, center=True, min_periods=_EDGE_DAYS).median().to_numpy()
    usual = min(robust_deviation(smooth), 2 * robust_deviation(np.diff(lag)))
    limit = max(_LEAST_MINUTES, _SIGNIFICANCE * usual)
    errors: list[ClockError] = []
    for first, stop in (*runs(smooth > limit / 2), *runs(smooth < -limit / 2)):
        size = float(np.median(lag[first:stop])) - centre
        large = stop - first >= _LEAST_DAYS and abs(size) >= limit
        steady = robust_deviation(lag[first:stop]) < abs(size) / 2
        undamped = abs(np.median(gain[first:stop]) - 1) < _MOST_GAIN_CHANGE
        if large and steady and undamped and (_jumps(lag, first, size) or _jumps(lag, stop, -size)):
            rough = ClockError(days[first] * HOURS_PER_DAY, (days[stop - 1] + 1) * HOURS_PER_DAY, size, usual)
            errors.append(_refine(rough, level, hours, tide, centre))
    return sorted(errors, key=lambda error: error.start)


def _usual_lag(lag: Array) -> float:
    """That of the densest half of the days, since the tide's fit settles between the right and the wrong spans."""
    ordered, half = np.sort(lag), len(lag) // 2
    densest = np.argmin(ordered[half:] - ordered[: len(lag) - half])
    return float(np.median(ordered[densest : densest + half + 1]))


def _jumps(lag: Array, edge: int, size: float) -> bool:
    """Whether the lag changes abruptly by about `size` at a day. At the record's ends it may have."""
    if edge < _EDGE_DAYS or edge > len(lag) - _EDGE_DAYS:
        return True
    before, after = lag[max(0, edge - 1 - _EDGE_DAYS) : edge - 1], lag[edge + 1 : edge + 1 + _EDGE_DAYS]
    return bool((np.median(after) - np.median(before)) / size > _ABRUPT_SHARE)


def _refine(rough: ClockError, level: Array, hours: Array, tide: Tide, centre: float) -> ClockError:
    """The size to the minute and the ends to the hour, by least squares."""
    around = slice(max(0, rough.start - _SEARCH_HOURS), rough.stop + _SEARCH_HOURS)
    level, hours = level[around], hours[around]

    def misfit(minutes: float) -> Array:
        return np.nan_to_num(high_pass(level - tide.predict(hours - (centre + minutes) / MINUTES_PER_HOUR))) ** 2

    inside = slice(rough.start - around.start, rough.stop - around.start)
    bounds = sorted((0.5 * rough.minutes, 1.5 * rough.minutes))
    minutes = minimize_scalar(lambda guess: misfit(guess)[inside].sum(), bounds=bounds, options={"xatol": 0.2}).x
    benefit = np.r_[0, np.cumsum(misfit(0) - misfit(minutes))]
    middle = (inside.start + min(inside.stop, len(level))) // 2
    first, last = middle - int(np.argmin(benefit[middle::-1])), middle + int(np.argmax(benefit[middle:]))
    nearest = _ROUND_MINUTES * round(minutes / _ROUND_MINUTES)
    is_round = nearest and abs(minutes - nearest) <= max(_NEAR_ROUND_MINUTES, 2 * rough.usual_minutes)
    minutes = nearest if is_round else round(minutes)
    return replace(rough, start=around.start + first, stop=around.start + last, minutes=float(minutes))
