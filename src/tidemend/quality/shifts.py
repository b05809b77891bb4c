"""Changes of a gauge's zero: a step or a drift, and what they add to the level until someone corrects them."""

from collections.abc import Sequence
from dataclasses import dataclass

import numpy as np

from tidemend.quality.limits import CLEAR, PLAIN
from tidemend.records.arrays import Array

_SAME_ZERO_M = 0.03  # a second step undoes a first to within this, or within the errors of their sizes


@dataclass(frozen=True)
class Step:
    last_before: int  # index of the last hour on the old level
    first_after: int
    size: float  # metres
    deviation: float  # of the same measure elsewhere in the record
    witnesses: tuple[str, ...] = ()  # the neighbours that show it; none if the station's own record does
    is_blamed: bool = True  # or it may be a neighbour's, and no hour is flagged
    is_dated_by_day: bool = False  # daily means have shown it
    moment: float | None = None  # of the first reading after it, where dense readings show that

    def is_covered_by(self, accepted: Array) -> bool:
        """An `accept` must touch both its sides, so that one which ends at a repair does not hide a step made there."""
        return bool(accepted[[self.last_before, self.first_after]].all())

    def rise_in(self, offset: Array) -> float:
        """Its size in `step_offsets`, which takes levels that are nearly the same as one."""
        return float(offset[self.first_after] - offset[self.last_before])


@dataclass(frozen=True)
class Drift:
    start: int  # index
    stop: int
    size: float  # metres gained
    deviation: float  # of the monthly difference from the neighbours, without it
    witnesses: tuple[str, ...]
    is_blamed: bool = True
    holds: bool = True  # the zero stays where it has slid to; or else it is reset at `stop`

    def offset(self, size: int) -> Array:
        """For each of a record's hours, in metres."""
        index = np.arange(size)
        return np.interp(index, [self.start, self.stop], [0, self.size]) * (self.holds | (index < self.stop))


def step_offsets(steps: Sequence[Step], known: Array, untied: Array) -> Array:
    """How many metres each hour lies from the trusted level: that tied to a benchmark, else that with most hours.

    The `steps` are in time order. Across a step's gap the offset runs straight from one level to the other.
    """
    edges = [0, *(step.first_after for step in steps), len(known)]
    levels = np.r_[0, np.cumsum([step.size for step in steps])]
    errors = [0, *(min(abs(s.size) / CLEAR, PLAIN * s.deviation) for s in steps), 0]
    beside = np.maximum(errors[:-1], errors[1:])
    alike = np.abs(levels[:, None] - levels) < np.maximum(_SAME_ZERO_M, np.minimum.outer(beside, beside))
    alike &= np.abs(np.subtract.outer(*[np.arange(len(levels))] * 2)) != 1  # the two sides of a step always differ
    tied_counts = np.add.reduceat(known & ~untied, edges[:-1], dtype=int)
    counts = np.add.reduceat(known, edges[:-1], dtype=int)
    trusted = max(range(len(levels)), key=lambda n: (alike[n] @ tied_counts, alike[n] @ counts, counts[n]))
    offset = np.repeat(np.where(alike[trusted], 0, levels - levels[trusted]), np.diff(edges))
    for step in steps:
        gap, sides = np.arange(step.last_before + 1, step.first_after), [step.last_before, step.first_after]
        offset[gap] = np.interp(gap, sides, offset[sides])
    return offset


def beside_steps(steps: Sequence[Step], size: int) -> Array:
    """The two hours of each step that explains a jump between them. One across a gap explains none."""
    sides = [(step.last_before, step.first_after) for step in steps if step.first_after - step.last_before == 1]
    return np.isin(np.arange(size), sides)


def step_uncertainty(steps: Sequence[Step], offset: Array) -> Array:
    """In a gap across a step: how many metres off a fill is if the step came at the gap's other end."""
    uncertainty = np.zeros(len(offset))
    for step in steps:
        gap, sides = np.arange(step.last_before + 1, step.first_after), [step.last_before, step.first_after]
        uncertainty[gap] = np.abs(offset[gap, None] - offset[sides]).max(axis=1)
    return uncertainty
