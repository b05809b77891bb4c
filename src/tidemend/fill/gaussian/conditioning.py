"""Condition a stationary Gaussian process on the hours that were observed.

Series are rows: the station's residual first, then its guides'. They are padded with missing hours to the
length of an FFT, which makes the precision matrix Q circulant. The expected missing values m given the observed o
solve Q_mm·x_m = −Q_mo·x_o, and conjugate gradients solve that for the whole record at once.
"""

import numpy as np
from scipy import fft
from scipy.linalg import cho_solve_banded, cholesky_banded, solve_toeplitz
from scipy.linalg.lapack import dpotrf, dtrtrs
from scipy.sparse.linalg import LinearOperator, cg

from tidemend.records.arrays import Array
from tidemend.records.hours import HOURS_PER_DAY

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
    """Series × hour, after a `response` (output × input × frequency) has multiplied their Fourier transforms."""
    transforms = fft.rfft(series.astype(response.real.dtype, copy=False))
    result = response[:, 0] * transforms[0]
    for outputs, responses in zip(result, response, strict=True):  # a row at a time stays in the processor's cache
        for gain, transform in zip(responses[1:], transforms[1:], strict=True):
            outputs += gain * transform
    return fft.irfft(result, series.shape[-1])


class Conditioner:
    """Fills one pattern of missing values under one precision: the inverse spectrum, series × series × frequency."""

    def __init__(self, precision: Array, missing: Array) -> None:
        self._precision = precision
        self._missing = missing
        self._places = np.flatnonzero(missing)
        self._bands = [
            _banded_factor(1 / precision[row, row].real.astype(float), np.flatnonzero(mask))
            for row, mask in enumerate(missing)
        ]

    def complete(self, series: Array, *, tolerance: float = 1e-4, guess: Array | None = None) -> Array:
        """The series with each missing value replaced by its expectation, which a `guess` is near to."""
        result = np.where(self._missing, 0.0, series)
        shape = (len(self._places),) * 2
        pull = -filtered(result, self._precision)[self._missing].astype(float)
        system = LinearOperator(shape, self._multiply, dtype=float)
        shortcut = LinearOperator(shape, self._precondition, dtype=float)
        start = None if guess is None else guess[self._missing]
        # Every iterate is nearer the answer than the last, so the cap costs accuracy at worst, which hidden gaps show.
        result[self._missing] = cg(system, pull, start, M=shortcut, rtol=tolerance, maxiter=_MOST_ITERATIONS)[0]
        return result

    def _multiply(self, values: Array) -> Array:
        series = np.zeros(self._missing.shape, self._precision.real.dtype)
        series.put(self._places, values)
        return filtered(series, self._precision).take(self._places).astype(float)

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


def gap_variance(spectrum: Array, missing: Array, gaps: Array) -> Array:
    """The variance of one series with that `spectrum` in some of its `gaps`, given the observations near each.

    `gaps` are rows [start, stop) of the runs of `missing` hours. The result is 0 outside them.
    """
    covariance = fft.irfft(spectrum)
    observed = np.flatnonzero(~missing)
    far = np.r_[np.arange(_NEAR), _NEAR + _FAR_STRIDE * np.arange(1, _FAR + 1)]
    wide, narrow = (np.r_[-1 - ranks, ranks] for ranks in (far, far[:_NEAR]))
    variance, known = np.zeros(len(missing)), dict[bytes, Array]()
    for (start, stop), place in zip(gaps.tolist(), np.searchsorted(observed, gaps[:, 0]), strict=True):
        chosen = place + (wide if stop - start > HOURS_PER_DAY else narrow)
        context = observed[chosen[(chosen >= 0) & (chosen < len(observed))]]
        gap = np.arange(start, stop)
        sampled = gap[(np.minimum(gap - start, stop - 1 - gap) < _EDGE_HOURS) | (gap % _SAMPLING_HOURS == 0)]
        pattern = (np.concatenate([context, sampled]) - start).tobytes()  # many gaps lie alike among their readings
        if pattern not in known:
            known[pattern] = _variance_given(covariance, context, sampled)
        variance[start:stop] = np.interp(gap, sampled, known[pattern])
    return np.maximum(variance, 0)


def _variance_given(covariance: Array, observed: Array, wanted: Array) -> Array:
    """At the `wanted` hours. LAPACK is called directly, since SciPy's checks take as long as these small sums."""
    # The covariance is circular, so a negative lag finds its value from the end. LAPACK takes transposes uncopied.
    among, ties = (covariance.take(hours[:, None] - observed).T for hours in (observed, wanted))
    factor, failure = dpotrf(among, lower=True, overwrite_a=True, clean=False)
    if failure:
        raise np.linalg.LinAlgError("the covariance is not positive definite")
    explained, _ = dtrtrs(factor, ties, lower=True, overwrite_b=True)
    return covariance[0] - np.einsum("ij,ij->j", explained, explained)
