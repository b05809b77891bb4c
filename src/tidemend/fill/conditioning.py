"""Condition a stationary Gaussian process on the hours that were observed.

Series are rows: the station's residual first, then its neighbours'. They are padded with missing hours to the
length of an FFT, which makes the precision matrix Q circulant. The expected missing values m given the observed o
solve Q_mm·x_m = −Q_mo·x_o, and conjugate gradients solve that for the whole record at once.
"""

import numpy as np
from scipy import fft
from scipy.linalg import cho_solve_banded, cholesky, cholesky_banded, solve_toeplitz, solve_triangular
from scipy.sparse.linalg import LinearOperator, cg

from tidemend.series import Array, runs

_PAD_HOURS = 3000
_BAND_HOURS = 30
_NEAR, _FAR, _FAR_STRIDE = 52, 24, 23  # observations on each side of a gap that its variance is given


def padded(series: Array) -> Array:
    """The series followed by enough missing hours that its end does not wrap round to its start."""
    hours = series.shape[-1]
    length = 2 * fft.next_fast_len((hours + min(hours, _PAD_HOURS)) // 2 + 32, real=True)
    return np.pad(series, [(0, 0), (0, length - hours)], constant_values=np.nan)


def filtered(series: Array, response: Array) -> Array:
    """Multiply the series' Fourier transforms by a matrix for each frequency."""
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
        result[self._missing] = cg(system, pull, M=shortcut, rtol=tolerance, maxiter=400)[0]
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
    """The variance of each missing hour of one series, given the observations near its gap."""
    covariance = fft.irfft(spectrum)
    observed = np.flatnonzero(~missing)
    ranks = np.r_[np.arange(_NEAR), _NEAR + _FAR_STRIDE * np.arange(1, _FAR + 1)]
    variance = np.zeros(len(missing))
    for start, stop in runs(missing):
        used = ranks if stop - start > 24 else ranks[:_NEAR]
        chosen = np.searchsorted(observed, start) + np.r_[-1 - used, used]
        context = observed[chosen[(chosen >= 0) & (chosen < len(observed))]]
        factor = cholesky(covariance[np.abs(context[:, None] - context)], lower=True, check_finite=False)
        # Far from both edges the variance changes slowly, so it is sampled there.
        hours = np.arange(start, stop)
        sampled = hours[(np.minimum(hours - start, stop - 1 - hours) < 60) | (hours % 47 == 0)]
        explained = solve_triangular(factor, covariance[np.abs(context[:, None] - sampled)], lower=True)
        variance[start:stop] = np.interp(hours, sampled, covariance[0] - (explained**2).sum(axis=0))
    return np.maximum(variance, 0)
