"""The part of the residual in which a surge or a river changes the tide.

Deeper water speeds a tide up and a river's flow damps it. To first order each species is then multiplied by the
slow level s(t), so the term is a regression on products of s and the species' rotating signals.
"""

from collections.abc import Iterator
from dataclasses import dataclass
from typing import NamedTuple

import numpy as np
from scipy import fft

from tidemend.fill.gaussian.conditioning import filtered
from tidemend.records.arrays import Array
from tidemend.tides.basis import Species
from tidemend.tides.fit import Tide

_SPECIES = (Species.DIURNAL, Species.SEMIDIURNAL, Species.QUARTER_DIURNAL, Species.SIXTH_DIURNAL)
_MOST_HOURS = 300_000  # bounds the memory
_RIDGE_HOURS = 300  # the weights are shrunk as if so many more hours had shown no interaction
# Each slow level stays under half its carrier's frequency, so that no product explains the residual by itself.
SLOW_CPH, SURGE_CPH = 0.014, 0.032
_SEASONAL_CPH = 0.0007  # two months: slower than the springs and neaps that it multiplies
_FILTER_ORDER = 8
_FILTER_MARGIN_HOURS = 200
_SLOW_LEVEL_PERCENTILES = (0.02, 99.98)


def low_pass(series: Array, cutoff_cph: float) -> Array:
    """An hourly series without gaps, through a filter with no lag that passes half at `cutoff_cph`."""
    margin = _FILTER_MARGIN_HOURS
    length = fft.next_fast_len(len(series) + 2 * margin, real=True)
    response = 1 / (1 + (fft.rfftfreq(length) / cutoff_cph) ** _FILTER_ORDER)
    extended = np.pad(series, (margin, length - len(series) - margin), mode="edge")
    return fft.irfft(fft.rfft(extended) * response, length)[margin : margin + len(series)]


class _Product(NamedTuple):
    factor: Array  # it counts from its mean in training, since the tide already holds that much
    carrier: Array


def _products(tide: Tide, hours: Array, residual: Array, limits: Array) -> Iterator[_Product]:
    level = np.clip(residual + tide.of_species(Species.LONG_PERIOD).predict(hours), *limits)
    slow, surge = low_pass(level, SLOW_CPH), low_pass(level, SURGE_CPH)
    rate = np.gradient(surge)
    slow_factors, faster_factors = [slow, slow * slow], [slow * slow * slow, surge - slow, rate, np.gradient(rate)]
    for species in _SPECIES:
        carrier = tide.of_species(species).analytic(hours)
        for factor in slow_factors + (faster_factors if species != Species.DIURNAL else []):
            yield _Product(factor, carrier.real)
            yield _Product(factor, carrier.imag)
    yield _Product(np.abs(tide.of_species(Species.SEMIDIURNAL).analytic(hours)), low_pass(level, _SEASONAL_CPH))


@dataclass(frozen=True)
class Interaction:
    weights: Array  # of the products
    centres: Array  # of their factors
    limits: Array  # metres: the term is not extrapolated beyond the slow levels that it was fitted on

    def on(self, tide: Tide, hours: Array, residual: Array) -> Array:
        """The term in metres on consecutive `hours`, from a completed `residual`."""
        term, products = np.zeros(len(hours)), _products(tide, hours, residual, self.limits)
        for weight, centre, product in zip(self.weights, self.centres, products, strict=True):
            term += weight * (product.factor - centre) * product.carrier
        return term


def fit_interaction(tide: Tide, hours: Array, series: Array, precision: Array, known: Array) -> Interaction:
    """Ridge weights of the products, by generalized least squares on the `known` hours.

    `series` are the completed, padded residuals. Whitening by their `precision` keeps the large slow part of the
    residual, and whatever the guides explain, from drowning the term.
    """
    length, residual = series.shape[1], series[0, : len(hours)]
    slow_level = residual + tide.of_species(Species.LONG_PERIOD).predict(hours)
    limits = np.percentile(slow_level[known], _SLOW_LEVEL_PERCENTILES)
    whitening = np.sqrt(precision[0, 0].real)
    fitted = np.flatnonzero(known)[-_MOST_HOURS:]
    target = filtered(series, precision[:1] / whitening)[0, fitted]
    centres, whitened = [], []
    for factor, carrier in _products(tide, hours, residual, limits):
        centres.append(factor.mean())
        whitened.append(fft.irfft(fft.rfft((factor - centres[-1]) * carrier, length) * whitening, length)[fitted])
    columns = np.array(whitened)
    gram = columns @ columns.T
    weights = np.linalg.solve(gram + np.diag(np.diag(gram) * _RIDGE_HOURS / len(target) + 1e-12), columns @ target)
    return Interaction(weights, np.array(centres), limits)
