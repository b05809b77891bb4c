"""Find lasting jumps in the residual.

The sea moves by as much as a step, but not both abruptly and for good. So the means before and after each hour are
compared over windows from hours to months, and those differences are combined with the weights that the station's own
variability makes most precise. Across a gap only the windows longer than the gap say anything.
"""

from dataclasses import dataclass

import numpy as np
from scipy.ndimage import uniform_filter1d

from tidemend.records.arrays import Array
from tidemend.records.hours import HOURS_PER_DAY, HOURS_PER_MONTH
from tidemend.records.spans import runs
from tidemend.records.statistics import Z95, robust_deviation

_WINDOW_HOURS = np.array([3, 12, 25, 100, 360, 1440])
_LEAST_SIZE_M = 0.08  # the sea's own monthly means differ by as much
_SIGNIFICANCE = 7.0  # in standard deviations: every hour of a record is a candidate, and storms have long tails
_SIGNIFICANCE_ACROSS_GAP = 5.0  # of over a day: those are few, and are when gauges get moved
_SIGNIFICANCE_AT_MARK = 3.0  # where the provider says that the tie to the benchmark changes
_MOST_STEPS = 12
_LEAST_WINDOW_SHARE = 0.3  # of the readings that a window usually holds
_NULL_SAMPLES = 20_000  # places in the record at which the usual differences are measured
_CLIP_DEVIATIONS, _RIDGE = 3, 0.02  # they keep storms, and windows that nearly repeat each other, from the weights
# A true step shows in every window with its size, give or take so many of the window's deviations and this share.
_ALIKE_DEVIATIONS, _ALIKE_SHARE = 3.5, 0.15
_STORM_HOURS, _STORM_PERCENTILE = 240, 99.5  # over which the sea's roughness is taken, and at which it is clipped
_GAP_CLASS_RATIO = 3  # gaps whose lengths are within it are judged together


@dataclass(frozen=True)
class Step:
    last_before: int  # index of the last hour on the old level
    first_after: int
    size: float  # metres
    deviation: float  # of the same measure elsewhere in the record

    @property
    def significance(self) -> float:
        return abs(self.size) / self.deviation


@dataclass(frozen=True)
class _Measures:
    """For each candidate: its size and the deviation of that, in metres. The size is 0 unless the change lasts."""

    size: Array
    deviation: Array


class _Windows:
    def __init__(self, residual: Array) -> None:
        known = np.isfinite(residual)
        working = uniform_filter1d(known * 1.0, 2 * HOURS_PER_DAY + 1) > 0.01
        self.length = len(residual)
        self._sums = np.r_[0, np.cumsum(np.nan_to_num(residual))]
        self._counts = np.r_[0, np.cumsum(known)]
        self._needed_share = _LEAST_WINDOW_SHARE * np.mean(known[working])

    def differences(self, ends: Array, starts: Array, widths: Array) -> Array:
        """Window × candidate: the mean from `starts` on, less the mean up to `ends`."""
        return np.array([self._mean(starts, starts + w, w) - self._mean(ends - w, ends, w) for w in widths])

    def _mean(self, start: Array, stop: Array, width: int) -> Array:
        start, stop = start.clip(0, self.length), stop.clip(0, self.length)
        count = self._counts[stop] - self._counts[start]
        # The longest windows may be cut short, as a step near an end or a gap must still be found.
        enough = count >= self._needed_share * min(width, HOURS_PER_MONTH)
        return np.where(enough, (self._sums[stop] - self._sums[start]) / count.clip(1), np.nan)


def find_steps(residual: Array, untied: Array) -> list[Step]:
    """The steps in an hourly `residual` in metres, in time order. `untied` marks hours without a benchmark."""
    known = np.flatnonzero(np.isfinite(residual))
    if len(known) <= HOURS_PER_MONTH:
        return []
    marks = known[runs(untied[known]).ravel().clip(0, len(known) - 1)]
    residual, steps = residual.copy(), list[Step]()
    while len(steps) < _MOST_STEPS and (step := _strongest(residual, marks)):
        residual[step.first_after :] -= step.size
        steps.append(step)
    return sorted(steps, key=lambda step: step.first_after)


def step_offsets(steps: list[Step], known: Array, untied: Array) -> Array:
    """How many metres each hour lies from the trusted level: that tied to a benchmark, else that with most hours."""
    edges = [0, *(step.first_after for step in steps), len(known)]
    levels = np.r_[0, np.cumsum([step.size for step in steps])]
    alike = np.abs(levels[:, None] - levels) < _LEAST_SIZE_M / 2  # a second step may undo the first
    tied_counts = np.add.reduceat(known & ~untied, edges[:-1], dtype=int)
    counts = np.add.reduceat(known, edges[:-1], dtype=int)
    trusted = max(range(len(levels)), key=lambda n: (alike[n] @ tied_counts, alike[n] @ counts, counts[n]))
    return np.repeat(np.where(alike[trusted], 0, levels - levels[trusted]), np.diff(edges))


def _strongest(residual: Array, marks: Array) -> Step | None:
    known = np.flatnonzero(np.isfinite(residual))
    ends, starts = known[:-1] + 1, known[1:]
    windows, usual = _Windows(residual), _Windows(_without_largest_jump(residual))
    size, deviation = np.zeros(len(ends)), np.ones(len(ends))
    gap_class = np.ceil(np.log(np.maximum(starts - ends, 2) / 2) / np.log(_GAP_CLASS_RATIO))
    for chosen in (gap_class == number for number in np.unique(gap_class)):
        if measures := _measure(windows, usual, ends[chosen], starts[chosen]):
            size[chosen], deviation[chosen] = measures.size, measures.deviation
    deviation *= _storminess(residual[known])
    needed = np.where(starts - ends > HOURS_PER_DAY, _SIGNIFICANCE_ACROSS_GAP, _SIGNIFICANCE)
    needed[np.isin(starts, marks)] = _SIGNIFICANCE_AT_MARK
    excess = np.abs(size) / deviation / needed * (np.abs(size) >= _LEAST_SIZE_M)
    best = int(np.argmax(excess))
    if excess[best] < 1:
        return None
    return Step(int(ends[best]) - 1, int(starts[best]), float(size[best]), float(deviation[best]))


def _storminess(values: Array) -> Array:
    """How many times rougher than usual the sea is around each change, and at least 1. There a jump means less."""
    change = np.abs(np.diff(values))
    change = np.minimum(change, np.percentile(change, _STORM_PERCENTILE))
    return np.maximum(uniform_filter1d(change, _STORM_HOURS) / (change.mean() + 1e-9), 1)


def _measure(windows: _Windows, usual: _Windows, ends: Array, starts: Array) -> _Measures | None:
    """For candidates across gaps of about one length; None if the record is too short to judge them."""
    gap = int(np.median(starts - ends))
    narrowest = min(gap / 2, HOURS_PER_MONTH / 2)
    widths = _WINDOW_HOURS[(narrowest <= _WINDOW_HOURS) & (windows.length / 3 >= _WINDOW_HOURS)]
    if len(widths) < 2:
        return None
    stride = windows.length // _NULL_SAMPLES + 1
    anywhere = np.arange(0, windows.length, stride)
    null = usual.differences(anywhere, anywhere + gap, widths)
    null = null[:, np.isfinite(null).all(axis=0)]
    if null.shape[1] * stride < HOURS_PER_MONTH:
        return None
    scales = np.array([robust_deviation(row) for row in null]) + 1e-4
    bound = _CLIP_DEVIATIONS * scales[:, None]
    covariance = np.cov(np.clip(null, -bound, bound)) + np.diag(_RIDGE * scales**2)
    weights = np.clip(np.linalg.solve(covariance, np.ones(len(widths))), 0, None)
    weights /= weights.sum()
    seen = windows.differences(ends, starts, widths)
    size = weights @ seen
    alike = (np.abs(seen - size) <= _ALIKE_DEVIATIONS * scales[:, None] + _ALIKE_SHARE * np.abs(size)).all(axis=0)
    lasts = (seen[-2:] * np.sign(size) >= np.abs(size) / 2).all(axis=0)  # in the two longest windows
    combined = weights @ null
    # A river's floods give far longer tails than the usual spread implies.
    deviation = max(robust_deviation(combined), np.percentile(np.abs(combined), 95) / Z95, 1e-3)
    return _Measures(np.where(alike & lasts, size, 0), np.full(len(ends), deviation))


def _without_largest_jump(residual: Array) -> Array:
    """In a short record a step is itself much of the variability that it would be judged against."""
    index = np.arange(len(residual))
    jumps = np.nan_to_num(_Windows(residual).differences(index, index, _WINDOW_HOURS[1:4]).mean(axis=0))
    largest = np.argmax(np.abs(jumps))
    return residual - jumps[largest] * (index >= largest)
