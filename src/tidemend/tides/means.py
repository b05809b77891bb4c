"""Daily and monthly mean sea level."""

import numpy as np
import pandas as pd

from tidemend.series import Array, to_times

MOST_MISSING_DAYS = {"UHSLC": 7, "PSMSL": 15}
_LEAST_OBSERVED_HOURS = 12  # for a day to count towards a month's completeness
_LAGS = np.arange(-59, 60)
# Like UHSLC's, a filter of 119 points that passes half at a period of 60.2 h; here with Lanczos's window.
_WEIGHTS = np.sinc(2 * _LAGS / 60.2) * np.sinc(_LAGS / 60)
_WEIGHTS /= _WEIGHTS.sum()


def daily_means(hours: Array, level: Array, observed: Array, short_tide: Array) -> pd.DataFrame:
    """Low-passed levels at noon UTC, after the diurnal and faster `short_tide` is removed.

    `level` is NaN in hours that may not be used. A day needs nearly all of the filter's weight.
    """
    noons = np.arange(hours[0] // 24, hours[-1] // 24 + 1) * 24 + 12
    window = np.clip(noons[:, None] + _LAGS - hours[0], -1, len(hours))
    values = np.append(level - short_tide, np.nan)[window]
    measured, present = np.append(observed & np.isfinite(level), False)[window], np.isfinite(values)
    enough = ~present @ np.abs(_WEIGHTS) <= 0.05
    share = (present & ~measured) @ np.abs(_WEIGHTS) / np.abs(_WEIGHTS).sum()
    columns = {
        "mean": np.where(enough, np.nan_to_num(values) @ _WEIGHTS / np.maximum(present @ _WEIGHTS, 0.5), np.nan),
        "observed_hours": measured[:, (_LAGS >= -12) & (_LAGS < 12)].sum(axis=1),
        "reconstructed_share": np.where(enough, share, np.nan),
    }
    return pd.DataFrame(columns, pd.Index(to_times(noons), name="day"))


def monthly_means(daily: pd.DataFrame, *, fills_complete: bool = False) -> pd.DataFrame:
    """Means of the daily means: `mean` under UHSLC's rule and `mean_psmsl` under PSMSL's.

    `missing_days` counts observations only. With `fills_complete`, the rules also accept days that were filled.
    """
    months = daily.resample("MS")
    days = months["mean"].count().index.days_in_month
    missing = days - (daily["mean"].notna() & (daily["observed_hours"] >= _LEAST_OBSERVED_HOURS)).resample("MS").sum()
    lacking = days - months["mean"].count() if fills_complete else missing
    mean = months["mean"].mean()
    columns = {
        "mean": mean.where(lacking <= MOST_MISSING_DAYS["UHSLC"]),
        "mean_psmsl": mean.where(lacking <= MOST_MISSING_DAYS["PSMSL"]),
        "missing_days": missing,
        "observed_hours": months["observed_hours"].sum(),
        "reconstructed_share": months["reconstructed_share"].mean(),
    }
    return pd.DataFrame(columns).rename_axis("month")
