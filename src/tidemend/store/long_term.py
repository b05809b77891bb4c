"""The groups that hold the annual means, the trend, and the high and low waters."""

import numpy as np
import pandas as pd
import xarray as xr

from tidemend.products.long_term import LongTerm
from tidemend.products.means import LEAST_MONTHS
from tidemend.products.trend import Trend
from tidemend.store.extremes import extremes_groups
from tidemend.store.variables import metres, plain, times

_MM_PER_METRE = 1000
_RATE_DECIMALS = 3


def long_term_groups(found: LongTerm, means_withheld: str) -> dict[str, xr.Dataset]:
    return {
        "annual": annual_group(found.annual, found.withheld or means_withheld),
        "trend": _trend(found.trend),
        "high_low": high_low_group(found.high_low, found.withheld),
        **extremes_groups(found),
    }


def annual_group(annual: pd.DataFrame, withheld: str) -> xr.Dataset:
    variables = {
        "mean": metres("year", annual["mean"], "mean sea level"),
        "months": plain("year", annual["months"], "count of months with a mean"),
        "missing_days": plain("year", annual["missing_days"], "count of days that the mean does not rest on"),
        "observed_hours": plain("year", annual["observed_hours"], "count of observed hours"),
    }
    rule = f"PSMSL: at least {LEAST_MONTHS} monthly means, from observations alone"
    if not withheld and annual["mean"].isna().all():
        withheld = f"the record is too short: no year has {LEAST_MONTHS} monthly means"
    return xr.Dataset(
        variables, {"year": annual.index.to_numpy(int)}, {"completeness_rule": rule, "withheld": withheld}
    )


def _trend(trend: Trend) -> xr.Dataset:
    rates = {
        "rate": (trend.rate, "trend of mean sea level against the land"),
        "lower": (trend.rate - trend.margin, "lower end of its 95% interval"),
        "upper": (trend.rate + trend.margin, "upper end of its 95% interval"),
    }
    variables = {
        name: ((), np.round(rate * _MM_PER_METRE, _RATE_DECIMALS), {"long_name": long_name, "units": "mm year-1"})
        for name, (rate, long_name) in rates.items()
    }
    about = {"long_name": "lag-1 autocorrelation of the monthly residuals", "units": "1"}
    variables["autocorrelation"] = (), np.round(trend.autocorrelation, _RATE_DECIMALS), about
    return xr.Dataset(variables, attrs={"months": trend.months, "span": trend.span, "withheld": trend.withheld})


def high_low_group(turns: pd.DataFrame, withheld: str) -> xr.Dataset:
    variables = {
        "turn_time": times("turn", turns["hour"], "time of the reading"),
        "level": metres("turn", turns["level"], "highest or lowest reading of the tide"),
        "is_high": plain("turn", turns["is_high"], "it is a high water"),
        "predicted_time": times("turn", turns["predicted_hour"], "time of the predicted turn"),
        "predicted_level": metres("turn", turns["predicted_level"], "predicted turn, on the mean level of its years"),
        "skew_surge": metres("turn", turns["skew_surge"], "the observed level less the predicted one"),
    }
    nothing = "the readings show no high or low water: they are over an hour apart, or there is no tide"
    return xr.Dataset(variables, attrs={"withheld": withheld or (nothing if turns.empty else "")})
