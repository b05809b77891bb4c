"""Measure where a level stands still: where a dead sensor explains the readings better than the sea does.

A dead or dry sensor gives one level with some jitter. The sea gives the tide and a residual that wanders. The odds
between the two come from each one's error over windows from two readings to five days.
"""

from dataclasses import dataclass
from typing import NamedTuple

import numpy as np
from scipy.ndimage import maximum_filter1d, uniform_filter1d

from tidemend.quality.limits import FEW
from tidemend.quality.series import Series
from tidemend.records.arrays import Array
from tidemend.records.hours import HOURS_PER_DAY
from tidemend.records.spans import runs
from tidemend.records.statistics import robust_deviation

MOST_JITTER_M, _MOST_WANDER_M = 0.03, 0.0015  # of a dead sensor
_MOST_CHANGES = 128  # in a window
_RED_PERCENTILE = 10  # of the windows: so many show the sea, even if the sensor is dead in most


@dataclass(frozen=True)
class Stand:
    at: slice  # of the series' spots
    level: float  # metres
    jitter: float
    log_odds: float


class _Totals(NamedTuple):
    """Running totals over all the readings, from which any window's sums follow."""

    levels: Array
    squares: Array
    squared_changes: Array


def find_stands(series: Series, least_log_odds: float) -> list[Stand]:
    """The runs of `series.spots` that lie in windows with such odds."""
    spots = series.spots
    if len(spots) < HOURS_PER_DAY:
        return []
    log_odds, rounding = series.measured(_best_log_odds)
    stands = []
    for first, stop in runs(log_odds >= least_log_odds):
        level = series.level[series.spot_places[first] : series.spot_places[stop - 1] + 1]
        jitter = max(robust_deviation(level), rounding)
        stands.append(Stand(slice(first, stop), float(np.median(level)), jitter, float(log_odds[first:stop].max())))
    return stands


def _best_log_odds(series: Series) -> tuple[Array, float]:
    """For each spot, those of the best window that holds it; and the most metres that rounding moves a reading."""
    log_odds, rounding = np.zeros(len(series.spots)), _resolution(series.level) / 2
    level = series.level - np.median(series.spots.level)
    totals = _Totals(_running_total(level), _running_total(level**2), _running_total(np.diff(level) ** 2))
    changes = 1
    while changes <= min(_MOST_CHANGES, len(log_odds) / 2):
        of_window = np.r_[_log_odds(series, totals, changes, rounding), np.zeros(changes)]
        # Each reading takes the best of the windows that begin at it or up to `changes` before it.
        log_odds = np.maximum(log_odds, maximum_filter1d(of_window, changes + 1, mode="constant", origin=changes // 2))
        changes *= 2
    return log_odds, rounding


def _resolution(level: Array) -> float:
    """The metres to which the readings are rounded, or a millimetre."""
    steps = np.diff(np.unique(level.round(3)))
    return float(np.median(steps)) if len(steps) else 1e-3


def _log_odds(series: Series, totals: _Totals, changes: int, rounding: float) -> Array:
    """For the window of so many changes that begins at each spot."""
    spots = series.spots
    first, stop = series.spot_places[:-changes], series.spot_places[changes:] + 1
    sums = totals.levels[stop] - totals.levels[first]
    squares = totals.squares[stop] - totals.squares[first] - sums**2 / (stop - first)
    dead_error = np.maximum(squares / (stop - first - 1), rounding**2)
    # Jitter changes by more than its own size from reading to reading. The sea wanders.
    is_jitter = totals.squared_changes[stop - 1] - totals.squared_changes[first] >= squares
    is_still = dead_error <= np.where(is_jitter, MOST_JITTER_M, max(rounding, _MOST_WANDER_M)) ** 2
    of_residual, of_level = np.diff(spots.residual) ** 2, np.diff(spots.level) ** 2
    so_far = _running_total(of_residual)
    sea_error = np.maximum((so_far[changes:] - so_far[:-changes]) / changes, np.median(of_residual))
    # Where a flood or a closed lagoon takes the tide away for days, a still level is no surprise.
    of_level[np.diff(spots.hours) > max(FEW, 2 * spots.spacing)] = 0  # a change across a gap shows no tide
    around = uniform_filter1d(of_level, changes + 2 * HOURS_PER_DAY)[changes // 2 :][: len(sea_error)]
    ratio = np.log(np.maximum(np.minimum(sea_error, around), 2 * rounding**2) / dead_error) / 2
    # The sea itself looks like jitter in sparse readings, and in a lake with a seiche.
    allowance = max(0, np.percentile(ratio, _RED_PERCENTILE) + np.log(2))
    allowance *= np.std(spots.level) > MOST_JITTER_M / 2  # or the sensor has never moved
    return changes * (ratio - allowance) * is_still


def _running_total(values: Array) -> Array:
    """Element n is the sum of the first n."""
    return np.r_[0, np.cumsum(values)]
