"""A station's highest or lowest waters: which peaks count, and the return levels that follow from them.

Low waters are turned upside down, and are then treated as high ones.
"""

from dataclasses import dataclass, field, replace

import numpy as np
import pandas as pd

from tidemend.catalog.extremes import Extremes
from tidemend.products import peaks as storms
from tidemend.products.return_levels import Fit, Sample
from tidemend.products.trend import Trend
from tidemend.records.hours import HOURS_PER_YEAR, MINUTES_PER_HOUR, hour_of, iso
from tidemend.records.spans import nearest_index

HIGH, LOW = 1, -1
LEAST_YEARS, LEAST_SHARE_OF_YEAR = 10, 0.75
_RETURN_PERIODS = np.array([2, 5, 10, 20, 25, 50, 100, 200])
_MOST_PERIOD_PER_YEAR = 4  # a record says little of periods that are more times as long as itself
_HIGHEST_SURGE_M = 10  # a known peak that lies farther beyond the readings is in other units, or on another datum
_PEAK = {"hour": float, "level": float, "adjusted": float, "is_doubted": bool, "is_known": bool, "note": str}


@dataclass(frozen=True)
class Observations:
    """A record as its extremes need it. Levels are in metres."""

    readings: pd.Series  # by their hours, at their own resolution, with the doubted ones
    sound_readings: pd.Series  # without them
    hourly: pd.DataFrame  # by every hour of its years: `year`, `observed`, `expected`, and a fill's `lower` and `upper`

    def upside_down(self) -> "Observations":
        levels = -self.hourly.drop(columns="year").rename(columns={"lower": "upper", "upper": "lower"})
        return Observations(-self.readings, -self.sound_readings, levels.assign(year=self.hourly["year"]))


@dataclass(frozen=True)
class ReturnLevels:
    """Levels are in metres. The return levels and the `adjusted` peaks stand on the reference year's mean level."""

    # By year: the extreme reading's `level`, `hour` and `is_doubted`, the `observed_share` and `may_lie_in_gap`, and
    # the `known` peak. The `adjusted` one is NaN if the year was left out.
    years: pd.DataFrame
    reference_year: int
    withheld: str = ""
    # By return period: the `level`, its interval from `lower` to `upper`, and the `level_without_doubted`.
    table: pd.DataFrame = field(default_factory=lambda: pd.DataFrame(columns=["level", "lower", "upper"], dtype=float))
    peaks: pd.DataFrame = field(default_factory=lambda: pd.DataFrame(columns=list(_PEAK)).astype(_PEAK))  # those fitted
    method: dict[str, float] = field(default_factory=dict)  # the figures that say how they were fitted

    def upside_down(self) -> "ReturnLevels":
        years, peaks = self.years.copy(), self.peaks.copy()
        years[["level", "known", "adjusted"]] *= -1
        peaks[["level", "adjusted"]] *= -1
        table = -self.table.assign(lower=self.table["upper"], upper=self.table["lower"])
        method = {name: -value if name == "threshold" else value for name, value in self.method.items()}
        return replace(self, years=years, table=table, peaks=peaks, method=method)


def return_levels(observations: Observations, side: int, settings: Extremes, trend: Trend, doubt: str) -> ReturnLevels:
    """Those of the `HIGH` or the `LOW` waters. With a `doubt` they are withheld, and only the years are given."""
    known = _known_peaks(settings, side, mean_level=float(observations.hourly["observed"].mean()))
    observations = observations if side == HIGH else observations.upside_down()
    years = _years(observations, known)
    is_mostly_observed = years["observed_share"] >= min(1 / 2, years["observed_share"].max())
    found = ReturnLevels(years, int(years.index[is_mostly_observed][-1]), doubt or _why_not(years, known))
    if not found.withheld:
        found = _fitted(found, observations, known, settings, side * trend.rate)
    return found if side == HIGH else found.upside_down()


def in_design_year(found: ReturnLevels, trend: Trend, year: int) -> pd.DataFrame:
    """The `level`, `lower` and `upper`, if the trend goes on. The interval takes in that of the trend."""
    table, years = found.table, year - found.reference_year
    level = table["level"] + trend.rate * years
    below, above = (np.hypot(table[end] - table["level"], trend.margin * years) for end in ("lower", "upper"))
    return pd.DataFrame({"level": level, "lower": level - below, "upper": level + above})


def _known_peaks(settings: Extremes, side: int, mean_level: float) -> pd.DataFrame:
    """Those on that side of the mean level."""
    rows = [
        (hour_of(peak.time), side * peak.level, np.nan, False, True, peak.note)
        for peak in settings.known_peaks
        if side * (peak.level - mean_level) > 0
    ]
    return pd.DataFrame(rows, columns=list(_PEAK)).astype(_PEAK)


def _storms(readings: pd.Series, observations: Observations, known: pd.DataFrame) -> pd.DataFrame:
    daily, sound = storms.daily_maxima(readings), observations.sound_readings.index.to_numpy()
    is_doubted = sound[nearest_index(sound, daily["hour"].to_numpy())] != daily["hour"]
    daily = daily.assign(is_doubted=is_doubted, is_known=False, note="")
    return storms.storm_peaks(pd.concat([daily, known]))


def _years(observations: Observations, known: pd.DataFrame) -> pd.DataFrame:
    hourly = observations.hourly
    read = storms.highest_of_each_year(_storms(observations.readings, observations, known[:0]))
    highest_known = known["level"].groupby(storms.years_of(known["hour"].to_numpy())).max()
    index = read.index.union(highest_known.index)
    columns = {
        "level": read["level"],
        "hour": read["hour"],
        "is_doubted": read["is_doubted"].reindex(index, fill_value=False),
        "observed_share": hourly["observed"].notna().groupby(hourly["year"]).mean().reindex(index, fill_value=0),
        "may_lie_in_gap": storms.may_lie_in_gap(read["level"], hourly).reindex(index, fill_value=False),
        "known": highest_known,
        "adjusted": np.nan,
    }
    return pd.DataFrame(columns, index)


def _why_not(years: pd.DataFrame, known: pd.DataFrame) -> str:
    whole = years["level"][years["observed_share"] >= LEAST_SHARE_OF_YEAR]
    if len(whole) < LEAST_YEARS:
        needs = f"{LEAST_YEARS} years that are {LEAST_SHARE_OF_YEAR:.0%} observed"
        return f"the record is too short: it needs {needs}, and has {len(whole)}"
    if not np.ptp(whole):
        return "every year has the same extreme, as where a gauge stops at a limit"
    for peak in known[known["level"] > years["level"].max() + _HIGHEST_SURGE_M].itertuples():
        return (
            f"the known peak of {iso(peak.hour)[:10]} is over {_HIGHEST_SURGE_M} m beyond every reading. "
            "Give it in metres on the station's datum"
        )
    return ""


def _fitted(
    found: ReturnLevels, observations: Observations, known: pd.DataFrame, settings: Extremes, rate: float
) -> ReturnLevels:
    """`rate` is the trend, in metres a year."""
    share = found.years["observed_share"]
    # Denser readings come nearer to each peak, so they are thinned to those of the year that has the sparsest.
    step = float(storms.spacing_by_year(observations.readings)[share.index[share >= LEAST_SHARE_OF_YEAR]].max())
    middle_of_reference = hour_of(f"{found.reference_year}-07-02")

    def adjusted_storms(readings: pd.Series) -> pd.DataFrame:
        peaks = _storms(storms.thinned(readings, step), observations, known)
        return peaks.assign(adjusted=peaks["level"] + rate * (middle_of_reference - peaks["hour"]) / HOURS_PER_YEAR)

    peaks = _of_years_that_count(adjusted_storms(observations.readings), share)
    maxima = storms.highest_of_each_year(peaks)
    periods = _RETURN_PERIODS[_MOST_PERIOD_PER_YEAR * len(maxima) >= _RETURN_PERIODS]
    fitted, fit, method = _fit(peaks, share, settings)
    without_doubted = fit
    if fitted["is_doubted"].any():
        _, without_doubted, _ = _fit(
            _of_years_that_count(adjusted_storms(observations.sound_readings), share), share, settings
        )
    return replace(
        found,
        years=found.years.assign(adjusted=maxima["adjusted"]),
        table=fit.table(periods).assign(level_without_doubted=without_doubted.level(periods)),
        peaks=fitted[list(_PEAK)],
        method=method | {"shape": fit.shape, "step_minutes": round(step * MINUTES_PER_HOUR, 2)},
    )


def _of_years_that_count(peaks: pd.DataFrame, observed_share: pd.Series) -> pd.DataFrame:
    """Those of the years that are observed well enough, or have a known peak.

    A storm may stop the gauge for months. So a year also counts if it saw more than nine in ten whole years did.
    """
    years = storms.highest_of_each_year(peaks)
    is_whole = observed_share.reindex(years.index) >= LEAST_SHARE_OF_YEAR
    counts = is_whole | years["is_known"] | (years["adjusted"] > years["adjusted"][is_whole].quantile(0.9))
    return peaks[peaks["year"].isin(years.index[counts])]


def _fit(peaks: pd.DataFrame, share: pd.Series, settings: Extremes) -> tuple[pd.DataFrame, Fit, dict[str, float]]:
    """The peaks that the method takes, their fit, and what else says how it was made."""
    years, method = pd.Index(peaks["year"].unique()), dict[str, float]()
    if settings.distribution == "pot":
        observed_years = float(share.reindex(years).sum())
        count = min(round(settings.storms_a_year * observed_years), len(peaks) - 1)
        highest = peaks.nlargest(count + 1, "adjusted")
        fitted, threshold = highest[:-1].sort_index(), float(highest["adjusted"].iloc[-1])
        sample = Sample.over_threshold(fitted["adjusted"].to_numpy(), threshold, observed_years)
        method = {"threshold": threshold, "observed_years": round(observed_years, 2)}
    else:
        fitted = storms.highest_of_each_year(peaks)
        sample = Sample.of_annual_maxima(fitted["adjusted"].to_numpy())
    # A flood from before the gauge is remembered because it was the greatest in all those years.
    first_read = share.index[share > 0][0]
    if unread_years := len(pd.RangeIndex(years[0], first_read).difference(years)):
        sample, method["historic_years"] = sample.with_history(unread_years), unread_years
    return fitted, Fit.of(sample, has_shape=settings.distribution != "gumbel"), method
