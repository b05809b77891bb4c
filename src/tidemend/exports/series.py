"""A station's series with its marks: by the hour, or at another step."""

import numpy as np
import pandas as pd
import xarray as xr
from numpy.typing import ArrayLike

from tidemend.records.arrays import Array
from tidemend.records.flags import Flag, Route
from tidemend.records.harmonized import LEVEL_DECIMALS, own_hours, readings_in
from tidemend.records.hours import MINUTES_PER_HOUR, SECONDS_PER_HOUR, around, to_hours, to_times
from tidemend.records.spans import nearest_index
from tidemend.records.statistics import Z95, rms
from tidemend.tides.fit import Tide

_OF_EACH_GAP = {
    "lstm_weight": "weight of the LSTM in the reconstruction; at 0 it is the Gaussian estimate alone",
    "validated": "1 if gaps as long, with the same guides, were tested and their intervals held",
}
_AT_THE_TIME = 31 / SECONDS_PER_HOUR  # what rounding a stamp to the minute would put there
_WIDEST_MEASURED_HOURS = 16 / MINUTES_PER_HOUR  # between readings this close, the level counts as observed


def hourly_series(root: xr.Dataset, gaps: pd.DataFrame) -> xr.Dataset:
    series = root[["filled", "flag", "fill_method", "lower", "upper"]].rename(filled="level").drop_attrs(deep=False)
    for column, meaning in _OF_EACH_GAP.items():
        values = np.full(root.sizes["time"], np.nan)
        values[root["observed"].isnull().values] = gaps[column].repeat(gaps["hours"])
        values[root["flag"].values != Flag.RECONSTRUCTED] = np.nan
        series[column] = "time", values.round(2), {"long_name": meaning, "units": "1"}
    return series.assign(tide=root["tide"])


def stepped_series(hourly: xr.Dataset, fine: pd.Series, has_reading: Array, tide: Tide, wanted: Array) -> xr.Dataset:
    """The `hourly_series` at the `wanted` hours, which lie within it. `fine` is as `Harmonized.fine`.

    `has_reading` marks the hours that have a `raw` level.
    A level is observed only at a reading, or between two that are close. Elsewhere it is the tide plus a straight line
    through the hourly residual, and so reconstructed, even between two observed hours.
    """
    hours, flag = to_hours(hourly["time"].values), hourly["flag"].values
    residual = hourly["level"].values - tide.predict(hours)
    observed = np.where(flag <= Flag.SUSPECT, hourly["level"].values, np.nan)
    readings = readings_in(hours, observed, fine, has_reading)
    times, predicted = readings.index.to_numpy(), tide.predict(wanted)
    nearest = nearest_index(times, wanted)
    is_read = np.abs(times[nearest] - wanted) <= _AT_THE_TIME
    spacing = np.diff(times, prepend=-np.inf, append=np.inf)[np.searchsorted(times, wanted)]
    is_measured = is_read | (spacing <= _WIDEST_MEASURED_HOURS)
    measured = np.where(is_read, readings.to_numpy()[nearest], np.interp(wanted, times, readings))

    before, after = around(wanted, hours)
    worse = np.where(flag[before] >= flag[after], before, after)
    own_hour = own_hours(times[nearest], hours, has_reading)
    is_whole = (before == after) & ~is_measured
    at = np.where(is_measured, own_hour, worse)
    series = hourly.isel(time=at).assign_coords(time=to_times(wanted)).copy(deep=True)
    level = np.where(is_measured, measured, predicted + (residual[before] + residual[after]) / 2)
    level += np.where(is_measured, 0, (wanted - hours[before] - 1 / 2) * (residual[after] - residual[before]))
    is_between = ~is_measured & ~is_whole & np.isfinite(level)
    # What a straight line over two hours misses of the hour between them bounds what one over an hour misses.
    least_width = Z95 * rms(np.diff(observed - tide.predict(hours), 2)) / 2
    half_width = np.interp(wanted, hours, np.nan_to_num((hourly["upper"] - hourly["level"]).values))
    half_width = np.fmax(half_width, least_width)
    is_new = is_between & (flag[at] <= Flag.SUSPECT)
    for name, mask, values in (
        ("level", ~is_whole, level),
        ("lower", is_between, level - half_width),
        ("upper", is_between, level + half_width),
        ("flag", is_between, Flag.RECONSTRUCTED),
        ("fill_method", is_new, Route.INTERPOLATION),
        ("lstm_weight", is_new, 0),
        ("validated", is_new, 0),
        ("tide", True, predicted),
    ):
        series[name].values[:] = np.where(mask, np.round(values, LEVEL_DECIMALS), series[name].values)
    return series


def without_fills(series: xr.Dataset, was_rejected: Array) -> xr.Dataset:
    made, series = series["flag"].values == Flag.RECONSTRUCTED, series.copy(deep=True)
    empty: dict[str, ArrayLike] = {"flag": np.where(was_rejected, Flag.BAD, Flag.MISSING), "fill_method": Route.NONE}
    for name in map(str, series.drop_vars("tide")):
        series[name].values[:] = np.where(made, empty.get(name, np.nan), series[name].values)
    return series


def with_residual(series: xr.Dataset) -> xr.Dataset:
    residual = (series["level"] - series["tide"]).values.round(LEVEL_DECIMALS)
    return series.assign(residual=("time", residual, {"long_name": "level less the tide", "units": "m"}))
