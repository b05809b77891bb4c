"""What the entries of one flow run share."""

import uuid
from dataclasses import dataclass, field
from pathlib import Path

from tidemend.catalog.entries import Catalog
from tidemend.flows.first_pass import FirstPass
from tidemend.report.pages import is_drawn
from tidemend.runtime.cluster import Cluster
from tidemend.store.publishing import Current, Job, open_job
from tidemend.store.versions import Entry
from tidemend.tasks.report import report
from tidemend.updates.decision import Request
from tidemend.updates.provenance import Provenance


@dataclass(frozen=True)
class Turn:
    """How an entry's turn ended, if it did not fail."""

    published: bool
    warnings: tuple[str, ...] = ()


@dataclass(frozen=True)
class Run:
    catalog: Catalog
    base: Path  # that the catalog's paths are relative to
    cluster: Cluster
    first_pass: FirstPass
    request: Request
    backfill: str | None  # its token, if the run is one
    id: str = field(default_factory=lambda: uuid.uuid4().hex)

    def job(self, entry: Entry, provenance: Provenance) -> Job | Current:
        """The version to make, if one is needed. If not, the current one's report is drawn if it was lost."""
        provenance = provenance.model_copy(update={"backfill": self.backfill, "indent": self.catalog.indent})
        job = open_job(entry, provenance, self.request, run=self.id, keep_versions=self.catalog.keep_versions)
        if isinstance(job, Current) and not is_drawn(entry):
            self.cluster.run(report, entry)  # matplotlib cannot draw in the threads of this process
        return job
