"""Checks of a driver's values. They know no units, so each value is judged by the others."""

import numpy as np
import pandas as pd

from tidemend.records.arrays import Array
from tidemend.records.drivers import Quantity
from tidemend.records.hours import HOURS_PER_DAY
from tidemend.records.statistics import local_deviation, robust_deviation, typical_size

_SENTINELS = [
    sign * value
    for sign in (1, -1)
    for value in (99, 99.9, 99.99, 999, 999.9, 999.99, 9999, 9999.9, 99999, 999999, 9999999, 32767, 32768)
]
_FILL_VALUE = 1e19  # NetCDF's and Fortran's are larger, and no quantity is in any unit
_FULL_CIRCLE = 360
_NEVER_NEGATIVE = ("wind_speed", "wind_from", "precipitation")
_LEAP_DEVIATIONS, _NEARBY_VALUES = 10, 25  # a cyclone is within them, and grows over hours
_STUCK_HOURS = 3 * HOURS_PER_DAY
_MAY_STAND_STILL = ("discharge", "precipitation")


def faulty_values(quantity: Quantity, series: pd.Series) -> dict[str, Array]:
    """Masks of the values, which lie on sorted hours, that cannot be used: by what they are."""
    hours, values = series.index.to_numpy(float), series.to_numpy(float)
    is_sentinel = _sentinels(quantity, values)
    is_spike, is_stuck = np.zeros(len(values), bool), np.zeros(len(values), bool)
    if quantity not in ("precipitation", "wind_from"):  # those leap by nature
        is_spike[~is_sentinel] = _leaps_away(values[~is_sentinel], may_stay=quantity == "discharge")
    if quantity not in _MAY_STAND_STILL:
        stand = pd.Series(hours).groupby(np.cumsum(np.diff(values, prepend=np.nan) != 0))
        lasts = (stand.transform("max") - stand.transform("min")).to_numpy()
        is_stuck = (lasts >= _STUCK_HOURS) & (stand.transform("size").to_numpy() > _NEARBY_VALUES / 2)
    is_stuck &= ~is_sentinel & ~is_spike
    return {"sentinel or impossible": is_sentinel, "spiking": is_spike, "stuck": is_stuck}


def _sentinels(quantity: Quantity, values: Array) -> Array:
    """A pressure of 999 hPa is a value if others lie around it."""
    impossible = (np.abs(values) > _FILL_VALUE) | ((values < 0) & (quantity in _NEVER_NEGATIVE))
    if quantity == "wind_from":
        return impossible | (values > _FULL_CIRCLE)
    suspect = np.isin(values, _SENTINELS)
    others = values[~suspect & ~impossible]
    if len(others) < 2:
        return impossible | suspect
    margin = typical_size(np.diff(others))
    return impossible | (suspect & ((values < others.min() - margin) | (values > others.max() + margin)))


def _leaps_away(values: Array, *, may_stay: bool) -> Array:
    """Stretches that leap off the curve and back; and unless a level `may_stay`, those that lie far from the rest."""
    away = np.zeros(len(values), bool)
    if len(values) < _NEARBY_VALUES:
        return away
    changes = np.diff(values)
    least = _LEAP_DEVIATIONS * np.maximum(local_deviation(changes, _NEARBY_VALUES), typical_size(changes))
    leaps = np.flatnonzero((np.abs(changes) > least) & (least > 0))
    middle, spread = np.median(values), robust_deviation(values)
    for start, stop in zip(np.r_[0, leaps + 1], np.r_[leaps + 1, len(values)], strict=True):
        is_far = not may_stay and 0 < _LEAP_DEVIATIONS * spread < abs(np.median(values[start:stop]) - middle)
        is_inner = start > 0 and stop < len(values) and not away[start - 1]
        comes_back = is_inner and abs(values[stop] - values[start - 1]) < least[start - 1] / 2
        is_brief = stop - start <= (1 if may_stay else _NEARBY_VALUES)
        away[start:stop] = is_far or (comes_back and is_brief)
    return away
