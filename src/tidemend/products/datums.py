"""Tidal datums, each with a value or the reason why it is withheld."""

from dataclasses import dataclass

import numpy as np
import pandas as pd
from scipy.signal import find_peaks

from tidemend.products.character import character
from tidemend.records.arrays import Array
from tidemend.records.censoring import Bias
from tidemend.records.hours import HOURS_PER_DAY, HOURS_PER_MONTH, HOURS_PER_YEAR, TIDAL_DAY_HOURS, hour_of
from tidemend.tides import seasons
from tidemend.tides.basis import Species
from tidemend.tides.extremes import measured_extremes, predicted_extremes
from tidemend.tides.fit import Tide

DATUMS = {
    "HAT": "highest astronomical tide",
    "MHWS": "mean high water of springs",
    "MHHW": "mean higher high water",
    "MHW": "mean high water",
    "MHWN": "mean high water of neaps",
    "MSL": "mean sea level",
    "MLWN": "mean low water of neaps",
    "MLW": "mean low water",
    "MLLW": "mean lower low water",
    "MLWS": "mean low water of springs",
    "LAT": "lowest astronomical tide",
}
_EPOCH_HOURS = 19 * HOURS_PER_YEAR  # a whole cycle of the Moon's node
_LEAST_DAYS = 180  # a cycle from solstice to equinox and back
_LEAST_DAYS_FOR_EXTREMES = 330  # HAT and LAT need the seasonal constituents
_LEAST_SHARE_OF_EPOCH = 0.5  # of one that was chosen
_OF_SPRINGS_AND_NEAPS = ["MHWS", "MHWN", "MLWN", "MLWS"]
_BIASED = {
    Bias.MEANS: ["MSL", "HAT", "LAT", *_OF_SPRINGS_AND_NEAPS],  # the fitted tide and its mean go with them
    Bias.HIGH_WATERS: ["HAT", "MHHW", "MHW", "MHWS", "MHWN"],
    Bias.LOW_WATERS: ["MLW", "MLLW", "LAT", "MLWN", "MLWS"],
}
# A smaller standard deviation of the tide, in metres or against the residual's, gives turns that are mostly weather.
_LEAST_TIDE_M, _LEAST_TIDE_SHARE = 0.02, 0.5
_MOST_FORM_FACTOR = 1.5  # beyond it the range follows the Moon's declination, and not its phase
_LEAST_TIDES_BETWEEN_SPRINGS = 20  # of about 28
_YEARLY_SHARE, _YEARLY_M = 0.6, 0.03  # annual means vary by this share of what monthly ones do, and by so much at least
_SEASONS_M = 0.1  # what one season's mean level may differ from the year's, on most coasts


@dataclass(frozen=True)
class Datums:
    table: pd.DataFrame  # by datum: mean, and the reason where it is withheld
    epoch: tuple[int, int]  # first and last hour
    observed_hours: int
    reconstructed_share: float
    is_chosen: bool  # its HAT and LAT then stand on the epoch's mean level, and otherwise on the tide table's
    unseen_months: str  # in words, or nothing
    expected_error: float  # metres RMS, against the mean datums of the 19 whole years around the epoch

    @property
    def completeness(self) -> float:
        return self.observed_hours / (self.epoch[1] - self.epoch[0] + 1)


def tidal_datums(
    hours: Array,
    level: Array,
    is_observed: Array,
    tide: Tide,
    *,
    biases: Bias,
    epoch: tuple[int, int] | None = None,
    doubt: str = "",
) -> Datums:
    """The datums of a `level` in metres on consecutive `hours`, which is NaN where it may not be used.

    The `epoch` is a first and a last hour, by default of the last 19 years. A `doubt` withholds a chosen one.
    """
    usable = hours[np.isfinite(level)] if np.isfinite(level).any() else hours
    first, last = epoch or (int(usable[usable > usable[-1] - _EPOCH_HOURS][0]), int(usable[-1]))
    inside = (hours >= first) & (hours <= last)
    hours, level = hours[inside], level[inside]
    observed = int((is_observed[inside] & np.isfinite(level)).sum())
    needed = max(_LEAST_DAYS, _LEAST_SHARE_OF_EPOCH * (last - first) / HOURS_PER_DAY if epoch else 0)
    reason = doubt if epoch else ""
    if not reason and observed < needed * HOURS_PER_DAY:
        reason = f"only {observed / HOURS_PER_DAY:,.0f} days are observed on a trusted datum; it needs {needed:,.0f}"
    if reason:
        table, unseen, error = pd.DataFrame({"mean": np.nan, "withheld": reason}, list(DATUMS)), "", np.nan
    else:
        cycle = predicted_extremes(tide, min(hours[0], hours[-1] - _EPOCH_HOURS), hours[-1])
        table = _withhold(_values(hours, level, tide, cycle, is_chosen=bool(epoch)), hours, level, tide, biases)
        known = np.isfinite(level)
        unseen, error = seasons.unseen_months(hours[known]), _expected_error(hours[known], level[known], tide, cycle)
    share = 1 - observed / np.isfinite(level).sum() if observed else 0.0
    return Datums(table.rename_axis("datum"), (first, last), observed, float(share), bool(epoch), unseen, error)


def _values(hours: Array, level: Array, tide: Tide, cycle: pd.DataFrame, *, is_chosen: bool) -> dict[str, float]:
    """`cycle` has the predicted turns of 19 years or more."""
    shift = float(np.nanmean(level - tide.predict(hours)))  # so that a season with more gaps does not count for less
    values = {"MSL": tide.mean + shift} | {name: value + shift for name, value in _springs_and_neaps(cycle).items()}
    values |= {"HAT": cycle["level"].max() + shift * is_chosen, "LAT": cycle["level"].min() + shift * is_chosen}
    cycle = cycle.assign(measured=measured_extremes(hours, level, cycle)["top"])
    for sign, of_all, of_each_day in ((1, "MHW", "MHHW"), (-1, "MLW", "MLLW")):
        turns = cycle[cycle["is_high"] == (sign > 0)]
        measured, predicted = sign * turns["measured"], sign * turns["level"]
        # The record's tides lie at one place in the 19 years. The prediction says what that place adds to them.
        alike = predicted.where(measured.notna())
        values[of_all] = sign * (measured.mean() - alike.mean() + predicted.mean())
        higher = [_mean_higher(turns["hour"], each) for each in (measured, alike, predicted)]
        values[of_each_day] = sign * (higher[0] - higher[1] + higher[2])
    return values


def _mean_higher(hours: pd.Series, highs: pd.Series) -> float:
    """The mean of each day's higher high water. Every two that follow each other count, so no day has to begin.

    Two that are most of a day apart are each their day's only one.
    """
    apart, pairs = hours.diff(), highs.rolling(2)
    higher = pairs.max().where(apart < TIDAL_DAY_HOURS * 3 / 4, pairs.mean())
    return float((higher * apart).sum() / apart.where(higher.notna()).sum()) if higher.count() else np.nan


def _springs_and_neaps(turns: pd.DataFrame) -> dict[str, float]:
    """The means of two successive predicted tides, where their range is greatest in each fortnight, and least."""
    highs, lows = (
        turns["level"][turns["is_high"] == is_high].rolling(2).mean().to_numpy()[1:] for is_high in (True, False)
    )
    ranges = highs[: len(lows)] - lows[: len(highs)]
    values: dict[str, float] = {}
    for sign, suffix in ((1, "S"), (-1, "N")):
        at = find_peaks(sign * ranges, distance=_LEAST_TIDES_BETWEEN_SPRINGS)[0]
        values |= {f"MHW{suffix}": highs[at].mean(), f"MLW{suffix}": lows[at].mean()} if len(at) else {}
    return values


def _expected_error(hours: Array, level: Array, tide: Tide, cycle: pd.DataFrame) -> float:
    """From the years and the seasons that the observations lack, and from their reduction to 19 years."""
    monthly = pd.Series(level - tide.daily_and_faster(hours)).groupby(hours // HOURS_PER_MONTH).mean().std()
    unseen = seasons.unseen_share(hours)
    seen_hours = max(len(hours) / (1 - unseen), HOURS_PER_YEAR)
    yearly = max(_YEARLY_SHARE * monthly, _YEARLY_M)
    of_years = yearly * np.sqrt(max(0, HOURS_PER_YEAR / seen_hours - HOURS_PER_YEAR / _EPOCH_HOURS))
    highs = cycle[cycle["is_high"]]
    reduction = highs["level"].mean() - highs["level"][highs["hour"].between(hours[0], hours[-1])].mean()
    # In a shallow sea, friction takes up to half of the 19-year cycle that the prediction has.
    return float(np.linalg.norm([of_years, unseen * max(monthly, _SEASONS_M), np.nan_to_num(reduction) / 2]))


def _withhold(values: dict[str, float], hours: Array, level: Array, tide: Tide, biases: Bias) -> pd.DataFrame:
    table = pd.DataFrame({"mean": pd.Series(values).reindex(list(DATUMS)), "withheld": ""})
    table.loc[table["mean"].isna(), "withheld"] = "the record shows too few such tides"
    is_a_year = np.isfinite(level).sum() >= _LEAST_DAYS_FOR_EXTREMES * HOURS_PER_DAY
    if not is_a_year or "SA" not in tide.names or seasons.unseen_share(hours[np.isfinite(level)]) > 1 / 6:
        table.loc[["HAT", "LAT"], "withheld"] = "it needs a year of observations in all seasons, for the seasonal tides"
    if not float(character(tide).get("form_factor", np.inf)) <= _MOST_FORM_FACTOR:
        table.loc[_OF_SPRINGS_AND_NEAPS, "withheld"] = "it needs a tide that is mainly semidiurnal"
    for bias in biases:
        table.loc[_BIASED[bias], "withheld"] = "the gaps depend on the tide or the hour, which would bias it"
    tidal_deviation = np.std(tide.of_species(Species.DIURNAL, Species.SEMIDIURNAL).predict(hours))
    if tidal_deviation < max(_LEAST_TIDE_M, _LEAST_TIDE_SHARE * np.nanstd(level - tide.predict(hours))):
        table.loc[table.index.drop("MSL"), "withheld"] = "the tide is small beside the other changes of level"
    return table.assign(mean=table["mean"].where(table["withheld"] == ""))


def epoch_of_years(first: int, last: int) -> tuple[int, int]:
    return int(hour_of(f"{first}-01-01")), int(hour_of(f"{last + 1}-01-01")) - 1
