"""The part of the residual in which a surge or a river changes the tide.

Deeper water speeds a tide up and a river's flow damps it. To first order each species is then multiplied by the
slow level s(t), so the term is a regression on products of s and the species' rotating signals.
"""

from collections.abc import Iterator

import numpy as np
from scipy import fft

from tidemend.series import Array
from tidemend.tides.fit import Tide

_SPECIES = (1, 2, 4, 6)
_MOST_HOURS = 300_000  # bounds the memory
_RIDGE_HOURS = 300


def low_pass(series: Array, cutoff_cph: float) -> Array:
    length = fft.next_fast_len(len(series) + 400, real=True)
    response = 1 / (1 + (fft.rfftfreq(length) / cutoff_cph) ** 8)
    extended = np.pad(series, (200, length - len(series) - 200), mode="edge")
    return fft.irfft(fft.rfft(extended) * response, length)[200 : 200 + len(series)]


def _products(tide: Tide, hours: Array, residual: Array, limits: Array) -> Iterator[Array]:
    level = np.clip(residual + tide.of_species(0).predict(hours), *limits)
    # Each slow level stays under half its carrier's frequency, so that no product explains the residual by itself.
    slow, surge = low_pass(level, 0.014), low_pass(level, 0.032)
    rate = np.gradient(surge)
    for species in _SPECIES:
        carrier = tide.of_species(species).analytic(hours)
        factors = [slow, slow**2] if species == 1 else [slow, slow**2, slow**3, surge - slow, rate, np.gradient(rate)]
        for factor in factors:
            yield (factor - factor.mean()) * carrier.real
            yield (factor - factor.mean()) * carrier.imag
    envelope = np.abs(tide.of_species(2).analytic(hours))
    yield (envelope - envelope.mean()) * low_pass(level, 0.0007)


def fit_interaction(tide: Tide, hours: Array, series: Array, spectrum: Array, known: Array, limits: Array) -> Array:
    """Ridge weights of the products, by generalized least squares on the `known` hours.

    `series` are the completed, padded residuals. Whitening by their `spectrum` keeps the large slow part of the
    residual, and whatever the neighbours explain, from drowning the term.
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
    products = _products(tide, hours, residual, limits)
    return sum((w * product for w, product in zip(weights, products, strict=True)), np.zeros(len(hours)))
