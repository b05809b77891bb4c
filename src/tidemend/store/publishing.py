"""The version that a run is making of an entry: whether one is needed, and its publication."""

from collections.abc import Mapping, Sequence
from dataclasses import dataclass
from datetime import UTC, datetime
from pathlib import Path

import xarray as xr

from tidemend.stages.station import Occasion, Result
from tidemend.store.station import load_published, station_groups
from tidemend.store.versions import FORMAT_VERSION, Entry, read_attributes
from tidemend.updates.decision import Request
from tidemend.updates.provenance import Provenance


@dataclass(frozen=True)
class Job:
    entry: Entry
    version: int
    run: str
    provenance: Provenance
    keep_versions: int
    previous: Path | None  # the version that it follows. A task that Dask repeats must find the same one

    def occasion(self, request: Request, warnings: Sequence[str]) -> Occasion:
        """For a station."""
        published = load_published(self.previous) if self.previous else None
        return Occasion(self.version, published, request, tuple(warnings))

    def publish_station(self, result: Result) -> None:
        self.publish(station_groups(result), result.changes)

    def publish(self, groups: Mapping[str, xr.Dataset], changes: Sequence[str] = ()) -> None:
        provenance = self.provenance.model_copy(update={"changes": (*self.provenance.changes, *changes)})
        created = f"{datetime.now(UTC):%Y-%m-%dT%H:%M:%SZ}"
        root = groups[""].assign_attrs(
            Conventions="CF-1.11",
            format_version=FORMAT_VERSION,
            version=self.version,
            run=self.run,
            date_created=created,
            history=f"{created} tidemend {provenance.software}",
            provenance=provenance.model_dump_json(),
        )
        self.entry.publish({**groups, "": root}, keep=self.keep_versions)


def open_job(entry: Entry, provenance: Provenance, *, run: str, keep_versions: int) -> Job | None:
    """The version to make, or None if the published one is current. The caller holds the entry's run lock."""
    entry.tidy(keep=keep_versions)
    previous = entry.path() if entry.link.exists() else None
    published = Provenance.of(read_attributes(previous)) if previous else None
    if provenance.is_met_by(published):
        return None
    provenance = provenance.model_copy(update={"changes": tuple(provenance.differences(published))})
    return Job(entry, entry.next_version(), run, provenance, keep_versions, previous)
