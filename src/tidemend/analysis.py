"""The harmonic check of a filled record, and the products that come from it."""

from dataclasses import dataclass

import numpy as np
import pandas as pd

from tidemend.fill.filling import Filled
from tidemend.fill.skill import Proof
from tidemend.findings import Finding
from tidemend.harmonize.station import Checked
from tidemend.quality.checks import CHECKS
from tidemend.series import Array, iso, run_lengths, runs
from tidemend.tides.comparison import Comparison, compare, compare_in_gaps, m2_by_year
from tidemend.tides.datums import Datums, tidal_datums
from tidemend.tides.fit import Tide
from tidemend.tides.means import daily_means, monthly_means

SHORT_FILL_HOURS = 24  # UHSLC fills no longer gap, and PSMSL takes no predicted values


@dataclass(frozen=True)
class Analysis:
    whole: Comparison
    in_gaps: Comparison | None
    m2_by_year: pd.DataFrame
    daily: pd.DataFrame
    monthly: pd.DataFrame
    datums: Datums
    findings: tuple[Finding, ...]


def product_level(filled: Array, observed: Array, failed_checks: Array, *, fills_up_to: int) -> Array:
    """The hours that means and datums may use: observations and short fills, on a trusted level."""
    known = np.flatnonzero(observed)
    untrusted = failed_checks[known] & (CHECKS["step"] | CHECKS["no_benchmark"]) > 0
    beside_untrusted = np.interp(np.arange(len(filled)), known, untrusted) > 0
    return np.where((run_lengths(~observed) <= fills_up_to) & ~beside_untrusted, filled, np.nan)


def means(
    hours: Array, level: Array, observed: Array, tide: Tide, *, censored: bool, long_fills: bool
) -> tuple[pd.DataFrame, pd.DataFrame]:
    """Daily and monthly means of a `product_level`. A censored record gets its counts, and no means."""
    daily = daily_means(hours, level, observed, tide.of_species(*range(1, 13)).predict(hours))
    if censored:
        daily[["mean", "reconstructed_share"]] = np.nan
    return daily, monthly_means(daily, fills_complete=long_fills)


def analyse(checked: Checked, filled: Filled, proof: Proof | None, *, latitude: float, fills_up_to: int) -> Analysis:
    hours, observed = checked.harmonized.hours, np.isfinite(checked.observed)
    truth = checked.observed - checked.distortion
    whole = compare(hours, truth, filled.level - checked.distortion, latitude=latitude)
    in_gaps = compare_in_gaps(hours, proof.hidden, whole.truth) if proof else None
    level = product_level(filled.level, observed, checked.failed_checks, fills_up_to=fills_up_to)
    daily, monthly = means(
        hours, level, observed, whole.truth, censored=checked.censored, long_fills=fills_up_to > SHORT_FILL_HOURS
    )
    datums = tidal_datums(hours, level, observed, whole.truth, censored=checked.censored)
    findings = [
        Finding(
            kind="harmonic",
            evidence=(
                f"{where}, the fill departs from the observed tide by more than the limit in "
                f"{', '.join(found.failures)}."
            ),
        )
        for where, found in (("Over the whole record", whole), ("Within hidden gaps", in_gaps))
        if found and found.failures
    ]
    for start, stop in runs(np.isnan(filled.level)) if proof else ():
        evidence = "This gap is longer than `max_gap`, and stays empty."
        findings.append(
            Finding(
                kind="unfilled",
                start=iso(hours[0] + start),
                end=iso(hours[0] + stop),
                size=stop - start,
                evidence=evidence,
            )
        )
    return Analysis(whole, in_gaps, m2_by_year(hours, truth, whole.truth), daily, monthly, datums, tuple(findings))
