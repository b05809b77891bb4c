"""A table's columns as described variables."""

import numpy as np
import pandas as pd
import xarray as xr

from tidemend.records.harmonized import LEVEL_DECIMALS
from tidemend.records.hours import to_times


def metres(dimension: str, values: pd.Series, long_name: str) -> xr.Variable:
    return xr.Variable(dimension, values.to_numpy(float).round(LEVEL_DECIMALS), {"long_name": long_name, "units": "m"})


def plain(dimension: str, values: pd.Series, long_name: str) -> xr.Variable:
    return xr.Variable(dimension, values.to_numpy(), {"long_name": long_name, "units": "1"})


def times(dimension: str, hours: pd.Series, long_name: str) -> xr.Variable:
    values = np.where(hours.isna(), np.datetime64("NaT", "s"), to_times(hours.fillna(0)))
    return xr.Variable(dimension, values, {"long_name": f"{long_name}, UTC"})
