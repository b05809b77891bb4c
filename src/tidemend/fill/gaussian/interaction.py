"""The part of the residual in which a surge or a river changes the tide.

Deeper water speeds a tide up and a river's flow damps it. To first order each species is then multiplied by the
slow level s(t), so the term is a regression on products of s and the species' rotating signals.
"""

from collections.abc import Iterator

import numpy as np
from scipy import fft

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


def low_pass(series: Array, cutoff_cph: float) -> Array:
    """An hourly series without gaps, through a filter with no lag that passes half at `cutoff_cph`."""
    margin = _FILTER_MARGIN_HOURS
    length = fft.next_fast_len(len(series) + 2 * margin, real=True)
    response = 1 / (1 + (fft.rfftfreq(length) / cutoff_cph) ** _FILTER_ORDER)
    extended = np.pad(series, (margin, length - len(series) - margin), mode="edge")
    return fft.irfft(fft.rfft(extended) * response, length)[margin : margin + len(series)]


def _products(tide: Tide, hours: Array, residual: Array, limits: Array) -> Iterator[Array]:
    level = np.clip(residual + tide.of_species(Species.LONG_PERIOD).predict(hours), *limits)
    slow, surge = low_pass(level, SLOW_CPH), low_pass(level, SURGE_CPH)
    rate = np.gradient(surge)
    for species in _SPECIES:
        carrier = tide.of_species(species).analytic(hours)
        factors = [slow, slow**2]
        if species != Species.DIURNAL:
            factors += [slow**3, surge - slow, rate, np.gradient(rate)]
        for factor in factors:
            yield (factor - factor.mean()) * carrier.real
            yield (factor - factor.mean()) * carrier.imag
    envelope = np.abs(tide.of_species(Species.SEMIDIURNAL).analytic(hours))
    yield (envelope - envelope.mean()) * low_pass(level, _SEASONAL_CPH)


def fit_interaction(tide: Tide, hours: Array, series: Array, spectrum: Array, known: Array, limits: Array) -> Array:
    """Ridge weights of the products, by generalized least squares on the `known` hours.

    `series` are the completed, padded residuals. Whitening by their `spectrum` keeps the large slow part of the
    residual, and whatever the guides explain, from drowning the term.
    """
    length = series.shape[1]
    precision = np.linalg.inv(spectrum)[:, 0]
    whitening = np.sqrt(precision[:, 0].real)
    fitted = np.flatnonzero(known)[-_MOST_HOURS:]
    target = fft.irfft(np.einsum("fj,jf->f", precision, fft.rfft(series)) / whitening, length)[fitted]
    products = _products(tide, hours, series[0, : len(hours)], limits)
    columns = np.array([fft.irfft(fft.rfft(product, length) * whitening, length)[fitted] for product in products])
    gram = columns @ columns.T
    return np.linalg.solve(gram + np.diag(np.diag(gram) * _RIDGE_HOURS / len(target) + 1e-12), columns @ target)


def interaction(tide: Tide, hours: Array, residual: Array, weights: Array, limits: Array) -> Array:
    """The term in metres on consecutive `hours`, from a completed `residual` whose slow level is held to `limits`."""
    products = _products(tide, hours, residual, limits)
    return sum((w * product for w, product in zip(weights, products, strict=True)), np.zeros(len(hours)))
