"""Readings and drivers from pandas and xarray objects."""

from dataclasses import replace
from typing import TypeGuard

import numpy as np
import pandas as pd
import xarray as xr

from tidemend.errors import TidemendError
from tidemend.records.drivers import DriverReadings, check_quantities
from tidemend.records.hours import to_hours
from tidemend.records.readings import Readings, uniform_quality
from tidemend.sources.drivers.files import merged
from tidemend.sources.merging import FileRows, merge, refuse_daily_values, skipped
from tidemend.sources.sentinels import sentinels

_METRES = ("m", "metre", "metres", "meter", "meters")


def read_sensors(name: str, given: object) -> dict[str, Readings | None]:
    """From a series, or from a DataFrame with a column for each sensor. A column without a value gives None."""
    if not isinstance(given, pd.DataFrame):
        return {name: read_series(name, given)}
    names = list(map(str, given.columns))
    if len(set(names)) < len(names):
        raise TidemendError(f"{name}: it has two columns of one name")
    if given.isna().all(axis=None):
        raise TidemendError(f"{name}: no column holds a level")
    return {
        column: replace(read_series(column, values), source=place) if values.notna().any() else None
        for place, (column, (_, values)) in enumerate(zip(names, given.items(), strict=True), 1)
    }


def read_series(name: str, given: object) -> Readings:
    """Levels in metres on any times, treated as a table's rows are. Times without a zone are UTC."""
    try:
        series = _as_series(given)
        times, level = _utc_times(series.index), _levels(series)
        dated = ~times.isna()
        refuse_daily_values(to_hours(times[dated]))
    except TidemendError as error:
        raise TidemendError(f"{name}: {error}") from None
    rows = np.flatnonzero(dated & np.isfinite(level))
    rows = rows[np.argsort(times[rows], kind="stable")]
    is_sentinel = sentinels(level[rows], "m")
    warnings = [
        *skipped(np.flatnonzero(~dated & np.isfinite(level)), "without a time", word="row"),
        *skipped(np.flatnonzero(np.isinf(level)), "with an infinite level", word="row"),
        *skipped(rows[is_sentinel], "with a value that stands for a missing level", word="row"),
    ]
    rows = rows[~is_sentinel]
    hours = to_hours(times[rows].round("s"))
    readings = Readings(name, hours, level[rows], uniform_quality(len(rows)), warnings=tuple(warnings))
    return merge([FileRows(readings, rows)], word="row")


def read_driver_frame(given: object) -> DriverReadings:
    """From a DataFrame or a Dataset with a column for each quantity."""
    frame = given.squeeze(drop=True).to_pandas() if _is_on_one_axis(given) else given
    if not isinstance(frame, pd.DataFrame):
        raise TidemendError(f"drivers: expected a DataFrame with a column for each quantity, not {type(frame)}")
    try:
        if frame.columns.has_duplicates:
            raise ValueError("it has two columns of one name")
        check_quantities(set(map(str, frame.columns)))
        times = _utc_times(frame.index)
        dated = frame[~times.isna()].set_axis(to_hours(times.dropna()))
        series = {name: pd.Series(_levels(dated[name]), dated.index) for name in dated}
    except (TidemendError, ValueError) as error:
        raise TidemendError(f"drivers: {error}") from None
    if empty := [name for name, values in series.items() if not np.isfinite(values).any()]:
        raise TidemendError(f"drivers: {', '.join(empty)} holds no numbers")
    return merged([DriverReadings("drivers", {name: each[np.isfinite(each)] for name, each in series.items()})])


def _is_on_one_axis(given: object) -> TypeGuard[xr.Dataset]:
    return isinstance(given, xr.Dataset) and len(given.squeeze().dims) == 1


def _as_series(series: object) -> pd.Series:
    if isinstance(series, pd.Series):
        return series
    if not isinstance(series, xr.DataArray):
        advice = ": pick the column or variable of levels" if isinstance(series, pd.DataFrame | xr.Dataset) else ""
        raise TidemendError(f"expected a pandas Series or an xarray DataArray, not {type(series).__name__}{advice}")
    units = str(series.attrs.get("units", "m"))
    if units.strip().lower() not in _METRES:
        raise TidemendError(f"expected metres, but its `units` are {units!r}. Convert it, and set its `units` to 'm'")
    series = series.squeeze(drop=True)
    if series.ndim != 1:
        raise TidemendError(f"expected one dimension, time, and it has {dict(series.sizes)}. Select one gauge")
    return series.to_series()


def _utc_times(index: pd.Index) -> pd.DatetimeIndex:
    if not isinstance(index, pd.DatetimeIndex):
        raise TidemendError(
            f"expected an index of times (a DatetimeIndex), and it has one of {index.dtype}. "
            "pandas.to_datetime makes one"
        )
    return index.tz_convert(None) if index.tz else index


def _levels(series: pd.Series) -> np.ndarray:
    series = series.infer_objects()
    if len(series) and series.dtype.kind not in "iuf":
        raise TidemendError(f"expected numbers, and they are {series.dtype}. pandas.to_numeric converts them")
    return series.to_numpy(float, na_value=np.nan)
