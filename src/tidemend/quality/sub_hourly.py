"""Find wild readings among dense ones, which the hourly filter would smear into plausible hours."""

import numpy as np
from scipy.ndimage import median_filter

from tidemend.records.arrays import Array
from tidemend.records.statistics import local_deviation

_READINGS_EACH_SIDE = 3  # that a reading is compared with
# If those lie within it, they are half an hour apart or less. Sparser ones are left to spikes.py.
_DENSE_SPAN_HOURS = 3.1
_ROUGHNESS_READINGS = 25
# A spike departs from its neighbours by more than waves in a harbour do, and by far more than those readings jump.
_LEAST_SPIKE_M, _SPIKE_DEVIATIONS = 0.2, 8
_LONGEST_DROP_OUT_HOURS = 1  # a longer one fills an hour, and is left to the hourly checks
_RETURN_SHARE = 0.3  # of its jump: a drop-out ends within this of where it began


def find_sub_hourly_spikes(hours: Array, residual: Array, *, least: float) -> Array:
    """Which readings are spikes of `least` metres or more, from their sorted `hours` and their `residual`."""
    side = _READINGS_EACH_SIDE
    dense = np.zeros(len(hours), bool)
    dense[side:-side] = hours[2 * side :] - hours[: -2 * side] <= _DENSE_SPAN_HOURS
    if not dense.any():
        return dense
    departure = np.abs(residual - median_filter(residual, 2 * side + 1, mode="mirror"))
    changes = np.diff(residual, prepend=residual[0])
    limit = np.maximum(max(least, _LEAST_SPIKE_M), _SPIKE_DEVIATIONS * local_deviation(changes, _ROUGHNESS_READINGS))
    return dense & ((departure > limit) | _drop_outs(hours, residual, np.flatnonzero(np.abs(changes) > limit)))


def _drop_outs(hours: Array, residual: Array, after_jump: Array) -> Array:
    """The readings between a jump and the next, if that soon undoes it. They may be too many for a median to see."""
    first, stop = after_jump[:-1], after_jump[1:]
    soon = hours[stop] - hours[first] <= _LONGEST_DROP_OUT_HOURS
    size = np.abs(residual[first] - residual[first - 1])
    returns = np.abs(residual[stop] - residual[first - 1]) < _RETURN_SHARE * size
    dropped, last_stop = np.zeros(len(hours), bool), -1
    for start, end in zip(first[soon & returns], stop[soon & returns], strict=True):
        if start != last_stop:  # or these are the sound readings between two drop-outs
            dropped[start:end], last_stop = True, end
    return dropped
