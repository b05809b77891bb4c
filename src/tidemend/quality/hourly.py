"""The checks of single hours. They work on the residual, the level less the tide."""

import numpy as np

from tidemend.quality.spikes import find_spikes
from tidemend.records.arrays import Array
from tidemend.records.flags import Check
from tidemend.records.spans import runs
from tidemend.records.statistics import robust_deviation

# Out of range is beyond both the highest surges on record and this station's own floods.
_RANGE_M, _RANGE_DEVIATIONS = 10, 20

_SAME_LEVEL_M = 1e-6
_FARTHEST_REPEAT_HOURS = 3  # equal readings farther apart may lie on either side of a turn of the tide
_FLAT_READINGS, _FLAT_TIDE_M = 5, 0.15  # so many equal readings are a flat line if the tide should move that far
# In centimetres and with little tide, a real sea can stand still for hours. There it takes more readings, and odds
# that the record's own share of repeats does not explain. Repeats cluster, so only every third is a new chance.
_FLAT_READINGS_WITHOUT_TIDE, _FLAT_CHANCE, _READINGS_PER_CHANCE, _LEAST_REPEAT_SHARE = 12, 1e-6, 3, 0.02


def check_hours(level: Array, tide: Array, *, valid_range: tuple[float, float] | None = None) -> dict[Check, Array]:
    """For each check, a mask of the hours that fail it.

    `level` and the predicted `tide` are in metres on consecutive hours. `valid_range` replaces the usual range.
    """
    residual = level - tide
    if valid_range:
        outside = (level < valid_range[0]) | (level > valid_range[1])
    else:
        limit = max(_RANGE_M, _RANGE_DEVIATIONS * robust_deviation(residual))
        outside = np.abs(residual - np.nanmedian(residual)) > limit
    flat = _flat_lines(level, tide)
    return {Check.RANGE: outside, Check.FLAT_LINE: flat, **find_spikes(np.where(outside | flat, np.nan, residual))}


def _flat_lines(level: Array, tide: Array) -> Array:
    """Repeats of one value while the tide should have moved it. The first of them was a real reading."""
    known = np.flatnonzero(np.isfinite(level))
    repeats = (np.abs(np.diff(level[known])) < _SAME_LEVEL_M) & (np.diff(known) <= _FARTHEST_REPEAT_HOURS)
    flat = np.zeros(len(level), bool)
    if repeats.all() or not repeats.any():
        flat[known[1:]] = repeats.any()
        return flat
    repeat_share = max(repeats.mean(), _LEAST_REPEAT_SHARE)
    for start, stop in runs(repeats):
        equal = known[start : stop + 1]
        misses_the_tide = len(equal) >= _FLAT_READINGS and np.ptp(tide[equal]) > _FLAT_TIDE_M
        chance = repeat_share ** (len(equal) / _READINGS_PER_CHANCE)
        if misses_the_tide or (len(equal) >= _FLAT_READINGS_WITHOUT_TIDE and chance < _FLAT_CHANCE):
            flat[equal[1:]] = True
    return flat
