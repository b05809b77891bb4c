"""What the entries of one flow run share."""

from dataclasses import dataclass
from pathlib import Path

from tidemend.catalog import Catalog
from tidemend.flows.cluster import Cluster
from tidemend.report.pages import is_drawn
from tidemend.sources.uhslc_archive import Archive
from tidemend.store.provenance import Provenance
from tidemend.store.versions import Entry
from tidemend.tasks.publish import report
from tidemend.tasks.stage import Job
from tidemend.tasks.train import Request


@dataclass(frozen=True)
class Run:
    id: str
    catalog: Catalog
    base: Path  # that the catalog's paths are relative to
    archive: Archive
    cluster: Cluster
    request: Request
    backfill: str | None = None

    def job(self, entry: Entry, provenance: Provenance) -> Job | None:
        """The version to make, or None if the published one is current."""
        entry.tidy(keep=self.catalog.keep_versions)
        attributes = entry.attributes()
        old = Provenance.of(attributes) if attributes else None
        if (
            old
            and old.fingerprint == provenance.fingerprint
            and (not self.request.retrain or old.backfill == self.backfill)
        ):
            if not is_drawn(entry):
                report(entry)
            return None
        provenance = provenance.model_copy(
            update={"changes": tuple(provenance.differences(old)), "backfill": self.backfill}
        )
        return Job(entry, entry.next_version(), self.id, provenance, self.catalog.keep_versions)
