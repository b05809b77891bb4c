"""How far each gauge of a neighbourhood lies, day by day, from what the others predict of it.

The gauges' daily means are one multivariate normal, each with its own zero, seasons and trend. A gauge's difference is
its residual from the regression on whichever others it has that day, so it does not jump when one of them stops.
"""

from dataclasses import dataclass

import numpy as np

from tidemend.records.arrays import Array
from tidemend.records.hours import DAYS_PER_YEAR
from tidemend.records.statistics import running_median, typical_size

WEATHER_DAYS = 61  # departures from a running median over them are the weather, without seasons or steps
_EM_ROUNDS = 12
_TAIL_FREEDOM = 4  # Student's: a storm or a fault counts for less in the covariance
_OWN_WANDER_M = 0.012  # of a sound gauge. It also keeps a prediction from leaning on one neighbour alone
_LEAST_EXPLAINED = 0.2  # of a gauge's variance, on a day that counts
_PRIOR_M, LAND_M_A_YEAR = 0.05, 0.004  # how far the seasons and the land's motion differ between neighbours


@dataclass(frozen=True)
class Regression:
    """Day × gauge, in metres."""

    difference: Array  # NaN where the gauge, or enough of the others, are missing
    variance: Array  # that the difference has on such a day
    anomaly: Array  # each gauge less its own zero, seasons and trend
    precision: Array  # day × gauge × gauge: of those that are present
    trend: Array  # for each gauge, in metres a day: against the others' median


def weather_covariance(daily: Array) -> Array:
    """Gauge × gauge in m², from `daily` means (day × gauge, NaN where missing), by expectation-maximization."""
    departures = np.column_stack([column - running_median(column, WEATHER_DAYS, least=1) for column in daily.T])
    departures = departures[np.isfinite(departures).any(axis=1)]
    present, values = np.isfinite(departures), np.nan_to_num(departures)
    wander = _OWN_WANDER_M**2 * np.eye(daily.shape[1])
    covariance = np.diag([typical_size(column) ** 2 for column in departures.T]) + wander
    for _ in range(_EM_ROUNDS):
        precision = _precisions(covariance, present)
        pull = np.einsum("dij,dj->di", precision, values)
        weights = (_TAIL_FREEDOM + present.sum(axis=1)) / (_TAIL_FREEDOM + (pull * values).sum(axis=1))
        completed = pull @ covariance
        unknown = covariance - covariance @ precision.mean(axis=0) @ covariance
        covariance = (completed.T * weights) @ completed / len(values) + unknown + wander / 100
    return covariance + wander


def compare(daily: Array, covariance: Array, *, supposed: Array | float = 0.0) -> Regression:
    """From `daily` means in metres (day × gauge, NaN where missing), and their `weather_covariance`.

    `supposed` offsets stay in the differences, but bend no gauge's zero, seasons or trend.
    """
    present = np.isfinite(daily)
    precision = _precisions(covariance, present)
    terms, priors = _baseline_terms(len(daily))
    # Generalized least squares, for all the gauges at once. The priors hold their seasons and trends to each other.
    gauges, size = daily.shape[1], daily.shape[1] * terms.shape[1]
    products = (terms[:, :, None] * terms[:, None, :]).reshape(len(daily), -1)
    normal = (precision.reshape(len(daily), -1).T @ products).reshape(gauges, gauges, terms.shape[1], -1)
    normal = normal.transpose(0, 2, 1, 3).reshape(size, size)
    apart = np.eye(gauges) - (1 - 1e-3) / gauges
    # Of the days of the weather's window, about two are independent.
    normal += WEATHER_DAYS / 2 * np.kron(apart, np.diag(1 / priors**2))
    pull = np.einsum("dij,dj->di", precision, np.nan_to_num(daily - supposed))
    coefficients = np.linalg.solve(normal, (pull.T @ terms).ravel()).reshape(gauges, -1)

    anomaly = daily - terms @ coefficients.T
    weight = np.einsum("dii->di", precision)
    counts = present & (weight * np.diag(covariance) >= 1 / (1 - _LEAST_EXPLAINED))
    variance = 1 / np.where(counts, weight, np.nan)
    difference = np.einsum("dij,dj->di", precision, np.nan_to_num(anomaly)) * variance
    trend = coefficients[:, 1] / DAYS_PER_YEAR
    others = [np.median(np.delete(trend, gauge)) for gauge in range(gauges)]
    return Regression(difference, variance, anomaly, precision, trend - others)


def _precisions(covariance: Array, present: Array) -> Array:
    """For each day: the inverse of the covariance of the gauges that are present, and zeros for the others."""
    packed = np.packbits(present, axis=1)  # rows of a byte or two sort many times faster
    _, firsts, which = np.unique(packed, axis=0, return_index=True, return_inverse=True)
    both = present[firsts, :, None] & present[firsts, None, :]
    return (np.linalg.inv(np.where(both, covariance, np.eye(len(covariance)))) * both)[which]


def _baseline_terms(days: int) -> tuple[Array, Array]:
    """Day × term: a zero, a trend and the seasons; and how far each is expected to differ between gauges."""
    years = (np.arange(days) - days / 2) / DAYS_PER_YEAR
    cycles = (1, 2) if days >= 2 * DAYS_PER_YEAR else ()  # in a shorter record they would take up a step
    seasons = [wave(2 * np.pi * cycle * years) for cycle in cycles for wave in (np.cos, np.sin)]
    priors = np.array([1e3, LAND_M_A_YEAR, *[_PRIOR_M] * len(seasons)])
    return np.column_stack([np.ones(days), years, *seasons]), priors
