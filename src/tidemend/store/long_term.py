"""The groups that hold the annual means, the trend, the high and low waters, and the extremes."""

import numpy as np
import pandas as pd
import xarray as xr

from tidemend.products.analysis import LongTerm
from tidemend.products.extremes import reference_year
from tidemend.products.means import LEAST_MONTHS
from tidemend.products.trend import Trend
from tidemend.records.harmonized import LEVEL_DECIMALS
from tidemend.records.hours import to_times

_MM_PER_METRE = 1000
_RATE_DECIMALS = 3


def _metres(dimension: str, values: pd.Series, long_name: str) -> xr.Variable:
    return xr.Variable(dimension, values.to_numpy(float).round(LEVEL_DECIMALS), {"long_name": long_name, "units": "m"})


def _plain(dimension: str, values: pd.Series, long_name: str) -> xr.Variable:
    return xr.Variable(dimension, values.to_numpy(), {"long_name": long_name, "units": "1"})


def _times(dimension: str, hours: pd.Series, long_name: str) -> xr.Variable:
    return xr.Variable(dimension, to_times(hours), {"long_name": f"{long_name}, UTC"})


def long_term_groups(found: LongTerm, means_withheld: str) -> dict[str, xr.Dataset]:
    return {
        "annual": annual_group(found.annual, found.withheld or means_withheld),
        "trend": _trend(found.trend),
        "high_low": _high_low(found),
        "extremes": _extremes(found),
    }


def annual_group(annual: pd.DataFrame, withheld: str) -> xr.Dataset:
    variables = {
        "mean": _metres("year", annual["mean"], "mean sea level"),
        "months": _plain("year", annual["months"], "count of months with a mean"),
        "missing_days": _plain("year", annual["missing_days"], "count of days that the mean does not rest on"),
        "observed_hours": _plain("year", annual["observed_hours"], "count of observed hours"),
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


def _high_low(found: LongTerm) -> xr.Dataset:
    turns = found.high_low
    variables = {
        "turn_time": _times("turn", turns["hour"], "time of the reading"),
        "level": _metres("turn", turns["level"], "highest or lowest reading of the tide"),
        "is_high": _plain("turn", turns["is_high"], "it is a high water"),
        "predicted_time": _times("turn", turns["predicted_hour"], "time of the predicted turn"),
        "predicted_level": _metres("turn", turns["predicted_level"], "predicted turn, on the mean level of its years"),
        "skew_surge": _metres("turn", turns["skew_surge"], "the observed level less the predicted one"),
    }
    nothing = "the readings show no high or low water: they are over an hour apart, or there is no tide"
    return xr.Dataset(variables, attrs={"withheld": found.withheld or (nothing if turns.empty else "")})


def _extremes(found: LongTerm) -> xr.Dataset:
    maxima, levels = found.maxima, found.return_levels.table
    variables = {
        "annual_maximum": _metres("year", maxima["maximum"], "highest sound reading of the year"),
        "maximum_time": _times("year", maxima["hour"], "time of that reading"),
        "observed_share": _plain("year", maxima["observed_share"].round(LEVEL_DECIMALS), "share of the year observed"),
        "may_lie_in_gap": _plain("year", maxima["may_lie_in_gap"], "a higher tide or storm may lie in a gap"),
        "adjusted_maximum": _metres("year", maxima["adjusted"], "as it was fitted: on the reference year's mean level"),
        "level": _metres("return_period", levels["level"], "return level, on the reference year's mean level"),
        "lower": _metres("return_period", levels["lower"], "lower end of its 95% interval"),
        "upper": _metres("return_period", levels["upper"], "upper end of its 95% interval"),
    }
    periods = ("return_period", levels.index.to_numpy(int), {"long_name": "return period", "units": "year"})
    about = {
        "distribution": found.return_levels.distribution,
        "reference_year": reference_year(maxima),
        "withheld": found.return_levels.withheld,
    }
    return xr.Dataset(variables, {"year": maxima.index.to_numpy(int), "return_period": periods}, about)
