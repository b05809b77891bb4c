"""Hide gaps in a record, to calibrate on them and to be judged on them."""

from typing import NamedTuple

import numpy as np

from tidemend.records.arrays import Array
from tidemend.records.hours import HOURS_PER_WEEK


class _Allowance(NamedTuple):
    most_gaps: int
    most_share: float  # of the observations


# By gap length in hours. The shares add up to under a half, so that enough is left to fit on.
_HOLDOUT = {
    1: _Allowance(300, 0.01),
    3: _Allowance(200, 0.01),
    5: _Allowance(200, 0.015),
    12: _Allowance(160, 0.02),
    24: _Allowance(120, 0.025),
    72: _Allowance(60, 0.03),
    168: _Allowance(30, 0.035),
    720: _Allowance(8, 0.06),
    1440: _Allowance(4, 0.09),
    2400: _Allowance(4, 0.13),
}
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


def holdout_gaps(is_observed: Array, rng: np.random.Generator, *, earliest: int = 0) -> Array:
    """Rows [start, stop) for a training's hidden gaps, from the index `earliest` on, in pairs of one length."""
    room = is_observed[earliest:].sum() * (2 if earliest else 1)  # where nothing is trained, more may be hidden
    pairs = {length: int(min(most, share * room / length) // 2) for length, (most, share) in _HOLDOUT.items()}
    counts = {length: 2 * count for length, count in pairs.items() if count}
    return place_gaps(is_observed, counts, rng, earliest=earliest)
