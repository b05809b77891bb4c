"""Immutable versions of an entry, and the link that publishes one of them in a single step.

STORE/KIND/ID.zarr                    a relative link to the current version
STORE/versions/KIND/ID/N.zarr         version N
STORE/versions/KIND/ID/N.retired      dated when N stopped being current
STORE/versions/KIND/ID/N.pinned       N is never pruned
"""

from __future__ import annotations

import json
import shutil
import time
import uuid
from collections.abc import Mapping
from dataclasses import dataclass
from pathlib import Path
from typing import TYPE_CHECKING, Any, get_args

from filelock import FileLock

from tidemend.catalog.entries import EntryKind
from tidemend.catalog.fields import checked_id
from tidemend.errors import TidemendError

if TYPE_CHECKING:
    import xarray as xr

FORMAT_VERSION = 2
GRACE_SECONDS = 3600  # a reader of a version that is being deleted gets NaN, and no error
_SCRATCH = ".scratch-"


def write_atomically(path: Path, text: str) -> None:
    path.parent.mkdir(parents=True, exist_ok=True)
    scratch = path.with_name(f".{path.name}.partial")  # one name, so that the next write replaces what a kill left
    with FileLock(path.with_name(f".{path.name}.lock")):
        scratch.write_text(text, encoding="utf-8")
        scratch.replace(path)


def read_attributes(path: Path) -> dict[str, Any]:
    attributes = json.loads((path / ".zattrs").read_bytes())
    if attributes["format_version"] > FORMAT_VERSION:
        raise TidemendError(f"{path} has store format {attributes['format_version']}, which needs a newer tidemend")
    return attributes


def load_group(path: Path, group: str | None = None) -> xr.Dataset:
    import xarray as xr

    read_attributes(path)
    if group and not (path / group / ".zgroup").is_file():
        raise TidemendError(f"{path} has no group {group!r}")
    with xr.open_zarr(path, group=group, chunks=None, zarr_format=2) as dataset:
        return dataset.load()


def has_group(path: Path, group: str) -> bool:
    return (path / group).is_dir()


@dataclass(frozen=True)
class Entry:
    store: Path
    kind: EntryKind
    id: str

    def __post_init__(self) -> None:
        try:
            checked_id(self.id)
        except ValueError as error:
            raise TidemendError(str(error)) from None

    @property
    def link(self) -> Path:
        return self.store / self.kind / f"{self.id}.zarr"

    @property
    def folder(self) -> Path:
        return self.store / "versions" / self.kind / self.id

    @property
    def report(self) -> Path:
        return self.store / "reports" / self.kind / f"{self.id}.html"

    def lock(self, purpose: str) -> FileLock:
        """The system releases it when its process dies."""
        self.folder.mkdir(parents=True, exist_ok=True)
        return FileLock(self.folder / f"{purpose}.lock")

    def versions(self) -> list[int]:
        return sorted(int(path.stem) for path in self.folder.glob("[0-9]*.zarr"))

    def next_version(self) -> int:
        return max(self.versions(), default=0) + 1

    def attributes(self) -> dict[str, Any] | None:
        """Those of the current version, or None if nothing is published."""
        return read_attributes(self.path()) if self.link.exists() else None

    def path(self, version: int | None = None) -> Path:
        """A version's directory. The link is resolved here, once, so that a read never mixes versions."""
        path = self.link if version is None else self.folder / f"{version}.zarr"
        if not path.exists():
            kept = f"; it has versions {self.versions()}" if self.versions() else ""
            raise TidemendError(
                f"{self.store} has no {'version ' + str(version) + ' of' if version else 'published'} {self.id}{kept}"
            )
        return path.resolve()

    def open(self, group: str | None = None, *, version: int | None = None) -> xr.Dataset:
        return load_group(self.path(version), group)

    def publish(self, groups: Mapping[str, xr.Dataset], *, keep: int) -> None:
        """Write the groups ("" is the root) as the version that the root names, and make it current.

        Repeating it for the same run, as Dask does after a worker's death, changes nothing.
        """
        from tidemend.store.writing import write_groups

        root = groups[""].attrs
        with self.lock("publish"):
            self._clear_up()
            current = self.attributes()
            if current and (current["run"], current["version"]) == (root["run"], root["version"]):
                return
            if root["version"] != self.next_version():
                raise TidemendError("another run published this entry in the meantime")
            scratch = self.folder / f"{_SCRATCH}{uuid.uuid4().hex}"
            try:
                write_groups(scratch, groups)
            except OSError as error:
                shutil.rmtree(scratch, ignore_errors=True)
                raise TidemendError(f"could not write to {self.store}: {error.strerror or error}") from error
            scratch.rename(self.folder / f"{root['version']}.zarr")
            self._point_to(root["version"])
            self._prune(keep)

    def tidy(self, *, keep: int) -> None:
        """Remove what a killed run left, and versions whose time is up."""
        with self.lock("publish"):
            self._clear_up()
            self._prune(keep)

    def restore(self, version: int) -> None:
        self.path(version)
        with self.lock("run"), self.lock("publish"):
            self._clear_up()
            self.path(version)
            self._point_to(version)

    def pin(self, version: int, *, pinned: bool = True) -> None:
        self.path(version)
        with self.lock("publish"):
            self.path(version)
            marker = self.folder / f"{version}.pinned"
            if pinned:
                marker.touch()
            else:
                marker.unlink(missing_ok=True)

    def is_pinned(self, version: int) -> bool:
        return (self.folder / f"{version}.pinned").exists()

    def _current(self) -> int | None:
        attributes = self.attributes()
        return attributes["version"] if attributes else None

    def _point_to(self, version: int) -> None:
        from tidemend.store.writing import sync

        if current := self._current():
            (self.folder / f"{current}.retired").touch()
        self.link.parent.mkdir(exist_ok=True)
        scratch = self.folder / f"{_SCRATCH}{uuid.uuid4().hex}"
        scratch.symlink_to(Path("..", "versions", self.kind, self.id, f"{version}.zarr"))
        sync(self.folder)
        if self.link.is_dir() and not self.link.is_symlink():  # a copy of the store that followed the link
            kept = self.folder / f"{current}.zarr"
            self.link.rename(self.folder / f"{_SCRATCH}{uuid.uuid4().hex}" if kept.exists() else kept)
        scratch.replace(self.link)
        sync(self.link.parent)

    def _clear_up(self) -> None:
        current = self._current()
        if current is None and self.versions():  # the link was lost, as some copies lose links
            self._point_to(current := self.versions()[-1])
        for version in self.versions():
            never_published = version > (current or 0) and not (self.folder / f"{version}.retired").exists()
            if never_published and not self.is_pinned(version):
                self._remove(version)
        for leftover in self.folder.glob(f"{_SCRATCH}*"):
            if leftover.is_dir() and not leftover.is_symlink():
                shutil.rmtree(leftover)
            else:
                leftover.unlink(missing_ok=True)

    def _prune(self, keep: int) -> None:
        current = self._current()
        old = [version for version in self.versions() if version != current and not self.is_pinned(version)]
        for version in old[: max(0, len(old) - keep)]:
            retired = self.folder / f"{version}.retired"
            # The highest number stays, or it would be given to another version.
            if (
                version != self.versions()[-1]
                and retired.exists()
                and time.time() - retired.stat().st_mtime > GRACE_SECONDS
            ):
                self._remove(version)

    def _remove(self, version: int) -> None:
        scratch = (self.folder / f"{version}.zarr").rename(self.folder / f"{_SCRATCH}{uuid.uuid4().hex}")
        shutil.rmtree(scratch)
        (self.folder / f"{version}.retired").unlink(missing_ok=True)


def entries(store: Path) -> list[Entry]:
    """Every entry that a run has been tried for."""
    folders = [
        (kind, path) for kind in get_args(EntryKind) for path in sorted((store / "versions" / kind).glob("[!.]*"))
    ]
    return [Entry(store, kind, path.name) for kind, path in folders if path.is_dir()]
