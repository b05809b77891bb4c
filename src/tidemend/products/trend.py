"""The trend of mean sea level, by NOAA's method."""

from dataclasses import dataclass

import numpy as np
import pandas as pd
from scipy import stats

from tidemend.records.arrays import Array

LEAST_YEARS = 10  # a shorter record shows the ocean's swings, and its interval misses the slower ones
_LEAST_MONTHS = 8 * LEAST_YEARS
_MONTHS_PER_YEAR = 12
_MOST_AUTOCORRELATION = 0.99


@dataclass(frozen=True)
class Trend:
    """Rates are in metres a year, and NaN if it is withheld."""

    rate: float = np.nan
    margin: float = np.nan  # the half-width of its 95% interval
    autocorrelation: float = np.nan  # of the residuals, from one month to the next
    months: int = 0
    span: str = ""
    withheld: str = ""


def sea_level_trend(monthly: pd.Series) -> Trend:
    """The least-squares line through the mean levels in metres of consecutive months, with a mean for each season.

    Its standard error is multiplied by √((1 + ρ) / (1 − ρ)), where ρ is the residuals' lag-1 autocorrelation.
    """
    means = monthly.dropna()
    years = (means.index.year + (means.index.month - 1 / 2) / _MONTHS_PER_YEAR).to_numpy()
    if lack := _lack(years):
        return Trend(months=len(means), withheld=f"the record is too short: {lack}")
    table = pd.DataFrame({"year": years, "level": means})
    anomalies = table - table.groupby(means.index.month).transform("mean")
    spread = (anomalies["year"] ** 2).sum()
    rate = (anomalies["year"] * anomalies["level"]).sum() / spread
    residuals = (anomalies["level"] - rate * anomalies["year"]).reindex(monthly.index)
    autocorrelation = float(np.clip(np.nan_to_num(residuals.autocorr()), 0, _MOST_AUTOCORRELATION))
    inflation, freedom = (1 + autocorrelation) / (1 - autocorrelation), len(means) - _MONTHS_PER_YEAR - 1
    standard_error = np.sqrt((residuals**2).sum() / freedom / spread * inflation)
    margin = stats.t.ppf(0.975, max(1, freedom / inflation)) * standard_error
    span = f"{means.index[0]:%Y-%m} to {means.index[-1]:%Y-%m}"
    return Trend(float(rate), float(margin), autocorrelation, len(means), span)


def _lack(years: Array) -> str:
    """What monthly means at these times lack for a trend, or nothing."""
    if len(years) < _LEAST_MONTHS:
        return f"it needs {_LEAST_MONTHS} monthly means, and has {len(years)}"
    months = round(np.ptp(years) * _MONTHS_PER_YEAR) + 1
    if months < LEAST_YEARS * _MONTHS_PER_YEAR - 1:
        return f"its monthly means span {months / _MONTHS_PER_YEAR:.1f} years, and must span {LEAST_YEARS}"
    return ""
