"""An array as the files of Zarr format 2.

Zarr's own library takes some milliseconds for each array, of which a version has two hundred, and it cannot take a
chunk over from another version. So the chunks are cut and joined here, and numcodecs compresses them.
"""

import json
import math
import warnings
from collections.abc import Iterator, Mapping
from functools import cached_property
from itertools import product
from typing import Any

import numpy as np
import xarray as xr

from tidemend.records.arrays import Array
from tidemend.store.checksums import CheckedFiles

with warnings.catch_warnings():  # it would add a filter to those of the caller's program
    import numcodecs

DIMENSIONS = "_ARRAY_DIMENSIONS"  # the attribute in which xarray looks for their names
TIME_ATTRIBUTES = {"units": "seconds since 1970-01-01", "calendar": "proleptic_gregorian"}
LAST_TIMES = ".last_times"  # beside an array of times that are in order: the last of each chunk. Zarr ignores it

# A new day writes each array's last chunk again, and links all the others. These keep both costs small.
_LEAST_CHUNK_BYTES, _MOST_CHUNKS = 2**15, 64
_COMPRESSOR = numcodecs.Blosc("lz4", clevel=5, shuffle=numcodecs.Blosc.SHUFFLE)
numcodecs.blosc.use_threads = False  # threads put the blocks in any order, so equal chunks would differ


def layout_of(shape: tuple[int, ...], dtype: np.dtype) -> dict[str, Any]:
    """The content of `.zarray`. Only a long axis is cut, and its chunks change only when its length doubles."""
    return {
        "zarr_format": 2,
        "shape": list(shape),
        "chunks": [_chunk_length(length, dtype) for length in shape],
        "dtype": dtype.str,
        "fill_value": "NaN" if dtype.kind == "f" else None,
        "order": "C",
        "filters": None,
        "dimension_separator": ".",
        "compressor": _COMPRESSOR.get_config(),
    }


def _chunk_length(length: int, dtype: np.dtype) -> int:
    chunk = math.ceil(_LEAST_CHUNK_BYTES / dtype.itemsize)
    while chunk * _MOST_CHUNKS < length:
        chunk *= 2
    return max(1, min(chunk, length))


def _chunk_name(index: tuple[int, ...]) -> str:
    return ".".join(map(str, index)) or "0"


def encoded_chunks(layout: Mapping[str, Any], values: Array, first_row: int = 0) -> Iterator[tuple[str, bytes]]:
    """The name and content of each chunk of an array's `values` from `first_row` on, at which a chunk begins.

    One that has only NaN is left out, since that is what Zarr reads in its place.
    """
    region = [range(length) for length in layout["shape"]]
    if first_row:
        region[0] = region[0][first_row:]
    for index, in_chunk, in_region in _overlaps(layout["chunks"], region):
        chunk = _empty_chunk(layout)  # the last one too has the full size
        chunk[in_chunk] = values[in_region]
        if chunk.dtype.kind != "f" or not np.isnan(chunk).all():
            yield _chunk_name(index), _COMPRESSOR.encode(np.atleast_1d(chunk))


def is_in_order(times: Array) -> bool:
    """With a NaT among them they are not."""
    return times.ndim == 1 and not np.isnat(times[:1]).any() and bool((times[1:] >= times[:-1]).all())


def last_of_each_chunk(layout: Mapping[str, Any], values: Array) -> list[int]:
    """For `values` that begin a chunk of an array of one dimension."""
    [chunk_length] = layout["chunks"]
    return [int(values[first : first + chunk_length][-1]) for first in range(0, len(values), chunk_length)]


class StoredArray:
    """An array of a version, of which only the chunks that are asked for are read."""

    def __init__(self, files: CheckedFiles, folder: str) -> None:
        self.files, self.folder = files, folder
        self.layout = json.loads(files.read(f"{folder}/.zarray"))
        self.attributes = json.loads(files.read(f"{folder}/.zattrs"))
        self.dimensions = tuple(self.attributes.pop(DIMENSIONS))

    def variable(self, rows: Mapping[str, slice]) -> xr.Variable:
        """Those `values` as xarray gives them."""
        stored = xr.Variable(self.dimensions, self.values(rows), self.attributes)
        return xr.coders.CFDatetimeCoder().decode(stored).load()

    def values(self, rows: Mapping[str, slice]) -> Array:
        """As they are stored. `rows` has the part to read of some dimensions, and the others are read whole."""
        region = self._region(rows)
        values = np.empty([len(extent) for extent in region], self.layout["dtype"])
        for index, in_chunk, in_region in _overlaps(self.layout["chunks"], region):
            values[in_region] = self._chunk(index)[in_chunk]
        return values

    @cached_property
    def last_times(self) -> list[int] | None:
        """The last of each chunk, in seconds. None unless this is an array of times that are in order."""
        name = f"{self.folder}/{LAST_TIMES}"
        return json.loads(self.files.read(name)) if name in self.files.digests else None

    def chunk_at(self, moment: np.datetime64) -> slice:
        """The rows of the first chunk that reaches the moment, in an array of times that are in order. None is read."""
        if self.last_times is None:
            raise ValueError(f"the times of {self.folder} are not in order")
        [length], [chunk_length] = self.layout["shape"], self.layout["chunks"]
        chunks_before = int(np.count_nonzero(np.array(self.last_times, "datetime64[s]") < moment))
        first = min(length, chunks_before * chunk_length)
        return slice(first, first + chunk_length)

    def rows_before(self, moment: np.datetime64) -> int:
        rows = self.chunk_at(moment)
        times = self.values({self.dimensions[0]: rows}).view("datetime64[s]")
        return rows.start + int(np.count_nonzero(times < moment))

    def chunk_files(self, rows: Mapping[str, slice]) -> list[str]:
        """The names of those that hold the `values`."""
        names = (self._file(index) for index, _, _ in _overlaps(self.layout["chunks"], self._region(rows)))
        return [name for name in names if name in self.files.digests]

    def _region(self, rows: Mapping[str, slice]) -> list[range]:
        lengths = zip(self.dimensions, self.layout["shape"], strict=True)
        return [range(length)[rows.get(dimension, slice(None))] for dimension, length in lengths]

    def _file(self, index: tuple[int, ...]) -> str:
        return f"{self.folder}/{_chunk_name(index)}"

    def _chunk(self, index: tuple[int, ...]) -> Array:
        name = self._file(index)
        if name not in self.files.digests:
            return _empty_chunk(self.layout)
        content = _COMPRESSOR.decode(self.files.read(name))
        return np.frombuffer(content, self.layout["dtype"]).reshape(self.layout["chunks"])


def _empty_chunk(layout: Mapping[str, Any]) -> Array:
    if layout["fill_value"] == "NaN":
        return np.full(layout["chunks"], np.nan, layout["dtype"])
    return np.zeros(layout["chunks"], layout["dtype"])


def _overlaps(
    chunk_shape: list[int], region: list[range]
) -> Iterator[tuple[tuple[int, ...], tuple[slice, ...], tuple[slice, ...]]]:
    """The index of each chunk that has a part of the region; and where that part lies in it, and in the region."""
    by_axis = [list(_overlaps_on_axis(length, extent)) for length, extent in zip(chunk_shape, region, strict=True)]
    for overlap in product(*by_axis):
        index, in_chunk, in_region = zip(*overlap, strict=True) if overlap else ((), (), ())
        yield index, in_chunk, in_region


def _overlaps_on_axis(chunk_length: int, extent: range) -> Iterator[tuple[int, slice, slice]]:
    first = extent.start
    while first < extent.stop:
        number, within = divmod(first, chunk_length)
        count = min(chunk_length - within, extent.stop - first)
        done = first - extent.start
        yield number, slice(within, within + count), slice(done, done + count)
        first += count
