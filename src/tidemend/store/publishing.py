"""The version that a run is making of an entry: whether one is needed, and its publication."""

from collections.abc import Mapping, Sequence
from dataclasses import dataclass
from datetime import UTC, datetime
from pathlib import Path

import xarray as xr

from tidemend.stages.station import Context
from tidemend.store.checksums import Damaged
from tidemend.store.parts import Group
from tidemend.store.reading import FORMAT_VERSION, check_version, read_attributes
from tidemend.store.station import load_published
from tidemend.store.versions import Entry
from tidemend.updates.decision import Request
from tidemend.updates.provenance import Provenance


@dataclass(frozen=True)
class Current:
    """No version is needed."""

    warnings: tuple[str, ...] = ()


@dataclass(frozen=True)
class Job:
    entry: Entry
    version: int
    run: str
    provenance: Provenance
    keep_versions: int
    previous: Path | None  # the whole version that it follows. A task that Dask repeats must find the same one
    published: Provenance | None = None  # of that version
    damaged: int | None = None  # the version that it rebuilds
    warnings: tuple[str, ...] = ()

    def context(
        self, request: Request, warnings: Sequence[str], neighbours_changed_from: Mapping[str, float]
    ) -> Context:
        """For a station's stages."""
        published = load_published(self.previous) if self.previous else None
        return Context(self.version, published, request, (*self.warnings, *warnings), neighbours_changed_from)

    def publish(self, groups: Mapping[str, Group], changes: Sequence[str] = ()) -> None:
        provenance = self.provenance.model_copy(update={"changes": (*self.provenance.changes, *changes)})
        created = f"{datetime.now(UTC):%Y-%m-%dT%H:%M:%SZ}"
        hourly = groups[""]
        assert isinstance(hourly, xr.Dataset)
        root = hourly.assign_attrs(
            Conventions="CF-1.11",
            format_version=FORMAT_VERSION,
            version=self.version,
            run=self.run,
            date_created=created,
            history=f"{created} tidemend {provenance.software}",
            provenance=provenance.model_dump_json(),
        )
        self.entry.publish({**groups, "": root}, keep=self.keep_versions, previous=self.previous)
        if self.damaged:
            self.entry.set_aside(self.damaged)


def open_job(entry: Entry, provenance: Provenance, request: Request, *, run: str, keep_versions: int) -> Job | Current:
    """The version to make, if one is needed. The caller holds the entry's run lock."""
    entry.tidy(keep=None)
    number, previous = entry.current_version() or 0, entry.current_path()
    damage = _damage(previous) if previous else None
    warnings = []
    if damage:
        earlier = (entry.path(version) for version in reversed(entry.versions()) if version < number)
        previous = next((path for path in earlier if not _damage(path)), None)
        warnings.append(f"version {number} was damaged ({damage}), and is rebuilt")
    else:
        entry.tidy(keep=keep_versions)
    published = Provenance.of(read_attributes(previous)) if previous else None
    if not damage and provenance.is_met_by(published):
        return Current(("it was done earlier in this backfill",) if provenance.backfill else ())
    if undone := [version for version in entry.versions() if version > number and not damage]:
        is_deliberate = request.retrain or request.accept_revision
        if not is_deliberate and any(_was_made_of(entry.path(version), provenance) for version in undone):
            warning = (
                f"the restored version {number} stays, since the inputs are those of a version that it replaced. "
                "Mend them, or publish them again with `tidemend backfill`"
            )
            return Current((warning,))
        warnings.append(f"the inputs have changed since version {number} was restored, so a new version replaces it")
    provenance = provenance.model_copy(update={"changes": (*warnings, *provenance.differences(published))})
    damaged = number if damage else None
    return Job(
        entry, entry.next_version(), run, provenance, keep_versions, previous, published, damaged, tuple(warnings)
    )


def _damage(path: Path) -> str | None:
    try:
        check_version(path)
    except Damaged as error:
        return error.fault
    return None


def _was_made_of(path: Path, provenance: Provenance) -> bool:
    """A damaged version was undone for its damage, and says nothing against its inputs."""
    return not _damage(path) and provenance.is_met_by(Provenance.of(read_attributes(path)))
