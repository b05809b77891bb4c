"""Statistics of series with gaps. NaN is ignored, and a series of nothing else gives NaN."""

import numpy as np

from tidemend.records.arrays import Array

# Of a normal distribution, in standard deviations: the half-width that holds 95%, and 1 / the median absolute value.
Z95 = 1.96
DEVIATIONS_PER_MEDIAN = 1.4826


def robust_deviation(values: Array) -> float:
    """The standard deviation that the median absolute deviation implies, in the values' unit."""
    values = values[np.isfinite(values)]
    return float(DEVIATIONS_PER_MEDIAN * np.median(np.abs(values - np.median(values)))) if len(values) else np.nan


def rms(values: Array) -> float:
    """The root mean square, in the values' unit."""
    values = values[np.isfinite(values)]
    return float(np.sqrt(np.mean(values**2))) if len(values) else np.nan
