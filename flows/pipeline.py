"""The one flow behind on-demand runs, nightly runs and backfills."""

import math
from contextlib import ExitStack
from datetime import datetime
from pathlib import Path

from prefect import flow
from prefect.artifacts import create_markdown_artifact
from prefect.runtime import deployment
from pydantic import PositiveInt

from tidemend.disk import local_store
from tidemend.errors import TidemendError
from tidemend.flows.turns import run_catalog
from tidemend.records.hours import hour_of
from tidemend.report.artifacts import findings_markdown, summary_markdown
from tidemend.runtime.lifetime import alone, flow_run_lifetime
from tidemend.store.health import network_health
from tidemend.store.outcomes import Outcome
from tidemend.store.versions import Entry
from tidemend.tasks.executor import dask_cluster
from tidemend.updates.decision import Request

NIGHTLY = "nightly"  # the deployment whose runs do not overlap


class EntriesFailed(TidemendError):
    """Raised after every entry has had its turn, so that Prefect's automations see a failed run."""

    def __init__(self, outcomes: list[Outcome]) -> None:
        super().__init__(outcomes)
        self.outcomes = outcomes  # of all the entries

    def __repr__(self) -> str:
        """Prefect logs this."""
        return f"EntriesFailed({str(self)!r})"

    def __str__(self) -> str:
        return "\n".join(f"{outcome.id}: {outcome.message}" for outcome in self.outcomes if outcome.result == "failed")


@flow(name="tidemend", persist_result=False)
def pipeline(
    catalog: str | None = "data_catalog.yaml",
    store: str = "store",
    stations: list[str] | None = None,
    wave_runs: list[str] | None = None,
    retrain: bool = False,
    start: datetime | None = None,
    end: datetime | None = None,
    uhslc_ids: list[int] | None = None,
    uhslc_countries: list[str] | None = None,
    workers: PositiveInt | None = None,
    dask_address: str | None = None,
    accept_revision: bool = False,
) -> list[Outcome]:
    """Harmonize, validate, fill, check and publish what has changed.

    Args:
        catalog: Path of the catalog. It may be left out when UHSLC stations are named by id or country.
        store: Folder of the Zarr store and the reports.
        stations: Station ids. With no entry named, the whole catalog runs.
        wave_runs: Wave run ids.
        retrain: Backfill: reprocess and retrain even if nothing changed. An interrupted backfill resumes.
        start: With retrain, refill only the gaps from this time on (UTC unless it has a zone).
        end: With retrain, refill only the gaps before this time.
        uhslc_ids: UHSLC station numbers to take from its station list, without catalog entries.
        uhslc_countries: Countries whose UHSLC stations to take from that list.
        workers: Local Dask worker processes, and entries in hand at once. By default one a core, up to 8.
        dask_address: Address of an existing Dask scheduler whose workers share the store's filesystem.
        accept_revision: Take files and edits that contradict the archive. Name the stations that this is meant for.
    """
    root = local_store(store).resolve()
    request = Request(retrain, _span(start, end, retrain), accept_revision)
    with flow_run_lifetime(root), ExitStack() as stack:
        if deployment.name == NIGHTLY and not stack.enter_context(alone(root, NIGHTLY)):
            create_markdown_artifact("Skipped, since another nightly run is still under way.", key="summary")
            return []
        with dask_cluster(workers=workers, address=dask_address) as cluster:
            outcomes = run_catalog(
                Path(catalog) if catalog else None,
                root,
                cluster,
                request,
                stations=stations or (),
                wave_runs=wave_runs or (),
                uhslc_ids=uhslc_ids or (),
                uhslc_countries=uhslc_countries or (),
            )
        network, entries = network_health(root), [Entry(root, outcome.kind, outcome.id) for outcome in outcomes]
        create_markdown_artifact(summary_markdown(network, entries), key="summary", description="What this run did")
        create_markdown_artifact(findings_markdown(network), key="findings", description="What needs a decision")
    if any(outcome.result == "failed" for outcome in outcomes):
        raise EntriesFailed(outcomes)
    return outcomes


def _span(start: datetime | None, end: datetime | None, retrain: bool) -> tuple[float, float] | None:
    if not start and not end:
        return None
    first, last = hour_of(start) if start else -math.inf, hour_of(end) if end else math.inf
    if not retrain or first >= last:
        raise TidemendError("`start` and `end` belong to a backfill (`retrain`), and `end` must come after `start`")
    return first, last
