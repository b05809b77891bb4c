"""Harmonic analysis and prediction: level = mean + Σ f·A·cos(V + u − g)."""

from dataclasses import dataclass, replace

import numpy as np
from scipy.interpolate import CubicSpline
from scipy.linalg import solve_triangular

from tidemend.errors import TidemendError
from tidemend.series import HOURS_PER_YEAR, Array, robust_deviation
from tidemend.tides import basis

_BLOCK = 4096
# A constituent is fitted if this share of it is independent of those before it, at the actual sample times.
_INDEPENDENT_SHARE = 0.4
_SAMPLES_PER_CONSTITUENT = 8


@dataclass(frozen=True)
class Tide:
    latitude: float
    mean: float
    names: tuple[str, ...]
    coefficients: Array  # A·exp(−ig), in metres

    @property
    def amplitude(self) -> Array:
        return np.abs(self.coefficients)

    @property
    def phase_degrees(self) -> Array:
        """Greenwich phase lag."""
        return -np.degrees(np.angle(self.coefficients)) % 360

    def of_species(self, *wanted: int) -> "Tide":
        """The same tide without its mean and its other species."""
        keep = np.isin(basis.species(self.names), wanted)
        return replace(self, mean=0.0, coefficients=self.coefficients * keep)

    def predict(self, hours: Array) -> Array:
        return self.analytic(hours).real + self.mean

    def analytic(self, hours: Array) -> Array:
        """The tide about its mean as a rotating complex signal, whose real part is the level."""
        if len(hours) == 0:
            return np.zeros(0, complex)
        step = 1.0 if np.all(hours == np.round(hours)) else 0.25
        first, last = int((hours.min() - 1) // basis.ANCHOR_HOURS), int((hours.max() + 1) // basis.ANCHOR_HOURS)
        anchors = basis.at_anchors(first, last, self.names, self.latitude) * self.coefficients
        table = (anchors @ basis.advance(np.arange(0, basis.ANCHOR_HOURS, step), self.names).T).ravel()
        position = (hours - first * basis.ANCHOR_HOURS) / step
        if np.all(position == np.round(position)):
            return table[position.astype(int)]
        return CubicSpline(np.arange(len(table)), table)(position)


def fit_tide(
    hours: Array, level: Array, *, latitude: float, names: tuple[str, ...] = basis.STANDARD, select: bool = True
) -> Tide:
    """Fit, with no trend, those of `names` that the sample times can separate (all, without `select`). NaN is left
    out.
    """
    valid = np.isfinite(level)
    if not valid.any():
        raise TidemendError("there are no levels to fit a tide to")
    hours, level = np.asarray(hours[valid], float), level[valid]
    gram, moment, sums = np.zeros((2 * len(names),) * 2), np.zeros(2 * len(names)), np.zeros(2 * len(names))
    mean = float(level.mean())
    for start in range(0, len(hours), _BLOCK):
        columns = basis.design(hours[start : start + _BLOCK], names, latitude)
        gram += columns.T @ columns
        moment += (level[start : start + _BLOCK] - mean) @ columns
        sums += columns.sum(axis=0)
    gram -= np.outer(sums, sums) / len(hours)
    kept = (
        _separable(gram / (len(hours) / 2), _needed_shares(hours, names), most=len(hours) // _SAMPLES_PER_CONSTITUENT)
        if select
        else np.arange(len(names))
    )
    pairs = (2 * kept[:, None] + np.arange(2)).ravel()
    solution = np.linalg.solve(gram[np.ix_(pairs, pairs)], moment[pairs])
    mean -= float(sums[pairs] @ solution) / len(hours)
    return Tide(latitude, mean, tuple(names[i] for i in kept), solution[::2] - 1j * solution[1::2])


def fit_tide_robustly(hours: Array, level: Array, *, latitude: float) -> Tide:
    """Fit a record that has not been checked yet, so that wild values do not bend the tide."""
    plausible = np.abs(level - np.nanmedian(level)) <= 10 * robust_deviation(level) + 2
    tide = fit_tide(hours, np.where(plausible, level, np.nan), latitude=latitude)
    residual = level - tide.predict(hours)
    ordinary = np.abs(residual - np.nanmedian(residual)) <= 6 * robust_deviation(residual) + 0.05
    return fit_tide(hours, np.where(ordinary, level, np.nan), latitude=latitude)


def _needed_shares(hours: Array, names: tuple[str, ...]) -> Array:
    """Over a year or more, only the sampling confounds the large tides, and then leaving one out is the greater
    error.
    """
    large = np.isin(names, basis.LEADERS) & (basis.species(names) > 0) & (np.ptp(hours) > 0.9 * HOURS_PER_YEAR)
    return np.where(large, np.clip(200 / len(hours), 0.05, _INDEPENDENT_SHARE), _INDEPENDENT_SHARE)


def _separable(gram: Array, shares: Array, *, most: int) -> Array:
    """Take constituents in order, skipping each that the earlier ones nearly reproduce.

    This is Rayleigh's criterion carried over to gaps, to readings by day only and to coarse sampling.
    """
    kept: list[int] = []
    columns: list[int] = []
    factor = np.zeros_like(gram)
    for candidate in range(len(gram) // 2):
        pair, size = [2 * candidate, 2 * candidate + 1], len(columns)
        shared = solve_triangular(factor[:size, :size], gram[np.ix_(columns, pair)], lower=True, check_finite=False)
        own = gram[np.ix_(pair, pair)] - shared.T @ shared
        # The nodal factor shrinks a few constituents' columns for years on end, which is no dependence.
        needed = shares[candidate] * np.clip(gram[pair, pair].mean(), 0.5, 1)
        if len(kept) < most and np.linalg.eigvalsh(own)[0] >= needed:
            factor[size : size + 2, :size] = shared.T
            factor[size : size + 2, size : size + 2] = np.linalg.cholesky(own)
            kept.append(candidate)
            columns += pair
    return np.array(kept, int)


def noise_variance(tide: Tide, residual: Array) -> Array:
    """The variance (m²) of each complex coefficient, from the hourly residual's spectrum near its frequency."""
    count = int(np.isfinite(residual).sum())
    power = np.abs(np.fft.rfft(np.nan_to_num(residual - np.nanmean(residual)))) ** 2 / count
    frequency = basis.FREQUENCY_CPH[basis.indices(tide.names)]
    centre = np.round(frequency * len(residual)).astype(int)
    reach = np.maximum(6, np.minimum(frequency / 2, 0.0005) * len(residual)).astype(int)
    near = [power[max(1, c - r) : c + r + 1] for c, r in zip(centre, reach, strict=True)]
    return 4 * np.array([band.mean() for band in near]) / count


def shrink(tide: Tide, residual: Array) -> Tide:
    """Scale each constituent by the share of it that is not noise. That predicts better than the plain fit."""
    share = 1 - noise_variance(tide, residual) / np.maximum(tide.amplitude**2, 1e-18)
    return replace(tide, coefficients=tide.coefficients * np.clip(share, 0, 1))
