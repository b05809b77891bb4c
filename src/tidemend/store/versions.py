"""Immutable versions of an entry, and the link that publishes one of them in a single step.

STORE/KIND/ID.zarr                    a relative link to the current version
STORE/versions/KIND/ID/N.zarr         version N, whose files are hard links to an earlier one's where they are the same
STORE/versions/KIND/ID/N.retired      dated when N stopped being current
STORE/versions/KIND/ID/N.pinned       N is never pruned
STORE/versions/KIND/ID/N.damaged      what was left of N when it was rebuilt
STORE/versions/KIND/ID/retired        runs leave the entry out
"""

from __future__ import annotations

import shutil
import time
import uuid
from collections.abc import Mapping, Sequence
from contextlib import suppress
from dataclasses import dataclass
from pathlib import Path
from typing import TYPE_CHECKING, Any, get_args

from filelock import FileLock

from tidemend.catalog.entries import EntryKind
from tidemend.catalog.fields import checked_id, is_id
from tidemend.disk import sync
from tidemend.errors import TidemendError
from tidemend.store.checksums import Damaged
from tidemend.store.reading import check_version, load_group, read_attributes

if TYPE_CHECKING:
    import xarray as xr

    from tidemend.store.parts import Group

GRACE_SECONDS = 3600  # for readers to finish with a version that has been replaced
_SCRATCH = ".scratch-"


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
        return max([*self.versions(), self.current_version() or 0]) + 1

    def current_version(self) -> int | None:
        """Its number, even if it is damaged or gone."""
        if self.link.is_symlink():
            number = self.link.readlink().stem
            return int(number) if number.isdigit() else None
        with suppress(Damaged):
            return read_attributes(self.link)["version"]  # a copy of the store that followed the link
        return None

    def current_path(self) -> Path | None:
        """The directory of the current version, which may be damaged or gone; None if nothing is published."""
        return self.link.resolve() if self.current_version() else None

    def attributes(self) -> dict[str, Any] | None:
        """Those of the current version, or None if nothing is published."""
        path = self.current_path()
        return read_attributes(path) if path else None

    def path(self, version: int | None = None) -> Path:
        """A version's directory. The link is resolved here, once, so that a read never mixes versions."""
        path = self.link if version is None else self.folder / f"{version}.zarr"
        if not path.exists() and not path.is_symlink():
            kept = f"; it has versions {self.versions()}" if self.versions() else ""
            raise TidemendError(
                f"{self.store} has no {'version ' + str(version) + ' of' if version else 'published'} {self.id}{kept}"
            )
        return path.resolve()

    def open(self, group: str | None = None, *, version: int | None = None) -> xr.Dataset:
        return load_group(self.path(version), group)

    def publish(self, groups: Mapping[str, Group], *, keep: int, previous: Path | None = None) -> None:
        """Write the groups ("" is the root) as the version that the root names, and make it current.

        It shares what has not changed with `previous`, a whole version, to which `Kept` and `Continued` refer.
        Repeating it for the same run, as Dask does after a worker's death, changes nothing.
        """
        from tidemend.store.parts import root_attributes
        from tidemend.store.writing import write_groups

        root = root_attributes(groups)
        with self.lock("publish"):
            self._clear_up()
            if self.current_version() == root["version"] and read_attributes(self.path())["run"] == root["run"]:
                return
            if root["version"] != self.next_version():
                raise TidemendError("another run published this entry in the meantime")
            scratch = self.folder / f"{_SCRATCH}{uuid.uuid4().hex}"
            try:
                write_groups(scratch, groups, previous)
                scratch.rename(self.folder / f"{root['version']}.zarr")
            except OSError as error:
                raise TidemendError(f"could not write to {self.store}: {error.strerror or error}") from error
            finally:
                shutil.rmtree(scratch, ignore_errors=True)
            self._point_to(root["version"])
            self._prune(keep)

    def tidy(self, *, keep: int | None) -> None:
        """Remove what a killed run left, and versions whose time is up; without `keep`, no version."""
        with self.lock("publish"):
            self._clear_up()
            if keep is not None:
                self._prune(keep)

    def set_aside(self, version: int) -> None:
        """Take a damaged version that has been replaced out of the list, unless it is pinned."""
        with self.lock("publish"):
            if version in self.versions() and not self.is_pinned(version):
                self.path(version).rename(self.folder / f"{version}.damaged")

    def restore(self, version: int) -> None:
        check_version(self.path(version))
        with self.lock("run"), self.lock("publish"):
            self._clear_up()
            self.path(version)
            self._point_to(version)

    @property
    def is_retired(self) -> bool:
        return (self.folder / "retired").exists()

    def retire(self, *, retired: bool = True) -> None:
        """What is published stays. An entry that has never published anything is forgotten."""
        if not self.folder.exists():
            raise TidemendError(f"{self.store} has no entry {self.id}")
        with self.lock("run"):
            if not retired:
                (self.folder / "retired").unlink(missing_ok=True)
            elif self.current_version() or any(self.folder.glob("[0-9]*")):
                (self.folder / "retired").touch()
            else:
                shutil.rmtree(self.folder)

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

    def _point_to(self, version: int) -> None:
        if current := self.current_version():
            (self.folder / f"{current}.retired").touch()
        self.link.parent.mkdir(exist_ok=True)
        scratch = self.folder / f"{_SCRATCH}{uuid.uuid4().hex}"
        scratch.symlink_to(Path("..", "versions", self.kind, self.id, f"{version}.zarr"))
        sync(self.folder)
        if self.link.is_dir() and not self.link.is_symlink():  # a copy of the store that followed the link
            kept = self.folder / f"{current}.zarr"
            is_spare = kept.exists() or not current
            self.link.rename(self.folder / f"{_SCRATCH}{uuid.uuid4().hex}" if is_spare else kept)
        scratch.replace(self.link)
        sync(self.link.parent)

    def _clear_up(self) -> None:
        current = self.current_version()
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
        current = self.current_version()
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
    folders = [(kind, path) for kind in get_args(EntryKind) for path in sorted((store / "versions" / kind).glob("*/"))]
    return [Entry(store, kind, path.name) for kind, path in folders if is_id(path.name)]


def station_paths(store: Path, stations: Sequence[str] | None) -> dict[str, Path]:
    """The current version of each of the `stations`, or of all that are published."""
    if stations is None:
        stations = [entry.id for entry in entries(store) if entry.kind == "stations" and entry.current_version()]
    if not stations:
        raise TidemendError(f"no station is named, or published in {store}")
    return {station: Entry(store, "stations", station).path() for station in stations}
