"""Products as CF-1.8 NetCDF."""

from pathlib import Path
from typing import Any

import numpy as np
import xarray as xr

from tidemend.disk import replacing
from tidemend.exports.products import Product

_TIME = {"units": "hours since 1970-01-01 00:00:00", "calendar": "standard", "dtype": "float64", "_FillValue": None}
_PERIODS = {"daily": "D", "monthly": "M", "psmsl": "M", "annual": "Y", "maxima": "Y"}
_CELL_METHODS = {
    "mean": "mean",
    "annual_maximum": "maximum",
    "observed_hours": "sum",
    "missing_days": "sum",
    "months": "sum",
}


def _with_bounds(dataset: xr.Dataset, period: str) -> xr.Dataset:
    starts = dataset["time"].values.astype(f"datetime64[{period}]")
    bounds = np.stack([starts, starts + np.timedelta64(1, period)], axis=1)  # type: ignore[call-overload]
    dataset["time"].attrs["bounds"] = "time_bounds"
    for name in _CELL_METHODS.keys() & dataset.keys():
        dataset[name].attrs["cell_methods"] = f"time: {_CELL_METHODS[name]}"
    return dataset.assign(time_bounds=(("time", "side"), bounds.astype("datetime64[s]")))


def to_netcdf(dataset: xr.Dataset, product: Product, path: Path) -> None:
    dataset = dataset.drop_encoding().copy(deep=True).assign_attrs(Conventions="CF-1.8")
    encoding: dict[Any, dict[str, Any]] = {}
    for name in list(dataset.data_vars):
        if dataset[name].dtype.kind in "biu":  # CF 1.8 knows no unsigned or 64-bit integers
            dataset[name] = dataset[name].astype(np.int32)
        if "flag_values" in dataset[name].attrs:
            dataset[name].attrs["flag_values"] = np.array(dataset[name].attrs["flag_values"], np.int32)
        encoding[name] = {"zlib": True}
    if "time" in dataset.dims:
        dataset["time"].attrs = {"standard_name": "time", "long_name": "time, UTC", "axis": "T"}
    if product in _PERIODS:
        dataset = _with_bounds(dataset, _PERIODS[product])
    encoding |= {name: _TIME for name, variable in dataset.variables.items() if variable.dtype.kind == "M"}
    for labels in {"constituent", "datum"} & set(dataset.dims):  # CF's coordinate variables are numbers
        dataset = dataset.assign_coords(name=(labels, dataset[labels].values, {"long_name": labels})).drop_vars(labels)
    if "return_period" in dataset.dims:
        encoding["return_period"] = {"dtype": "int32"}
    for name, units in (("latitude", "degrees_north"), ("longitude", "degrees_east")):
        if name in dataset.attrs:
            dataset = dataset.assign_coords({name: ((), dataset.attrs[name], {"standard_name": name, "units": units})})
            encoding[name] = {"_FillValue": None}
    dataset.attrs = {
        name: np.int32(value) if isinstance(value, int) else value
        for name, value in dataset.attrs.items()
        if value != ""
    }
    content = dataset.to_netcdf(engine="netcdf4", encoding=encoding)  # the library hides why a write to a file fails
    with replacing(path) as scratch:
        scratch.write_bytes(content)
