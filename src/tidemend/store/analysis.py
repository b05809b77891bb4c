"""The groups that hold the harmonic check and the products."""

import numpy as np
import pandas as pd
import xarray as xr

from tidemend.products.analysis import Analysis
from tidemend.products.character import character
from tidemend.products.datums import Datums
from tidemend.products.harmonic_check import Comparison
from tidemend.products.means import MOST_MISSING_DAYS, Means
from tidemend.records.harmonized import LEVEL_DECIMALS
from tidemend.records.hours import iso
from tidemend.records.statistics import Z95
from tidemend.store.long_term import long_term_groups
from tidemend.tides import basis

_METRES = {"units": "m"}
_SIGNIFICANT_POWER_RATIO = 3  # −ln 0.05: the squared amplitude of noise is exponentially distributed
_MEANS = {
    "mean": {"long_name": "mean sea level", **_METRES},
    "mean_psmsl": {"long_name": "mean sea level from observations alone, under PSMSL's rule", **_METRES},
    "observed_hours": {"long_name": "count of observed hours", "units": "1"},
    "missing_days": {"long_name": "count of days without a daily mean from observations alone", "units": "1"},
    "reconstructed_share": {"long_name": "share of the mean that rests on reconstructed hours", "units": "1"},
}


def means_groups(means: Means) -> dict[str, xr.Dataset]:
    def group(table: pd.DataFrame, **more: str) -> xr.Dataset:
        index = table.index.name
        variables = {name: (index, table[name].to_numpy().round(LEVEL_DECIMALS), _MEANS[name]) for name in table}
        attributes = {"fills_up_to_hours": means.fills_up_to, "withheld": means.withheld, **more}
        return xr.Dataset(variables, {index: table.index.to_numpy()}, attributes)

    rule = f"UHSLC: at most {MOST_MISSING_DAYS['UHSLC']} days missing"
    return {"daily": group(means.daily), "monthly": group(means.monthly, completeness_rule=rule)}


def comparison_group(found: Comparison, series: list[str]) -> xr.Dataset:
    amplitude = np.array([found.truth.amplitude, found.other.amplitude])
    variance = np.array([found.truth_variance, found.other_variance]) + 1e-18
    interval = Z95 * np.sqrt(variance / 2)
    both, names = ("series", "constituent"), found.truth.names
    variables = {
        "amplitude": (both, amplitude, {"long_name": "amplitude", **_METRES}),
        "phase": (
            both,
            [found.truth.phase_degrees, found.other.phase_degrees],
            {"long_name": "Greenwich phase lag", "units": "degree"},
        ),
        "amplitude_ci": (both, interval, {"long_name": "half-width of the amplitude's 95% interval", **_METRES}),
        "phase_ci": (
            both,
            np.minimum(np.degrees(interval / (amplitude + 1e-12)), 180),
            {"long_name": "half-width of the phase's 95% interval", "units": "degree"},
        ),
        "significant": (
            both,
            amplitude**2 > _SIGNIFICANT_POWER_RATIO * variance,
            {"long_name": "larger than noise gives 95% of the time"},
        ),
        "inferred": ("constituent", np.isin(names, found.truth.inferred), {"long_name": "follows a larger one"}),
        "frequency": (
            "constituent",
            basis.FREQUENCY_CPH[basis.indices(names)],
            {"long_name": "frequency", "units": "h-1"},
        ),
        "species": ("constituent", basis.species(names), {"long_name": "cycles a day", "units": "1"}),
        "complex_error": (
            "constituent",
            found.complex_error,
            {"long_name": "complex error between the series", **_METRES},
        ),
        "limit": ("constituent", found.limit, {"long_name": "largest complex error that passes", **_METRES}),
        "among_ten_largest": ("constituent", found.is_among_ten_largest, {"long_name": "judged by the harmonic check"}),
    }
    return xr.Dataset(
        variables, {"series": series, "constituent": np.array(names, str)}, {"passed": int(not found.failures)}
    )


def datums_group(datums: Datums) -> xr.Dataset:
    about = {
        "epoch_start": iso(datums.epoch[0]),
        "epoch_end": iso(datums.epoch[1]),
        "observed_hours": datums.observed_hours,
        "completeness": datums.completeness,
        "reconstructed_share": datums.reconstructed_share,
        "hat_and_lat_stand_on": "the epoch's mean level" if datums.is_chosen else "the tide table's mean level",
        "unseen_months": datums.unseen_months,
        "expected_error": round(datums.expected_error, LEVEL_DECIMALS),
    }
    if np.isnan(datums.expected_error):
        del about["expected_error"]
    levels = datums.table["mean"].to_numpy(float).round(LEVEL_DECIMALS)
    variables = {
        "mean": ("datum", levels, {"long_name": "level of the tidal datum", **_METRES}),
        "withheld": ("datum", datums.table["withheld"].to_numpy(str), {"long_name": "why there is no level"}),
    }
    return xr.Dataset(variables, {"datum": datums.table.index.to_numpy(str)}, about)


def datum_heights(datums: xr.Dataset) -> dict[str, float | str]:
    """From that group: the metres of each tidal datum above the station's zero, or why it is withheld."""
    rows = datums.to_dataframe().iterrows()
    return {str(name): row["withheld"] or float(row["mean"]) for name, row in rows}


def analysis_groups(analysis: Analysis) -> dict[str, xr.Dataset]:
    by_year = analysis.m2_by_year
    harmonics = comparison_group(analysis.whole, ["observed", "filled"]).assign(
        m2_amplitude=("year", by_year["m2_amplitude"].to_numpy(float), _METRES),
        m2_phase=("year", by_year["m2_phase"].to_numpy(float), {"units": "degree"}),
        year=by_year.index.to_numpy(int),
    )
    groups = {
        "harmonics": harmonics.assign_attrs(character(analysis.whole.truth)),
        **means_groups(analysis.means),
        "datums": datums_group(analysis.datums),
        **long_term_groups(analysis.long_term, analysis.means.withheld),
    }
    if analysis.in_gaps:
        groups["harmonics_in_gaps"] = comparison_group(analysis.in_gaps, ["truth", "fill"])
    return groups
