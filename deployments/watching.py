"""What `serve` does beside starting runs: it says how they end, notices those that do not, and prunes old ones."""

import sys
import time
from contextlib import suppress
from datetime import UTC, datetime, timedelta
from pathlib import Path
from typing import Any
from uuid import UUID

import httpx
from prefect import get_client
from prefect.client.orchestration import SyncPrefectClient
from prefect.client.schemas.filters import DeploymentFilter, FlowFilter, FlowRunFilter
from prefect.client.schemas.objects import FlowRun
from prefect.client.schemas.sorting import FlowRunSort
from prefect.exceptions import ObjectNotFound

from tidemend.catalog.loading import alert_addresses
from tidemend.errors import TidemendError
from tidemend.flows.closing import tell_the_morning
from tidemend.flows.evaluation import evaluation
from tidemend.flows.pipeline import NIGHTLY, pipeline
from tidemend.records.hours import hour_of
from tidemend.records.text import printable
from tidemend.runtime.lifetime import end_dead_runs
from tidemend.runtime.server import Server
from tidemend.store.lapses import lapses, note_schedule
from tidemend.store.outcomes import catalog_name

KEPT_HISTORY = timedelta(days=90)
_POLL_SECONDS = 3
_LATEST_RUNS = 20
_ENDED = {"type": {"any_": ["COMPLETED", "FAILED", "CRASHED", "CANCELLED"]}}


def watch(server: Server, store: Path, catalog: Path) -> None:
    """For ever, on a thread of its own."""
    since, told = datetime.now(UTC), set[UUID]()
    addresses, owed = alert_addresses(catalog), None
    while True:
        # Prefect's runner decides how long another's server may be away.
        with suppress(httpx.HTTPError, ObjectNotFound, RuntimeError), get_client(sync_client=True) as client:
            end_dead_runs(store)
            ended = _ended_runs(client, FlowRunSort.END_TIME_DESC, end_time={"after_": since})
            for run in (run for run in reversed(ended) if run.id not in told):
                _tell(run)
                if server.process:
                    prune(client, datetime.now(UTC) - KEPT_HISTORY)
            has_failure = any(run.id not in told and not _is_well(run) for run in ended)
            told = {run.id for run in ended}
            with suppress(TidemendError, OSError):  # a run says so too, if the store cannot be written
                note_schedule(store, catalog_name(store, catalog), _planned_hours(client))
                # A run that was cancelled, or never began, cannot tell of that itself.
                if owed != (owed := lapses(store)) or has_failure:
                    addresses = alert_addresses(catalog) or addresses
                    for warning in tell_the_morning(store, catalog, addresses):
                        print(printable(warning), file=sys.stderr, flush=True)
        time.sleep(_POLL_SECONDS)


def prune(client: SyncPrefectClient, before: datetime) -> None:
    """Delete tidemend's flow runs that ended before then, with their tasks and logs."""
    while old := _ended_runs(client, FlowRunSort.START_TIME_ASC, end_time={"before_": before}):
        for run in old:
            client.delete_flow_run(run.id)


def _planned_hours(client: SyncPrefectClient) -> list[float]:
    planned = client.read_flow_runs(
        flow_filter=FlowFilter.model_validate({"name": {"any_": [pipeline.name]}}),
        deployment_filter=DeploymentFilter.model_validate({"name": {"any_": [NIGHTLY]}}),
        flow_run_filter=FlowRunFilter.model_validate({"state": {"type": {"any_": ["SCHEDULED"]}}}),
        sort=FlowRunSort.EXPECTED_START_TIME_ASC,
        limit=_LATEST_RUNS,
    )
    return [hour_of(run.expected_start_time) for run in planned if run.auto_scheduled]


def _is_well(run: FlowRun) -> bool:
    return run.state is None or run.state.is_completed()


def _ended_runs(client: SyncPrefectClient, sort: FlowRunSort, **conditions: Any) -> list[FlowRun]:
    return client.read_flow_runs(
        flow_filter=FlowFilter.model_validate({"name": {"any_": [pipeline.name, evaluation.name]}}),
        flow_run_filter=FlowRunFilter.model_validate({"state": _ENDED, **conditions}),
        sort=sort,
        limit=_LATEST_RUNS,
    )


def _tell(run: FlowRun) -> None:
    cause = f": {run.state.message}" if run.state and run.state.message else ""
    line = f"{run.end_time:%Y-%m-%dT%H:%MZ} run {run.name} {(run.state_name or '').lower()}{cause}"
    print(printable(line), file=sys.stdout if _is_well(run) else sys.stderr, flush=True)
