"""Write a version's groups in Zarr format 2, whose consolidated metadata and strings every reader understands."""

import json
from collections.abc import Mapping
from pathlib import Path
from typing import Any

import numpy as np
import xarray as xr

from tidemend.records.arrays import Array
from tidemend.store.checksums import CheckedFiles, has_manifest
from tidemend.store.chunks import (
    DIMENSIONS,
    LAST_TIMES,
    TIME_ATTRIBUTES,
    StoredArray,
    encoded_chunks,
    is_in_order,
    last_of_each_chunk,
    layout_of,
)
from tidemend.store.parts import Continued, Group, Kept
from tidemend.store.reading import CONSOLIDATED, FORMAT_VERSION, array_names, read_attributes
from tidemend.store.sharing import NewFiles


def write_groups(path: Path, groups: Mapping[str, Group], previous: Path | None = None) -> None:
    """Write them all the way to the disk, and share with `previous` the files that it has too."""
    takes_over = not all(isinstance(group, xr.Dataset) for group in groups.values())
    if previous and takes_over and read_attributes(previous)["format_version"] != FORMAT_VERSION:
        raise ValueError("only a version of the newest format can be kept or continued")
    before = CheckedFiles(previous) if previous and has_manifest(previous) else None
    writer = _Writer(NewFiles(path, before))
    for name, group in groups.items():
        prefix = f"{name}/" if name else ""
        if isinstance(group, xr.Dataset):
            writer.write_group(prefix, group)
        elif before and f"{prefix}.zgroup" in before.digests:
            if isinstance(group, Kept):
                writer.keep_group(prefix, before)
            else:
                writer.continue_group(prefix, group, before)
        elif isinstance(group, Continued):
            writer.write_group(prefix, group.tail)
    writer.finish()


class _Writer:
    """A group's `prefix` is what the names of its files begin with."""

    def __init__(self, files: NewFiles) -> None:
        self.files = files
        self.metadata: dict[str, Any] = {}
        self._described_before: dict[str, Any] = {}

    def write_group(self, prefix: str, dataset: xr.Dataset) -> None:
        self._describe_group(prefix, dataset)
        for name, variable in dataset.variables.items():
            folder, values = f"{prefix}{name}", _as_stored(variable)
            layout = layout_of(values.shape, values.dtype)
            self._write_array(folder, variable, layout, values)
            if variable.dtype.kind == "M" and is_in_order(variable.values):
                self.files.add(f"{folder}/{LAST_TIMES}", _as_json(last_of_each_chunk(layout, values)))

    def keep_group(self, prefix: str, before: CheckedFiles) -> None:
        for name in before.digests:
            if name.startswith(prefix):
                self.files.take_over(before, name)
        self._described_before = self._described_before or json.loads(before.read(CONSOLIDATED))["metadata"]
        self.metadata |= {name: content for name, content in self._described_before.items() if name.startswith(prefix)}

    def continue_group(self, prefix: str, group: Continued, before: CheckedFiles) -> None:
        if set(group.tail.variables) != set(array_names(before, prefix)):
            raise ValueError(f"the tail of the group {prefix!r} has other variables than the rows before it")
        kept_rows = StoredArray(before, f"{prefix}{group.by}").rows_before(group.since)
        self._describe_group(prefix, group.tail)
        for name, variable in group.tail.variables.items():
            self._continue_array(StoredArray(before, f"{prefix}{name}"), kept_rows, variable, orders=name == group.by)

    def finish(self) -> None:
        self.files.add(CONSOLIDATED, _as_json({"zarr_consolidated_format": 1, "metadata": self.metadata}))
        self.files.finish()

    def _continue_array(self, stored: StoredArray, kept_rows: int, tail: xr.Variable, *, orders: bool) -> None:
        [dimension], added = stored.dimensions, _as_stored(tail)
        dtype = np.result_type(stored.layout["dtype"], added.dtype) if len(added) else np.dtype(stored.layout["dtype"])
        layout = layout_of((kept_rows + len(added),), dtype)
        [chunk_length] = layout["chunks"]
        is_cut_alike = layout | {"shape": stored.layout["shape"]} == stored.layout
        kept_chunks = kept_rows // chunk_length if is_cut_alike else 0
        first_row = kept_chunks * chunk_length
        for name in stored.chunk_files({dimension: slice(first_row)}):
            self.files.take_over(stored.files, name)
        head = stored.values({dimension: slice(first_row, kept_rows)})
        values = np.concatenate([head, added.astype(dtype)])
        self._write_array(stored.folder, tail, layout, values, first_row)
        if orders:
            last_times = (stored.last_times or [])[:kept_chunks] + last_of_each_chunk(layout, values)
            self.files.add(f"{stored.folder}/{LAST_TIMES}", _as_json(last_times))

    def _write_array(
        self, folder: str, variable: xr.Variable, layout: dict[str, Any], values: Array, first_row: int = 0
    ) -> None:
        units = TIME_ATTRIBUTES if variable.dtype.kind == "M" else {}
        self._describe(f"{folder}/.zarray", layout)
        self._describe(f"{folder}/.zattrs", {**variable.attrs, **units, DIMENSIONS: variable.dims})
        for name, content in encoded_chunks(layout, values, first_row):
            self.files.add(f"{folder}/{name}", content)

    def _describe_group(self, prefix: str, dataset: xr.Dataset) -> None:
        coordinates = [str(name) for name in dataset.coords if name not in dataset.dims]
        named = {"coordinates": " ".join(coordinates)} if coordinates else {}
        self._describe(f"{prefix}.zgroup", {"zarr_format": 2})
        self._describe(f"{prefix}.zattrs", dataset.attrs | named)

    def _describe(self, name: str, content: Mapping[Any, Any]) -> None:
        self.metadata[name] = content
        self.files.add(name, _as_json(content))


def _as_stored(variable: xr.Variable) -> Array:
    """Times as whole seconds, of which the lowest number is NaT, and text at a fixed width."""
    values = variable.values
    if values.dtype.kind == "M":
        seconds = values.astype("datetime64[s]", copy=False)
        if seconds is not values and not np.array_equal(seconds, values, equal_nan=True):
            raise ValueError("times are stored in whole seconds")
        return seconds.view(np.int64)
    if values.dtype.kind in "OT":
        if not all(isinstance(value, str) for value in values.flat):
            raise ValueError("of Python's objects, only text is stored")
        return np.array(values.tolist(), str).reshape(values.shape)
    return values


def _as_json(content: object) -> bytes:
    """NumPy's numbers and arrays become plain ones."""
    return json.dumps(content, separators=(",", ":"), default=lambda value: value.tolist()).encode()
