"""The harmonic check of a filled record, and the products that come with it."""

from dataclasses import dataclass

import numpy as np
import pandas as pd

from tidemend.catalog.entries import StationSettings
from tidemend.products.character import m2_by_year
from tidemend.products.datums import Datums, epoch_of_years, tidal_datums
from tidemend.products.extremes import ReturnLevels, adjusted_maxima, annual_maxima, return_levels, whole_years
from tidemend.products.harmonic_check import Comparison, compare, compare_in_gaps
from tidemend.products.high_low import high_and_low_waters, mean_level_shift
from tidemend.products.means import Means, annual_means, mean_levels, usable_level
from tidemend.products.trend import Trend, sea_level_trend
from tidemend.quality.station import Checked
from tidemend.records.arrays import Array
from tidemend.records.censoring import Bias
from tidemend.records.findings import Finding, FindingKind, dismissal
from tidemend.records.harmonized import Harmonized, readings_in
from tidemend.records.hours import iso, realign
from tidemend.records.record import Filled
from tidemend.records.spans import first_valid, straight_line
from tidemend.tides.extremes import predicted_extremes
from tidemend.tides.fit import Tide
from tidemend.tides.station import StationTide, station_tide


@dataclass(frozen=True)
class LongTerm:
    """What compares the levels of different years. Where that is `withheld`, the tables have counts and no levels."""

    annual: pd.DataFrame
    trend: Trend
    high_low: pd.DataFrame
    maxima: pd.DataFrame  # as `annual_maxima` gives them, and the `adjusted` ones
    return_levels: ReturnLevels
    withheld: str


@dataclass(frozen=True)
class Analysis:
    tide: StationTide
    whole: Comparison  # of the observed and the filled series
    in_gaps: Comparison | None  # of truth and fill within hidden gaps
    m2_by_year: pd.DataFrame
    means: Means
    datums: Datums
    long_term: LongTerm

    def findings(self, harmonized: Harmonized) -> list[Finding]:
        """One for each comparison that fails, unless the catalog dismisses them."""
        comparisons = {"Over the whole record": self.whole, "Within hidden gaps": self.in_gaps}
        return [
            Finding(
                kind=FindingKind.HARMONIC,
                start=iso(harmonized.hours[0]),
                end=iso(harmonized.hours[-1] + 1),
                dismissal=dismissal(FindingKind.HARMONIC),
                evidence=f"{where}, the fill departs from the observed tide by more than the limit in "
                f"{', '.join(found.failures)}.",
            )
            for where, found in comparisons.items()
            if found and found.failures and not harmonized.dismisses(FindingKind.HARMONIC)
        ]


def analyse(checked: Checked, filled: Filled, station: StationSettings, *, hidden: pd.DataFrame | None) -> Analysis:
    """Analyse a station's record and its fills. `hidden` has the `truth` and `fill` of hidden gaps by hour."""
    record, doubt, fills_up_to = checked.record, checked.doubt_of_zero, station.means_use_fills_up_to
    hours, truth, is_observed = record.hours, record.truth, ~record.missing
    its = station_tide(hours, truth, latitude=record.latitude, is_censored=record.censored, doubt=doubt)
    other = np.where(record.is_doubtful, np.nan, filled.level - record.fault_offset)
    level = usable_level(filled.level, checked.flag, checked.failed_checks, fills_up_to=fills_up_to)
    means = mean_levels(hours, level, is_observed, its.tide, fills_up_to=fills_up_to, biases=checked.biases)
    epoch = epoch_of_years(*station.datum_epoch) if station.datum_epoch else None
    return Analysis(
        tide=its,
        whole=compare(hours, truth, other, its.tide),
        in_gaps=None if hidden is None else compare_in_gaps(hours, hidden, its.tide),
        m2_by_year=m2_by_year(hours, truth, its.tide),
        means=means,
        datums=tidal_datums(hours, level, is_observed, its.tide, biases=checked.biases, epoch=epoch, doubt=doubt),
        long_term=_long_term(checked, filled, np.where(is_observed, level, np.nan), its.tide, means),
    )


def _long_term(checked: Checked, filled: Filled, sound: Array, tide: Tide, means: Means) -> LongTerm:
    """From the `sound` observations alone; the fills only show what a gap may hide."""
    record, hours = checked.record, checked.record.hours
    withheld = checked.doubt_of_zero or ("" if np.isfinite(sound).any() else "no observation is on a trusted zero")
    sound = record.truth if withheld else sound
    shift = straight_line(mean_level_shift(sound - tide.predict(hours)))
    readings = readings_in(hours, sound, checked.fine, np.isfinite(checked.harmonized.raw))
    high_low = high_and_low_waters(readings, predicted_extremes(tide, hours[0], hours[-1]), hours, shift)
    years = whole_years(hours)
    hourly = {
        "observed": realign(sound, hours[0], years),
        "expected": tide.predict(years) + np.interp(years, hours, shift),
        "possible": realign(first_valid([record.observed, filled.upper]), hours[0], years),
    }
    maxima, annual = annual_maxima(readings, pd.DataFrame(hourly, years)), annual_means(means.monthly)
    if withheld:
        maxima, annual = maxima.assign(maximum=np.nan, adjusted=np.nan), annual.assign(mean=np.nan)
        return LongTerm(
            annual, Trend(withheld=withheld), high_low[:0], maxima, ReturnLevels(withheld=withheld), withheld
        )

    trend = Trend(withheld=means.withheld) if means.withheld else sea_level_trend(means.monthly["mean_psmsl"])
    maxima = maxima.assign(adjusted=adjusted_maxima(maxima, trend))
    if Bias.HIGH_WATERS in checked.biases:
        levels = ReturnLevels(withheld="the gaps depend on the tide or the hour")
    elif trend.withheld:
        levels = ReturnLevels(withheld=f"they allow for the trend, and {trend.withheld}")
    else:
        levels = return_levels(maxima["adjusted"].dropna().to_numpy())
    if not checked.fit_for_trends and not trend.withheld:
        trend = Trend(withheld="the record is unfit for trends: it was joined by its means, or long failures are open")
    return LongTerm(annual, trend, high_low, maxima, levels, "")
