"""Models as named arrays and a JSON layout, with no pickles."""

import json
from collections import defaultdict
from dataclasses import fields, is_dataclass
from typing import Any

import numpy as np
import xarray as xr
from pydantic import BaseModel


def fields_of(instance: Any, *but: str) -> dict[str, Any]:
    """Those of a dataclass."""
    return {field.name: getattr(instance, field.name) for field in fields(instance) if field.name not in but}


def as_dataset(model: dict[str, Any]) -> xr.Dataset:
    """Each array is named after its place and shape. Those of a list's items, as of 24 networks, are stacked."""
    stacks = defaultdict(list)

    def laid_out(value: Any, place: str) -> Any:
        if isinstance(value, np.ndarray):
            shape = "x".join(map(str, value.shape))
            name = f"{place}{value.dtype}_{shape}"
            stacks[name].append(value)
            return {"array": name, "row": len(stacks[name]) - 1}
        if is_dataclass(value):
            value = fields_of(value)
        if isinstance(value, dict):
            return {key: laid_out(part, f"{place}{key}.") for key, part in value.items()}
        if isinstance(value, list | tuple):
            return [laid_out(item, place) for item in value]
        return value.model_dump(mode="json") if isinstance(value, BaseModel) else value

    layout = json.dumps(laid_out(model, ""))
    variables = {}
    for name, stack in stacks.items():
        array = np.stack(stack)
        variables[name] = [f"{name}_{axis}" for axis in range(array.ndim)], array
    return xr.Dataset(variables, attrs={"layout": layout})


def from_dataset(dataset: xr.Dataset) -> dict[str, Any]:
    """The layout, with its arrays in place and its lists as tuples."""

    def restored(node: dict[str, Any]) -> Any:
        if node.keys() == {"array", "row"}:
            return dataset[node["array"]].values[node["row"], ...]
        return {key: tuple(value) if isinstance(value, list) else value for key, value in node.items()}

    return json.loads(dataset.attrs["layout"], object_hook=restored)
