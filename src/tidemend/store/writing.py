"""Write a version's Zarr directory, all the way to the disk."""

from collections.abc import Mapping
from concurrent.futures import ThreadPoolExecutor
from pathlib import Path
from typing import Any

import xarray as xr
import zarr
from zarr.storage import MemoryStore

from tidemend.disk import sync
from tidemend.store.checksums import write_manifest
from tidemend.store.parts import Continued, Group, Kept
from tidemend.store.reading import has_group, load_group

_CHUNK = 262_144
_SYNCS_AT_ONCE = 16  # a disk commits those that wait together in one go


def _encoding(variable: xr.Variable) -> dict[str, Any]:
    encoding: dict[str, Any] = {"chunks": tuple(max(1, min(size, _CHUNK)) for size in variable.shape)}
    if variable.dtype.kind == "M":
        encoding |= {"units": "seconds since 1970-01-01", "calendar": "proleptic_gregorian", "dtype": "int64"}
    return encoding


def _whole(name: str, group: Group, previous: Path | None) -> xr.Dataset | None:
    if isinstance(group, xr.Dataset):
        return group
    if previous is None or (name and not has_group(previous, name)):
        return group.tail if isinstance(group, Continued) else None
    if isinstance(group, Kept):
        return load_group(previous, name)
    head = load_group(previous, name, between=(group.by, None, group.since))
    whole = xr.concat([head, group.tail], group.tail[group.by].dims[0])
    for key, variable in whole.variables.items():
        variable.attrs = group.tail[key].attrs
    whole.attrs = group.tail.attrs
    return whole


def write_groups(path: Path, groups: Mapping[str, Group], previous: Path | None = None) -> None:
    """Zarr format 2, whose consolidated metadata and strings every reader understands."""
    files: dict[str, Any] = {}
    in_memory = MemoryStore(files)  # xarray asks a store much of each array, which on a disk takes longer than writing
    for name, group in groups.items():
        dataset = _whole(name, group, previous)
        if dataset is None:
            continue
        encoding = {key: _encoding(variable) for key, variable in dataset.variables.items()}
        dataset.drop_encoding().to_zarr(
            in_memory, group=name or None, mode="a", zarr_format=2, consolidated=False, encoding=encoding
        )
    zarr.consolidate_metadata(in_memory, zarr_format=2)
    for name, content in files.items():
        (path / name).parent.mkdir(parents=True, exist_ok=True)
        (path / name).write_bytes(content.to_bytes())
    write_manifest(path)
    with ThreadPoolExecutor(_SYNCS_AT_ONCE) as threads:
        list(threads.map(sync, [*path.rglob("*"), path]))
