"""Find where a series changes at once and for good. It serves a station's residual, and differences between gauges.

The sea moves by as much as a step, but not both abruptly and for good. So the means before and after each value are
compared over windows from one value to two months, and those differences are combined with the weights that make the
result most precise in this series. Across a gap only the longer windows say anything, and near an end only those that
have had time to fill. Each such kind of place gets its weights and its limit from the whole series.
"""

from collections.abc import Sequence
from dataclasses import dataclass
from itertools import pairwise

import numpy as np
from scipy.linalg import solve_toeplitz
from scipy.ndimage import uniform_filter1d

from tidemend.quality.limits import rare_size
from tidemend.quality.shifts import Step
from tidemend.records.arrays import Array
from tidemend.records.hours import HOURS_PER_DAY, HOURS_PER_MONTH, HOURS_PER_WEEK, HOURS_PER_YEAR
from tidemend.records.spans import nearest_index
from tidemend.records.statistics import robust_deviation, typical_size

WINDOW_HOURS = (1, 3, 12, 25, 100, 360, 1440)
_FILLED_SHARE = 0.3  # of a window, or of a month, must lie within the series
_SAMPLES = 20_000  # places at which the usual differences are measured
_CLIP_DEVIATIONS, _RIDGE = 3, 0.02  # they keep storms, and windows that nearly repeat each other, from the weights
_AROUND = 1.0 * (np.abs(np.arange(HOURS_PER_DAY + 1) - HOURS_PER_DAY // 2) > 1)
_CONFIRMING_DEVIATIONS = 4  # of the longest window show beyond doubt that a change lasts
_MARGIN = 1.15  # on that size, since a step also disturbs the tide and the limits that it is judged by
_CLAIMED_SHARE = 0.98  # of all places must show a step of the size that is claimed


@dataclass(frozen=True)
class Reach:
    """The metres that a step needs in order to be found. NaN if none can be, or if there is no such place."""

    unbroken: float = np.nan
    across_outages: float = np.nan


@dataclass(frozen=True)
class Changes:
    steps: list[Step]  # in time order
    displaced: list[slice]  # the hours between two steps that are too close for a zero of their own
    reach: Reach


@dataclass(frozen=True)
class Places:
    """What a series shows between each value and the next. Sizes are in metres."""

    size: Array
    deviation: Array  # that the size has by chance; infinite where nothing can be measured
    limit: Array  # for the size
    misfit: Array  # by how much a window shows another size, beyond its own chance
    lasting: Array  # what the longest window shows
    lasting_deviation: Array  # 0 where nothing can confirm it

    def excess(self, least: float, planted: float = 0.0) -> Array:
        """How many times its limit each step has, if one of `planted` metres is added to it. 0 if it is no step."""
        size = np.abs(self.size + planted)
        # A front can move the level as abruptly, but not for good. So the less is seen to last, the more is needed.
        lasting = np.clip(np.sign(self.size + planted) * (self.lasting + planted), 1e-9, size + 1e-9)
        unconfirmed = np.maximum(1 - lasting / (_CONFIRMING_DEVIATIONS * self.lasting_deviation + 1e-12), 0)
        limit = np.maximum(self.limit, 1e-9) * (1 + 2 * unconfirmed)
        return size / limit * ((size >= 2 * self.misfit) & (size >= least))

    def part(self, chosen: Array) -> "Places":
        return Places(**{name: values[chosen] for name, values in vars(self).items()})


def find_changes(
    values: Array,
    *,
    least: float,
    is_blurred: Array,
    known: Sequence[Step] = (),
    marks: Sequence[int] = (),
    is_accepted: Array | None = None,
) -> Changes:
    """The changes of `least` metres or more in hourly `values` with NaN in their gaps.

    A filter has spread a step over the hours beside it where the series `is_blurred`. Dense readings have shown the
    `known` steps, which only have to last. At `marks` the provider says that the zero may change. A step is
    left out where the catalog says that it `is_accepted`.
    """
    values, displaced = values.copy(), list[slice]()
    while True:
        steps, reach = _find_steps(values, least, is_blurred, known, marks)
        for step in [step for step in steps if is_accepted is not None and step.is_covered_by(is_accepted)]:
            values[step.first_after :] -= step.size
            steps.remove(step)
        spans = (slice(one.first_after, other.last_before + 1) for one, other in pairwise(steps))
        brief = [span for span in spans if span.stop - span.start < HOURS_PER_MONTH / 2]
        if not brief:
            return Changes(_lasting(steps, values), displaced, reach)
        for span in brief:  # the errors of two sizes would add up, so the sides are compared directly
            values[span] = np.nan
        displaced += brief


def _lasting(steps: list[Step], values: Array) -> list[Step]:
    """Those that the levels between them bear out. A jump may fade, and its correction would then spoil years."""
    known = values[np.isfinite(values)]
    for step in steps:
        known = known - step.size * (np.flatnonzero(np.isfinite(values)) >= step.first_after)
    months = np.array([np.mean(month) for month in np.array_split(known, len(known) // HOURS_PER_MONTH + 1)])
    variance = max(robust_deviation(np.diff(months)), 1e-3) ** 2 / 2

    def odds_against(step: Step, earlier: int, later: int) -> float:
        shown, uncertainty = [], 0.0
        for hours in (2 * HOURS_PER_MONTH, HOURS_PER_YEAR):
            before = values[earlier : step.last_before + 1]
            after = values[step.first_after : later]
            before, after = before[np.isfinite(before)][-hours:], after[np.isfinite(after)][:hours]
            shown.append((np.median(after) - np.median(before)) / step.size)
            uncertainty = variance * sum(np.sqrt(HOURS_PER_MONTH / len(side)) for side in (before, after))
        is_plain = shown[0] > 1 / 2 and abs(step.size) > _CONFIRMING_DEVIATIONS * np.sqrt(2 * variance)
        return 0.0 if is_plain else float((1 / 2 - shown[1]) * step.size**2 / uncertainty)

    steps = list(steps)
    while steps and len(months) > _CONFIRMING_DEVIATIONS:
        edges = [0, *(step.first_after for step in steps), len(values)]
        odds = [odds_against(step, edges[number], edges[number + 2]) for number, step in enumerate(steps)]
        if max(odds) < 1:
            break
        del steps[int(np.argmax(odds))]
    return steps


def _find_steps(
    values: Array, least: float, is_blurred: Array, known: Sequence[Step], marks: Sequence[int]
) -> tuple[list[Step], Reach]:
    known = [step for step in known if np.isfinite(values[[step.last_before, step.first_after]]).all()]
    hours = np.flatnonzero(np.isfinite(values))
    if len(hours) <= HOURS_PER_DAY + 2 or np.isinf(least):
        return [], Reach()
    values, blur = values[hours], is_blurred[hours[1:]]
    waiting = {int(np.searchsorted(hours, step.first_after)) - 1: step for step in known}
    marked = (np.searchsorted(hours, marks) - 1).clip(0, len(hours) - 2)
    is_new, steps = np.ones(len(hours) - 1, bool), list[Step]()
    while True:
        places = _measure_places(hours, values, blur)
        places.limit[marked], places.lasting_deviation[marked] = _CLIP_DEVIATIONS * places.deviation[marked], 0
        excess = places.excess(least) * is_new
        for place, step in waiting.items():
            excess[place] = np.inf if is_new[place] and 2 * places.misfit[place] <= abs(step.size) else 0
        best = int(np.argmax(excess))
        if excess[best] < 1:
            return sorted(steps, key=lambda step: step.first_after), _reach(places, np.diff(hours), least)
        size, deviation = float(places.size[best]), float(places.deviation[best])
        is_new[best] = False
        if blur[best] and best not in waiting:
            sharpest = _sharpest(hours, values, best, size)
            best = sharpest if is_new[sharpest] else best
        is_new[best] = False
        steps.append(waiting.get(best) or Step(int(hours[best]), int(hours[best + 1]), size, deviation))
        values = values - steps[-1].size * (hours >= steps[-1].first_after)


def _sharpest(hours: Array, values: Array, place: int, size: float) -> int:
    """That or a place beside it: one that is a gap, or else the one that has most of a blurred step."""
    near = slice(max(0, place - 1), place + 3)
    return near.start + int(np.lexsort([np.diff(values[near]) * size, np.diff(hours[near])])[-1])


def _reach(places: Places, apart: Array, least: float) -> Reach:
    """By adding steps of growing size, up and down, at places all over the series."""

    def smallest(chosen: Array) -> float:
        at = np.flatnonzero(chosen & np.isfinite(places.deviation))
        some = places.part(at[:: len(at) // _SAMPLES + 1])
        size = least
        while len(at) and np.mean([some.excess(least, sign * size) >= 1 for sign in (1, -1)]) < _CLAIMED_SHARE:
            size *= 1.05
        return size * _MARGIN if len(at) else np.nan

    is_outage = apart > max(HOURS_PER_DAY / 4, 2 * np.median(apart))
    return Reach(smallest(~is_outage), smallest(is_outage))


def _measure_places(hours: Array, values: Array, blur: Array) -> Places:
    """For `values` without NaN at whole `hours`. Where there is `blur`, one value on each side is passed over."""
    count, spacing = len(values), np.median(np.diff(hours))
    widths = np.unique(np.ceil(np.array(WINDOW_HOURS) / spacing).astype(int))
    widths, year = widths[widths <= count / 3], np.array([int(HOURS_PER_YEAR / spacing)])
    ends, starts = (np.arange(1, count) - blur).clip(1), (np.arange(1, count) + blur).clip(max=count - 1)
    needed = _FILLED_SHARE * np.minimum(widths, HOURS_PER_MONTH / spacing)
    filled = np.searchsorted(needed, np.minimum(ends, count - starts), side="right")
    apart = hours[starts] - hours[ends - 1]
    kinds = np.ceil(np.log2(apart / spacing)).clip(0) * (len(widths) + 1) + filled

    series, roughness = _Series(hours, values), _roughness(values)
    places = Places(*np.repeat([[0], [np.inf], [np.inf], [0], [0], [0]], count - 1, axis=1))
    for chosen in (np.flatnonzero(kinds == kind) for kind in np.unique(kinds)):
        gap, usable = float(np.median(apart[chosen])), widths[: filled[chosen[0]]]
        if len(usable) < 3:
            continue
        usable = usable[np.minimum(gap / spacing / 4, usable[-2]) <= usable]
        is_clear = np.ones(count, bool)
        if gap >= HOURS_PER_DAY:
            usable, is_clear = _away_from(chosen, usable, count)
        seen = series.differences(ends[chosen], starts[chosen], usable, is_unbroken=gap <= spacing)
        anywhere, usual = series.usual_differences(gap, usable, is_unbroken=gap <= spacing)
        anywhere, usual = anywhere[is_clear[anywhere]], usual[:, is_clear[anywhere]]
        if len(anywhere) < HOURS_PER_DAY:
            continue
        scales = np.array([typical_size(row) for row in usual]) + 1e-4
        weights = _best_weights(usual, scales)
        here, combined = roughness[chosen], weights @ usual / roughness[anywhere]
        places.size[chosen] = weights @ seen
        places.deviation[chosen] = here * max(typical_size(combined), 1e-3)
        places.limit[chosen] = here * rare_size(combined, min(gap, HOURS_PER_WEEK))
        chance = np.maximum(scales[:, None], scales[0] * here)
        places.misfit[chosen] = (np.abs(seen - weights @ seen) - _CLIP_DEVIATIONS * chance).max(axis=0)
        if gap < HOURS_PER_DAY:
            places.lasting[chosen], places.lasting_deviation[chosen] = seen[-1], here * scales[-1]
        elif count >= 3 * year[0]:  # across an outage the windows are all the evidence, so a longer one must confirm it
            places.lasting[chosen] = series.differences(ends[chosen], starts[chosen], year, is_unbroken=False)[0]
            places.lasting_deviation[chosen] = robust_deviation(
                series.usual_differences(gap, year, is_unbroken=False)[1]
            )
    return places


def _away_from(outages: Array, widths: Array, count: int) -> tuple[Array, Array]:
    """The windows to use, and the places that they may be judged by.

    In a short series a step across an outage would be much of what it is judged by. So the places near the `outages`
    are left out, and so are the longest windows if too few places would remain.
    """
    distance = np.abs(outages[nearest_index(outages, np.arange(count))] - np.arange(count))
    while widths[-1] > count / 100 and len(widths) > 2 and np.mean(distance > widths[-1]) < 1 / 2:
        widths = widths[:-1]
    is_clear = distance > widths[-1]
    return widths, is_clear | (widths[-1] <= count / 100 or is_clear.mean() < 1 / 4)


class _Series:
    def __init__(self, hours: Array, values: Array) -> None:
        self._hours, self._sums = hours, np.r_[0, np.cumsum(values)]
        self._unexpected = _unexpected_jumps(values)

    def differences(self, ends: Array, starts: Array, widths: Array, *, is_unbroken: bool) -> Array:
        """Window × place: the mean from `starts` on, less the mean up to `ends`."""
        rows = [self._mean(starts, starts + width) - self._mean(ends - width, ends) for width in widths]
        return np.array([self._unexpected[starts], *rows] if is_unbroken else rows)

    def usual_differences(self, gap: float, widths: Array, *, is_unbroken: bool) -> tuple[Array, Array]:
        """Places all over the series, and the differences there if the next `gap` hours are passed over."""
        count = len(self._hours)
        ends = np.arange(1, count, count // _SAMPLES + 1)
        starts = np.searchsorted(self._hours, self._hours[ends - 1] + gap)
        has_room = np.minimum(ends, count - starts) >= _FILLED_SHARE * widths[-1]
        ends, starts = ends[has_room], starts[has_room]
        differences = self.differences(ends, starts, widths, is_unbroken=is_unbroken)
        differences[-len(widths) :] *= 1 + 3 * widths[:, None] / count  # a short record shows too little of long swings
        return ends - 1, differences

    def _mean(self, first: Array, stop: Array) -> Array:
        first, stop = first.clip(0), stop.clip(max=len(self._hours))
        return (self._sums[stop] - self._sums[first]) / (stop - first)


def _best_weights(usual: Array, scales: Array) -> Array:
    bound = _CLIP_DEVIATIONS * scales[:, None]
    covariance = np.cov(np.clip(usual, -bound, bound)) + np.diag(_RIDGE * scales**2)
    weights = np.clip(np.linalg.solve(covariance, np.ones(len(usual))), 0, None)
    return weights / weights.sum()


def _unexpected_jumps(values: Array) -> Array:
    """The size of a step before each value, if the changes are otherwise autoregressive over a day.

    That sees through a surge's slope, and through the ripple of a tide that is not quite as predicted.
    """
    changes = np.diff(values, prepend=values[0])
    ordinary = _clipped(changes)
    covariance = np.correlate(np.r_[ordinary, np.zeros(HOURS_PER_DAY + 1)], ordinary, "valid")
    covariance[0] = covariance[0] * (1 + _RIDGE) + 1e-12
    whitening = np.r_[1, -solve_toeplitz(covariance[:-1], covariance[1:])]
    kernel = np.correlate(whitening, whitening, "full") / (whitening @ whitening)
    return np.convolve(changes, kernel)[len(whitening) - 1 :][: len(changes)]


def _roughness(values: Array) -> Array:
    """How many times more than usual the series moves around each place. A jump means less in a storm."""
    changes = np.abs(np.diff(values))
    # Not the change itself, nor the two beside it that a filter may have spread it over.
    near = np.convolve(np.pad(changes, HOURS_PER_DAY // 2, mode="reflect"), _AROUND / _AROUND.sum(), "valid")
    season = uniform_filter1d(_clipped(changes), HOURS_PER_MONTH)
    return np.maximum(np.sqrt(np.abs(near * season)) / (_clipped(changes).mean() + 1e-9), 1)


def _clipped(changes: Array) -> Array:
    bound = rare_size(changes, HOURS_PER_WEEK)
    return np.clip(changes, -bound, bound)
