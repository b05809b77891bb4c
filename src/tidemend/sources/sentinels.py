"""Tell readings from the numbers that stand for none."""

import numpy as np

from tidemend.catalog.fields import METRES_IN
from tidemend.records.arrays import Array
from tidemend.records.spans import run_lengths

# All nines, with the decimal point anywhere; and the ends of 16 bits, also after a change of unit.
_NINES = [float(f"{'9' * whole}.{'9' * places}") for whole in range(1, 11) for places in range(5) if whole + places > 3]
_SENTINELS = [*_NINES, 99.9, *(-value for value in (*_NINES, 99, 99.9, 999))]
_SENTINELS += [-32767, -32768, -32.767, -3276.7, -327.67, 32767]
_IMPOSSIBLE_M = 50  # 99 and 999 are sentinels only where they would be more
_LONGEST_STAND, _ROUNDING_M = 30, 0.02


def sentinels(values: Array, units: str) -> Array:
    """Which values, in time order, stand for "missing". −99 cm or 9999 mm is a level if the curve passes through it."""
    suspect = np.isin(values, _SENTINELS) | (np.isin(values, (99, 999)) & (values * METRES_IN[units] > _IMPOSSIBLE_M))
    others = values[~suspect]
    if len(others) < 3 or not suspect.any():
        return suspect
    at = np.flatnonzero(suspect)
    expected = np.interp(at, np.flatnonzero(~suspect), others)
    lengths = run_lengths(suspect)[at]
    bend = np.percentile(np.abs(np.diff(others, 2)), 95) + _ROUNDING_M / METRES_IN[units]
    step = np.percentile(np.abs(np.diff(others)), 95) * ((at == 0) | (at == len(values) - 1))
    on_curve = np.abs(values[at] - expected) <= bend * np.minimum(lengths, 2) + step
    suspect[at[on_curve & (lengths <= _LONGEST_STAND)]] = False
    return suspect
