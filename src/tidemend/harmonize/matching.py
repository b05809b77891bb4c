"""Estimate the offset between two series of one station that do not overlap, by matching their means."""

from dataclasses import dataclass

import numpy as np
import pandas as pd

from tidemend.records.arrays import Array
from tidemend.records.hours import HOURS_PER_MONTH, HOURS_PER_YEAR
from tidemend.records.spans import first_valid, nearest_index
from tidemend.records.statistics import Z95
from tidemend.tides.fit import fit_tide_robustly

_ROUNDS = 4  # of fitting the seasonal tide and the offset in turn
_CLIPPED_PERCENTILES = (0.5, 99.5)  # the series have not been checked yet
_MONTHS_PER_INDEPENDENT_MEAN = 3  # months resemble their neighbours
_LEAST_MONTHLY_DEVIATION_M = 0.03  # a few months can agree by chance
_SEA_LEVEL_CHANGE_M_PER_YEAR = 0.003
_UNSEEN_SEASON_M = 0.05  # where the records are too short to fit it


@dataclass(frozen=True)
class ClosestApproach:
    apart_hours: float
    index: int  # of the hour midway


@dataclass(frozen=True)
class MatchedMeans:
    offset: float  # metres to add to the second series
    margin: float  # the half-width of its 95% interval
    deviation_ratio: float  # the second series' standard deviation over the first's
    apart_hours: float


def closest_approach(one: Array, other: Array) -> ClosestApproach:
    """Where two series on the same hours, with NaN for no value, come closest in time."""
    ours, theirs = np.flatnonzero(np.isfinite(one)), np.flatnonzero(np.isfinite(other))
    if not len(ours) or not len(theirs):
        return ClosestApproach(np.inf, 0)
    closest = ours[nearest_index(ours, theirs)]
    best = np.argmin(np.abs(closest - theirs))
    return ClosestApproach(float(abs(closest[best] - theirs[best])), int(closest[best] + theirs[best]) // 2)


def match_means(hours: Array, first: Array, second: Array, *, latitude: float) -> MatchedMeans:
    """Compare the de-tided mean and the variance of the year of each series that is nearest to the other.

    Both are in metres on `hours`, and do not overlap.
    """
    approach = closest_approach(first, second)

    def nearest_year(level: Array) -> Array:
        known = np.flatnonzero(np.isfinite(level))
        return known[np.argsort(np.abs(known - approach.index), kind="stable")[:HOURS_PER_YEAR]]

    ours, theirs = nearest_year(first), nearest_year(second)
    offset = float(first[ours].mean() - second[theirs].mean())
    for _ in range(_ROUNDS):
        whole = first_valid([first, second + offset])
        residual = whole - fit_tide_robustly(hours, whole, latitude=latitude).predict(hours)
        residual = np.clip(residual, *np.nanpercentile(residual, _CLIPPED_PERCENTILES))
        offset += float(residual[ours].mean() - residual[theirs].mean())

    variance = _variance_of_mean(residual, ours) + _variance_of_mean(residual, theirs)
    variance += (_SEA_LEVEL_CHANGE_M_PER_YEAR * approach.apart_hours / HOURS_PER_YEAR) ** 2
    if min(len(ours), len(theirs)) < HOURS_PER_YEAR / 2 and np.isfinite(whole).sum() < 2 * HOURS_PER_YEAR:
        variance += _UNSEEN_SEASON_M**2
    ratio = float(np.std(second[theirs]) / (np.std(first[ours]) + 1e-9))
    return MatchedMeans(offset, Z95 * np.sqrt(variance), ratio, approach.apart_hours)


def _variance_of_mean(residual: Array, at: Array) -> float:
    months = pd.Series(residual[at]).groupby(at // HOURS_PER_MONTH).mean()
    independent = max(1, len(months) / _MONTHS_PER_INDEPENDENT_MEAN)
    return max(months.var(ddof=0), _LEAST_MONTHLY_DEVIATION_M**2) / independent
