"""Models as plain arrays, with no pickles: one flat array for each number type, and a JSON layout that indexes them."""

import json
from collections import defaultdict
from typing import Any

import numpy as np
import xarray as xr

from tidemend.records.arrays import Array
from tidemend.tides.fit import Tide


class Packer:
    def __init__(self) -> None:
        self._parts: dict[str, list[Array]] = defaultdict(list)

    def add(self, values: Array) -> dict[str, Any]:
        """What stands for the array in a layout."""
        parts = self._parts[values.dtype.name]
        start = sum(len(part) for part in parts)
        parts.append(values.ravel())
        return {"array": values.dtype.name, "start": start, "shape": values.shape}

    def dataset(self, layout: dict[str, Any]) -> xr.Dataset:
        variables = {name: (f"{name}_index", np.concatenate(parts)) for name, parts in self._parts.items()}
        return xr.Dataset(variables, attrs={"layout": json.dumps(layout)})


def unpack(dataset: xr.Dataset) -> dict[str, Any]:
    """The layout, with its arrays in place."""

    def restore(node: dict[str, Any]) -> Any:
        if node.keys() != {"array", "start", "shape"}:
            return node
        return (
            dataset[node["array"]]
            .values[node["start"] : node["start"] + int(np.prod(node["shape"]))]
            .reshape(node["shape"])
        )

    return json.loads(dataset.attrs["layout"], object_hook=restore)


def pack_tide(tide: Tide, packer: Packer) -> dict[str, Any]:
    return {
        "latitude": tide.latitude,
        "mean": tide.mean,
        "names": tide.names,
        "coefficients": packer.add(tide.coefficients),
    }


def unpack_tide(saved: dict[str, Any]) -> Tide:
    return Tide(saved["latitude"], saved["mean"], tuple(saved["names"]), saved["coefficients"])
