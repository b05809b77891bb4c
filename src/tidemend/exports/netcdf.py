"""Products as CF-1.8 NetCDF."""

from pathlib import Path
from typing import Any

import numpy as np
import xarray as xr

from tidemend.disk import replacing


def to_netcdf(dataset: xr.Dataset, path: Path) -> None:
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
        encoding["time"] = {
            "units": "hours since 1970-01-01 00:00:00",
            "calendar": "standard",
            "dtype": "float64",
            "_FillValue": None,
        }
    else:
        dataset = dataset.assign_coords(
            name=("constituent", dataset["constituent"].values, {"long_name": "constituent"})
        ).drop_vars("constituent")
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
