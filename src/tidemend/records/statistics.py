"""Statistics of series with gaps. NaN is ignored, and a series of nothing else gives NaN."""

import numpy as np
import pandas as pd
from scipy.ndimage import median_filter, uniform_filter1d

from tidemend.records.arrays import Array

# Of a normal distribution, in standard deviations: the half-width that holds 95%, and 1 / the median absolute value.
Z95 = 1.96
DEVIATIONS_PER_MEDIAN = 1.4826
_Z90 = 1.645


def robust_deviation(values: Array) -> float:
    """The standard deviation that the median absolute deviation implies, in the values' unit."""
    values = values[np.isfinite(values)]
    return float(DEVIATIONS_PER_MEDIAN * np.median(np.abs(values - np.median(values)))) if len(values) else np.nan


def local_deviation(changes: Array, width: int) -> Array:
    """For each of the `changes`, which have no NaN: their deviation over `width` around it, or over all if larger."""
    nearby = DEVIATIONS_PER_MEDIAN * median_filter(np.abs(changes), width, mode="mirror")
    return np.maximum(nearby, robust_deviation(changes))


def typical_size(anomalies: Array) -> float:
    """The standard deviation that the upper decile of their sizes implies. Storms count in it, and a rare fault not."""
    sizes = np.abs(anomalies[np.isfinite(anomalies)])
    return float(np.percentile(sizes, 90) / _Z90) if len(sizes) else np.nan


def densest_half(values: Array) -> float:
    """The median of the half of the values that lie closest together. It is the sound ones' if most are sound."""
    ordered = np.sort(values[np.isfinite(values)])
    half = len(ordered) // 2
    first = np.argmin(ordered[half:] - ordered[: len(ordered) - half]) if half else 0
    return float(np.median(ordered[first : first + half + 1])) if len(ordered) else np.nan


def running_median(values: Array, width: int, *, least: int | None = None) -> Array:
    """Centred on each element. NaN where the window has fewer than `least` values, by default a third of it."""
    return pd.Series(values).rolling(width, center=True, min_periods=least or width // 3 + 1).median().to_numpy()


def coarse_median(values: Array, width: int) -> Array:
    """As `running_median`, but of the means of about 24 blocks in each window. That is many times faster."""
    block = max(1, width // 24)
    means = running_mean(values, block)[block // 2 :: block] if block > 1 else values
    medians = np.repeat(running_median(means, width // block), block)
    return np.pad(medians, (0, block), mode="edge")[: len(values)] if len(medians) else np.full(len(values), np.nan)


def running_mean(values: Array, width: int) -> Array:
    """Centred on each element, of those that exist; real or complex. NaN where the window has none."""
    share = uniform_filter1d(np.isfinite(values) * 1.0, width, mode="constant")
    total = uniform_filter1d(np.nan_to_num(values), width, mode="constant")
    return np.where(share > 0.5 / width, total / np.maximum(share, 0.5 / width), np.nan)


def rms(values: Array) -> float:
    """The root mean square, in the values' unit."""
    values = values[np.isfinite(values)]
    return float(np.sqrt(np.mean(values**2))) if len(values) else np.nan
