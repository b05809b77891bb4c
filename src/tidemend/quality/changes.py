"""Find where a series changes at once and for good. The strongest step is taken out before the next is looked for."""

from collections.abc import Sequence
from dataclasses import dataclass
from itertools import pairwise

import numpy as np

from tidemend.quality.limits import CLEAR, PLAIN
from tidemend.quality.places import WINDOW_HOURS, Places, Reach, measure_places, reach_of
from tidemend.quality.shifts import Step
from tidemend.records.arrays import Array
from tidemend.records.hours import HOURS_PER_DAY, HOURS_PER_MONTH, HOURS_PER_YEAR
from tidemend.records.statistics import robust_deviation

# A step widens the limits that it is judged by. So one with this share of its limit is taken out, and judged again.
WORTH_SUPPOSING = 0.4


@dataclass(frozen=True)
class StepSearch:
    steps: list[Step]  # in time order
    displaced: list[slice]  # the hours between two steps that are too close for a zero of their own
    reach: Reach


def find_changes(
    values: Array,
    *,
    least: float,
    is_blurred: Array,
    known: Sequence[Step] = (),
    marks: Sequence[int] = (),
    is_accepted: Array | None = None,
) -> StepSearch:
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
            return StepSearch(_lasting(steps, values), displaced, reach)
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
        for hours in (WINDOW_HOURS[-1], HOURS_PER_YEAR):
            before = values[earlier : step.last_before + 1]
            after = values[step.first_after : later]
            before, after = before[np.isfinite(before)][-hours:], after[np.isfinite(after)][:hours]
            shown.append((np.median(after) - np.median(before)) / step.size)
            uncertainty = variance * sum(np.sqrt(HOURS_PER_MONTH / len(side)) for side in (before, after))
        is_plain = shown[0] > 1 / 2 and abs(step.size) > CLEAR * np.sqrt(2 * variance)
        return 0.0 if is_plain else float((1 / 2 - shown[1]) * step.size**2 / uncertainty)

    steps = list(steps)
    while steps and len(months) > CLEAR:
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

    def measured(series: Array) -> Places:
        places = measure_places(hours, series, blur)
        places.limit[marked], places.lasting_deviation[marked] = PLAIN * places.deviation[marked], 0
        return places

    while True:
        places = measured(values)
        excess = places.excess(least) * is_new
        for place, step in waiting.items():
            excess[place] = np.inf if is_new[place] and 2 * places.misfit[place] <= abs(step.size) else 0
        best = int(np.argmax(excess))
        size, deviation = float(places.size[best]), float(places.deviation[best])
        if WORTH_SUPPOSING <= excess[best] < 1:
            without = measured(values - size * (hours > hours[best])).part(np.array(best))
            excess[best], size = without.excess(least, size), size + float(without.size)
        if excess[best] < 1:
            return sorted(steps, key=lambda step: step.first_after), reach_of(places, np.diff(hours), least)
        is_new[best] = False
        if blur[best] and best not in waiting:
            beside = _sharpest(hours, values, best, size)
            best = beside if is_new[beside] else best
        is_new[best] = False
        steps.append(waiting.get(best) or Step(int(hours[best]), int(hours[best + 1]), size, deviation))
        values = values - steps[-1].size * (hours >= steps[-1].first_after)


def _sharpest(hours: Array, values: Array, place: int, size: float) -> int:
    """That or a place beside it: one that is a gap, or else the one that has most of a blurred step."""
    near = slice(max(0, place - 1), place + 3)
    return near.start + int(np.lexsort([np.diff(values[near]) * size, np.diff(hours[near])])[-1])
