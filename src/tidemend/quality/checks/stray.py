"""Readings that lie apart from the sea's, with no level between: a dry sensor's wild values, or a code for no value.

The sea passes through every level between two that it reaches. This check needs no tide and no sound majority.
"""

import numpy as np

from tidemend.quality.series import Series
from tidemend.records.arrays import Array
from tidemend.records.events import Event
from tidemend.records.flags import Check
from tidemend.records.hours import HOURS_PER_MONTH

_LEAST_CROSSINGS = 20  # in a month. Fewer are left to the check for spikes


def find(series: Series, least: float) -> list[Event]:
    """The readings beyond a band of `least` metres or more that no reading lies in, and that they often jump across."""
    if series.spacing > 1:  # high and low waters alone have such a band
        return []
    months = np.array_split(series.level, int(len(series) * series.spacing / HOURS_PER_MONTH) + 1)
    is_stray = np.concatenate([_beyond_a_void(level, least) for level in months])
    if not is_stray.any():
        return []
    low, high = series.level[is_stray].min(), series.level[is_stray].max()
    evidence = f"They lie from {low:.2f} to {high:.2f} m, and no reading leads there. Only they are rejected."
    return [series.scattered_event(np.flatnonzero(is_stray), Check.FAILURE, "stray values", evidence)]


def _beyond_a_void(level: Array, least: float) -> Array:
    ordered, is_stray = np.sort(level), np.zeros(len(level), bool)
    for place in np.flatnonzero(np.diff(ordered) >= least):
        is_above = level > ordered[place]
        if (np.diff(is_above[~is_stray])).sum() < _LEAST_CROSSINGS:
            continue
        fewer, more = sorted([is_above & ~is_stray, ~is_above & ~is_stray], key=np.sum)
        # A gauge may be dry for most of the time. Its readings then do not follow each other, as the sea's do.
        wrong, right = (more, fewer) if _follow(level, fewer) and not _follow(level, more) else (fewer, more)
        changes = np.abs(np.diff(level)[right[1:] & right[:-1]])
        if len(changes) and ordered[place + 1] - ordered[place] > 2 * np.percentile(changes, 90):
            is_stray |= wrong
    return is_stray


def _follow(level: Array, chosen: Array) -> bool:
    """Whether the chosen readings change by less from one to the next than they vary."""
    changes = np.diff(level)[chosen[1:] & chosen[:-1]]
    return len(changes) >= _LEAST_CROSSINGS and bool(np.mean(changes**2) < np.var(level[chosen]))
