"""Forecast by conditioning on whichever samples exist.

The history x of all probes is a few hundred modes z plus noise, x = L·z + ε, and the targets' future is y = B·z + η,
all from the run's sample covariance. A new pattern of lost samples then costs one solve of the size of z.
"""

from dataclasses import dataclass
from functools import cached_property

import numpy as np
from scipy.linalg import cho_solve, cholesky, eigh, qr, solve_triangular

from tidemend.records.arrays import Array
from tidemend.waves.windows import Windows

_MOST_INPUTS, _MOST_MODES = 3600, 700  # they keep a fit to seconds, and a forecast to hundredths of one
_SPARE_MODES, _SUBSPACE_ITERATIONS = 200, 3  # enough for the modes that are kept to converge
_LEAST_MODE_SHARE, _LEAST_UNEXPLAINED_SHARE = 1e-4, 1e-6  # of the sea's variance; less is rounding
_ORIGINS_PER_CHUNK = 1500  # bounds the memory
_RIDGE = 1e-3  # keeps a probe that alone determines a mode from dividing by zero
_DENSE_STEPS = 24  # the latest steps are all used; earlier ones are thinned


@dataclass(frozen=True)
class Solved:
    """What depends only on which samples exist."""

    seen: Array  # step × probe
    factor: Array  # Cholesky's, of the modes' precision
    spread: Array  # lead × target: the forecast's standard deviation


@dataclass(frozen=True)
class GaussianWaves:
    """Single precision halves the time of a forecast, and its rounding is far below ε."""

    lags: Array  # the steps of a history that are used, counted back from its end
    loadings: Array  # L: step × probe × mode
    response: Array  # B: lead × target × mode
    unexplained: Array  # the variance of η
    variance: float  # of the sea
    noise: float  # the variance of ε, as a share of that

    @cached_property
    def _energies(self) -> Array:
        return (self.loadings**2).sum(axis=(0, 1), dtype=float)

    def solve(self, seen: Array) -> Solved:
        """For the samples that are `seen`: step × probe, on `lags`."""
        if seen.mean() < 1 / 2:
            rows = self.loadings[seen]
            gram = rows.T @ rows
        else:  # L's columns are orthogonal, so it is enough to sum over the lost samples
            rows = self.loadings[~seen]
            gram = np.diag(self._energies) - rows.T @ rows
        precision = gram / (self.noise * self.variance) + np.eye(len(gram))
        factor = np.asfortranarray(cholesky(precision, lower=True, check_finite=False), np.float32)
        flat = self.response.reshape(-1, len(gram))
        uncertain = (solve_triangular(factor, flat.T, lower=True, check_finite=False) ** 2).sum(axis=0)
        return Solved(seen, factor, np.sqrt(self.unexplained + uncertain.reshape(self.unexplained.shape)))

    def modes(self, histories: Array, solved: Solved) -> Array:
        """Forecast × mode, from the samples that `solved` saw."""
        x = np.where(solved.seen, histories[:, self.lags], 0).astype(np.float32)
        pull = np.tensordot(x, self.loadings, 2) / np.float32(self.noise * self.variance)
        return cho_solve((solved.factor, True), pull.T, check_finite=False).T

    def misfit(self, history: Array, solved: Solved) -> Array:
        """Step × probe: x − L·z, and NaN where x was not seen."""
        fitted = np.tensordot(self.loadings, self.modes(history[None], solved)[0], 1)
        return np.where(solved.seen, history[self.lags] - fitted, np.nan)

    def relief(self, misfit: Array, solved: Solved, groups: list[list[int]]) -> list[float]:
        """For each group of probes, how far the history's squared misfit (m²) falls without it."""
        probes = sorted({probe for group in groups for probe in group})
        seen = solved.seen[:, probes]
        owner, misfit = np.broadcast_to(probes, seen.shape)[seen], misfit[:, probes][seen]
        reach = solve_triangular(solved.factor, self.loadings[:, probes][seen].T, lower=True, check_finite=False)
        free = (1 + _RIDGE) * np.eye(len(misfit)) - reach.T @ reach / (self.noise * self.variance)
        parts = [np.isin(owner, group) for group in groups]
        return [float(misfit[part] @ np.linalg.solve(free[np.ix_(part, part)], misfit[part])) for part in parts]


def fit_gaussian_waves(windows: Windows, part: str, *, noise: float) -> GaussianWaves:
    """From the sample covariance of one part of the run. `noise` is ε's share of the sea's variance."""
    steps, probes = windows.settings.history_steps, len(windows.sea.probes)
    dense = min(_DENSE_STEPS, steps, _MOST_INPUTS // probes // 2)
    stride = int(np.ceil((steps - dense) / (_MOST_INPUTS // probes - dense))) or 1
    lags = np.r_[np.arange(-dense - 1, -steps - 1, -stride)[::-1], np.arange(-dense, 0)]
    origins, size = windows.origins(part), len(lags) * probes
    covariance, cross, future = np.zeros((size, size)), 0.0, 0.0
    for chunk in np.array_split(origins, len(origins) // _ORIGINS_PER_CHUNK + 1):
        x, y = windows.elevation[chunk[:, None] + lags].reshape(len(chunk), -1), windows.futures(chunk)
        x, y = x.astype(np.float32), y.astype(np.float32)
        covariance += x.T @ x / len(origins)
        cross = cross + np.tensordot(y, x, (0, 0)) / len(origins)
        future = future + (y**2).sum(axis=0) / len(origins)
    variance = float(np.trace(covariance) / size)
    energies, shapes = _leading_modes(covariance)
    kept = energies > _LEAST_MODE_SHARE * variance
    energies, shapes = energies[kept], shapes[:, kept]
    response = np.tensordot(cross, shapes, 1) / np.sqrt(energies)
    unexplained = np.maximum(future - (response**2).sum(axis=2), _LEAST_UNEXPLAINED_SHARE * variance)
    loadings = np.ascontiguousarray(shapes * np.sqrt(energies)).reshape(len(lags), probes, -1)
    return GaussianWaves(lags, loadings.astype(np.float32), response.astype(np.float32), unexplained, variance, noise)


def _leading_modes(covariance: Array) -> tuple[Array, Array]:
    """The largest eigenvalues and their vectors, by subspace iteration, which is far quicker than a full solution."""
    basis = np.random.default_rng(0).standard_normal(
        (len(covariance), min(len(covariance), _MOST_MODES + _SPARE_MODES))
    )
    for _ in range(_SUBSPACE_ITERATIONS):
        basis = qr(covariance @ basis, mode="economic", check_finite=False)[0]
    energies, rotation = eigh(basis.T @ covariance @ basis)
    return energies[-_MOST_MODES:], basis @ rotation[:, -_MOST_MODES:]
