"""Find lasting jumps in the residual.

The sea moves by as much as a step, but not both abruptly and for good. So the means before and after each hour are
compared over windows from hours to months, and those differences are combined with the weights that the station's own
variability makes most precise. Across a gap only the windows longer than the gap say anything.
"""

from dataclasses import dataclass

import numpy as np
from scipy.ndimage import uniform_filter1d

from tidemend.series import Array, robust_deviation, runs

_WINDOWS = np.array([3, 12, 25, 100, 360, 1440])
_LEAST_SIZE = 0.08
_SIGNIFICANCE = 7.0  # in standard deviations: every hour of a record is a candidate, and storms have long tails
_SIGNIFICANCE_ACROSS_GAP = 5.0
_SIGNIFICANCE_AT_MARK = 3.0  # where the provider says that the tie to the benchmark changes


@dataclass(frozen=True)
class Step:
    last_before: int  # index of the last hour on the old level
    first_after: int
    size: float
    deviation: float  # of the same measure elsewhere in the record

    @property
    def significance(self) -> float:
        return abs(self.size) / self.deviation


class _Windows:
    def __init__(self, residual: Array) -> None:
        self.length = len(residual)
        self.sums = np.r_[0, np.cumsum(np.nan_to_num(residual))]
        self.counts = np.r_[0, np.cumsum(np.isfinite(residual))]
        self.needed = 0.3 * np.mean(np.isfinite(residual)[uniform_filter1d(np.isfinite(residual) * 1.0, 49) > 0.01])

    def differences(self, ends: Array, starts: Array, windows: Array) -> Array:
        """Window × candidate: the mean from `starts` on, less the mean up to `ends`."""
        return np.array([self._mean(starts, starts + w, w) - self._mean(ends - w, ends, w) for w in windows])

    def _mean(self, start: Array, stop: Array, window: int) -> Array:
        start, stop = start.clip(0, self.length), stop.clip(0, self.length)
        count = self.counts[stop] - self.counts[start]
        # The longest windows may be cut short, as a step near an end or a gap must still be found.
        return np.where(
            count >= self.needed * min(window, 720), (self.sums[stop] - self.sums[start]) / count.clip(1), np.nan
        )


def _measure(windows: _Windows, usual: _Windows, ends: Array, starts: Array) -> tuple[Array, Array, Array]:
    """For candidates with gaps of about one length: size, its deviation, and whether the change lasts."""
    gap = int(np.median(starts - ends))
    usable = _WINDOWS[(min(gap / 2, 360) <= _WINDOWS) & (windows.length / 3 >= _WINDOWS)]
    anywhere = np.arange(0, windows.length, windows.length // 20000 + 1)
    null = usual.differences(anywhere, anywhere + gap, usable) if len(usable) >= 2 else np.zeros((0, 0))
    null = null[:, np.isfinite(null).all(axis=0)]
    if null.shape[1] * (windows.length // 20000 + 1) < 720:
        return np.zeros(len(ends)), np.ones(len(ends)), np.zeros(len(ends), bool)
    scales = np.array([robust_deviation(row) for row in null]) + 1e-4
    covariance = np.cov(np.clip(null, -3 * scales[:, None], 3 * scales[:, None])) + np.diag(0.02 * scales**2)
    weights = np.clip(np.linalg.solve(covariance, np.ones(len(usable))), 0, None)
    weights /= weights.sum()
    seen = windows.differences(ends, starts, usable)
    size = weights @ seen
    # A true step shows with about the same size in every window.
    alike = (np.abs(seen - size) <= 3.5 * scales[:, None] + 0.15 * np.abs(size)).all(axis=0)
    lasts = alike & (seen[-2:] * np.sign(size) >= 0.5 * np.abs(size)).all(axis=0)
    combined = weights @ null
    # A river's floods give far longer tails than the usual spread implies.
    deviation = max(robust_deviation(combined), np.percentile(np.abs(combined), 95) / 1.96, 1e-3)
    return np.nan_to_num(size), np.full(len(ends), deviation), lasts


def _without_largest_jump(residual: Array) -> Array:
    """In a short record a step is itself much of the variability that it would be judged against."""
    hours = np.arange(len(residual))
    jumps = np.nan_to_num(_Windows(residual).differences(hours, hours, _WINDOWS[1:4]).mean(axis=0))
    largest = np.argmax(np.abs(jumps))
    return residual - jumps[largest] * (hours >= largest)


def _strongest(residual: Array, marks: Array) -> Step | None:
    known = np.flatnonzero(np.isfinite(residual))
    ends, starts = known[:-1] + 1, known[1:]
    windows, usual = _Windows(residual), _Windows(_without_largest_jump(residual))
    size, deviation, lasts = np.zeros(len(ends)), np.ones(len(ends)), np.zeros(len(ends), bool)
    classes = np.ceil(np.log(np.maximum(starts - ends, 2) / 2) / np.log(3))
    for chosen in (classes == number for number in np.unique(classes)):
        size[chosen], deviation[chosen], lasts[chosen] = _measure(windows, usual, ends[chosen], starts[chosen])
    # In a stormy month an hour-to-hour jump means less.
    change = np.abs(np.diff(residual[known]))
    change = np.minimum(change, np.percentile(change, 99.5))
    deviation *= np.maximum(uniform_filter1d(change, 240) / (change.mean() + 1e-9), 1)
    needed = np.where(starts - ends > 24, _SIGNIFICANCE_ACROSS_GAP, _SIGNIFICANCE)
    needed[np.isin(starts, marks)] = _SIGNIFICANCE_AT_MARK
    excess = np.abs(size) / deviation / needed * (lasts & (np.abs(size) >= _LEAST_SIZE))
    best = int(np.argmax(excess))
    return (
        Step(int(ends[best]) - 1, int(starts[best]), float(size[best]), float(deviation[best]))
        if excess[best] >= 1
        else None
    )


def find_steps(residual: Array, untied: Array, *, most: int = 12) -> list[Step]:
    """The steps in an hourly residual, in time order. `untied` marks hours that are not tied to a benchmark."""
    known = np.flatnonzero(np.isfinite(residual))
    marks = known[runs(untied[known]).ravel().clip(0, len(known) - 1)] if len(known) else known
    residual, steps = residual.copy(), list[Step]()
    while len(known) > 720 and len(steps) < most and (step := _strongest(residual, marks)):
        residual[step.first_after :] -= step.size
        steps.append(step)
    return sorted(steps, key=lambda step: step.first_after)


def step_offsets(steps: list[Step], known: Array, untied: Array) -> Array:
    """How far each hour lies from the trusted level: that tied to a benchmark, else that with the most hours."""
    edges = [0, *(step.first_after for step in steps), len(known)]
    levels = np.r_[0, np.cumsum([step.size for step in steps])]
    alike = np.abs(levels[:, None] - levels) < _LEAST_SIZE / 2  # a second step may undo the first
    counts = np.add.reduceat(known * np.where(untied, 1e-6, 1), edges[:-1])
    trusted = int(np.argmax(alike @ counts + 1e-3 * counts))
    return np.repeat(np.where(alike[trusted], 0, levels - levels[trusted]), np.diff(edges))
