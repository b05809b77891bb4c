"""Compare the constituents of the observed and the filled series."""

from dataclasses import dataclass

import numpy as np
import pandas as pd

from tidemend.records.arrays import Array
from tidemend.records.statistics import Z95
from tidemend.tides import basis
from tidemend.tides.fit import Tide, fit_tide, noise_variance
from tidemend.tides.station import refit

LIMIT_METRES, LIMIT_SHARE = 0.005, 0.02  # about what a constituent varies by from year to year
_CONSTITUENTS_JUDGED = 10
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
        """5 mm, plus 2% of the amplitude, plus the truth's own 95% uncertainty."""
        return LIMIT_METRES + LIMIT_SHARE * self.truth.amplitude + Z95 * np.sqrt(self.truth_variance / 2)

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

    A harmonic fill agrees with the whole record by construction; here it can fail.
    """
    if len(hidden) < _LEAST_HIDDEN_HOURS:
        return None
    on_grid = hidden.reindex(hours)
    truth, fill = on_grid["truth"].to_numpy(), on_grid["fill"].to_numpy()
    tidal = tuple(name for name, species in zip(tide.names, basis.species(tide.names), strict=True) if species)
    return compare(hours, truth, fill, fit_tide(hours, truth, latitude=tide.latitude, names=tidal, infer=True))
