"""The levels that return once in so many years, with their intervals.

All three methods share one model. The number of storms in a year that pass a level x has the mean

    Λ(x) = rate · (1 + shape · (x − origin) / scale)^(−1 / shape),

so a year's maximum stays below x with the chance exp(−Λ(x)). That is the generalized extreme value distribution, and
with a shape of 0 it is Gumbel's. The peaks over a threshold then have the generalized Pareto distribution. See Coles
(2001), An Introduction to Statistical Modeling of Extreme Values, chapters 3 and 7.
"""

from collections.abc import Callable
from dataclasses import dataclass

import numpy as np
import pandas as pd
from scipy import optimize, special, stats

from tidemend.records.arrays import Array

_SLACK = stats.chi2.ppf(0.95, 1) / 2  # the log-likelihood that a model within the 95% interval may lack
_MOST_SHAPE = 1  # beyond it a tail has no mean, or the likelihood no maximum


@dataclass(frozen=True)
class Sample:
    """The `peaks` in metres, and what is known of the rest: for so many `years`, no other storm passed each bound."""

    peaks: Array
    bounds: Array
    years: Array

    @staticmethod
    def of_annual_maxima(maxima: Array) -> "Sample":
        return Sample(maxima, maxima, np.ones(len(maxima)))

    @staticmethod
    def over_threshold(peaks: Array, threshold: float, years: float) -> "Sample":
        return Sample(peaks, np.array([threshold]), np.array([years]))

    def with_history(self, years: float) -> "Sample":
        """With so many more `years`, of which it is only known that no storm passed the highest peak."""
        return Sample(self.peaks, np.r_[self.bounds, self.peaks.max()], np.r_[self.years, years])


@dataclass(frozen=True)
class Fit:
    """The most likely model of a sample. Only a model that `has_shape` may differ from Gumbel's."""

    sample: Sample
    has_shape: bool
    point: Array  # the logarithm of the scale, and then the shape if there is one

    @staticmethod
    def of(sample: Sample, *, has_shape: bool) -> "Fit":
        """By maximum likelihood. The peaks must not all be equal."""
        start = np.array([np.log(sample.peaks.std()), 0.0][: 1 + has_shape])
        return Fit(sample, has_shape, _least(lambda point: _Model(sample, point).misfit, start))

    @property
    def shape(self) -> float:
        """Positive for a heavy tail, and negative for one with an end. SciPy's `genextreme` has the other sign."""
        return _Model(self.sample, self.point).shape

    def level(self, periods: Array) -> Array:
        """The metres that a year's maximum exceeds with a chance of 1 / period."""
        model = _Model(self.sample, self.point)
        return model.level(periods, model.rate)

    def table(self, periods: Array) -> pd.DataFrame:
        """By period: the `level`, and its 95% interval by the profile likelihood, from `lower` to `upper`."""
        lower, upper = ([self._farthest(period, side) for period in periods] for side in (-1, 1))
        return pd.DataFrame({"level": self.level(periods), "lower": lower, "upper": upper}, periods)

    def _farthest(self, period: float, side: int) -> float:
        """The highest level that any model within the interval gives, or with a `side` of −1 the lowest."""
        most_misfit = _Model(self.sample, self.point).misfit + _SLACK

        def nearness(point: Array) -> float:
            model = _Model(self.sample, point)
            if not model.misfit < most_misfit:
                return np.inf
            # A rate that is r times the best one adds n·(r − 1 − ln r) to the misfit of n peaks.
            room = (most_misfit - model.misfit) / len(self.sample.peaks)
            ratio = -special.lambertw(-np.exp(-1 - room), -1 if side > 0 else 0).real
            return float(-side * model.level(period, ratio * model.rate))

        return -side * nearness(_least(nearness, self.point))


class _Model:
    """One scale and shape, with the rate that is then the most likely. `misfit` is the negative log-likelihood."""

    def __init__(self, sample: Sample, point: Array) -> None:
        self.origin, self.scale = sample.peaks.mean(), np.exp(point[0])
        self.shape = float(point[1]) if len(point) > 1 else 0.0
        self.rate, self.misfit = np.nan, np.inf
        if abs(self.shape) > _MOST_SHAPE:
            return
        with np.errstate(all="ignore"):
            count, of_peaks = len(sample.peaks), self._reduced(sample.peaks)
            rate = count / (sample.years @ np.exp(-self._reduced(sample.bounds)))
            misfit = count * np.log(self.scale / rate) + (1 + self.shape) * of_peaks.sum()
        if np.isfinite(misfit):  # or a level lies beyond the model's end
            self.rate, self.misfit = rate, misfit

    def _reduced(self, level: Array) -> Array:
        """−ln(Λ / rate)."""
        return np.log(special.inv_boxcox((level - self.origin) / self.scale, self.shape))

    def level(self, periods: Array | float, rate: float) -> Array:
        storms_a_year = -np.log1p(-1 / np.asarray(periods))
        return self.origin + self.scale * special.boxcox(rate / storms_a_year, self.shape)


def _least(function: Callable[[Array], float], start: Array) -> Array:
    """Where it is least. A simplex can stall at an edge of what is possible, so the search is made twice."""
    for step in (0.1, -0.02):
        simplex = np.vstack([start, start + step * np.eye(len(start))])
        options = {"initial_simplex": simplex, "xatol": 1e-3, "fatol": 1e-5}
        start = optimize.minimize(function, start, method="Nelder-Mead", options=options).x
    return start
