"""Compare the constituents of the observed and the filled series."""

from dataclasses import dataclass, replace

import numpy as np
import pandas as pd

from tidemend.records.arrays import Array
from tidemend.tides import basis
from tidemend.tides.basis import Species
from tidemend.tides.fit import Tide, noise_variance
from tidemend.tides.station import refit

LIMIT_METRES, LIMIT_SHARE = 0.005, 0.02  # about what a constituent varies by from year to year
_CONSTITUENTS_JUDGED = 10
_DEVIATIONS = np.sqrt(np.log(_CONSTITUENTS_JUDGED / 0.05))  # chance takes one of them farther in 5% of records
_LEAST_HIDDEN_HOURS = 200  # fewer cannot separate the large constituents


@dataclass(frozen=True)
class Comparison:
    """The same constituents, fitted to a truth and to a reconstruction."""

    truth: Tide
    other: Tide
    truth_variance: Array  # of each complex coefficient
    other_variance: Array

    @property
    def complex_error(self) -> Array:
        """The paper's σ = |A₁·exp(ig₁) − A₂·exp(ig₂)| / √2, in metres."""
        return np.abs(self.truth.coefficients - self.other.coefficients) / np.sqrt(2)

    @property
    def limit(self) -> Array:
        """5 mm, plus 2% of the amplitude, plus the truth's own uncertainty."""
        return LIMIT_METRES + LIMIT_SHARE * self.truth.amplitude + _DEVIATIONS * np.sqrt(self.truth_variance / 2)

    @property
    def is_among_ten_largest(self) -> Array:
        return np.argsort(np.argsort(-self.truth.amplitude)) < _CONSTITUENTS_JUDGED

    @property
    def failures(self) -> list[str]:
        failed = self.is_among_ten_largest & (self.complex_error > self.limit)
        return [name for name, fails in zip(self.truth.names, failed, strict=True) if fails]


def compare(hours: Array, truth: Array, other: Array, first: Tide) -> Comparison:
    """Of a `truth` with the tide `first`, and another series. Both are in metres on consecutive `hours`."""
    second = first if np.array_equal(truth, other, equal_nan=True) else refit(first, hours, other)
    variances = [noise_variance(tide, level - tide.predict(hours)) for tide, level in ((first, truth), (second, other))]
    return Comparison(first, second, *variances)


def compare_in_gaps(hours: Array, hidden: pd.DataFrame, tide: Tide) -> Comparison | None:
    """Compare `fill` with `truth` in the `hidden` hours, or give None if they are too few.

    A harmonic fill agrees with the whole record by construction; here it can fail. Scattered gaps cannot tell
    close constituents apart, so each of the largest is the station's own, plus what the residual shows of it alone.
    """
    if len(hidden) < _LEAST_HIDDEN_HOURS:
        return None
    is_fast = basis.species(tide.names) != Species.LONG_PERIOD
    largest = np.flatnonzero(is_fast)[np.argsort(-tide.amplitude[is_fast])[:_CONSTITUENTS_JUDGED]]
    judged = Tide(tide.latitude, tide.mean, tuple(tide.names[n] for n in largest), tide.coefficients[largest])
    residuals = hidden[["truth", "fill"]].sub(tide.predict(hidden.index.to_numpy()), axis="index")
    truth, fill = (_with_residual(judged, residuals[name]) for name in residuals)
    variances = [noise_variance(judged, residuals[name].reindex(hours).to_numpy()) for name in residuals]
    return Comparison(truth, fill, *variances)


def _with_residual(tide: Tide, residual: pd.Series) -> Tide:
    """Add to each constituent the projection on it of a `residual` in metres, which is indexed by hour."""
    hours, anomaly = residual.index.to_numpy(), (residual - residual.mean()).to_numpy()
    waves = (Tide(tide.latitude, 0, (name,), np.ones(1, complex)).analytic(hours) for name in tide.names)
    projections = [2 * np.vdot(wave, anomaly) / np.vdot(wave, wave) for wave in waves]
    return replace(tide, mean=tide.mean + residual.mean(), coefficients=tide.coefficients + projections)
