"""Tidal datums, each with a value or the reason why it is withheld."""

from dataclasses import dataclass

import numpy as np
import pandas as pd

from tidemend.records.arrays import Array
from tidemend.records.censoring import Bias
from tidemend.records.hours import HOURS_PER_DAY, HOURS_PER_YEAR, TIDAL_DAY_HOURS
from tidemend.tides.basis import Species
from tidemend.tides.extremes import measured_extremes, predicted_extremes
from tidemend.tides.fit import Tide

DATUMS = {
    "HAT": "highest astronomical tide",
    "MHHW": "mean higher high water",
    "MHW": "mean high water",
    "MSL": "mean sea level",
    "MLW": "mean low water",
    "MLLW": "mean lower low water",
    "LAT": "lowest astronomical tide",
}
_EPOCH_HOURS = 19 * HOURS_PER_YEAR  # a whole cycle of the Moon's node
_LEAST_DAYS = 180  # a cycle from solstice to equinox and back
_LEAST_DAYS_FOR_EXTREMES = 330  # HAT and LAT need the seasonal constituents
_BIASED = {
    Bias.MEANS: ["MSL", "HAT", "LAT"],  # the fitted tide and its mean go with them
    Bias.HIGH_WATERS: ["HAT", "MHHW", "MHW"],
    Bias.LOW_WATERS: ["MLW", "MLLW", "LAT"],
}
# A smaller standard deviation of the tide, in metres or against the residual's, gives turns that are mostly weather.
_LEAST_TIDE_M, _LEAST_TIDE_SHARE = 0.02, 0.5


@dataclass(frozen=True)
class Datums:
    table: pd.DataFrame  # by datum: mean, and the reason where it is withheld
    epoch: tuple[int, int]  # first and last hour
    observed_hours: int
    reconstructed_share: float

    @property
    def completeness(self) -> float:
        return self.observed_hours / (self.epoch[1] - self.epoch[0] + 1)


def tidal_datums(hours: Array, level: Array, is_observed: Array, tide: Tide, *, biases: Bias) -> Datums:
    """The datums of the last 19 years of a `level` in metres on consecutive `hours`, NaN where it may not be used."""
    usable = np.flatnonzero(np.isfinite(level))
    usable = usable[usable > usable[-1] - _EPOCH_HOURS] if len(usable) else np.arange(len(hours))
    epoch = slice(usable[0], usable[-1] + 1)
    hours, level = hours[epoch], level[epoch]
    is_observed = is_observed[epoch] & np.isfinite(level)
    days = is_observed.sum() / HOURS_PER_DAY
    if days >= _LEAST_DAYS:
        table = _table(hours, level, tide, days, biases)
    else:
        reason = f"only {days:.0f} days are observed on a trusted datum; it needs {_LEAST_DAYS}"
        table = pd.DataFrame({"mean": np.nan, "withheld": reason}, list(DATUMS))
    share = 1 - is_observed.sum() / np.isfinite(level).sum() if is_observed.any() else 0.0
    return Datums(table.rename_axis("datum"), (int(hours[0]), int(hours[-1])), int(is_observed.sum()), float(share))


def _table(hours: Array, level: Array, tide: Tide, days: float, biases: Bias) -> pd.DataFrame:
    residual = level - tide.predict(hours)
    msl = tide.mean + float(np.nanmean(residual))  # so that a missing season does not bias it
    turns = predicted_extremes(tide, hours[0], hours[-1])
    turns["measured"] = measured_extremes(hours, level, turns)
    cycle = predicted_extremes(tide, hours[-1] - _EPOCH_HOURS, hours[-1])["level"] + msl - tide.mean
    values = {"MSL": msl, "HAT": cycle.max(), "LAT": cycle.min()}
    for sign, of_all, of_each_day in ((1, "MHW", "MHHW"), (-1, "MLW", "MLLW")):
        own = turns[turns["is_high"] == (sign > 0)]
        by_day = (sign * own["measured"]).groupby(own["hour"] // TIDAL_DAY_HOURS)
        values[of_all], values[of_each_day] = own["measured"].mean(), sign * by_day.max(skipna=False).mean()

    table = pd.DataFrame({"mean": values, "withheld": ""}).loc[list(DATUMS)]
    table.loc[table["mean"].isna(), "withheld"] = "the record shows too few such tides"
    if days < _LEAST_DAYS_FOR_EXTREMES or "SA" not in tide.names:
        table.loc[["HAT", "LAT"], "withheld"] = "it needs a year of observations, to separate the seasonal constituents"
    for bias in biases:
        table.loc[_BIASED[bias], "withheld"] = "the gaps depend on the tide or the hour, which would bias it"
    tidal_deviation = np.std(tide.of_species(Species.DIURNAL, Species.SEMIDIURNAL).predict(hours))
    if tidal_deviation < max(_LEAST_TIDE_M, _LEAST_TIDE_SHARE * np.nanstd(residual)):
        table.loc[table.index.drop("MSL"), "withheld"] = "the tide is small beside the other changes of level"
    return table.assign(mean=table["mean"].where(table["withheld"] == ""))
