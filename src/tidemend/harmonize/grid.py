"""Put readings on the hourly grid.

Readings between the hours are de-tided, and a quadratic is fitted to the residual around each hour with Gaussian
weights. That is a symmetric low-pass filter for dense readings, and an interpolation for hourly ones; the tide, which
is added back, passes untouched.
"""

from dataclasses import dataclass

import numpy as np
from scipy.ndimage import median_filter

from tidemend.series import Array, robust_deviation
from tidemend.tides.fit import fit_tide_robustly

WIDEST_SPACING_HOURS = 65 / 60  # regridding bridges no more
_SIGMA_HOURS = 0.55  # passes 99% at 6 h, and 2% at the 1 h that would alias to a constant
_REACH_HOURS = 2
_ON_THE_HOUR = 31 / 3600
_CHUNK = 500_000


@dataclass(frozen=True)
class Hourly:
    first_hour: int
    level: Array
    regridded: Array
    hints: Array  # for hours without a level: the tide plus the residual of a reading within half an hour
    spikes: Array  # times of the sub-hourly readings that the filter left out


def to_hourly(hours: Array, level: Array, *, latitude: float) -> Hourly:
    grid = np.arange(round(hours[0]), round(hours[-1]) + 1)
    nearest = _nearest(hours, grid)
    on_the_hour = np.abs(hours[nearest] - grid) <= _ON_THE_HOUR
    direct = np.where(on_the_hour, level[nearest], np.nan)
    if on_the_hour.sum() == len(hours):
        return Hourly(int(grid[0]), direct, np.zeros(len(grid), bool), np.full(len(grid), np.nan), np.zeros(0))
    sample = np.unique(nearest)
    tide = fit_tide_robustly(hours[sample], level[sample], latitude=latitude)
    residual, tide_on_grid = level - tide.predict(hours), tide.predict(grid)
    spikes = _spikes(hours, residual)
    times, residual, level = hours[~spikes], residual[~spikes], level[~spikes]

    before, after = np.searchsorted(times, grid + _ON_THE_HOUR) - 1, np.searchsorted(times, grid - _ON_THE_HOUR)
    padded = np.r_[times, np.inf, -np.inf]  # index −1 is before the first reading, and len(times) after the last
    bridged = padded[after] - padded[before] <= WIDEST_SPACING_HOURS
    first, stop = np.searchsorted(times, grid - 0.51), np.searchsorted(times, grid + 0.51)
    # A reading on the hour stands as it is, unless there are others on both sides of it to filter it with.
    surrounded = (first < after) & (before + 1 < stop)
    regridded = bridged & ((before < after) | surrounded)
    filtered = tide_on_grid + _local_quadratic(times - grid[0], residual, len(grid))
    # A stuck sensor must still look stuck afterwards.
    changes = np.r_[0, np.cumsum(np.diff(level) != 0)]
    low, high = np.minimum(first, before).clip(0, len(times) - 1), np.maximum(stop - 1, after).clip(0, len(times) - 1)
    steady = (changes[low] == changes[high]) & (
        changes[np.maximum(low - 1, 0)] == changes[np.minimum(high + 1, len(times) - 1)]
    )
    result = np.where(regridded, np.where(steady, level[low], filtered), direct)

    nearest = _nearest(times, grid)
    hinted = np.isnan(result) & (np.abs(times[nearest] - grid) <= 0.5)
    return Hourly(
        int(grid[0]), result, regridded, np.where(hinted, tide_on_grid + residual[nearest], np.nan), hours[spikes]
    )


def _nearest(times: Array, wanted: Array) -> Array:
    return np.searchsorted((times[1:] + times[:-1]) / 2, wanted)


def _spikes(hours: Array, residual: Array) -> Array:
    """Wild readings among dense ones, which a filter would smear into plausible hours. Sparse ones are left to QC."""
    dense = np.zeros(len(hours), bool)
    dense[3:-3] = hours[6:] - hours[:-6] <= 3.1
    if not dense.any():
        return dense
    departure = np.abs(residual - median_filter(residual, 7, mode="mirror"))
    steps = np.abs(np.diff(residual, prepend=residual[0]))
    roughness = np.maximum(1.5 * median_filter(steps, 25, mode="mirror"), robust_deviation(np.diff(residual)))
    return dense & (departure > np.maximum(0.2, 8 * roughness))


def _local_quadratic(times: Array, values: Array, count: int) -> Array:
    """At each whole hour from 0, the value of the weighted quadratic through the readings near it."""
    size = count + 2 * _REACH_HOURS + 2
    powers, moments = np.zeros((5, size)), np.zeros((3, size))
    for start in range(0, len(times), _CHUNK):
        chunk, chunk_values = times[start : start + _CHUNK], values[start : start + _CHUNK]
        for shift in range(1 - _REACH_HOURS, _REACH_HOURS + 1):
            hour = np.floor(chunk).astype(int) + shift
            distance, index = chunk - hour, hour + _REACH_HOURS
            weight = np.maximum(
                np.exp(-0.5 * (distance / _SIGMA_HOURS) ** 2) - np.exp(-0.5 * (_REACH_HOURS / _SIGMA_HOURS) ** 2), 0
            )
            for power in range(5):
                powers[power] += np.bincount(index, weight, size)
                if power < 3:
                    moments[power] += np.bincount(index, weight * chunk_values, size)
                weight = weight * distance
    # A slight ridge on slope and curvature lets two readings give a straight line.
    ridge = np.diag([0, 1e-6, 1e-4]) * powers[0][:, None, None] + 1e-12 * np.eye(3)
    normal = powers.T[:, np.add.outer(np.arange(3), np.arange(3))] + ridge
    return np.linalg.solve(normal, moments.T[:, :, None])[_REACH_HOURS : _REACH_HOURS + count, 0, 0]
