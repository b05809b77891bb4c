"""Annual maxima, and the levels that return once in so many years."""

from dataclasses import dataclass, field

import numpy as np
import pandas as pd
from scipy import stats

from tidemend.products.trend import Trend
from tidemend.records.arrays import Array
from tidemend.records.hours import HOURS_PER_YEAR, hour_of, to_times

LEAST_YEARS, LEAST_SHARE_OF_YEAR = 10, 0.75
_RETURN_PERIODS = np.array([2, 5, 10, 20, 25, 50, 100, 200])
_MOST_PERIOD_PER_YEAR = 4  # a record says little of periods that are more times as long as itself
_MOST_EXPECTED_HOURS = 0.2  # above a year's maximum, in its gaps: about one chance in ten, as a storm's top lasts two
_MOST_SHAPE = 0.7  # beyond it a tail has no variance, or the likelihood no maximum
_GRID_POINTS, _GRID_REACH = 41, 5  # for each parameter; and in scales over the root of the number of maxima


@dataclass(frozen=True)
class ReturnLevels:
    table: pd.DataFrame = field(default_factory=lambda: pd.DataFrame(columns=["level", "lower", "upper"], dtype=float))
    distribution: str = ""
    withheld: str = ""


def annual_maxima(readings: pd.Series, hourly: pd.DataFrame) -> pd.DataFrame:
    """By calendar year: the `maximum` of the `readings`, its `hour`, the `observed_share`, and `may_lie_in_gap`.

    `hourly` is indexed by every hour of those years. It has, in metres, the sound `observed` level, the `expected` one
    from the tide, and the highest that is `possible` from a fill's interval or a doubtful reading.
    """
    by_year = readings.groupby(_years(readings.index.to_numpy()))
    table = pd.DataFrame({"maximum": by_year.max(), "hour": by_year.idxmax()}).rename_axis("year")
    years, is_missing = _years(hourly.index.to_numpy()), hourly["observed"].isna()
    maximum = table["maximum"].reindex(years).to_numpy()
    surges = np.sort((hourly["observed"] - hourly["expected"]).dropna())
    chance = 1 - np.searchsorted(surges, maximum - hourly["expected"]) / len(surges)
    is_likely = (chance * is_missing).groupby(years).sum() > _MOST_EXPECTED_HOURS
    is_possible = ((hourly["possible"] > maximum) & is_missing).groupby(years).any()
    return table.assign(observed_share=(~is_missing).groupby(years).mean(), may_lie_in_gap=is_likely | is_possible)


def whole_years(hours: Array) -> Array:
    """Every hour of the calendar years that `hours` touch."""
    first, last = _years(hours[[0, -1]])
    return np.arange(int(hour_of(f"{first}-01-01")), int(hour_of(f"{last + 1}-01-01")))


def _years(hours: Array) -> Array:
    return to_times(hours).astype("datetime64[Y]").astype(int) + 1970


def reference_year(maxima: pd.DataFrame) -> int:
    """The last that is observed for the most part."""
    return int(maxima.index[maxima["observed_share"] >= min(1 / 2, maxima["observed_share"].max())][-1])


def adjusted_maxima(maxima: pd.DataFrame, trend: Trend) -> pd.Series:
    """Those of the years that are complete enough, raised by the trend to the mean level of the reference year."""
    middle_of_last = hour_of(f"{reference_year(maxima)}-07-02")
    raised = maxima["maximum"] + trend.rate * (middle_of_last - maxima["hour"]) / HOURS_PER_YEAR
    return raised.where(maxima["observed_share"] >= LEAST_SHARE_OF_YEAR)


def return_levels(maxima: Array) -> ReturnLevels:
    """By return period in years: the `level` in metres that a year's maximum exceeds with a chance of 1 / period.

    Gumbel's distribution or the generalized extreme value one is fitted by maximum likelihood, whichever has the lower
    AIC. The 95% interval, `lower` to `upper`, is the latter's profile likelihood, so it allows for either.
    """
    if len(maxima) < LEAST_YEARS:
        needs = f"{LEAST_YEARS} years that are {LEAST_SHARE_OF_YEAR:.0%} observed"
        return ReturnLevels(withheld=f"the record is too short: it needs {needs}, and has {len(maxima)}")
    if not np.ptp(maxima):
        return ReturnLevels(withheld="every year has the same maximum, as at a gauge's ceiling")
    periods = _RETURN_PERIODS[_MOST_PERIOD_PER_YEAR * len(maxima) >= _RETURN_PERIODS]
    location, scale = stats.gumbel_r.fit(maxima)
    grid = _parameter_grid(location, scale, len(maxima))
    on_grid = sum(stats.genextreme.logpdf(maximum, *grid) for maximum in maxima)
    start = grid[:, np.argmax(on_grid)]
    general = stats.genextreme.fit(maxima, start[0], loc=start[1], scale=start[2])
    general = general if abs(general[0]) <= _MOST_SHAPE else start
    likelihood, gumbels = (stats.genextreme.logpdf(maxima, *each).sum() for each in (general, (0, location, scale)))
    is_general = likelihood > gumbels + 1  # for its one more parameter
    level = stats.genextreme.isf(1 / periods, *(general if is_general else (0, location, scale)))
    likely = grid[:, on_grid >= likelihood - stats.chi2.ppf(0.95, 1) / 2]
    levels = np.c_[level, stats.genextreme.isf(1 / periods[:, None], *likely)]
    table = pd.DataFrame({"level": level, "lower": levels.min(axis=1), "upper": levels.max(axis=1)}, periods)
    return ReturnLevels(table, "generalized extreme value" if is_general else "Gumbel")


def _parameter_grid(location: float, scale: float, count: int) -> Array:
    """(shape, location, scale) × point, around a Gumbel fit."""
    steps = np.linspace(-1, 1, _GRID_POINTS)
    reach = _GRID_REACH / np.sqrt(count)
    axes = _MOST_SHAPE * steps, location + scale * reach * steps, scale * np.exp(reach * steps)
    return np.array(np.meshgrid(*axes)).reshape(len(axes), -1)
