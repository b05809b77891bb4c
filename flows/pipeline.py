"""The one flow behind on-demand runs, nightly runs and backfills."""

import json
import traceback
import uuid
from concurrent.futures import ThreadPoolExecutor
from contextvars import copy_context
from datetime import datetime
from pathlib import Path

from distributed import KilledWorker
from prefect import flow, get_run_logger
from prefect.artifacts import create_markdown_artifact
from pydantic import PositiveInt

from tidemend.catalog import Catalog, load_catalog
from tidemend.errors import TidemendError
from tidemend.flows.cluster import dask_cluster
from tidemend.flows.progress import tell
from tidemend.flows.run import Run
from tidemend.flows.selection import select, with_uhslc_stations
from tidemend.flows.station import process_station
from tidemend.flows.wave_run import process_wave_run
from tidemend.report.artifacts import findings_markdown, summary_markdown
from tidemend.report.pages import write_index
from tidemend.series import hour_of
from tidemend.sources.download import Cache
from tidemend.sources.uhslc_archive import Archive
from tidemend.store.backfills import Backfill
from tidemend.store.outcomes import Outcome, record_outcome, silence
from tidemend.store.versions import Entry
from tidemend.tasks.train import Request


class EntriesFailed(TidemendError):
    """Raised after every entry has had its turn, so that Prefect's automations see a failed run."""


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
    accept_fewer: bool = False,
    workers: PositiveInt | None = None,
    dask_address: str | None = None,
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
        accept_fewer: Publish even a result that lacks many of the published observations.
        workers: Local Dask worker processes, and entries in hand at once. By default one a core, up to 8.
        dask_address: Address of an existing Dask scheduler whose workers share the store's filesystem.
    """
    root, span = Path(store).resolve(), _span(start, end, retrain)
    listed = load_catalog(Path(catalog)) if catalog else Catalog()
    archive = Archive(listed.uhslc_url, Cache(root / "cache", accept_fewer))
    listed, added = with_uhslc_stations(listed, archive, uhslc_ids or [], uhslc_countries or [])
    entries = [Entry(root, *chosen) for chosen in select(listed, [*(stations or []), *added], wave_runs or [])]
    backfill = Backfill(root, json.dumps([[entry.id for entry in entries], span]))
    with dask_cluster(workers=workers, address=dask_address) as cluster, ThreadPoolExecutor(cluster.width) as threads:
        base = Path(catalog or ".").absolute().parent
        run = Run(
            uuid.uuid4().hex,
            listed,
            base,
            archive,
            cluster,
            Request(retrain, span, accept_fewer),
            backfill.begin() if retrain else None,
        )
        try:
            outcomes = [
                turn.result()
                for turn in [threads.submit(copy_context().run, _attempt, run, entry) for entry in entries]
            ]
        except BaseException:  # an interrupt must not wait for the entries that are queued or in hand
            threads.shutdown(wait=False, cancel_futures=True)
            cluster.abandon()
            raise
    write_index(root)
    create_markdown_artifact(summary_markdown(entries), key="summary", description="What this run did")
    create_markdown_artifact(findings_markdown(entries), key="findings", description="Findings that need a decision")
    if failed := [f"{outcome.id}: {outcome.message}" for outcome in outcomes if outcome.result == "failed"]:
        raise EntriesFailed("\n".join(failed))
    if retrain:
        backfill.end()
    return outcomes


def _span(start: datetime | None, end: datetime | None, retrain: bool) -> tuple[float, float] | None:
    if not start and not end:
        return None
    span = hour_of(start) if start else -float("inf"), hour_of(end) if end else float("inf")
    if not retrain or span[0] >= span[1]:
        raise TidemendError("`start` and `end` belong to a backfill (`retrain`), and `end` must come after `start`")
    return span


def _attempt(run: Run, entry: Entry) -> Outcome:
    """One entry's turn. Whatever goes wrong, it keeps its published version and the others go on."""
    max_age = run.catalog.stations[entry.id].max_age if entry.kind == "stations" else None
    published, warnings = False, list[str]()
    try:
        tell(entry.id, "waiting for another run", 0)
        with entry.lock("run"):
            published, warnings = (process_station if entry.kind == "stations" else process_wave_run)(run, entry)
        problem = silence(entry, max_age)
    except (TidemendError, OSError) as error:
        problem = str(error)
    except KilledWorker:
        problem = "its task killed one Dask worker after another, which usually means too little memory"
    except Exception as error:
        get_run_logger().exception("%s failed unexpectedly", entry.id)
        (entry.folder / "error.txt").write_text(traceback.format_exc())
        problem = f"unexpected {type(error).__name__}: {error} (the traceback is in {entry.folder / 'error.txt'})"
    outcome = Outcome(
        entry.kind,
        entry.id,
        "failed" if problem else "published" if published else "current",
        problem or "",
        tuple(warnings),
        max_age,
    )
    tell(entry.id, outcome.result, 1, outcome)
    get_run_logger().info("%s: %s", entry.id, problem or outcome.result)
    try:
        record_outcome(entry, outcome)
    except OSError as error:  # on a full disk the other entries must still get their turn
        get_run_logger().error("could not record the outcome of %s: %s", entry.id, error)
    return outcome
