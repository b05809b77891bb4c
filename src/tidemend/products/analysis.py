"""The harmonic check of a filled record, and the products that come with it."""

from dataclasses import dataclass

import numpy as np
import pandas as pd

from tidemend.catalog.entries import StationSettings
from tidemend.products.character import m2_by_year
from tidemend.products.datums import Datums, epoch_of_years, tidal_datums
from tidemend.products.harmonic_check import Comparison, compare, compare_in_gaps
from tidemend.products.long_term import LongTerm, long_term
from tidemend.products.means import Means, mean_levels, usable_level
from tidemend.quality.assessment import Assessment
from tidemend.records.arrays import Array
from tidemend.records.findings import Finding, FindingKind, dismissal
from tidemend.records.hours import iso
from tidemend.records.record import Filled
from tidemend.tides.station import StationTide, station_tide


@dataclass(frozen=True)
class Analysis:
    tide: StationTide
    whole: Comparison  # of the observed and the filled series
    in_gaps: Comparison | None  # of truth and fill within hidden gaps
    m2_by_year: pd.DataFrame
    means: Means
    datums: Datums
    long_term: LongTerm

    def findings(self, hours: Array) -> list[Finding]:
        """One for each comparison that fails, on the record's `hours`."""
        comparisons = {"Over the whole record": self.whole, "Within hidden gaps": self.in_gaps}
        return [
            Finding(
                kind=FindingKind.HARMONIC,
                start=iso(hours[0]),
                end=iso(hours[-1] + 1),
                dismissal=dismissal(FindingKind.HARMONIC),
                evidence=f"{where}, the fill departs from the observed tide by more than the limit in "
                f"{', '.join(found.failures)}.",
            )
            for where, found in comparisons.items()
            if found and found.failures
        ]


def fitted_tide(checked: Assessment) -> StationTide:
    record, doubt = checked.record, checked.basis.doubt_of_zero
    return station_tide(record.hours, record.truth, latitude=record.latitude, is_censored=record.censored, doubt=doubt)


def analyse(
    checked: Assessment,
    fine: pd.Series,
    filled: Filled,
    its: StationTide,
    station: StationSettings,
    *,
    hidden: pd.DataFrame | None,
) -> Analysis:
    """Analyse a station's record, with its readings as in `Harmonized.fine`, its fills and its tide.

    `hidden` has the `truth` and `fill` of hidden gaps by hour.
    """
    record, doubt, fills_up_to = checked.record, checked.basis.doubt_of_zero, station.means_use_fills_up_to
    hours, truth, is_observed = record.hours, record.truth, ~record.missing
    other = np.where(record.is_doubtful, np.nan, filled.level - record.fault_offset)
    level = usable_level(filled.level, checked.flag, checked.failed_checks, fills_up_to=fills_up_to)
    means = mean_levels(hours, level, is_observed, its.tide, fills_up_to=fills_up_to, biases=checked.basis.biases)
    epoch = epoch_of_years(*station.datum_epoch) if station.datum_epoch else None
    return Analysis(
        tide=its,
        whole=compare(hours, truth, other, its.tide),
        in_gaps=None if hidden is None else compare_in_gaps(hours, hidden, its.tide),
        m2_by_year=m2_by_year(hours, truth, its.tide),
        means=means,
        datums=tidal_datums(hours, level, is_observed, its.tide, biases=checked.basis.biases, epoch=epoch, doubt=doubt),
        long_term=long_term(checked, fine, filled, its.tide, means, station.extremes),
    )
