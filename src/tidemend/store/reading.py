"""Read a version's directory. What is read is what was written, or else the error is `Damaged`."""

from __future__ import annotations

import json
from collections.abc import Collection
from pathlib import Path
from typing import TYPE_CHECKING, Any

from tidemend.errors import TidemendError
from tidemend.store.checksums import MANIFEST, Damaged, check_files, checked_files, has_manifest, listed_files

if TYPE_CHECKING:
    import numpy as np
    import xarray as xr

    Between = tuple[str, np.datetime64 | None, np.datetime64 | None]

FORMAT_VERSION = 4


def read_attributes(path: Path) -> dict[str, Any]:
    """Those of the root."""
    try:
        attributes = json.loads((path / ".zattrs").read_bytes())
        format_version = int(attributes["format_version"])
    except (OSError, ValueError, KeyError, TypeError) as error:
        raise Damaged(path, ".zattrs cannot be read" if path.exists() else "it is gone") from error
    if has_manifest(path):
        check_files(path, (".zattrs",))
    if format_version > FORMAT_VERSION:
        raise TidemendError(f"{path} has store format {format_version}, which needs a newer tidemend")
    if format_version > 1 and not has_manifest(path):
        raise Damaged(path, f"{MANIFEST} is lost")
    return attributes


def groups(path: Path) -> list[str]:
    """Those that were written, whether or not they are still there."""
    files = listed_files(path) if has_manifest(path) else [f"{f.parent.name}/{f.name}" for f in path.glob("*/.zgroup")]
    return [name.partition("/")[0] for name in files if name.endswith("/.zgroup")]


def has_group(path: Path, group: str) -> bool:
    return group in groups(path)


def load_group(
    path: Path, group: str | None = None, *, only: str | Collection[str] = (), between: Between | None = None
) -> xr.Dataset:
    """A group or the root. It comes from the very bytes that were checked.

    Args:
        only: The arrays to read, coordinates included. Those that the group lacks are left out.
        between: `(by, start, stop)` reads the rows whose time `by` is from `start` to before `stop`, and `by` itself.
            Either end may be None. In the newest format the rows must be in the order of `by`.
    """
    dataset = _load_whole(path, group)
    names = {only} if isinstance(only, str) else set(only)
    if between:
        by, start, stop = between
        names = names and names | {by}
        if start is not None:
            dataset = dataset.isel({dataset[by].dims[0]: dataset[by].values >= start})
        if stop is not None:
            dataset = dataset.isel({dataset[by].dims[0]: dataset[by].values < stop})
    return dataset.drop_vars(set(dataset.variables) - names) if names else dataset


def _load_whole(path: Path, group: str | None) -> xr.Dataset:
    import xarray as xr
    from zarr.core.buffer.cpu import Buffer
    from zarr.storage import MemoryStore

    from tidemend.store import format_1

    read_attributes(path)
    if group and not has_group(path, group):
        raise TidemendError(f"{path} has no group {group!r}")
    if not has_manifest(path):
        return format_1.load_group(path, group)
    in_groups = tuple(f"{name}/" for name in groups(path))
    in_root = tuple(name for name in listed_files(path) if not name.startswith(in_groups))
    checked = checked_files(path, (f"{group}/",) if group else in_root)
    files: dict[str, Any] = {name: Buffer.from_bytes(content) for name, content in checked}
    store = MemoryStore(files, read_only=True)
    return xr.open_zarr(store, group=group, chunks=None, zarr_format=2, consolidated=False).load()


def load_upgraded(path: Path, group: str) -> xr.Dataset:
    """A group in the shape of the newest format."""
    from tidemend.store import format_1, format_3

    dataset, root = load_group(path, group), read_attributes(path)
    for number, upgraded in ((1, format_1.upgraded), (3, format_3.upgraded)):
        if root["format_version"] <= number:
            dataset = upgraded(group, dataset, root)
    return dataset


def check_version(path: Path) -> None:
    """Raise Damaged unless all of it is whole, as far as its format can tell."""
    read_attributes(path)
    if has_manifest(path):
        check_files(path)
    else:
        for group in (None, *groups(path)):
            load_group(path, group)
