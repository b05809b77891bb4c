"""Daily, monthly and annual mean sea level, under UHSLC's and PSMSL's rules of completeness."""

from dataclasses import dataclass

import numpy as np
import pandas as pd

from tidemend.records.arrays import Array
from tidemend.records.censoring import Bias
from tidemend.records.flags import Check, Flag, fails, is_doubtful
from tidemend.records.hours import HOURS_PER_DAY, to_times
from tidemend.records.spans import run_lengths, straight_line
from tidemend.tides.fit import Tide

SHORT_FILL_HOURS = 24  # UHSLC fills no longer gap, and PSMSL takes no predicted values
MOST_MISSING_DAYS = {"UHSLC": 7, "PSMSL": 15}  # in a month
LEAST_MONTHS = 11  # in a year, for PSMSL
_NOON = 12
# Like UHSLC's, a filter of 119 points that passes half at a period of 60.2 h; here with Lanczos's window.
_REACH_HOURS, _HALF_POWER_HOURS = 60, 60.2
_LAGS = np.arange(1 - _REACH_HOURS, _REACH_HOURS)
_WEIGHTS = np.sinc(2 * _LAGS / _HALF_POWER_HOURS) * np.sinc(_LAGS / _REACH_HOURS)
_WEIGHTS /= _WEIGHTS.sum()
_MOST_MISSING_WEIGHT = 0.25  # as in UHSLC's code
_LONGEST_SPANNED_HOURS = 5  # the readings beside so short a gap stand for it, as those of a six-hourly record do


@dataclass(frozen=True)
class Means:
    daily: pd.DataFrame  # by day: mean in metres, observed_hours and reconstructed_share
    monthly: pd.DataFrame  # by month: the same, with mean_psmsl and missing_days
    fills_up_to: int  # the longest gap, in hours, whose fill entered them
    withheld: str  # why there are counts and no means, or nothing


def usable_level(filled: Array, flag: Array, failed_checks: Array, *, fills_up_to: int) -> Array:
    """The hourly level that means and datums may use: sound observations and short fills, on a trusted zero."""
    is_observed = flag <= Flag.SUSPECT
    known = np.flatnonzero(is_observed)
    untrusted = fails(failed_checks[known], Check.STEP | Check.DRIFT | Check.NO_BENCHMARK)
    beside_untrusted = np.interp(np.arange(len(filled)), known, untrusted) > 0
    is_usable = (run_lengths(~is_observed) <= fills_up_to) & ~beside_untrusted & ~is_doubtful(flag, failed_checks)
    return np.where(is_usable, filled, np.nan)


def mean_levels(hours: Array, level: Array, is_observed: Array, tide: Tide, *, fills_up_to: int, biases: Bias) -> Means:
    """The means of a `usable_level` on consecutive `hours`. Where gaps bias them, there are only counts."""
    slow_level = level - tide.daily_and_faster(hours)
    daily = _daily_means(hours, slow_level, is_observed)
    measured = _daily_means(hours, np.where(is_observed, slow_level, np.nan), is_observed)["mean"]
    monthly = _monthly_means(daily, measured)
    if Bias.MEANS not in biases:
        return Means(daily, monthly, fills_up_to, "")
    nothing = {"mean": np.nan, "reconstructed_share": np.nan}
    monthly = monthly.assign(mean_psmsl=np.nan, **nothing)
    return Means(daily.assign(**nothing), monthly, fills_up_to, "the gaps depend on the tide or the hour")


def annual_means(monthly: pd.DataFrame) -> pd.DataFrame:
    """By year: the `mean` of PSMSL's monthly means, each weighted by its days; `months`, and the other counts."""
    days = (monthly.index.days_in_month - monthly["missing_days"]).where(monthly["mean_psmsl"].notna(), 0)
    parts = {"total": monthly["mean_psmsl"] * days, "days": days, "months": monthly["mean_psmsl"].notna()}
    years = monthly.assign(**parts).groupby(monthly.index.year.astype(int).rename("year")).sum()
    days_in_year = pd.to_datetime(years.index.astype(str)).is_leap_year + 365
    return pd.DataFrame(
        {
            "mean": (years["total"] / years["days"]).where(years["months"] >= LEAST_MONTHS),
            "months": years["months"],
            "missing_days": days_in_year - years["days"],
            "observed_hours": years["observed_hours"],
        }
    )


def _in_short_gap(present: Array) -> Array:
    """Which hours lie between two that are present, and close together."""
    inside = np.maximum.accumulate(present) & np.maximum.accumulate(present[::-1])[::-1]
    return ~present & inside & (run_lengths(~present) <= _LONGEST_SPANNED_HOURS)


def _daily_means(hours: Array, slow_level: Array, is_observed: Array) -> pd.DataFrame:
    """Low-passed levels at noon UTC. A day needs most of the filter's weight."""
    noons = np.arange(hours[0] // HOURS_PER_DAY, hours[-1] // HOURS_PER_DAY + 1) * HOURS_PER_DAY + _NOON
    window = np.clip(noons[:, None] + _LAGS - hours[0], -1, len(hours))
    is_spanned = _in_short_gap(np.isfinite(slow_level))
    if is_spanned.any():
        slow_level = np.where(is_spanned, straight_line(slow_level), slow_level)
    values = np.append(slow_level, np.nan)[window]
    present = np.isfinite(values)
    measured = np.append(is_observed & ~is_spanned, False)[window] & present
    made = present & ~measured & ~np.append(is_spanned, False)[window]
    in_day = (_LAGS >= -_NOON) & (_LAGS < _NOON)
    enough = ~present @ np.abs(_WEIGHTS) <= _MOST_MISSING_WEIGHT * np.abs(_WEIGHTS).sum()
    share = made @ np.abs(_WEIGHTS) / np.abs(_WEIGHTS).sum()
    columns = {
        "mean": np.nan_to_num(values) @ _WEIGHTS / np.where(enough, present @ _WEIGHTS, np.nan),
        "observed_hours": measured[:, in_day].sum(axis=1),
        "reconstructed_share": np.where(enough, share, np.nan),
    }
    return pd.DataFrame(columns, pd.Index(to_times(noons), name="day"))


def _monthly_means(daily: pd.DataFrame, measured: pd.Series) -> pd.DataFrame:
    """UHSLC's `mean` is of the `daily` means. PSMSL's, and `missing_days`, are of those `measured` without any fill."""
    months, measured_months = daily.resample("MS"), measured.resample("MS")
    days = measured_months.count().index.days_in_month
    missing = days - measured_months.count()
    columns = {
        "mean": months["mean"].mean().where(days - months["mean"].count() <= MOST_MISSING_DAYS["UHSLC"]),
        "mean_psmsl": measured_months.mean().where(missing <= MOST_MISSING_DAYS["PSMSL"]),
        "missing_days": missing,
        "observed_hours": months["observed_hours"].sum(),
        "reconstructed_share": months["reconstructed_share"].mean(),
    }
    return pd.DataFrame(columns).rename_axis("month")
