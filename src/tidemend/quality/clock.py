"""Find spans whose stamps are early or late, by a constant or by a lag that grows.

Stamps that are δ late turn the tide's phase by ω·δ and leave its amplitude alone. A river turns it too, but damps it
as well, and comes and goes gradually. A storm turns it for days, but leaves much that no shift of the tide explains.
A clock error is steady or grows steadily, and begins or ends at once.
"""

from dataclasses import dataclass, replace
from itertools import compress, pairwise

import numpy as np
from scipy.optimize import minimize_scalar

from tidemend.quality.changes import find_changes
from tidemend.quality.limits import FAR, FEW
from tidemend.quality.timing import daily_timing, high_pass
from tidemend.records.arrays import Array
from tidemend.records.hours import HOURS_PER_DAY, HOURS_PER_MONTH, MINUTES_PER_HOUR
from tidemend.records.spans import best_span, grown
from tidemend.records.statistics import densest_half, rms, robust_deviation, running_median
from tidemend.tides.fit import Tide

_SMOOTHING_DAYS = (45, 15, 5, 1)  # a long error shows through the weather that hides a short one
_MOST_GAIN_CHANGE = 0.1  # a tide that is damped more than this has met a river or a blocked well
_MOST_ROUGHNESS = 1.6  # times the usual may be left of the fast residual after a correction. More is a storm
_SEASON_DAYS = 90  # a lag of twice the limit needs no sharp edge, unless it lasts longer
_ROUND_MINUTES = 30  # most errors are whole half hours: summer time, or the wrong end of an averaging interval


@dataclass(frozen=True)
class ClockError:
    start: int  # index
    stop: int
    minutes: float  # the stamp less the true time, at the end
    from_minutes: float  # and at the start
    usual_minutes: float  # how far the lag strays elsewhere
    zone: str | None = None  # it holds only while this zone keeps summer time
    is_mended: bool = True  # its correction makes no part of its span worse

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
    edges: list[int]  # the places among `days` at which the lag steps


def find_clock_errors(level: Array, hours: Array, tide: Tide, *, least: float) -> ClockSearch:
    """The errors of `least` minutes or more in a `level` in metres on consecutive `hours`."""
    lags = _measure_lags(level, hours, tide, least)
    if lags is None:
        return ClockSearch([], np.nan)
    tide = tide.delayed(lags.centre)
    usual_roughness = robust_deviation(high_pass(level - tide.predict(hours)))
    errors: list[ClockError] = []
    explained, limits = np.zeros(len(lags.days), bool), []
    for width in (width for width in _SMOOTHING_DAYS if width <= len(lags.days) / 3):
        smooth = running_median(np.where(explained, 0, lags.minutes), width)
        usual = min(robust_deviation(smooth), robust_deviation(smooth[width:] - smooth[:-width]))
        limit = max(least, FAR * usual)
        limits.append(limit)
        detail = running_median(np.where(explained, 0, lags.minutes), _SMOOTHING_DAYS[2])  # it shows where a run ends
        for sign in (1, -1):
            for run in grown(sign * smooth >= limit, (sign * smooth >= limit / 3) | (sign * detail >= limit)):
                inner = (edge for edge in lags.edges if run[0] + 2 < edge < run[-1] - 2)
                for first, stop in pairwise([run[0], *inner, run[-1] + 1]):
                    rough = _shape(lags, first, stop, usual)
                    if explained[first:stop].any() or not _is_plausible(rough, lags, first, stop, limit):
                        continue
                    error = _refine(rough, level, hours, tide, usual_roughness)
                    if error and abs(error.minutes) >= least:
                        within = slice(*np.searchsorted(lags.days, np.array([error.start, error.stop]) / HOURS_PER_DAY))
                        if explained[within].sum() <= explained[within].size / 2:
                            errors.append(error)
                            explained[first:stop] = explained[within] = True
    errors.sort(key=lambda error: error.start)
    starts = [*(error.start for error in errors[1:]), len(hours)]
    apart = [replace(e, stop=min(e.stop, start)) for e, start in zip(errors, starts, strict=False) if start > e.start]
    return ClockSearch(apart, min(limits))


def _measure_lags(level: Array, hours: Array, tide: Tide, least: float) -> _Lags | None:
    timing = daily_timing(level, hours, tide) if np.isfinite(level).any() else None
    if timing is None or np.isfinite(timing.lag_minutes).sum() <= _SMOOTHING_DAYS[1] or np.isinf(least):
        return None
    days = np.flatnonzero(np.isfinite(timing.lag_minutes))
    lag, surge = timing.lag_minutes[days], timing.surge[days] - np.median(timing.surge[days])
    # Deeper water speeds the tide. Changes from day to day show by how much, and no clock error spoils those.
    change, rise = np.diff(lag), np.diff(surge)
    ordinary = np.abs(change) <= FAR * robust_deviation(change)
    lag = lag - surge * (change[ordinary] @ rise[ordinary]) / (rise[ordinary] @ rise[ordinary] + 1e-9)
    # The tide's fit settles between the right and the wrong spans. The usual lag is that of most days.
    centre = densest_half(running_median(lag, _SMOOTHING_DAYS[2], least=1))

    # The day of a change lies part of the way up it, as a filtered hour does.
    on_hours, is_blurred = np.full(days[-1] * HOURS_PER_DAY + 1, np.nan), np.ones(len(hours), bool)
    on_hours[days * HOURS_PER_DAY] = lag
    changes = find_changes(on_hours, least=max(least, _ROUND_MINUTES / 2), is_blurred=is_blurred)
    edges = [step.first_after for step in changes.steps]
    edges += [edge for span in changes.displaced for edge in (span.start, span.stop)]
    places = sorted(set(np.searchsorted(days * HOURS_PER_DAY, edges).tolist()))
    lags = _Lags(days, lag - centre, timing.gain[days], centre, [])
    is_sharp = [any(_leaps(lags, place, FEW, sign * _ROUND_MINUTES / 2) for sign in (1, -1)) for place in places]
    return replace(lags, edges=list(compress(places, is_sharp)))  # a lag that grows fast has no edge


def _shape(lags: _Lags, first: int, stop: int, usual: float) -> ClockError:
    """A constant, or a lag that grows from nothing if that fits clearly better."""
    before = max(0, first - (stop - first))  # a growing lag begins before it shows
    days, values = lags.days[before:stop] + 1 / 2, lags.minutes[before:stop]
    start, end, size = lags.days[first], lags.days[stop - 1] + 1, float(np.median(lags.minutes[first:stop]))
    best = ClockError(start * HOURS_PER_DAY, end * HOURS_PER_DAY, size, size, usual)
    misfit = np.abs(values - size * (days > start)).sum() - FAR * robust_deviation(np.diff(lags.minutes))
    for zero in lags.days[before : (first + stop) // 2] if stop - first >= _SMOOTHING_DAYS[2] else ():
        ramp = np.maximum(days - zero, 0) / (end - zero)
        size = float(ramp @ values / (ramp @ ramp))
        if (left := np.abs(values - size * ramp).sum()) < misfit:
            best, misfit = replace(best, start=zero * HOURS_PER_DAY, minutes=size, from_minutes=0.0), left
    return best


def _is_plausible(error: ClockError, lags: _Lags, first: int, stop: int, limit: float) -> bool:
    size = abs(error.minutes)
    line = np.interp(
        lags.days[first:stop] * HOURS_PER_DAY, [error.start, error.stop], [error.from_minutes, error.minutes]
    )
    is_steady = robust_deviation(lags.minutes[first:stop] - line) < size / 2
    gain = lags.gain[first:stop] / np.median(lags.gain)
    gain_noise = robust_deviation(np.diff(lags.gain))
    undamped = abs(np.median(gain) - 1) < _MOST_GAIN_CHANGE and robust_deviation(gain) < _MOST_GAIN_CHANGE + gain_noise
    width = min(_SMOOTHING_DAYS[1], (stop - first) // 8 * 2 + 3)
    is_abrupt = _leaps(lags, stop, width, -error.minutes) or _leaps(lags, first, width, error.from_minutes or np.inf)
    # Dredging changes the lag too, but by less than the limit in a year.
    still_grows = stop == len(lags.days) and not error.from_minutes and size / limit > (stop - first) / _SEASON_DAYS / 4
    is_plain = size >= 2 * limit and (stop - first <= _SEASON_DAYS or still_grows)
    is_new = stop == len(lags.days) and stop - first < _SMOOTHING_DAYS[2]
    is_long = stop - first >= _SMOOTHING_DAYS[2] - 1  # a storm shifts the tide for fewer days
    mean_size = (size + abs(error.from_minutes)) / 2
    return bool(
        mean_size >= limit * 3 / 4
        and size >= limit
        and is_steady
        and undamped
        and (is_plain or is_new or (is_abrupt and is_long))
    )


def _leaps(lags: _Lags, edge: int, width: int, minutes: float) -> bool:
    """Whether the lag changes by most of the `minutes` between `width` days on the two sides of a day near the edge."""
    smooth = running_median(lags.minutes, width, least=width)
    changes = smooth[width + 1 :] - smooth[: -width - 1]
    middle = edge - width // 2 - 1
    return bool((changes[max(0, middle - width) : max(0, middle + width + 1)] / minutes > 2 / 3).any())


def _refine(rough: ClockError, level: Array, hours: Array, tide: Tide, usual_roughness: float) -> ClockError | None:
    """The size to the minute and the ends to the hour, by least squares; None if that explains too little."""
    length = rough.stop - rough.start
    margin = HOURS_PER_DAY * int(np.clip(length / HOURS_PER_DAY / 4, _SMOOTHING_DAYS[2], _SMOOTHING_DAYS[0]))
    around = slice(max(0, rough.start - margin), rough.stop + margin)
    is_last, level, hours = around.stop >= len(level), level[around], hours[around]
    first, stop, grows = rough.start - around.start, rough.stop - around.start, not rough.from_minutes

    def left(final: float, span: slice) -> Array:
        """The fast residual, if the lag is `final` minutes at the end of the `span` and goes on beyond it."""
        progress = np.maximum(np.arange(len(hours)) - span.start, 0) / (span.stop - span.start) if grows else 1
        return high_pass(level - tide.predict(hours - final * progress / MINUTES_PER_HOUR))

    def best_minutes(span: slice) -> float:
        bounds = sorted([rough.minutes / 3, rough.minutes * 3])
        minutes = minimize_scalar(lambda final: rms(left(final, span)[span]), bounds=bounds, options={"xatol": 0.2}).x
        nearest = _ROUND_MINUTES * round(minutes / _ROUND_MINUTES)
        is_round = nearest and not grows and abs(minutes - nearest) <= max(_ROUND_MINUTES / 8, 2 * rough.usual_minutes)
        return float(nearest if is_round else round(minutes))

    before, span = left(0, slice(first, stop)), slice(first, stop)
    first, stop = best_span(before**2 - left(best_minutes(span), span) ** 2)
    first = span.start if grows else first
    if is_last and np.isfinite(level[stop:]).sum() <= HOURS_PER_DAY / 4:  # too few hours to show that it has ended
        stop = len(hours)
    if stop - first < HOURS_PER_DAY / 2:
        return None
    span = slice(first, stop)
    minutes = best_minutes(span)
    before, after = before[span], left(minutes, span)[span]
    is_calm, is_halved = rms(after) <= _MOST_ROUGHNESS * usual_roughness, rms(after) <= rms(before) / _MOST_ROUGHNESS
    days = (stop - first) / HOURS_PER_DAY
    # The shorter it is, the more easily the weather passes for it.
    is_plain = is_halved and rms(before) > _MOST_ROUGHNESS**2 * usual_roughness
    is_plain &= is_calm or days >= _SMOOTHING_DAYS[2]
    if not (is_plain or (days >= _SMOOTHING_DAYS[1] and (is_calm or is_halved)) or days > _SMOOTHING_DAYS[0]):
        return None
    fortnights = np.array_split(np.arange(len(after)), 2 * len(after) // HOURS_PER_MONTH + 1)
    is_worse = any(rms(after[part]) > max(usual_roughness, rms(before[part])) * 1.2 for part in fortnights)
    ends = around.start + first, around.start + stop
    return ClockError(*ends, minutes, 0.0 if grows else minutes, rough.usual_minutes, is_mended=not is_worse)
