"""The limits that all checks share. They are counted in a station's own variability, and not in metres."""

import numpy as np
from scipy.special import ndtri

from tidemend.records.arrays import Array
from tidemend.records.hours import HOURS_PER_YEAR

YEARS_PER_FALSE_ALARM = 30  # for each measure at each station
# In standard deviations: beyond chance in one trial, in some thousands, and in every reading of decades.
PLAIN, CLEAR, FAR = 3, 4, 6
CERTAIN_LOG_ODDS = 20  # between two explanations of the same readings
FEW = 3  # readings, or hours between two. So few show no pattern, and so short a gap hides nothing
_TAIL_SHARE = 0.1


def rare_size(values: Array, hours: float) -> float:
    """The size that a measure exceeds once in `YEARS_PER_FALSE_ALARM`, if it takes a new value every so many `hours`.

    The tail is taken to fall exponentially, as it does from the median to the upper decile. So the limit needs no
    long record, and a fault in under a tenth of the `values` does not raise it. With no values it is infinite.
    """
    sizes = np.abs(values[np.isfinite(values)])
    if not len(sizes):
        return np.inf
    median, decile = np.quantile(sizes, [1 / 2, 1 - _TAIL_SHARE])
    # A few samples may show a shorter tail than there is. None is shorter than a normal variable's.
    median = min(median, decile * _normal_size(1 / 2) / _normal_size(1 - _TAIL_SHARE))
    chance = hours / (YEARS_PER_FALSE_ALARM * HOURS_PER_YEAR)
    return float(decile + (decile - median) * np.log(chance / _TAIL_SHARE) / np.log(2 * _TAIL_SHARE))


def quiet_value(values: Array) -> float:
    """The lower quartile. It is the sound gauge's, even if a fault raises over half of the `values`."""
    values = values[np.isfinite(values)]
    return float(np.quantile(values, 1 / 4)) if len(values) else np.nan


def quiet_deviation(values: Array) -> float:
    """The standard deviation about zero that the `quiet_value` of their sizes implies."""
    return quiet_value(np.abs(values)) / _normal_size(1 / 4)


def _normal_size(share: float) -> float:
    """That share of a standard normal variable's values are smaller in size."""
    return float(ndtri(1 / 2 + share / 2))
