"""Put readings on the hourly grid.

Readings between the hours are de-tided, and a quadratic is fitted to the residual around each hour with Gaussian
weights. That is a symmetric low-pass filter for dense readings, and an interpolation for hourly ones; the tide, which
is added back, passes untouched.
"""

from collections.abc import Sequence
from dataclasses import dataclass

import numpy as np

from tidemend.records.arrays import Array
from tidemend.records.events import Leap
from tidemend.records.hours import MINUTES_PER_HOUR, SECONDS_PER_HOUR
from tidemend.records.spans import nearest_index
from tidemend.tides.fit import Tide

WIDEST_SPACING_HOURS = 65 / MINUTES_PER_HOUR  # regridding bridges hourly readings with some jitter, and no more
_SIGMA_HOURS = 0.55  # passes 99% at 6 h, and 2% at the 1 h that would alias to a constant
_REACH_HOURS = 2  # the weights have fallen to a thousandth there
_ON_THE_HOUR = 31 / SECONDS_PER_HOUR  # what rounding a stamp to the minute would put there
_HALF_AN_HOUR = 0.51  # with room for rounding
_RIDGE = (0, 1e-6, 1e-4)  # on level, slope and curvature: it lets two readings give a straight line
_CHUNK_READINGS = 500_000  # bounds the memory


@dataclass(frozen=True)
class Hourly:
    """One series on whole hours from `first_hour`. Levels are in metres."""

    first_hour: int
    level: Array  # NaN where the readings do not give it
    regridded: Array  # computed from readings at other times
    off_hour_level: Array  # for hours without a level: the tide plus the residual of a reading within half an hour
    is_dense: Array  # it has four readings or more within half an hour


def to_hourly(hours: Array, level: Array, tide: Tide, leaps: Sequence[Leap] = ()) -> Hourly:
    """Grid readings with a `level` in metres at sorted, distinct `hours`, which need not be whole.

    The filter passes the `tide` and the `leaps` untouched.
    """
    grid = np.arange(round(hours[0]), round(hours[-1]) + 1)
    nearest = nearest_index(hours, grid)
    on_the_hour = np.abs(hours[nearest] - grid) <= _ON_THE_HOUR
    direct = np.where(on_the_hour, level[nearest], np.nan)
    if on_the_hour.sum() == len(hours):
        never = np.zeros(len(grid), bool)
        return Hourly(int(grid[0]), direct, never, np.full(len(grid), np.nan), never)

    def known(times: Array) -> Array:
        leapt = np.r_[0, np.cumsum([leap.size for leap in leaps])]
        return tide.predict(times) + leapt[np.searchsorted([leap.hour for leap in leaps], times, side="right")]

    residual, known_on_grid = level - known(hours), known(grid)
    around = _Surroundings(hours, grid)
    regridded = around.needs_regridding()
    result = np.where(regridded, known_on_grid + _local_quadratic(hours - grid[0], residual, len(grid)), direct)
    has_reading_nearby = np.isnan(result) & (np.abs(hours[nearest] - grid) <= 1 / 2)
    off_hour_level = np.where(has_reading_nearby, known_on_grid + residual[nearest], np.nan)
    return Hourly(int(grid[0]), result, regridded, off_hour_level, regridded & (around.last - around.first > 2))


class _Surroundings:
    """The indices of the readings around each hour of a grid."""

    def __init__(self, hours: Array, grid: Array) -> None:
        self.hours = hours
        # The last at or before the hour, and the first at or after it. They are one for a reading on the hour.
        self.before = np.searchsorted(hours, grid + _ON_THE_HOUR) - 1
        self.after = np.searchsorted(hours, grid - _ON_THE_HOUR)
        # The first and the last within half an hour.
        self.first = np.searchsorted(hours, grid - _HALF_AN_HOUR)
        self.last = np.searchsorted(hours, grid + _HALF_AN_HOUR) - 1

    def needs_regridding(self) -> Array:
        """A reading on the hour stands as it is, unless there are others on both sides of it to filter it with."""
        padded = np.r_[self.hours, np.inf, -np.inf]  # index −1 is before the first reading
        bridged = padded[self.after] - padded[self.before] <= WIDEST_SPACING_HOURS
        surrounded = (self.first < self.after) & (self.before < self.last)
        return bridged & ((self.before < self.after) | surrounded)


def _local_quadratic(times: Array, values: Array, count: int) -> Array:
    """At each of `count` whole hours from 0, the weighted quadratic through the readings near it. `times` rise."""
    terms = len(_RIDGE)
    size = count + 2 * _REACH_HOURS + 2
    powers, moments = np.zeros((2 * terms - 1, size)), np.zeros((terms, size))
    for start in range(0, len(times), _CHUNK_READINGS):
        chunk = slice(start, start + _CHUNK_READINGS)
        hour_before = np.floor(times[chunk]).astype(int)
        firsts = np.flatnonzero(np.diff(hour_before, prepend=-np.inf))  # of each hour's readings
        for shift in range(1 - _REACH_HOURS, _REACH_HOURS + 1):
            distance, index = times[chunk] - (hour_before + shift), hour_before[firsts] + shift + _REACH_HOURS
            weight = np.maximum(_bell(distance) - _bell(_REACH_HOURS), 0)
            for power in range(len(powers)):
                powers[power, index] += np.add.reduceat(weight, firsts)
                if power < terms:
                    moments[power, index] += np.add.reduceat(weight * values[chunk], firsts)
                weight = weight * distance
    ridge = np.diag(_RIDGE) * powers[0][:, None, None] + 1e-12 * np.eye(terms)
    normal = powers.T[:, np.add.outer(np.arange(terms), np.arange(terms))] + ridge
    return np.linalg.solve(normal, moments.T[:, :, None])[_REACH_HOURS : _REACH_HOURS + count, 0, 0]


def _bell(distance: Array | int) -> Array:
    return np.exp(-0.5 * (distance / _SIGMA_HOURS) ** 2)
