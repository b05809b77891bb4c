"""Read a version's directory. What is read is what was written, or else the error is `Damaged`."""

from __future__ import annotations

import json
from collections.abc import Collection
from pathlib import Path
from typing import TYPE_CHECKING, Any

from tidemend.errors import TidemendError
from tidemend.store.checksums import MANIFEST, CheckedFiles, Damaged, WholeFiles, digest_of, has_manifest

if TYPE_CHECKING:
    import numpy as np
    import xarray as xr

    from tidemend.store.chunks import StoredArray

    Between = tuple[str, np.datetime64 | None, np.datetime64 | None]

FORMAT_VERSION = 4
CONSOLIDATED = ".zmetadata"  # a copy of all the metadata


def _opened(path: Path) -> tuple[dict[str, Any], CheckedFiles | None]:
    """The root's attributes, and the files if the format has checksums."""
    try:
        attributes = json.loads((path / ".zattrs").read_bytes())
        format_version = int(attributes["format_version"])
    except (OSError, ValueError, KeyError, TypeError) as error:
        raise Damaged(path, ".zattrs cannot be read" if path.exists() else "it is gone") from error
    files = CheckedFiles(path) if has_manifest(path) else None
    if files:
        files.read(".zattrs")
    if format_version > FORMAT_VERSION:
        raise TidemendError(f"{path} has store format {format_version}, which needs a newer tidemend")
    if format_version > 1 and not files:
        raise Damaged(path, f"{MANIFEST} is lost")
    return attributes, files


def read_attributes(path: Path) -> dict[str, Any]:
    """Those of the root."""
    return _opened(path)[0]


def groups(path: Path) -> list[str]:
    """Those that were written, whether or not they are still there."""
    if not has_manifest(path):
        return [file.parent.name for file in path.glob("*/.zgroup")]
    return [name.partition("/")[0] for name in CheckedFiles(path).digests if name.endswith("/.zgroup")]


def has_group(path: Path, group: str) -> bool:
    return f"{group}/.zgroup" in CheckedFiles(path).digests if has_manifest(path) else group in groups(path)


def array_names(files: CheckedFiles, prefix: str) -> list[str]:
    """Those of the group whose files' names begin with the `prefix`."""
    within = [folder.removeprefix(prefix) for folder in files.arrays if folder.startswith(prefix)]
    return [name for name in within if "/" not in name]


def load_group(
    path: Path, group: str | None = None, *, only: str | Collection[str] = (), between: Between | None = None
) -> xr.Dataset:
    """A group or the root. It comes from the very bytes that were checked.

    Args:
        only: The arrays to read, coordinates included. Those that the group lacks are left out.
        between: `(by, start, stop)` gives the rows whose time `by` is from `start` to before `stop`, and `by` itself.
            Either end may be None. If the rows are in the order of `by`, only the chunks that hold them are read.
    """
    from tidemend.store import format_1

    root, files = _opened(path)
    if group and not has_group(path, group):
        raise TidemendError(f"{path} has no group {group!r}")
    prefix, names = f"{group}/" if group else "", _names(only, between)
    if not files:
        dataset = format_1.load_group(path, group)
        dataset = dataset.drop_vars(set(dataset.variables) - names) if names else dataset
    elif root["format_version"] < FORMAT_VERSION:
        dataset = _read_by_xarray(files, prefix, names)
    else:
        dataset = _read_by_chunks(files, prefix, names, between)
    return _rows_between(dataset, between) if between else dataset


def content_digest(path: Path, group: str, *, only: Collection[str], between: Between) -> str:
    """It changes whenever the values that `load_group` would give do, and is found without reading them."""
    root, files = _opened(path)
    if not files or root["format_version"] < FORMAT_VERSION:
        return digest_of(repr((root["run"], root["version"], group, only, between)).encode())
    arrays, rows = _selection(files, f"{group}/", _names(only, between), between)
    layouts = [(array.folder, array.layout["dtype"], array.layout["chunks"]) for array in arrays.values()]
    chunks = [(name, files.digests[name]) for array in arrays.values() for name in array.chunk_files(rows)]
    return digest_of(repr((between, rows, layouts, chunks)).encode())


def _names(only: str | Collection[str], between: Between | None) -> set[str]:
    """Those of the arrays to read. It is empty if all are wanted."""
    if not only:
        return set()
    names = {only} if isinstance(only, str) else set(only)
    return names | {between[0]} if between else names


def _selection(
    files: CheckedFiles, prefix: str, names: set[str], between: Between | None
) -> tuple[dict[str, StoredArray], dict[str, slice]]:
    """The arrays by name, and the part of a dimension outside which there is no row `between` the times."""
    from tidemend.store.chunks import StoredArray

    wanted = [name for name in array_names(files, prefix) if name in names or not names]
    arrays = {name: StoredArray(files, prefix + name) for name in wanted}
    if not between or arrays[between[0]].last_times is None:
        return arrays, {}
    by, start, stop = between
    first_row = None if start is None else arrays[by].chunk_at(start).start
    stop_row = None if stop is None else arrays[by].chunk_at(stop).stop
    return arrays, {arrays[by].dimensions[0]: slice(first_row, stop_row)}


def _read_by_chunks(files: CheckedFiles, prefix: str, names: set[str], between: Between | None) -> xr.Dataset:
    import xarray as xr

    if not prefix:
        files.read(CONSOLIDATED)  # plain xarray starts from it, so damage to it must show
    arrays, rows = _selection(files, prefix, names, between)
    attributes = json.loads(files.read(f"{prefix}.zattrs"))
    coordinates = [name for name in attributes.pop("coordinates", "").split() if name in arrays]
    variables = {name: array.variable(rows) for name, array in arrays.items()}
    return xr.Dataset(variables, attrs=attributes).set_coords(coordinates)


def _read_by_xarray(files: CheckedFiles, prefix: str, names: set[str]) -> xr.Dataset:
    """For format 3, whose arrays are encoded in whatever way xarray chose."""
    import xarray as xr
    from zarr.core.buffer.cpu import Buffer
    from zarr.storage import MemoryStore

    folders = [f"{prefix}{name}/" for name in array_names(files, prefix) if name in names or not names]
    wanted = (f"{prefix}.z", *folders)
    contents: dict[str, Any] = {
        name: Buffer.from_bytes(files.read(name)) for name in files.digests if name.startswith(wanted)
    }
    store = MemoryStore(contents, read_only=True)
    return xr.open_zarr(store, group=prefix.rstrip("/") or None, chunks=None, zarr_format=2, consolidated=False).load()


def _rows_between(dataset: xr.Dataset, between: Between) -> xr.Dataset:
    """In whatever order they are."""
    import numpy as np

    by, start, stop = between
    times = dataset[by].values
    is_wanted = np.ones(len(times), bool)
    if start is not None:
        is_wanted &= times >= start
    if stop is not None:
        is_wanted &= times < stop
    return dataset if is_wanted.all() else dataset.isel({dataset[by].dims[0]: is_wanted})


def load_upgraded(path: Path, group: str, *, only: str | Collection[str] = ()) -> xr.Dataset:
    """A group in the shape of the newest format. That of an older one is read whole, whatever `only` names."""
    from tidemend.store import format_1, format_3

    root = read_attributes(path)
    dataset = load_group(path, group, only=only if root["format_version"] == FORMAT_VERSION else ())
    for number, upgraded in ((1, format_1.upgraded), (3, format_3.upgraded)):
        if root["format_version"] <= number:
            dataset = upgraded(group, dataset, root)
    return dataset


def check_version(path: Path, whole: WholeFiles | None = None) -> None:
    """Raise Damaged unless all of it is whole, as far as its format can tell.

    Give the same set as `whole` for several versions, and the files that they share are read only once.
    """
    _, files = _opened(path)
    if files:
        files.check(set() if whole is None else whole)
    else:
        for group in (None, *groups(path)):
            load_group(path, group)
