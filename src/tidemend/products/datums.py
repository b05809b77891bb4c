"""Tidal datums, each with a value or the reason why it is withheld."""

from dataclasses import dataclass

import numpy as np
import pandas as pd
from scipy.signal import find_peaks

from tidemend.products.character import character
from tidemend.records.arrays import Array
from tidemend.records.censoring import Bias
from tidemend.records.hours import HOURS_PER_DAY, HOURS_PER_YEAR, TIDAL_DAY_HOURS, hour_of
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


@dataclass(frozen=True)
class Datums:
    table: pd.DataFrame  # by datum: mean, and the reason where it is withheld
    epoch: tuple[int, int]  # first and last hour
    observed_hours: int
    reconstructed_share: float
    is_chosen: bool  # its HAT and LAT then stand on the epoch's mean level, and otherwise on the tide table's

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
        table = pd.DataFrame({"mean": np.nan, "withheld": reason}, list(DATUMS))
    else:
        table = _withhold(_values(hours, level, tide, is_chosen=bool(epoch)), hours, level, tide, biases)
    share = 1 - observed / np.isfinite(level).sum() if observed else 0.0
    return Datums(table.rename_axis("datum"), (first, last), observed, float(share), bool(epoch))


def _values(hours: Array, level: Array, tide: Tide, *, is_chosen: bool) -> dict[str, float]:
    shift = float(np.nanmean(level - tide.predict(hours)))  # from the residual, so that no missing season biases it
    cycle = predicted_extremes(tide, min(hours[0], hours[-1] - _EPOCH_HOURS), hours[-1])
    values = {"MSL": tide.mean + shift} | {name: value + shift for name, value in _springs_and_neaps(cycle).items()}
    values |= {"HAT": cycle["level"].max() + shift * is_chosen, "LAT": cycle["level"].min() + shift * is_chosen}
    turns = cycle[cycle["hour"] >= hours[0]]
    turns = turns.assign(measured=measured_extremes(hours, level, turns)["top"])
    for sign, of_all, of_each_day in ((1, "MHW", "MHHW"), (-1, "MLW", "MLLW")):
        own = turns[turns["is_high"] == (sign > 0)]
        by_day = (sign * own["measured"]).groupby(own["hour"] // TIDAL_DAY_HOURS)
        values[of_all], values[of_each_day] = own["measured"].mean(), sign * by_day.max(skipna=False).mean()
    return values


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


def _withhold(values: dict[str, float], hours: Array, level: Array, tide: Tide, biases: Bias) -> pd.DataFrame:
    table = pd.DataFrame({"mean": pd.Series(values).reindex(list(DATUMS)), "withheld": ""})
    table.loc[table["mean"].isna(), "withheld"] = "the record shows too few such tides"
    if np.isfinite(level).sum() < _LEAST_DAYS_FOR_EXTREMES * HOURS_PER_DAY or "SA" not in tide.names:
        table.loc[["HAT", "LAT"], "withheld"] = "it needs a year of observations, to separate the seasonal constituents"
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
