"""The peaks of a record's storms, and the highest of each year."""

import numpy as np
import pandas as pd

from tidemend.records.arrays import Array
from tidemend.records.hours import HOURS_PER_DAY, hour_of, to_times
from tidemend.records.spans import highest_between, nearest_index

STORM_DAYS = 3  # a lower peak so near a higher one belongs to the same storm
_MOST_EXPECTED_HOURS = 0.2  # above a year's maximum, in its gaps: about one chance in ten, as a storm's top lasts two


def years_of(hours: Array) -> Array:
    return to_times(hours).astype("datetime64[Y]").astype(int) + 1970


def whole_years(hours: Array) -> Array:
    """Every hour of the calendar years that `hours` touch."""
    first, last = years_of(hours[[0, -1]])
    return np.arange(int(hour_of(f"{first}-01-01")), int(hour_of(f"{last + 1}-01-01")))


def daily_maxima(readings: pd.Series) -> pd.DataFrame:
    """The `hour` and the `level` of each day's highest, from levels by their sorted hours."""
    hours, level = readings.index.to_numpy(), readings.to_numpy()
    first_of_day = np.flatnonzero(np.diff(hours // HOURS_PER_DAY, prepend=-np.inf))
    at = highest_between(level, np.r_[first_of_day, len(hours)])
    return pd.DataFrame({"hour": hours[at], "level": level[at]})


def storm_peaks(candidates: pd.DataFrame) -> pd.DataFrame:
    """The rows whose `level` is the highest within `STORM_DAYS` of their `hour`, in time order, with their `year`."""
    candidates = candidates.sort_values("hour", kind="stable")
    level = candidates["level"].set_axis(to_times(candidates["hour"]))
    highest = level.rolling(f"{2 * STORM_DAYS}D", center=True, closed="both").max()
    peaks = candidates[(level == highest).to_numpy()]
    is_repeated = peaks["hour"].diff() <= STORM_DAYS * HOURS_PER_DAY
    return peaks[~is_repeated].assign(year=lambda rows: years_of(rows["hour"].to_numpy())).reset_index(drop=True)


def highest_of_each_year(peaks: pd.DataFrame) -> pd.DataFrame:
    return peaks.loc[peaks.groupby("year")["level"].idxmax()].set_index("year")


def spacing_by_year(readings: pd.Series) -> pd.Series:
    """The usual hours between two readings, up to one."""
    hours = readings.index.to_numpy()
    return pd.Series(np.diff(hours, append=np.inf)).groupby(years_of(hours)).median().clip(upper=1)


def thinned(readings: pd.Series, step_hours: float) -> pd.Series:
    """The readings that a gauge would have taken which reads at that step."""
    hours = readings.index.to_numpy()
    steps = pd.unique(np.round(hours / step_hours)) * step_hours
    return readings.iloc[pd.unique(nearest_index(hours, steps))]


def may_lie_in_gap(maxima: pd.Series, hourly: pd.DataFrame) -> pd.Series:
    """By year: whether a higher level than its maximum may have come while the gauge did not read.

    `hourly` has every hour of those years: its `year`, and in metres the `observed` level, the `expected` one from
    the tide, and the `upper` end of a fill's interval.
    """
    maximum, is_missing = maxima.reindex(hourly["year"]).to_numpy(), hourly["observed"].isna()
    surges = np.sort((hourly["observed"] - hourly["expected"]).dropna())
    chance = 1 - np.searchsorted(surges, maximum - hourly["expected"]) / len(surges)
    is_likely = (chance * is_missing).groupby(hourly["year"]).sum() > _MOST_EXPECTED_HOURS
    is_possible = ((hourly["upper"] > maximum) & is_missing).groupby(hourly["year"]).any()
    return is_likely | is_possible
