"""Products as CF-1.8 NetCDF. Those with times are CF's time series, of one station or of several."""

from datetime import UTC
from pathlib import Path
from typing import Any

import netCDF4
import numpy as np
import pandas as pd
import xarray as xr

from tidemend.disk import replacing, require_room
from tidemend.exports.products import PERIODS
from tidemend.exports.stations import Export
from tidemend.records.flags import Flag, Route
from tidemend.records.hours import to_hours

_HOURS = {"units": "hours since 1970-01-01 00:00:00", "calendar": "standard"}
_TIME = {"standard_name": "time", "long_name": "time, UTC", "axis": "T"}
_POSITION = {"latitude": "degrees_north", "longitude": "degrees_east"}
_CELL_METHODS = {
    "mean": "mean",
    "annual_maximum": "maximum",
    "annual_minimum": "minimum",
    "observed_hours": "sum",
    "missing_days": "sum",
    "months": "sum",
}
_BEYOND_THE_RECORD = {"flag": Flag.MISSING.value, "fill_method": Route.NONE.value}
_NO_NUMBER = netCDF4.default_fillvals["i4"]
_ROW, _CHUNK = "row", 2**16


def to_netcdf(export: Export, path: Path) -> None:
    frame = _frame(export)
    encoding = {name: {"_FillValue": None} for name in frame.variables if not str(name).startswith("station_")}
    with replacing(path) as scratch:
        require_room(scratch.parent)
        try:
            frame.to_netcdf(scratch, engine="netcdf4", encoding=encoding, unlimited_dims=[_ROW] * export.is_ragged)
            with netCDF4.Dataset(scratch, "a") as file:
                for number, dataset in enumerate(export.datasets()):
                    _write(file, export, dataset, number)
        except RuntimeError as error:  # the library hides why a write fails
            raise OSError(f"{error}. The disk may be full") from error


def _frame(export: Export) -> xr.Dataset:
    """All but the values: the axis, the stations and the attributes."""
    shared, by_station = export.attributes()
    dims = ("station",) if export.is_network else ()

    def of_stations(values: Any, **attributes: str) -> xr.Variable:
        return xr.Variable(dims, np.array(values if dims else values[0]), attributes)

    frame = _axis(export).assign_coords(station_id=of_stations(list(export.first_rows), long_name="station's id"))
    for name, units in _POSITION.items():
        degrees = [row.attrs.get(name, np.nan) for row in export.first_rows.values()]
        if np.isfinite(degrees).any():
            frame = frame.assign_coords({name: of_stations(degrees, standard_name=name, units=units)})
    for name, values in by_station.drop(columns=list(_POSITION), errors="ignore").items():
        is_text = values.map(lambda value: isinstance(value, str)).any()
        values = values.fillna("").to_numpy(str) if is_text else values.to_numpy(float)
        frame[f"station_{name}"] = of_stations(values, long_name=f"station's {name}".replace("_", " "))
    # Sensors side by side repeat a time, which a time series may not.
    if "time" in next(iter(export.first_rows.values())).dims and export.wanted.product != "readings":
        shared["featureType"], frame["station_id"].attrs["cf_role"] = "timeSeries", "timeseries_id"
    if export.wanted.zone != UTC:
        shared["local_time_zone"] = str(export.wanted.zone)
    shared.setdefault("history", "exported by tidemend")
    shared = {name: np.int32(value) if isinstance(value, int) else value for name, value in shared.items()}
    return frame.assign_attrs({name: value for name, value in shared.items() if value != ""}, Conventions="CF-1.8")


def _axis(export: Export) -> xr.Dataset:
    axis, product = export.axis, export.wanted.product
    if export.is_ragged:
        return xr.Dataset(coords={"time": (_ROW, np.zeros(0), _TIME | _HOURS)})
    if axis is None:
        return xr.Dataset()
    if axis.name == "return_period":
        about = {"long_name": "return period", "units": "year"}
        return xr.Dataset(coords={axis.name: (axis.name, axis.to_numpy(np.int32), about)})
    if axis.name != "time":  # CF's coordinate variables are numbers
        return xr.Dataset(coords={"name": (axis.name, axis.to_numpy(str), {"long_name": axis.name})})
    frame = xr.Dataset(coords={"time": ("time", to_hours(axis), _TIME | _HOURS)})
    if period := (PERIODS | {"daily": "D"}).get(product):
        starts = axis.to_numpy().astype(f"datetime64[{period}]")
        frame["time"].attrs["bounds"] = "time_bounds"
        frame["time_bounds"] = ("time", "side"), to_hours(np.c_[starts, starts + 1])
    return frame


def _write(file: netCDF4.Dataset, export: Export, dataset: xr.Dataset, number: int) -> None:
    """The values of the station with that `number`."""
    dataset = _described(dataset, export)
    dims: tuple[Any, ...]
    place: tuple[int | slice, ...]
    if export.is_ragged:
        first = len(file.dimensions[_ROW])
        dims, place = (_ROW,), (slice(first, first + dataset.sizes["time"]),)
        file["time"][place] = to_hours(dataset["time"].values)
        if export.is_network:
            about = {"long_name": "index of the row's station"}
            about |= {"instance_dimension": "station"} if "featureType" in file.ncattrs() else {}
            dataset["station_index"] = "time", np.full(dataset.sizes["time"], number), about
    else:
        dims, place = ("station",) * export.is_network + tuple(dataset.dims), (number,) * export.is_network
    on_axis = ... if export.axis is None else dataset.get_index(export.axis.name).get_indexer(export.axis)
    for name, variable in dataset.data_vars.items():
        if name not in file.variables:
            _create(file, str(name), variable, dims, may_lack=export.is_network and not export.is_ragged)
        values = _encoded(variable)
        if export.axis is not None:
            values = np.append(values, _BEYOND_THE_RECORD.get(str(name), _nothing(values)))[on_axis]
        file[str(name)][place or ...] = values


def _described(dataset: xr.Dataset, export: Export) -> xr.Dataset:
    dataset, wanted = dataset.copy(), export.wanted
    if wanted.product in PERIODS or wanted.product == "daily":
        for name in _CELL_METHODS.keys() & dataset.keys():
            dataset[name].attrs["cell_methods"] = f"time: {_CELL_METHODS[name]}"
    if wanted.product == "daily":
        long_name = "sea level at noon, through a 119-hour Lanczos filter that passes half at 60.2 h"
        dataset["mean"].attrs |= {"cell_methods": "time: point", "long_name": long_name}
    if wanted.zone != UTC and "time" in dataset.dims:  # CF's times are moments, and know no summer time
        utc = dataset.indexes["time"]
        ahead = (utc.tz_localize(UTC).tz_convert(wanted.zone).tz_localize(None) - utc) / pd.Timedelta(hours=1)
        dataset["utc_offset"] = "time", ahead, {"long_name": "hours by which local time is ahead of UTC", "units": "1"}
    return dataset


def _encoded(variable: xr.DataArray) -> np.ndarray:
    """CF 1.8 knows no unsigned or 64-bit integers."""
    values = variable.values
    if values.dtype.kind == "M":
        return np.where(np.isnat(values), np.nan, to_hours(values))
    return values.astype({"f": float, "b": np.int32, "i": np.int32, "u": np.int32}.get(values.dtype.kind, object))


def _nothing(values: np.ndarray) -> Any:
    return {"f": np.nan, "i": np.int32(_NO_NUMBER), "O": ""}[values.dtype.kind]


def _create(file: netCDF4.Dataset, name: str, variable: xr.DataArray, dims: tuple[Any, ...], *, may_lack: bool) -> None:
    """A station `may_lack` some of the axis."""
    sample = _encoded(variable.head(1))
    if sample.dtype == object:
        created = file.createVariable(name, str, dims)
    else:
        has_fill = sample.dtype.kind == "f" or (may_lack and name not in _BEYOND_THE_RECORD)
        sizes = [1 if dim == "station" else min(len(file.dimensions[dim]) or _CHUNK, _CHUNK) for dim in dims]
        options: dict[str, Any] = {"fill_value": _nothing(sample) if has_fill else None, "chunksizes": sizes or None}
        created = file.createVariable(name, sample.dtype, dims, zlib=True, complevel=1, shuffle=False, **options)
        created.set_var_chunk_cache(size=2 * _CHUNK * sample.itemsize)  # or each variable keeps tens of megabytes
    about = dict(variable.attrs)
    about |= {key: np.array(about[key], np.int32) for key in ("flag_values", "flag_masks") if key in about}
    coordinates = [key for key in ("time", "name", *_POSITION, "station_id") if key in file.variables]
    if "featureType" not in file.ncattrs():  # only a time series may have coordinates on another dimension
        coordinates = [key for key in coordinates if set(file[key].dimensions) <= set(dims)]
    if "instance_dimension" not in about:
        about["coordinates"] = " ".join(coordinates)
    created.setncatts(about | (_HOURS if variable.dtype.kind == "M" else {}))
