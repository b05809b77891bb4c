"""Write a version's Zarr directory, all the way to the disk."""

from collections.abc import Mapping
from pathlib import Path
from typing import Any

import xarray as xr
import zarr

from tidemend.disk import sync
from tidemend.store.checksums import write_manifest

_CHUNK = 262_144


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
    write_manifest(path)
    for written in [*path.rglob("*"), path]:
        sync(written)
