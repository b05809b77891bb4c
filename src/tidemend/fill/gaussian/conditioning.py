"""Condition a stationary Gaussian process on the hours that were observed.

Series are rows: the station's residual first, then its guides'. They are padded with missing hours to the
length of an FFT, which makes the precision matrix Q circulant. The expected missing values m given the observed o
solve Q_mm·x_m = −Q_mo·x_o, and conjugate gradients solve that for the whole record at once.
"""

import numpy as np
from scipy import fft
from scipy.linalg import cho_solve_banded, cholesky, cholesky_banded, solve_toeplitz, solve_triangular
from scipy.sparse.linalg import LinearOperator, cg

from tidemend.records.arrays import Array
from tidemend.records.hours import HOURS_PER_DAY
from tidemend.records.spans import runs

_PAD_HOURS = 3000  # the residual forgets itself within a season
_LEAST_PAD_HOURS = 64
_BAND_HOURS = 30  # the order of the preconditioner's autoregression: over a tidal day
_MOST_ITERATIONS = 400
# A gap's variance is given the nearest observations on each side, and if it is over a day long, every so many beyond.
_NEAR, _FAR, _FAR_STRIDE = 52, 24, 23
_EDGE_HOURS, _SAMPLING_HOURS = 60, 47  # farther from both edges the variance changes slowly, so it is sampled


def padded_length(size: int) -> int:
    """The length, fast for an FFT and even, at which the end of a series does not wrap round to its start."""
    return 2 * fft.next_fast_len((size + min(size, _PAD_HOURS) + _LEAST_PAD_HOURS) // 2, real=True)


def padded(series: Array) -> Array:
    """Series × hour, followed by missing hours up to `padded_length`."""
    size = series.shape[-1]
    return np.pad(series, [(0, 0), (0, padded_length(size) - size)], constant_values=np.nan)


def filtered(series: Array, response: Array) -> Array:
    """Series × hour, after a `response` (frequency × series × series) has multiplied their Fourier transforms."""
    return fft.irfft(np.einsum("fij,jf->if", response, fft.rfft(series)), series.shape[-1])


class Conditioner:
    """Fills one pattern of missing values under one spectrum (frequency × series × series)."""

    def __init__(self, spectrum: Array, missing: Array) -> None:
        self._precision = np.linalg.inv(spectrum)
        self._missing = missing
        self._bands = [
            _banded_factor(1 / self._precision[:, row, row].real, np.flatnonzero(mask))
            for row, mask in enumerate(missing)
        ]

    def complete(self, series: Array, *, tolerance: float = 1e-4) -> Array:
        """The series with each missing value replaced by its expectation."""
        result = np.where(self._missing, 0.0, series)
        shape = (int(self._missing.sum()),) * 2
        pull = -filtered(result, self._precision)[self._missing]
        system = LinearOperator(shape, self._multiply, dtype=float)
        shortcut = LinearOperator(shape, self._precondition, dtype=float)
        # Every iterate is nearer the answer than the last, so the cap costs accuracy at worst, which hidden gaps show.
        result[self._missing] = cg(system, pull, M=shortcut, rtol=tolerance, maxiter=_MOST_ITERATIONS)[0]
        return result

    def _multiply(self, values: Array) -> Array:
        series = np.zeros(self._missing.shape)
        series[self._missing] = values
        return filtered(series, self._precision)[self._missing]

    def _precondition(self, values: Array) -> Array:
        parts = np.split(values, np.cumsum(self._missing.sum(axis=1))[:-1])
        return np.concatenate(
            [cho_solve_banded((b, True), p, check_finite=False) for b, p in zip(self._bands, parts, strict=True)]
        )


def _banded_factor(spectrum: Array, missing: Array) -> Array:
    """The Cholesky factor of Q_mm for the nearest autoregressive process, whose Q is banded."""
    covariance = fft.irfft(spectrum)[: _BAND_HOURS + 1]
    weights = np.r_[1, -solve_toeplitz(covariance[:-1], covariance[1:])]
    precision = np.r_[np.correlate(weights, weights, "full")[_BAND_HOURS:] / (weights @ covariance), 0]
    band = np.zeros((_BAND_HOURS + 1, len(missing)), order="F")
    for offset in range(min(_BAND_HOURS + 1, len(missing))):
        lags = missing[offset:] - missing[: len(missing) - offset]
        band[offset, : len(lags)] = precision[np.minimum(lags, _BAND_HOURS + 1)]
    return cholesky_banded(band, lower=True, overwrite_ab=True, check_finite=False)


def gap_variance(spectrum: Array, missing: Array) -> Array:
    """The variance of each `missing` hour of one series with that `spectrum`, given the observations near its gap."""
    covariance = fft.irfft(spectrum)
    observed = np.flatnonzero(~missing)
    ranks = np.r_[np.arange(_NEAR), _NEAR + _FAR_STRIDE * np.arange(1, _FAR + 1)]
    variance = np.zeros(len(missing))
    for start, stop in runs(missing):
        used = ranks if stop - start > HOURS_PER_DAY else ranks[:_NEAR]
        chosen = np.searchsorted(observed, start) + np.r_[-1 - used, used]
        context = observed[chosen[(chosen >= 0) & (chosen < len(observed))]]
        factor = cholesky(covariance[np.abs(context[:, None] - context)], lower=True, check_finite=False)
        gap = np.arange(start, stop)
        sampled = gap[(np.minimum(gap - start, stop - 1 - gap) < _EDGE_HOURS) | (gap % _SAMPLING_HOURS == 0)]
        explained = solve_triangular(factor, covariance[np.abs(context[:, None] - sampled)], lower=True)
        variance[start:stop] = np.interp(gap, sampled, covariance[0] - (explained**2).sum(axis=0))
    return np.maximum(variance, 0)
