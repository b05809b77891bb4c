"""Find lasting jumps in a station's own residual.

The sea moves by as much as a step, but not both abruptly and for good. So the means before and after each hour are
compared over windows from hours to months, and those differences are combined with the weights that the station's own
variability makes most precise. One more measure is the jump that an autoregression did not expect, which sees through
a surge's slope and its ripple. Across a gap only the windows longer than the gap say anything, and near the record's
end only those that have had time to fill.
"""

from dataclasses import dataclass

import numpy as np
from scipy.linalg import solve_toeplitz
from scipy.ndimage import uniform_filter1d

from tidemend.quality.shifts import Step
from tidemend.records.arrays import Array
from tidemend.records.hours import HOURS_PER_DAY, HOURS_PER_MONTH, HOURS_PER_WEEK, HOURS_PER_YEAR
from tidemend.records.spans import runs, straight_line
from tidemend.records.statistics import Z95, robust_deviation

_LEAST_STEP_ALONE_M = 0.08  # the sea's own monthly means differ by as much
_WINDOW_HOURS = np.array([1, 3, 12, 25, 100, 360, 1440])
_SIGNIFICANCE = 7.0  # in standard deviations: every hour of a record is a candidate, and storms have long tails
_SIGNIFICANCE_ACROSS_GAP = 5.0  # of over a day: those are few, and are when gauges get moved
_SIGNIFICANCE_AT_MARK = 3.0  # where the provider says that the tie to the benchmark changes
# A front can move the level as abruptly, but not for good. Those figures hold for a change that the longest window
# shows by so many of its own deviations. Each one more, up to the most, takes one off; each one fewer adds several.
_LASTING_SIGNIFICANCE, _MOST_LASTING, _UNLASTING_PENALTY = 4.0, 5.0, 3
_LONGEST_SHORT_GAP_HOURS = 6
_MOST_STEPS = 12
_OUTAGE_HOURS, _NEAR_OUTAGE_HOURS = HOURS_PER_WEEK, 3 * HOURS_PER_MONTH
_LEAST_WINDOW_SHARE = 0.3  # of the readings that a window usually holds
_NULL_SAMPLES = 20_000  # places in the record at which the usual differences are measured
_CLIP_DEVIATIONS, _RIDGE = 3, 0.02  # they keep storms, and windows that nearly repeat each other, from the weights
# A true step shows in every window with its size, give or take so many of the window's deviations and this share.
_ALIKE_DEVIATIONS, _ALIKE_SHARE = 3.5, 0.15
# A jump means less in a storm, and a lasting change less in a season in which the level moves from day to day.
_STORM_READINGS, _WEATHER_READINGS, _SEASON_READINGS = 240, 25, 1000
_STORM_PERCENTILE = 99.5  # changes are clipped there
_CALMEST = 0.6  # the least share of the usual deviation that a calm sea is credited with
_AUTOREGRESSION_HOURS = 27  # over a tidal day
_GAP_CLASS_RATIO = 3  # gaps whose lengths are within it are judged together


@dataclass(frozen=True)
class StepSearch:
    steps: list[Step]  # in time order
    smallest: float  # the metres that a step within an unbroken stretch needs in order to be found; NaN if none can be


@dataclass(frozen=True)
class _Candidates:
    """One between each reading and the next. Sizes are in metres, and 0 unless the change lasts."""

    ends: Array
    starts: Array
    size: Array
    deviation: Array
    lasting_size: Array  # as the longest window alone shows it
    lasting_deviation: Array


class _Windows:
    def __init__(self, residual: Array) -> None:
        known = np.isfinite(residual)
        working = uniform_filter1d(known * 1.0, 2 * HOURS_PER_DAY + 1) > 0.01
        self.length = len(residual)
        self._sums = np.r_[0, np.cumsum(np.nan_to_num(residual))]
        self._counts = np.r_[0, np.cumsum(known)]
        self._needed_share = _LEAST_WINDOW_SHARE * np.mean(known[working])
        self.unexpected_jump = _unexpected_jumps(residual)

    def differences(self, ends: Array, starts: Array, widths: Array) -> Array:
        """Window × candidate: the mean from `starts` on, less the mean up to `ends`."""
        return np.array([self._mean(starts, starts + w, w) - self._mean(ends - w, ends, w) for w in widths])

    def filled_windows(self, starts: Array) -> Array:
        """How many of the windows have enough hours between each of `starts` and the record's end."""
        needed = _LEAST_WINDOW_SHARE * np.minimum(_WINDOW_HOURS, HOURS_PER_MONTH)
        return np.searchsorted(needed, self.length - starts, side="right")

    def _mean(self, start: Array, stop: Array, width: int) -> Array:
        start, stop = start.clip(0, self.length), stop.clip(0, self.length)
        count = self._counts[stop] - self._counts[start]
        # The longest windows may be cut short, as a step near an end or a gap must still be found.
        enough = count >= self._needed_share * min(width, HOURS_PER_MONTH)
        return np.where(enough, (self._sums[stop] - self._sums[start]) / count.clip(1), np.nan)


def _unexpected_jumps(residual: Array) -> Array:
    """For each hour, the least-squares size of a step before it, if the changes are otherwise autoregressive."""
    changes = np.diff(straight_line(residual), prepend=np.nan)
    changes[0] = 0
    ordinary = np.clip(changes, *np.percentile(changes, [0.1, 99.9]))
    covariance = np.array(
        [ordinary[lag:] @ ordinary[: len(ordinary) - lag] for lag in range(_AUTOREGRESSION_HOURS + 1)]
    )
    covariance[0] = covariance[0] * 1.001 + 1e-12
    whitening = np.r_[1, -solve_toeplitz(covariance[:-1], covariance[1:])]
    return np.convolve(changes, np.correlate(whitening, whitening, "full") / (whitening @ whitening), "same")


def least_step_alone(least: float) -> float:
    """The threshold without neighbours, from that with them: twice as much, as far as the sea itself calls for."""
    return max(least, min(2 * least, _LEAST_STEP_ALONE_M))


def find_steps(residual: Array, untied: Array, *, least: float) -> StepSearch:
    """The steps of `least` metres or more in an hourly `residual`. `untied` marks hours without a benchmark."""
    known = np.flatnonzero(np.isfinite(residual))
    if len(known) <= HOURS_PER_MONTH or np.isinf(least):
        return StepSearch([], np.nan)
    marks = known[runs(untied[known]).ravel().clip(0, len(known) - 1)]
    residual, steps = residual.copy(), list[Step]()
    while True:
        found = _candidates(residual)
        needed = np.where(found.starts - found.ends > HOURS_PER_DAY, _SIGNIFICANCE_ACROSS_GAP, _SIGNIFICANCE)
        # Across a gap the long windows are all the evidence, and must not count twice.
        is_unbroken = found.starts - found.ends <= _LONGEST_SHORT_GAP_HOURS
        needed += is_unbroken * _more_needed(np.nan_to_num(found.lasting_size, posinf=0) / found.lasting_deviation)
        needed[np.isin(found.starts, marks)] = _SIGNIFICANCE_AT_MARK
        excess = np.abs(found.size) / found.deviation / needed * (np.abs(found.size) >= least)
        best = int(np.argmax(excess))
        if excess[best] < 1 or len(steps) >= _MOST_STEPS:
            return StepSearch(sorted(steps, key=lambda step: step.first_after), _smallest(found, least))
        step = Step(int(found.ends[best]) - 1, int(found.starts[best]), float(found.size[best]), found.deviation[best])
        for new in filter(None, (step, _undoing(step, residual, known))):
            residual[new.first_after :] -= new.size
            steps.append(new)


def _undoing(step: Step, residual: Array, known: Array) -> Step | None:
    """The step back across an outage near this one, if the level beyond that is the old one again.

    A gauge often goes wrong shortly before it fails, or after it is repaired. Across the outage the way back is too
    faint to be found by itself, and without it the rest of the record would be suspect.
    """
    outages = np.flatnonzero(np.diff(known) > _OUTAGE_HOURS)
    outages = outages[known[outages] != step.last_before]
    for last, first in zip(known[outages], known[outages + 1], strict=True):
        start, stop = min(last, step.last_before), max(first, step.first_after)
        if max(last - step.first_after, step.last_before - first) <= _NEAR_OUTAGE_HOURS:
            before, after = residual[: start + 1][-HOURS_PER_YEAR:], residual[stop:][:HOURS_PER_YEAR]
            if abs(np.nanmedian(after) - np.nanmedian(before)) < abs(step.size) / 2:
                return Step(int(last), int(first), -step.size, step.deviation)
    return None


def _smallest(found: _Candidates, least: float) -> float:
    """The size that just meets the significance at a usual candidate."""
    deviation, lasting_deviation = np.median(found.deviation), np.median(found.lasting_deviation)
    if not np.isfinite(deviation):
        return np.nan
    sizes = deviation * np.arange(1, _SIGNIFICANCE + _UNLASTING_PENALTY * _LASTING_SIGNIFICANCE + 1, 0.1)
    is_found = sizes / deviation >= _SIGNIFICANCE + _more_needed(sizes / lasting_deviation)
    return float(max(least, sizes[is_found][0]))


def _more_needed(lasting_significance: Array) -> Array:
    lacking = _LASTING_SIGNIFICANCE - np.minimum(lasting_significance, _MOST_LASTING)
    return np.where(lacking > 0, _UNLASTING_PENALTY * lacking, lacking)


def _candidates(residual: Array) -> _Candidates:
    known = np.flatnonzero(np.isfinite(residual))
    found = _Candidates(known[:-1] + 1, known[1:], np.zeros(len(known) - 1), *np.full((3, len(known) - 1), np.inf))
    windows, usual = _Windows(residual), _Windows(_without_largest_jump(residual))
    gap_class = np.ceil(np.log(np.maximum(found.starts - found.ends, 2) / 2) / np.log(_GAP_CLASS_RATIO))
    filled = windows.filled_windows(found.starts)
    kinds = gap_class * (len(_WINDOW_HOURS) + 1) + filled
    for chosen in (np.flatnonzero(kinds == kind) for kind in np.unique(kinds)):
        _measure(found, chosen, _WINDOW_HOURS[: filled[chosen[0]]], windows, usual)
    weather = _storminess(residual[known], _WEATHER_READINGS, _SEASON_READINGS)
    found.deviation[:] *= np.sqrt(_storminess(residual[known], 1, _STORM_READINGS) * weather)
    found.lasting_deviation[:] *= weather
    return found


def _storminess(values: Array, lag: int, width: int) -> Array:
    """How many times more than usual the sea moves in `lag` readings, over `width` around each candidate."""
    change = np.abs(np.pad(values[lag:] - values[:-lag], (lag // 2, lag - 1 - lag // 2), mode="edge"))
    change = np.minimum(change, np.percentile(change, _STORM_PERCENTILE))
    return np.maximum(uniform_filter1d(change, width) / (change.mean() + 1e-9), _CALMEST)


def _measure(found: _Candidates, chosen: Array, widths: Array, windows: _Windows, usual: _Windows) -> None:
    """Fill in the `chosen` candidates, whose gaps are of about one length, if the record is long enough to."""
    ends, starts = found.ends[chosen], found.starts[chosen]
    gap, is_young = int(np.median(starts - ends)), len(widths) < len(_WINDOW_HOURS)
    widths = widths[(min(gap / 2, HOURS_PER_MONTH / 2) <= widths) & (windows.length / 3 >= widths)]
    if len(widths) < 3 if is_young else len(widths) < 2:
        return
    stride = windows.length // _NULL_SAMPLES + 1
    anywhere = np.arange(0, windows.length, stride)
    null = usual.differences(anywhere, anywhere + gap, widths)
    seen = windows.differences(ends, starts, widths)
    if gap == 0:
        null, seen = np.r_[[usual.unexpected_jump[anywhere]], null], np.r_[[windows.unexpected_jump[starts]], seen]
    null = null[:, np.isfinite(null).all(axis=0)]
    if null.shape[1] * stride < HOURS_PER_MONTH:
        return
    scales = np.array([robust_deviation(row) for row in null]) + 1e-4
    bound = _CLIP_DEVIATIONS * scales[:, None]
    covariance = np.cov(np.clip(null, -bound, bound)) + np.diag(_RIDGE * scales**2)
    weights = np.clip(np.linalg.solve(covariance, np.ones(len(null))), 0, None)
    weights /= weights.sum()
    size = weights @ seen
    alike = (np.abs(seen - size) <= _ALIKE_DEVIATIONS * scales[:, None] + _ALIKE_SHARE * np.abs(size)).all(axis=0)
    lasts = (seen[-2:] * np.sign(size) >= np.abs(size) / 2).all(axis=0)  # in the two longest windows
    found.lasting_size[chosen], found.lasting_deviation[chosen] = np.nan_to_num(np.abs(seen[-1])), scales[-1]
    combined = weights @ null
    found.size[chosen] = np.where(alike & lasts, size, 0)
    # A river's floods give far longer tails than the usual spread implies.
    found.deviation[chosen] = max(robust_deviation(combined), np.percentile(np.abs(combined), 95) / Z95, 1e-3)


def _without_largest_jump(residual: Array) -> Array:
    """In a short record a step is itself much of the variability that it would be judged against."""
    if np.isfinite(residual).sum() >= 2 * HOURS_PER_YEAR:
        return residual
    index = np.arange(len(residual))
    jumps = np.nan_to_num(_Windows(residual).differences(index, index, _WINDOW_HOURS[2:5]).mean(axis=0))
    largest = np.argmax(np.abs(jumps))
    return residual - jumps[largest] * (index >= largest)
