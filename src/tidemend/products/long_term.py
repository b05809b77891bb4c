"""The products that compare the levels of different years."""

from dataclasses import dataclass, replace

import numpy as np
import pandas as pd

from tidemend.catalog.extremes import Extremes
from tidemend.products.extremes import HIGH, LOW, Observations, ReturnLevels, return_levels
from tidemend.products.high_low import high_and_low_waters, mean_level_shift
from tidemend.products.means import Means, annual_means, usable_level
from tidemend.products.peaks import whole_years, years_of
from tidemend.products.trend import Trend, sea_level_trend
from tidemend.quality.assessment import Assessment
from tidemend.quality.flagging import without
from tidemend.records.arrays import Array
from tidemend.records.censoring import Bias
from tidemend.records.flags import DOUBTING
from tidemend.records.harmonized import readings_in
from tidemend.records.hours import realign
from tidemend.records.record import Filled
from tidemend.records.spans import straight_line
from tidemend.tides.extremes import predicted_extremes
from tidemend.tides.fit import Tide


@dataclass(frozen=True)
class LongTerm:
    """Where they are all `withheld`, the tables have counts and no levels."""

    annual: pd.DataFrame
    trend: Trend
    high_low: pd.DataFrame
    highest: ReturnLevels
    lowest: ReturnLevels
    settings: Extremes
    withheld: str


def long_term(
    checked: Assessment, fine: pd.Series, filled: Filled, tide: Tide, means: Means, settings: Extremes
) -> LongTerm:
    """From the observations alone; the fills only show what a gap may hide."""
    record, hours = checked.record, checked.record.hours
    sound, with_doubted = (
        usable_level(record.observed, checked.flag, failed, fills_up_to=0)
        for failed in (checked.failed_checks, without(checked.failed_checks, DOUBTING))
    )
    withheld = checked.basis.doubt_of_zero or (
        "" if np.isfinite(sound).any() else "no observation is on a trusted zero"
    )
    if withheld:
        sound = with_doubted = record.truth
    shift = straight_line(mean_level_shift(sound - tide.predict(hours)))
    has_reading = np.isfinite(record.raw)
    observations = Observations(
        readings=readings_in(hours, with_doubted, fine, has_reading),
        sound_readings=readings_in(hours, sound, fine, has_reading),
        hourly=_over_whole_years(hours, with_doubted, filled, tide, shift),
    )
    turns = predicted_extremes(tide, hours[0], hours[-1])
    high_low = high_and_low_waters(observations.sound_readings, turns, hours, shift)
    annual = annual_means(means.monthly)
    no_trend = withheld or means.withheld
    trend = Trend(withheld=no_trend) if no_trend else sea_level_trend(means.monthly["mean_psmsl"])

    def extremes(side: int, bias: Bias) -> ReturnLevels:
        by_gaps = "the gaps depend on the tide or the hour" if bias in checked.basis.biases else ""
        by_trend = f"they allow for the trend, and {trend.withheld}" if trend.withheld else ""
        found = return_levels(observations, side, settings, trend, withheld or by_gaps or by_trend)
        return replace(found, years=found.years.assign(level=np.nan)) if withheld else found

    highest, lowest = extremes(HIGH, Bias.HIGH_WATERS), extremes(LOW, Bias.LOW_WATERS)
    if withheld:
        annual, high_low = annual.assign(mean=np.nan), high_low[:0]
    elif not checked.fit_for_trends and not trend.withheld:
        causes = "it was joined by its means, its provider doubts its datum, or long failures are open"
        trend = Trend(withheld=f"the record is unfit for trends: {causes}")
    return LongTerm(annual, trend, high_low, highest, lowest, settings, withheld)


def _over_whole_years(hours: Array, observed: Array, filled: Filled, tide: Tide, shift: Array) -> pd.DataFrame:
    every = whole_years(hours)
    columns = {"observed": observed, "lower": filled.lower, "upper": filled.upper}
    table = pd.DataFrame({name: realign(values, hours[0], every) for name, values in columns.items()})
    return table.assign(year=years_of(every), expected=tide.predict(every) + np.interp(every, hours, shift))
