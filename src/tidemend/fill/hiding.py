"""Hide gaps in a record, to learn from them and to be judged on them."""

import numpy as np

from tidemend.series import Array

# Gap length in hours: the most gaps of it, and the largest share of the observations that they may take.
_TRIAL = {1: (300, 0.01), 3: (200, 0.01), 5: (200, 0.015), 12: (160, 0.02), 24: (120, 0.025), 72: (60, 0.03)}
_TRIAL |= {168: (30, 0.035), 720: (8, 0.06), 1440: (4, 0.09), 2400: (4, 0.13)}
_MARGIN_HOURS = 12


def place_gaps(observed: Array, counts: dict[int, int], rng: np.random.Generator, *, earliest: int = 0) -> Array:
    """Rows [start, stop): up to the given count of gaps of each length, at random, apart, and longest first.

    A gap goes where the record is complete, so that there is a truth. Long gaps, and any in a record with no complete
    stretch, go where it is nearly as complete as it gets.
    """
    seen = np.r_[0, np.cumsum(observed)]
    taken = np.zeros(len(observed), bool)
    gaps = []
    for length, count in sorted(counts.items(), reverse=True):
        width = length + 2 * _MARGIN_HOURS
        if width > len(observed) - earliest:
            continue
        complete = (seen[width:] - seen[:-width])[earliest:]
        starts = earliest + np.flatnonzero(complete >= np.percentile(complete, 90) * (1 if length <= 168 else 0.85))
        placed = 0
        for start in rng.permutation(starts)[: 200 * count]:
            inner = slice(start + _MARGIN_HOURS, start + _MARGIN_HOURS + length)
            if placed == count:
                break
            if not taken[start : start + width].any() and observed[inner].any():
                taken[inner] = True
                gaps.append((inner.start, inner.stop))
                placed += 1
    return np.array(gaps, int).reshape(-1, 2)


def trial_gaps(observed: Array, rng: np.random.Generator, *, earliest: int = 0) -> Array:
    """The gaps of a run's one hiding pass. Even rows choose weights and widths; odd rows report skill."""
    room = observed[earliest:].sum() * (2 if earliest else 1)
    counts = {length: 2 * int(min(most, share * room / length) // 2) for length, (most, share) in _TRIAL.items()}
    return place_gaps(observed, {length: count for length, count in counts.items() if count}, rng, earliest=earliest)


def hidden_lengths(gaps: Array, hours: int) -> Array:
    """For each hour, the length of the hidden gap that it lies in, or 0."""
    lengths = np.zeros(hours, int)
    for start, stop in gaps:
        lengths[start:stop] = stop - start
    return lengths


def practice_mask(hours: int, shortest: int, longest: int, rng: np.random.Generator) -> Array:
    """Many gaps close together for a network to practise on, their lengths even in the logarithm and mostly short."""
    mask = np.zeros(hours, bool)
    position = int(rng.integers(1, 2 + min(shortest * 2, hours // 4)))
    while position + shortest < hours:
        length = int(shortest * (longest / shortest) ** (rng.random() ** 2))
        mask[position : min(position + length, hours - 1)] = True
        position += length + int(rng.uniform(0.5, 1.5) * (60 + length / 3))
    return mask
