"""Tidal datums, each with a value or the reason why it is withheld."""

from dataclasses import dataclass

import numpy as np
import pandas as pd

from tidemend.series import HOURS_PER_YEAR, Array, run_lengths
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
_EPOCH_HOURS = 19 * HOURS_PER_YEAR
_LEAST_DAYS, _LEAST_DAYS_FOR_EXTREMES = 180, 330
_TIDAL_DAY_HOURS = 24.8412


@dataclass(frozen=True)
class Datums:
    table: pd.DataFrame  # by datum: mean, and the reason where it is withheld
    epoch: tuple[int, int]  # first and last hour
    observed_hours: int
    reconstructed_share: float

    @property
    def completeness(self) -> float:
        return self.observed_hours / (self.epoch[1] - self.epoch[0] + 1)


def tidal_datums(hours: Array, level: Array, observed: Array, tide: Tide, *, censored: bool) -> Datums:
    """Over the last 19 years of `level`, which is NaN in hours that may not be used."""
    usable = np.flatnonzero(np.isfinite(level))
    usable = usable[usable > usable[-1] - _EPOCH_HOURS] if len(usable) else np.arange(len(hours))
    hours, level, observed = (values[usable[0] : usable[-1] + 1] for values in (hours, level, observed))
    observed = observed & np.isfinite(level)
    days = observed.sum() / 24
    values: dict[str, float] = {}
    reasons = dict.fromkeys(DATUMS, f"only {days:.0f} days are observed on a trusted datum; it needs {_LEAST_DAYS}")
    if days >= _LEAST_DAYS:
        values, reasons = _values(hours, np.where(observed | (not censored), level, np.nan), tide, days, censored)
    table = pd.DataFrame(
        {
            "mean": [np.nan if d in reasons else values[d] for d in DATUMS],
            "withheld": [reasons.get(d, "") for d in DATUMS],
        },
        pd.Index(list(DATUMS), name="datum"),
    )
    share = 1 - observed.sum() / np.isfinite(level).sum() if observed.any() else 0.0
    return Datums(table, (int(hours[0]), int(hours[-1])), int(observed.sum()), float(share))


def _values(
    hours: Array, level: Array, tide: Tide, days: float, censored: bool
) -> tuple[dict[str, float], dict[str, str]]:
    residual = level - tide.predict(hours)
    msl = tide.mean + float(np.nanmean(residual))  # so that a missing season does not bias it
    turns = predicted_extremes(tide, hours[0], hours[-1])
    turns["measured"] = measured_extremes(hours, level, turns)
    working = run_lengths(np.isnan(level))[turns["hour"].to_numpy(int) - hours[0]] <= 24
    cycle = predicted_extremes(tide, hours[-1] - _EPOCH_HOURS, hours[-1])["level"] + msl - tide.mean
    values, reasons = {"MSL": msl, "HAT": cycle.max(), "LAT": cycle.min()}, dict[str, str]()
    if days < _LEAST_DAYS_FOR_EXTREMES or "SA" not in tide.names:
        reasons |= dict.fromkeys(
            ("HAT", "LAT"), "it needs a year of observations, to separate the seasonal constituents"
        )
    for sign, mean, daily in ((1, "MHW", "MHHW"), (-1, "MLW", "MLLW")):
        own = turns["is_high"] == (sign > 0)
        by_day = (sign * turns["measured"][own]).groupby(turns["hour"][own] // _TIDAL_DAY_HOURS)
        values[mean], values[daily] = turns["measured"][own].mean(), sign * by_day.max(skipna=False).mean()
        if censored and not (sign > 0 and turns["measured"][own & working].notna().mean() >= 0.9):
            reasons |= dict.fromkeys(
                (mean, daily, "MSL", "HAT", "LAT"), "the gaps depend on the tide or the hour, which would bias it"
            )
    if np.std(tide.of_species(1, 2).predict(hours)) < max(0.02, 0.5 * np.nanstd(residual)):
        reasons |= dict.fromkeys(DATUMS.keys() - {"MSL"}, "the tide is small beside the other changes of level")
    return values, {d: "the record shows too few such tides" for d in DATUMS if np.isnan(values[d])} | reasons
