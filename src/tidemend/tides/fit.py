"""Harmonic analysis and prediction: level = mean + Σ f·A·cos(V + u − g)."""

from dataclasses import dataclass, replace

import numpy as np
from scipy.interpolate import CubicSpline
from scipy.linalg import solve_triangular

from tidemend.errors import TidemendError
from tidemend.records.arrays import Array
from tidemend.records.hours import HOURS_PER_YEAR, MINUTES_PER_HOUR
from tidemend.records.statistics import robust_deviation
from tidemend.tides import basis, normal_equations
from tidemend.tides.basis import Species

_SPLINE_STEP_HOURS = 0.25  # between whole hours the tide is interpolated from a table this fine
_SAMPLES_PER_CONSTITUENT = 8
# A constituent is fitted if this share of it is independent of those before it, at the actual sample times.
_INDEPENDENT_SHARE = 0.4
# Over most of a year, a large tide needs only that its independent part amounts to so many samples, or this share.
_NEARLY_A_YEAR_HOURS, _INDEPENDENT_SAMPLES, _LEAST_INDEPENDENT_SHARE = 0.9 * HOURS_PER_YEAR, 200, 0.05
# Left out of an unchecked record's fit: levels, and then residuals, beyond so many deviations plus so many metres.
_WILD_LEVEL_DEVIATIONS, _WILD_LEVEL_M = 10, 2
_WILD_RESIDUAL_DEVIATIONS, _WILD_RESIDUAL_M = 6, 0.05
# The noise at a constituent is taken from this band on each side of it, or from at least so many Fourier frequencies.
_NOISE_BAND_CPH, _LEAST_NOISE_FREQUENCIES = 0.0005, 6
# A constituent that cannot be separated has its neighbour's phase lag, and their ratio in the equilibrium tide.
_INFERENCES = {
    "N2": ("M2", 0.191),
    "K2": ("S2", 0.272),
    "T2": ("S2", 0.058),
    "NU2": ("N2", 0.190),
    "2N2": ("N2", 0.132),
    "P1": ("K1", 0.331),
    "Q1": ("O1", 0.191),
}


@dataclass(frozen=True)
class Tide:
    latitude: float
    mean: float  # metres
    names: tuple[str, ...]
    coefficients: Array  # A·exp(−ig) for each name, in metres
    inferred: tuple[str, ...] = ()  # those of the names that were not fitted, but follow another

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

    def delayed(self, minutes: float) -> "Tide":
        """The same tide, coming that much later."""
        cycles = basis.FREQUENCY_CPH[basis.indices(self.names)] * minutes / MINUTES_PER_HOUR
        return replace(self, coefficients=self.coefficients * np.exp(-2j * np.pi * cycles))

    def predict(self, hours: Array) -> Array:
        """The level in metres at `hours`, which need not be whole or in order."""
        return self.analytic(hours).real + self.mean

    def daily_and_faster(self, hours: Array) -> Array:
        """The level in metres at `hours` without the mean and the long-period tides."""
        is_fast = basis.species(self.names) != Species.LONG_PERIOD
        return replace(self, mean=0.0, coefficients=self.coefficients * is_fast).predict(hours)

    def analytic(self, hours: Array) -> Array:
        """The tide about its mean as a rotating complex signal, whose real part is the level."""
        if len(hours) == 0:
            return np.zeros(0, complex)
        step = 1.0 if np.all(hours == np.round(hours)) else _SPLINE_STEP_HOURS
        first, last = int((hours.min() - 1) // basis.ANCHOR_HOURS), int((hours.max() + 1) // basis.ANCHOR_HOURS)
        present = np.flatnonzero(self.coefficients)
        names = tuple(self.names[place] for place in present)
        anchors = basis.at_anchors(first, last, names, self.latitude) * self.coefficients[present]
        table = (anchors @ basis.advance(np.arange(0, basis.ANCHOR_HOURS, step), names).T).ravel()
        position = (hours - first * basis.ANCHOR_HOURS) / step
        if np.all(position == np.round(position)):
            return table[position.astype(int)]
        return CubicSpline(np.arange(len(table)), table)(position)


def fit_tide(
    hours: Array,
    level: Array,
    *,
    latitude: float,
    names: tuple[str, ...] = basis.STANDARD,
    select: bool = True,
    infer: bool = False,
) -> Tide:
    """Fit a tide with no trend, by least squares, to a `level` in metres at `hours`. NaN is left out.

    Of `names`, only those that the sample times can separate are fitted; without `select`, all are. With `infer`,
    the large ones that are not fitted follow a neighbour that is.
    """
    kept = np.arange(len(names))
    names += tuple(name for name in _INFERENCES if infer and name not in names)
    valid = np.isfinite(level)
    if not valid.any():
        raise TidemendError("there are no levels to fit a tide to")
    hours, level = np.asarray(hours[valid], float), level[valid]
    mean = float(level.mean())
    gram, moment, sums = normal_equations.sums(hours, level - mean, names, latitude)
    gram -= np.outer(sums, sums) / len(hours)
    if select:
        most = len(hours) // _SAMPLES_PER_CONSTITUENT
        kept = _separable(gram / (len(hours) / 2), _needed_shares(hours, names), most=most)
    shares = {names[index]: row for index, row in zip(kept, np.eye(len(kept)), strict=True)}  # of the fitted ones
    for name, (neighbour, ratio) in _INFERENCES.items() if infer else ():
        if name not in shares and neighbour in shares:
            shares[name] = ratio * shares[neighbour]
    pairs = (2 * np.array([names.index(name) for name in shares], int)[:, None] + np.arange(2)).ravel()
    ties = np.kron(np.reshape(list(shares.values()), (len(shares), len(kept))), np.eye(2))
    solution = ties @ np.linalg.solve(ties.T @ gram[np.ix_(pairs, pairs)] @ ties, ties.T @ moment[pairs])
    mean -= float(sums[pairs] @ solution) / len(hours)
    cosines, sines = solution.reshape(-1, 2).T
    return Tide(latitude, mean, tuple(shares), cosines - 1j * sines, tuple(shares)[len(kept) :])


def fit_tide_robustly(hours: Array, level: Array, *, latitude: float, names: tuple[str, ...] = basis.STANDARD) -> Tide:
    """As `fit_tide`, for a record that has not been checked yet: wild values do not bend the tide."""
    plausible = np.abs(level - np.nanmedian(level)) <= _WILD_LEVEL_DEVIATIONS * robust_deviation(level) + _WILD_LEVEL_M
    tide = fit_tide(hours, np.where(plausible, level, np.nan), latitude=latitude, names=names)
    residual = level - tide.predict(hours)
    limit = _WILD_RESIDUAL_DEVIATIONS * robust_deviation(residual) + _WILD_RESIDUAL_M
    ordinary = np.abs(residual - np.nanmedian(residual)) <= limit
    return fit_tide(hours, np.where(ordinary, level, np.nan), latitude=latitude, names=names)


def _needed_shares(hours: Array, names: tuple[str, ...]) -> Array:
    """Over a year only the sampling confounds the large tides, and then leaving one out is the greater error."""
    large = np.isin(names, basis.LEADERS) & (basis.species(names) != Species.LONG_PERIOD)
    relaxed = np.clip(_INDEPENDENT_SAMPLES / len(hours), _LEAST_INDEPENDENT_SHARE, _INDEPENDENT_SHARE)
    return np.where(large & (np.ptp(hours) > _NEARLY_A_YEAR_HOURS), relaxed, _INDEPENDENT_SHARE)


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
    centres = np.round(frequency * len(residual)).astype(int)
    band_cph = np.minimum(frequency / 2, _NOISE_BAND_CPH)
    reaches = np.maximum(_LEAST_NOISE_FREQUENCIES, band_cph * len(residual)).astype(int)
    near = [power[max(1, centre - reach) : centre + reach + 1] for centre, reach in zip(centres, reaches, strict=True)]
    return 4 * np.array([band.mean() for band in near]) / count


def shrink(tide: Tide, residual: Array) -> Tide:
    """Scale each constituent by the share of it that is not noise. That predicts better than the plain fit."""
    share = 1 - noise_variance(tide, residual) / np.maximum(tide.amplitude**2, 1e-18)
    return replace(tide, coefficients=tide.coefficients * np.clip(share, 0, 1))
