"""Models as named arrays and a JSON layout, with no pickles."""

import json
from collections import defaultdict
from dataclasses import fields, is_dataclass
from typing import Any

import numpy as np
import xarray as xr
from pydantic import BaseModel


def as_dataset(model: dict[str, Any]) -> xr.Dataset:
    """Each array is named after its place and shape. Those of a list's items, as of 24 networks, are stacked."""
    stacks = defaultdict(list)

    def laid_out(value: Any, place: str) -> Any:
        if isinstance(value, np.ndarray):
            name = f"{place}{value.dtype}_{'x'.join(map(str, value.shape))}"
            stacks[name].append(value)
            return {"array": name, "row": len(stacks[name]) - 1}
        if is_dataclass(value):
            value = {field.name: getattr(value, field.name) for field in fields(value)}
        if isinstance(value, dict):
            return {key: laid_out(part, f"{place}{key}.") for key, part in value.items()}
        if isinstance(value, list | tuple):
            return [laid_out(item, place) for item in value]
        return value.model_dump(mode="json") if isinstance(value, BaseModel) else value

    layout = json.dumps(laid_out(model, ""))
    arrays = {name: np.stack(stack) for name, stack in stacks.items()}
    variables = {name: ([f"{name}_{axis}" for axis in range(array.ndim)], array) for name, array in arrays.items()}
    return xr.Dataset(variables, attrs={"layout": layout})


def from_dataset(dataset: xr.Dataset) -> dict[str, Any]:
    """The layout, with its arrays in place and its lists as tuples."""

    def restored(node: dict[str, Any]) -> Any:
        if node.keys() == {"array", "row"}:
            return dataset[node["array"]].values[node["row"], ...]
        return {key: tuple(value) if isinstance(value, list) else value for key, value in node.items()}

    return json.loads(dataset.attrs["layout"], object_hook=restored)
