"""Find wild readings among dense ones, which the hourly filter would smear into plausible hours."""

import numpy as np
from scipy.ndimage import median_filter

from tidemend.records.arrays import Array
from tidemend.records.statistics import robust_deviation

_READINGS_EACH_SIDE = 3  # that a reading is compared with
_DENSE_SPAN_HOURS = (
    3.1  # if those lie within it, they are half an hour apart or less; sparser ones are left to spikes.py
)
_ROUGHNESS_READINGS = 25
_DEVIATIONS_PER_MEDIAN = 1.5
# A spike departs from its neighbours by more than waves in a harbour do, and by far more than those readings jump.
_LEAST_SPIKE_M, _SPIKE_DEVIATIONS = 0.2, 8


def find_sub_hourly_spikes(hours: Array, residual: Array) -> Array:
    """Which readings are spikes, from their sorted `hours` and their `residual` in metres."""
    side = _READINGS_EACH_SIDE
    dense = np.zeros(len(hours), bool)
    dense[side:-side] = hours[2 * side :] - hours[: -2 * side] <= _DENSE_SPAN_HOURS
    if not dense.any():
        return dense
    departure = np.abs(residual - median_filter(residual, 2 * side + 1, mode="mirror"))
    jumps = np.abs(np.diff(residual, prepend=residual[0]))
    nearby = _DEVIATIONS_PER_MEDIAN * median_filter(jumps, _ROUGHNESS_READINGS, mode="mirror")
    roughness = np.maximum(nearby, robust_deviation(np.diff(residual)))
    return dense & (departure > np.maximum(_LEAST_SPIKE_M, _SPIKE_DEVIATIONS * roughness))
