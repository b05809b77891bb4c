"""Tell a copy of a gauge from a second gauge. A copy shares its faults, and so is no witness."""

import numpy as np

from tidemend.records.arrays import Array
from tidemend.records.hours import HOURS_PER_DAY

_ROUNDING_M = 0.00051  # half a millimetre


def is_copy(ours: Array, theirs: Array) -> bool:
    """Whether two series on the same times, with NaN in their gaps, nearly always change alike to the millimetre."""
    difference = ours - theirs
    changes = np.abs(np.diff(difference[np.isfinite(difference)]))
    return len(changes) >= HOURS_PER_DAY and bool(np.percentile(changes, 75) <= _ROUNDING_M)
