"""Limits that come from a station's own distribution, at a stated rate of false alarms."""

import numpy as np

from tidemend.records.arrays import Array
from tidemend.records.hours import HOURS_PER_YEAR

YEARS_PER_FALSE_ALARM = 30  # for each measure at each station
_TAIL_SHARE = 0.1
_NORMAL_MEDIAN = 0.41  # the median size of a normal variable, as a share of the upper decile


def rare_size(values: Array, hours: float) -> float:
    """The size that a measure exceeds once in `YEARS_PER_FALSE_ALARM`, if it takes a new value every so many `hours`.

    The tail is taken to fall exponentially, as it does from the median to the upper decile. So the limit needs no
    long record, and a fault in under a tenth of the `values` does not raise it. With no values it is infinite.
    """
    sizes = np.abs(values[np.isfinite(values)])
    if not len(sizes):
        return np.inf
    median, decile = np.quantile(sizes, [1 / 2, 1 - _TAIL_SHARE])
    median = min(median, _NORMAL_MEDIAN * decile)  # a few samples may show a shorter tail than there is
    chance = hours / (YEARS_PER_FALSE_ALARM * HOURS_PER_YEAR)
    return float(decile + (decile - median) * np.log(chance / _TAIL_SHARE) / np.log(2 * _TAIL_SHARE))


def quiet_value(values: Array) -> float:
    """The lower quartile. It is the sound gauge's, even if a fault raises over half of the `values`."""
    values = values[np.isfinite(values)]
    return float(np.quantile(values, 1 / 4)) if len(values) else np.nan
