"""Hide gaps in a record, to calibrate on them and to be judged on them."""

from collections.abc import Sequence
from dataclasses import dataclass
from typing import NamedTuple

import numpy as np

from tidemend.catalog.settings import SCENARIOS, Fill
from tidemend.fill.routing import route_lengths
from tidemend.records.arrays import Array
from tidemend.records.flags import Route
from tidemend.records.hours import HOURS_PER_MONTH, HOURS_PER_WEEK, HOURS_PER_YEAR
from tidemend.records.record import Record
from tidemend.records.spans import runs


class _Allowance(NamedTuple):
    most_gaps: int
    most_share: float  # of the observations


# By gap length in hours. With the longest gaps they take at most a half, so that enough is left to fit on.
_HOLDOUT = {
    1: _Allowance(300, 0.01),
    3: _Allowance(200, 0.01),
    5: _Allowance(200, 0.015),
    12: _Allowance(160, 0.02),
    24: _Allowance(120, 0.025),
    72: _Allowance(60, 0.03),
    168: _Allowance(30, 0.035),
    720: _Allowance(8, 0.06),
}
_LONGEST = _Allowance(8, 0.2)  # and at least a pair
_LONG, _MOST_LONG_SHARE = _Allowance(4, 0.15), 0.33  # for the next length if over a month; and for both together
_OBSERVED_PER_LONGEST_HOUR = 7
_MOST_NESTED_LENGTHS = 3
_NESTED_SPACING_SHARE = 0.15  # of a gap's length stays observed between two gaps within a longer one
_MARGIN_HOURS = 12  # stay observed on each side of a hidden gap
_COMPLETE_PERCENTILE = 90  # of the places for a gap: as complete as the record gets
_NEARLY_COMPLETE = 0.85  # of that, for gaps of over a week
_TRIES_PER_GAP = 200


def place_gaps(is_observed: Array, counts: dict[int, int], rng: np.random.Generator, *, earliest: int = 0) -> Array:
    """Rows [start, stop): up to the given count of gaps of each length, at random, apart, and longest first.

    A gap goes where the record is complete, so that there is a truth. Long gaps, and any in a record with no complete
    stretch, go where it is nearly as complete as it gets. None starts before the index `earliest`.
    """
    seen = np.r_[0, np.cumsum(is_observed)]
    taken = np.zeros(len(is_observed), bool)
    gaps = []
    for length, count in sorted(counts.items(), reverse=True):
        width = length + 2 * _MARGIN_HOURS
        if width > len(is_observed) - earliest:
            continue
        observed_in_place = (seen[width:] - seen[:-width])[earliest:]
        needed = np.percentile(observed_in_place, _COMPLETE_PERCENTILE)
        needed *= _NEARLY_COMPLETE if length > HOURS_PER_WEEK else 1
        starts = earliest + np.flatnonzero(observed_in_place >= needed)
        placed = 0
        for start in rng.permutation(starts)[: _TRIES_PER_GAP * count]:
            if placed == count:
                break
            gap = slice(start + _MARGIN_HOURS, start + _MARGIN_HOURS + length)
            if not taken[start : start + width].any() and is_observed[gap].any():
                taken[gap] = True
                gaps.append((gap.start, gap.stop))
                placed += 1
    return np.array(gaps, int).reshape(-1, 2)


@dataclass(frozen=True)
class Layout:
    """Gaps that are hidden at the same time."""

    gaps: Array  # rows [start, stop)
    is_test: Array  # for each: it tests the model, and otherwise calibrates it

    @property
    def lengths(self) -> Array:
        return self.gaps[:, 1] - self.gaps[:, 0]


def layouts(
    record: Record, settings: Fill, scenarios: Sequence[int], rng: np.random.Generator, *, earliest: int = 0
) -> list[Layout]:
    """The passes of a training's test, from the index `earliest` on.

    The first holds all that is withheld from the models. Each later one cuts its longest gaps into shorter ones, and
    so gets more evidence from the same hours. No hour both calibrates and tests.
    """
    is_observed = np.isfinite(record.truth)
    room = is_observed[earliest:].sum() * (2 if earliest else 1)  # where nothing is trained, more may be hidden
    *shorter, longest = _lengths(record.missing, settings, scenarios, room)
    allowances = {n: _HOLDOUT[min(known for known in _HOLDOUT if known >= n)] for n in shorter if n <= max(_HOLDOUT)}
    counts = {length: _count(allowance, length, room) for length, allowance in allowances.items()}
    counts[longest] = max(2, _count(_LONGEST, longest, room))
    spare = _Allowance(_LONG.most_gaps, min(_LONG.most_share, _MOST_LONG_SHARE - counts[longest] * longest / room))
    counts |= {length: max(0, _count(spare, length, room)) for length in shorter[-1:] if length not in counts}
    gaps = place_gaps(is_observed, counts, rng, earliest=earliest)
    lengths = gaps[:, 1] - gaps[:, 0]
    first = Layout(gaps, (np.arange(len(gaps)) - np.searchsorted(-lengths, -lengths)) % 2 == 1)
    nested = [_nested(first, length, is_observed) for length in shorter[-_MOST_NESTED_LENGTHS:]]
    return [first, *(layout for layout in nested if len(layout.gaps))]


def _count(allowance: _Allowance, length: int, room: int) -> int:
    return int(min(allowance.most_gaps, allowance.most_share * room / length) // 2) * 2


def _lengths(missing: Array, settings: Fill, scenarios: Sequence[int], room: int) -> list[int]:
    """In order: the usual ones, and for each route one as long as its longest real gap, as far as there is room."""
    limit = max(1, min(room // _OBSERVED_PER_LONGEST_HOUR, HOURS_PER_YEAR))
    usual = np.array([length for length in _HOLDOUT if length <= min(limit, settings.max_gap)])
    real = np.diff(runs(missing)).ravel()
    real_routes = route_lengths(real, settings)
    one, two = settings.scenario_1_up_to, settings.scenario_2_up_to
    typical = dict(zip(SCENARIOS, (min(one, HOURS_PER_MONTH), (one + two) // 2, two + HOURS_PER_WEEK), strict=True))
    wanted = {Route.of_scenario(scenario): typical[scenario] for scenario in scenarios}
    wanted |= {Route(route): real[real_routes == route].max() for route in set(real_routes) - {Route.NONE}}
    lengths = set(usual.tolist())
    for route, longest in wanted.items():
        length = int(min(longest, limit))
        is_covered = (usual[route_lengths(usual, settings) == route] >= length).any()
        if not is_covered and route_lengths(np.array([length]), settings)[0] == route:
            lengths.add(length)
    return sorted(lengths)


def _nested(outer: Layout, length: int, is_observed: Array) -> Layout:
    stride = length + max(2 * _MARGIN_HOURS, int(_NESTED_SPACING_SHARE * length))
    gaps, is_test = [], []
    for (first, last), tests in zip(outer.gaps, outer.is_test, strict=True):
        starts = np.arange(first, last - length + 1 if last - first > length else first)
        starts = starts[is_observed[starts - 1] & is_observed[starts + length]]  # so that none joins a real gap
        while len(starts):
            gaps.append((starts[0], starts[0] + length))
            is_test.append(tests)
            starts = starts[starts >= starts[0] + stride]
    return Layout(np.array(gaps, int).reshape(-1, 2), np.array(is_test, bool))
