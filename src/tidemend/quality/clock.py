"""Find spans whose stamps are early or late, by a constant or by a lag that grows.

Stamps that are δ late turn the tide's phase by ω·δ and leave its amplitude alone. A river turns it too, but damps it
as well, and comes and goes gradually. A storm turns it for days, but leaves much that no shift of the tide explains.
A clock error is steady or grows steadily, and begins or ends at once.
"""

from dataclasses import dataclass, replace
from itertools import pairwise

import numpy as np
from scipy.optimize import minimize
from scipy.stats import siegelslopes

from tidemend.quality.timing import daily_timing, high_pass
from tidemend.records.arrays import Array
from tidemend.records.hours import HOURS_PER_DAY, MINUTES_PER_HOUR
from tidemend.records.spans import grown
from tidemend.records.statistics import rms, robust_deviation, running_median
from tidemend.tides.fit import Tide

_LEAST_RECORD_DAYS = 20  # to know how far the lag usually strays
_SMOOTHING_DAYS = (45, 15, 5)  # a long error shows through the weather that hides a short one
_SIGNIFICANCE = 6.0  # in the smoothed lag's usual deviations
_LEAST_DAYS = 4  # a storm shifts the tide for fewer
_MOST_GAIN_CHANGE = 0.1  # a tide that is damped more than this has met a river or a blocked well
# What a correction leaves of the fast residual: at most so many times the usual, or this share. More is a storm.
_MOST_ROUGHNESS, _MOST_SHARE_LEFT = 1.6, 0.6
_LONGEST_RAGGED_DAYS = 90  # a lag of twice the limit needs no sharp edge, unless it lasts a season
# So much of an error must show between the days on each side of an edge: a quarter of its length, within limits.
_ABRUPT_SHARE, _EDGE_DAYS = 0.65, (3, 10)
_LEAST_DRIFT_MINUTES_A_DAY = 0.05  # for a lag that still grows at the record's end; dredging changes it more slowly
_SPLIT_SIGNIFICANCE, _GROWTH_SIGNIFICANCE = 6, 4  # in standard errors: for two errors, and for a growing one
_MOST_SLOPE_DAYS = 400  # that a line is fitted through, which bounds the time
_SEARCH_DAYS = 5  # beyond the days found, for the ends
# Most errors are whole half hours: summer time, or the wrong end of an averaging interval.
_ROUND_MINUTES, _NEAR_ROUND_MINUTES = 30, 4


@dataclass(frozen=True)
class ClockError:
    start: int  # index
    stop: int
    minutes: float  # the stamp less the true time, at the end
    from_minutes: float  # and at the start
    usual_minutes: float  # how far the lag strays elsewhere
    zone: str | None = None  # it holds only while this zone keeps summer time

    def lag_minutes(self, size: int) -> Array:
        """For each of a record's hours, leaving `zone` aside."""
        lag = np.zeros(size)
        lag[self.start : self.stop] = np.linspace(self.from_minutes, self.minutes, self.stop - self.start)
        return lag


@dataclass(frozen=True)
class ClockSearch:
    errors: list[ClockError]  # in time order
    smallest: float  # the minutes that a lasting error needs in order to be found; NaN if none can be


@dataclass(frozen=True)
class _Lags:
    """The days that show the tide's timing."""

    days: Array  # their numbers in the record
    minutes: Array  # from the usual
    gain: Array
    centre: float  # the usual, against the fitted tide
    scatter: float  # from day to day


def find_clock_errors(level: Array, hours: Array, tide: Tide, *, least: float) -> ClockSearch:
    """The errors of `least` minutes or more in a `level` in metres on consecutive `hours`."""
    lags = _measure_lags(level, hours, tide)
    if lags is None:
        return ClockSearch([], np.nan)
    usual_roughness = robust_deviation(high_pass(level - tide.delayed(lags.centre).predict(hours)))
    errors: list[ClockError] = []
    explained, limits = np.zeros(len(lags.days), bool), []
    for width in (width for width in _SMOOTHING_DAYS if width <= len(lags.days) / 3):
        smooth = running_median(np.where(explained, 0, lags.minutes), width)
        usual = min(robust_deviation(smooth), robust_deviation(smooth[width:] - smooth[:-width]))
        limit = max(least, _SIGNIFICANCE * usual)
        limits.append(limit)
        for sign in (1, -1):
            for run in grown(sign * smooth >= limit, sign * smooth >= limit / 3):
                for first, stop in pairwise(_edges(lags, run[0], run[-1] + 1)):
                    rough = _shape(lags, first, stop, usual)
                    if explained[first:stop].any() or not _is_plausible(rough, lags, first, stop, limit):
                        continue
                    if error := _refine(rough, level, hours, tide.delayed(lags.centre), usual_roughness):
                        errors.append(error)
                        explained[first:stop] = True
    errors.sort(key=lambda error: error.start)
    starts = [*(error.start for error in errors[1:]), len(hours)]
    apart = [replace(e, stop=min(e.stop, start)) for e, start in zip(errors, starts, strict=False) if start > e.start]
    return ClockSearch(apart, min(limits))


def _measure_lags(level: Array, hours: Array, tide: Tide) -> _Lags | None:
    timing = daily_timing(level, hours, tide) if np.isfinite(level).any() else None
    if timing is None or np.isfinite(timing.lag_minutes).sum() < _LEAST_RECORD_DAYS:
        return None
    days = np.flatnonzero(np.isfinite(timing.lag_minutes))
    lag, surge = timing.lag_minutes[days], timing.surge[days] - np.median(timing.surge[days])
    # Deeper water speeds the tide. Changes from day to day show by how much, and no clock error spoils those.
    change, rise = np.diff(lag), np.diff(surge)
    ordinary = np.abs(change) <= _SIGNIFICANCE * robust_deviation(change)
    lag = lag - surge * (change[ordinary] @ rise[ordinary]) / (rise[ordinary] @ rise[ordinary] + 1e-9)
    # The tide's fit settles between the right and the wrong spans. The usual lag is that of the densest half.
    ordered, half = np.sort(running_median(lag, min(_SMOOTHING_DAYS), least=1)), len(lag) // 2
    densest = np.argmin(ordered[half:] - ordered[: len(lag) - half])
    centre = float(np.median(ordered[densest : densest + half + 1]))
    scatter = max(robust_deviation(lag[2:] - lag[:-2]) / np.sqrt(2), 0.5)
    return _Lags(days, lag - centre, timing.gain[days], centre, scatter)


def _edges(lags: _Lags, first: int, stop: int) -> list[int]:
    """A run's ends, and the days within it at which the lag leaps from one error to another."""
    width = _EDGE_DAYS[0] + 2
    values = lags.minutes[first:stop]
    if len(values) < 4 * width:
        return [first, stop]
    smooth = running_median(values, width, least=1)
    leaps = np.abs(smooth[width:] - smooth[:-width])[width:-width]
    place = first + width + int(np.argmax(leaps)) + width // 2 + 1
    before, after = np.median(lags.minutes[place - width : place]), np.median(lags.minutes[place : place + width])
    lasting = np.median(lags.minutes[place:stop][: 4 * width]) - np.median(lags.minutes[first:place][-4 * width :])
    least = max(_SPLIT_SIGNIFICANCE * lags.scatter / np.sqrt(width / 2), _ROUND_MINUTES / 2)
    if abs(after - before) < least or lasting / (after - before) < 1 / 2:
        return [first, stop]
    return _edges(lags, first, place)[:-1] + _edges(lags, place, stop)


def _shape(lags: _Lags, first: int, stop: int, usual: float) -> ClockError:
    """A constant, or a line if the lag grows beyond doubt. A line is followed back to where it leaves zero."""
    days, values = lags.days[first:stop], lags.minutes[first:stop]
    start, end, size = days[0], days[-1] + 1, float(np.median(values))
    ends = size, size
    if len(days) >= 2 * _LEAST_DAYS:
        stride = len(days) // _MOST_SLOPE_DAYS + 1
        slope, intercept = siegelslopes(values[::stride], days[::stride] + 1 / 2)
        # Days resemble their neighbours, so a third count; a slope's ends are √12 standard errors of a mean apart.
        standard_error = lags.scatter * np.sqrt(3 * 12 / len(days))
        if np.sign(size) * slope * (end - start) >= max(abs(size) / 2, _GROWTH_SIGNIFICANCE * standard_error):
            zero = int(-intercept / slope)
            start = max(zero, lags.days[0]) if start - (end - start) <= zero < start + (end - start) / 4 else start
            ends = (0.0 if start == zero else intercept + slope * start), intercept + slope * end
    return ClockError(start * HOURS_PER_DAY, end * HOURS_PER_DAY, float(ends[1]), float(ends[0]), usual)


def _is_plausible(error: ClockError, lags: _Lags, first: int, stop: int, limit: float) -> bool:
    size = max(abs(error.minutes), abs(error.from_minutes))
    if stop - first < _LEAST_DAYS or size < limit:
        return False
    line = np.interp(
        lags.days[first:stop] * HOURS_PER_DAY, [error.start, error.stop], [error.from_minutes, error.minutes]
    )
    steady = robust_deviation(lags.minutes[first:stop] - line) < size / 2
    gain = lags.gain[first:stop] / np.median(lags.gain)
    gain_noise = robust_deviation(np.diff(lags.gain))
    undamped = abs(np.median(gain) - 1) < _MOST_GAIN_CHANGE and robust_deviation(gain) < _MOST_GAIN_CHANGE + gain_noise
    width = int(np.clip((stop - first) // 4, *_EDGE_DAYS))
    begins = abs(error.from_minutes) >= size / 2 and _leaps(lags, first, width, error.from_minutes)
    ends = abs(error.minutes) >= size / 2 and _leaps(lags, stop, width, -error.minutes)
    growth = (abs(error.minutes) - abs(error.from_minutes)) / (error.stop - error.start) * HOURS_PER_DAY
    still_grows = stop == len(lags.days) and growth >= _LEAST_DRIFT_MINUTES_A_DAY and size >= 2 * limit
    is_plain = size >= 2 * limit and stop - first <= _LONGEST_RAGGED_DAYS
    return bool(steady and undamped and (begins or ends or still_grows or is_plain))


def _leaps(lags: _Lags, edge: int, width: int, size: float) -> bool:
    """Whether the lag changes by about `size` at a day, or at one near it: smoothing blurs where a run ends."""
    changes = [
        np.median(lags.minutes[day + 1 : day + 1 + width]) - np.median(lags.minutes[max(0, day - 1 - width) : day - 1])
        for day in range(max(_EDGE_DAYS[0], edge - width), min(len(lags.days) - _EDGE_DAYS[0], edge + width) + 1)
    ]
    return any(change / size > _ABRUPT_SHARE for change in changes)


def _refine(rough: ClockError, level: Array, hours: Array, tide: Tide, usual_roughness: float) -> ClockError | None:
    """The size to the minute and the ends to the hour, by least squares; None if that explains too little."""
    margin = max(
        _SEARCH_DAYS * HOURS_PER_DAY, min((rough.stop - rough.start) // 4, max(_SMOOTHING_DAYS) * HOURS_PER_DAY)
    )
    around = slice(max(0, rough.start - margin), rough.stop + margin)
    level, hours = level[around], hours[around]
    progress = (around.start + np.arange(len(hours)) - rough.start) / (rough.stop - rough.start)
    grows = rough.from_minutes != rough.minutes

    def lag_at(final: float) -> Array:
        return np.interp(progress, [0, 1], [rough.from_minutes if grows else final, final])

    def left(lag: Array | float) -> Array:
        return high_pass(level - tide.predict(hours - lag / MINUTES_PER_HOUR))

    inside = (progress >= 0) & (progress < 1)
    best = minimize(lambda x: rms(left(lag_at(x[0]))[inside]), [rough.minutes], method="Nelder-Mead", tol=0.2)
    uncorrected = left(0)
    most_left = max(_MOST_ROUGHNESS * usual_roughness, _MOST_SHARE_LEFT * rms(uncorrected[inside]))
    if best.fun > most_left and inside.sum() <= max(_SMOOTHING_DAYS) * HOURS_PER_DAY:
        return None
    minutes = float(best.x[0])
    benefit = np.r_[0, np.cumsum(np.nan_to_num(uncorrected**2 - left(lag_at(minutes)) ** 2))]
    middle = int(np.searchsorted(progress, 1 / 2))
    first, last = middle - int(np.argmin(benefit[middle::-1])), middle + int(np.argmax(benefit[middle:]))
    start = around.start + first if rough.from_minutes else rough.start
    nearest = _ROUND_MINUTES * round(minutes / _ROUND_MINUTES)
    is_round = nearest and not grows and abs(minutes - nearest) <= max(_NEAR_ROUND_MINUTES, 2 * rough.usual_minutes)
    minutes = float(nearest if is_round else round(minutes))
    from_minutes = float(round(rough.from_minutes)) if grows else minutes
    return replace(rough, start=start, stop=around.start + last, minutes=minutes, from_minutes=from_minutes)
