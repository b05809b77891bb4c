"""Bring a group of store format 3 to the shape of format 4."""

import json
import math
from typing import Any

import xarray as xr

from tidemend.catalog.entries import Station
from tidemend.store.named_arrays import as_dataset
from tidemend.updates.provenance import Provenance


def upgraded(name: str, group: xr.Dataset, root: dict[str, Any]) -> xr.Dataset:
    """`root` has the version's attributes."""
    if name == "guides":
        return _guides(group, Provenance.of(root).settings[root["station"]])
    return _models(group) if name == "models" else group


def _guides(group: xr.Dataset, entry: dict[str, Any]) -> xr.Dataset:
    """It knew a driver by its whole entry in the catalog."""
    station = Station.model_validate(entry)
    names = [name for name in station.feeds if name not in station.source_names]
    drivers = json.loads(group.attrs["drivers"])
    for driver in drivers:
        place = entry["drivers"].index(json.loads(driver["origin"]))
        driver["origin"] = names[place]
    return group.assign_attrs(drivers=json.dumps(drivers))


def _models(group: xr.Dataset) -> xr.Dataset:
    """It packed all arrays of a number type into one."""

    def unpacked(node: dict[str, Any]) -> Any:
        if node.keys() != {"array", "start", "shape"}:
            return node
        values = group[node["array"]].values[node["start"] :]
        return values[: math.prod(node["shape"])].reshape(node["shape"])

    return as_dataset(json.loads(group.attrs["layout"], object_hook=unpacked))
