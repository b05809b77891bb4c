"""The character of a tide, and how steady it is from year to year."""

import numpy as np
import pandas as pd

from tidemend.records.arrays import Array
from tidemend.records.hours import to_times
from tidemend.tides.fit import Tide, fit_tide

_LEAST_HOURS_IN_YEAR = 2000  # several cycles of springs and neaps
# Courtier's regimes, by the largest form factor of each.
_REGIMES = {0.25: "semidiurnal", 1.5: "mixed, mainly semidiurnal", 3: "mixed, mainly diurnal", np.inf: "diurnal"}
_LEAST_ASYMMETRY = 0.01  # in M4/M2


def m2_by_year(hours: Array, level: Array, tide: Tide) -> pd.DataFrame:
    """Each year's `m2_amplitude` in metres and `m2_phase` in degrees, with the other constituents as in `tide`."""
    rows = []
    residual, years = level - tide.predict(hours), pd.DatetimeIndex(to_times(hours)).year.to_numpy()
    for year in np.unique(years) if "M2" in tide.names else ():
        at = (years == year) & np.isfinite(level)
        if at.sum() >= _LEAST_HOURS_IN_YEAR:
            departure = fit_tide(hours[at], residual[at], latitude=tide.latitude, names=("M2",)).coefficients.sum()
            m2 = tide.coefficients[tide.names.index("M2")] + departure
            rows.append((year, abs(m2), -np.degrees(np.angle(m2)) % 360))
    return pd.DataFrame(rows, columns=["year", "m2_amplitude", "m2_phase"]).set_index("year")


def character(tide: Tide) -> dict[str, float | str]:
    """The form factor (K1 + O1)/(M2 + S2) with its regime, and the asymmetry that M4 gives M2; or nothing."""
    amplitude = dict(zip(tide.names, tide.amplitude, strict=True))
    phase = dict(zip(tide.names, tide.phase_degrees, strict=True))
    if not {"K1", "O1", "M2", "S2", "M4"} <= set(amplitude):
        return {}
    form = (amplitude["K1"] + amplitude["O1"]) / (amplitude["M2"] + amplitude["S2"])
    ratio, relative = amplitude["M4"] / amplitude["M2"], (2 * phase["M2"] - phase["M4"]) % 360
    asymmetry = "the rise is quicker than the fall" if relative < 180 else "the fall is quicker than the rise"
    return {
        "form_factor": float(form),
        "regime": next(regime for largest, regime in _REGIMES.items() if not form > largest),
        "m4_m2_ratio": float(ratio),
        "m4_m2_phase_degrees": float(relative),
        "asymmetry": asymmetry if ratio >= _LEAST_ASYMMETRY else "nearly symmetric",
    }
