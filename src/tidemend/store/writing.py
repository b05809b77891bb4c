"""Write a version's Zarr directory, all the way to the disk."""

import os
from collections.abc import Mapping
from pathlib import Path
from typing import Any

import xarray as xr
import zarr

_CHUNK = 262_144


def sync(path: Path) -> None:
    descriptor = os.open(path, os.O_RDONLY)
    try:
        os.fsync(descriptor)
    finally:
        os.close(descriptor)


def _encoding(variable: xr.Variable) -> dict[str, Any]:
    encoding: dict[str, Any] = {"chunks": tuple(max(1, min(size, _CHUNK)) for size in variable.shape)}
    if variable.dtype.kind == "M":
        encoding |= {"units": "seconds since 1970-01-01", "calendar": "proleptic_gregorian", "dtype": "int64"}
    return encoding


def write_groups(path: Path, groups: Mapping[str, xr.Dataset]) -> None:
    """Zarr format 2, whose consolidated metadata and strings every reader understands."""
    for name, dataset in groups.items():
        encoding = {key: _encoding(variable) for key, variable in dataset.variables.items()}
        dataset.drop_encoding().to_zarr(
            path, group=name or None, mode="a", zarr_format=2, consolidated=False, encoding=encoding
        )
    zarr.consolidate_metadata(path, zarr_format=2)
    for written in [*path.rglob("*"), path]:
        sync(written)
