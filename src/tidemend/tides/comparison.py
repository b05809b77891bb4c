"""Compare the constituents of the observed and the filled series."""

from dataclasses import dataclass

import numpy as np
import pandas as pd

from tidemend.series import Z95, Array, to_times
from tidemend.tides import basis
from tidemend.tides.fit import Tide, fit_tide, noise_variance

LIMIT_METRES, LIMIT_SHARE = 0.005, 0.02
_LEAST_HOURS_IN_YEAR = 2000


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
        return np.argsort(np.argsort(-self.truth.amplitude)) < 10

    @property
    def failures(self) -> list[str]:
        failed = self.is_among_ten_largest & (self.complex_error > self.limit)
        return [name for name, fails in zip(self.truth.names, failed, strict=True) if fails]


def compare(
    hours: Array, truth: Array, other: Array, *, latitude: float, names: tuple[str, ...] = basis.STANDARD
) -> Comparison:
    """Both series are hourly, and `other` exists wherever `truth` does."""
    first = fit_tide(hours, truth, latitude=latitude, names=names)
    second = fit_tide(hours, other, latitude=latitude, names=first.names, select=False)
    variances = [noise_variance(tide, level - tide.predict(hours)) for tide, level in ((first, truth), (second, other))]
    return Comparison(first, second, *variances)


def compare_in_gaps(hours: Array, hidden: pd.DataFrame, tide: Tide) -> Comparison | None:
    """Fill against truth within hidden gaps. A harmonic fill agrees with the whole record by construction; here it
    can fail.
    """
    if len(hidden) < 200:
        return None
    on_grid = hidden.reindex(hours)
    tidal = tuple(name for name, species in zip(tide.names, basis.species(tide.names), strict=True) if species)
    return compare(hours, on_grid["truth"].to_numpy(), on_grid["fill"].to_numpy(), latitude=tide.latitude, names=tidal)


def m2_by_year(hours: Array, level: Array, tide: Tide) -> pd.DataFrame:
    """Each year's M2, with the other constituents held at the whole record's values."""
    rows = []
    residual, years = level - tide.predict(hours), to_times(hours).astype("datetime64[Y]").astype(int) + 1970
    for year in np.unique(years) if "M2" in tide.names else ():
        at = (years == year) & np.isfinite(level)
        if at.sum() >= _LEAST_HOURS_IN_YEAR:
            m2 = (
                tide.coefficients[tide.names.index("M2")]
                + fit_tide(hours[at], residual[at], latitude=tide.latitude, names=("M2",)).coefficients.sum()
            )
            rows.append((year, abs(m2), -np.degrees(np.angle(m2)) % 360))
    return pd.DataFrame(rows, columns=["year", "m2_amplitude", "m2_phase"]).set_index("year")


def character(tide: Tide) -> dict[str, float | str]:
    """The form factor (K1 + O1)/(M2 + S2) with Courtier's regime, and the asymmetry that M4 gives M2."""
    amplitude, phase = (
        dict(zip(tide.names, tide.amplitude, strict=True)),
        dict(zip(tide.names, tide.phase_degrees, strict=True)),
    )
    if not {"K1", "O1", "M2", "S2", "M4"} <= set(amplitude):
        return {}
    form = (amplitude["K1"] + amplitude["O1"]) / (amplitude["M2"] + amplitude["S2"])
    regimes = ("semidiurnal", "mixed, mainly semidiurnal", "mixed, mainly diurnal", "diurnal")
    ratio, relative = amplitude["M4"] / amplitude["M2"], (2 * phase["M2"] - phase["M4"]) % 360
    asymmetry = (
        "nearly symmetric"
        if ratio < 0.01
        else "the rise is quicker than the fall"
        if relative < 180
        else "the fall is quicker than the rise"
    )
    return {
        "form_factor": float(form),
        "regime": regimes[int(np.searchsorted([0.25, 1.5, 3], form))],
        "m4_m2_ratio": float(ratio),
        "m4_m2_phase_degrees": float(relative),
        "asymmetry": asymmetry,
    }
