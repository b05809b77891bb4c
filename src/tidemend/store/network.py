"""Several stations' hourly variables as one Dataset, which reads a station's variable only when it is needed."""

from collections.abc import Mapping
from pathlib import Path
from typing import Any

import dask.array as da
import numpy as np
import xarray as xr

from tidemend.records.arrays import Array
from tidemend.records.flags import Flag
from tidemend.records.hours import to_hours, to_times
from tidemend.store.reading import load_group, read_attributes

_OF_EACH_STATION = {"title": "", "datum": "", "credit": "", "version": 0, "fit_for_trends": 0}
_OF_EACH_STATION |= {"latitude": np.nan, "longitude": np.nan}


def network_dataset(paths: Mapping[str, Path]) -> xr.Dataset:
    """`paths` are the stations' versions, by id."""
    versions = list(paths.values())
    spans = np.array([to_hours(load_group(path, only="time")["time"].values[[0, -1]]) for path in versions], int)
    hours = np.arange(spans.min(), spans.max() + 1)
    about = [read_attributes(path) for path in versions]
    # A newer format may have a wider type.
    newest = load_group(versions[int(np.argmax([each["format_version"] for each in about]))])
    variables = {}
    for name, variable in newest.data_vars.items():
        values = da.map_blocks(
            _Reader(versions, spans[:, 0] - hours[0], str(name), variable.dtype),
            chunks=((1,) * len(versions), (len(hours),)),
            meta=np.zeros((0, 0), variable.dtype),
        )
        described = {"long_name": variable.attrs["long_name"]} if name == "source" else variable.attrs
        variables[name] = ("station", "time"), values, described
    coordinates: dict[str, Any] = {
        name: ("station", [each.get(name, absent) for each in about]) for name, absent in _OF_EACH_STATION.items()
    }
    coordinates |= {"station": list(paths), "time": ("time", to_times(hours), newest["time"].attrs)}
    return xr.Dataset(variables, coordinates, {"time_zone": "UTC"})


class _Reader:
    """Gives one station's row of a variable. `starts` has the index at which each station's hours begin."""

    def __init__(self, versions: list[Path], starts: Array, name: str, dtype: np.dtype) -> None:
        self.versions, self.starts, self.name, self.dtype = versions, starts, name, dtype

    def __call__(self, block_info: dict[Any, Any]) -> Array:
        station, shape = block_info[None]["chunk-location"][0], block_info[None]["chunk-shape"]
        values = load_group(self.versions[station], only=self.name)[self.name].values
        beyond_the_record = np.nan if self.dtype.kind == "f" else Flag.MISSING * (self.name == "flag")
        row = np.full(shape, beyond_the_record, self.dtype)
        row[0, self.starts[station] : self.starts[station] + len(values)] = values
        return row
