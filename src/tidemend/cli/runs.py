"""Commands that run the pipeline."""

from pathlib import Path
from typing import Annotated, Any

from typer import Exit, Option

from tidemend.catalog.loading import load_catalog
from tidemend.cli import options
from tidemend.cli.options import DEFAULT_CATALOG, DEFAULT_STORE
from tidemend.store.outcomes import Outcome
from tidemend.store.selection import entries_due
from tidemend.store.versions import Entry

WARNINGS_SHOWN = 5  # for each entry; its report has them all


def run_pipeline(catalog: Path | None, store: Path, **parameters: Any) -> None:
    """Run the flow, print how each entry fared, and exit with 1 if any failed."""
    from tidemend.cli.running import running
    from tidemend.flows.closing import failing_together

    store = store.resolve()
    named = [parameters.get(kind) or [] for kind in ("stations", "wave_runs")]
    own_catalog = None if parameters.get("uhslc_ids") or parameters.get("uhslc_countries") else catalog
    ids = [*named[0], *named[1]]
    if own_catalog:  # refuse before anything slow starts
        with failing_together(store, own_catalog, ids):
            listed = load_catalog(own_catalog)
        ids = [entry.id for entry in entries_due(store, listed, *named)]
    address, is_backfill = parameters.get("dask_address"), bool(parameters.get("retrain"))
    with failing_together(store, own_catalog, ids), running(store, address, logs_pace=is_backfill):
        from tidemend.flows.pipeline import EntriesFailed, pipeline

        try:
            outcomes = pipeline(catalog=str(catalog) if catalog else None, store=str(store), **parameters)
        except EntriesFailed as failure:
            outcomes = failure.outcomes
    _conclude(store, outcomes)


def run_inline(catalog: Path, store: Path, *, accept_revision: bool) -> None:
    """As `run_pipeline`, but in this process, with no server."""
    from tidemend.cli.running import in_this_process

    with in_this_process():
        from tidemend.flows.turns import run_catalog
        from tidemend.stages.executor import Inline
        from tidemend.updates.decision import Request

        outcomes = run_catalog(catalog, store.resolve(), Inline(), Request(accept_revision=accept_revision))
    _conclude(store.resolve(), outcomes)


def _conclude(store: Path, outcomes: list[Outcome]) -> None:
    from tidemend.cli.terminal import print_table, say
    from tidemend.report.morning import Morning
    from tidemend.store.health import health
    from tidemend.store.lapses import lapses

    outcomes = sorted(outcomes, key=lambda outcome: (outcome.kind, outcome.id))
    entries = [Entry(store, outcome.kind, outcome.id) for outcome in outcomes]
    owed = lapses(store)
    network = [health(entry, owed) for entry in entries]
    for line in Morning(network).lines():
        say(line)
    rows = [
        (outcome.id, outcome.result, each.status.version, each.status.summary, each.status.open_findings)
        for outcome, each in zip(outcomes, network, strict=True)
    ]
    print_table(["Entry", "Outcome", "Version", "Summary", "To decide"], rows)
    for outcome in outcomes:
        for warning in outcome.warnings[:WARNINGS_SHOWN]:
            say(f"{outcome.id}: {warning}")
    alone = len(entries) == 1 and entries[0].report.exists()
    say(f"Report: {entries[0].report if alone else store / 'reports' / 'index.html'}")
    failed = [outcome for outcome in outcomes if outcome.result == "failed"]
    for outcome in failed:
        say(f"{outcome.id} failed: {outcome.message}", is_error=True)
    if failed:
        raise Exit(1)


def run(
    catalog: options.CatalogFile = DEFAULT_CATALOG,
    store: options.Store = DEFAULT_STORE,
    stations: options.Stations = None,
    wave_runs: options.WaveRuns = None,
    accept_revision: options.AcceptRevision = False,
    workers: options.Workers = None,
    dask_address: options.DaskAddress = None,
) -> None:
    """Run the pipeline for what has changed in the catalog, or in the named entries."""
    run_pipeline(
        catalog,
        store,
        stations=stations,
        wave_runs=wave_runs,
        accept_revision=accept_revision,
        workers=workers,
        dask_address=dask_address,
    )


def backfill(
    catalog: options.CatalogFile = DEFAULT_CATALOG,
    store: options.Store = DEFAULT_STORE,
    stations: options.Stations = None,
    wave_runs: options.WaveRuns = None,
    start: options.Start = None,
    end: options.End = None,
    uhslc_ids: Annotated[
        list[int] | None, Option("--uhslc-id", help="A station from UHSLC's list; may be repeated.")
    ] = None,
    countries: Annotated[
        list[str] | None, Option("--country", help="Every UHSLC station of a country; may be repeated.")
    ] = None,
    accept_revision: options.AcceptRevision = False,
    workers: options.Workers = None,
    dask_address: options.DaskAddress = None,
) -> None:
    """Reprocess and retrain. With a span, fills outside it stay as published. Run it again to resume."""
    needs_no_catalog = (uhslc_ids or countries) and catalog == DEFAULT_CATALOG and not catalog.exists()
    run_pipeline(
        None if needs_no_catalog else catalog,
        store,
        stations=stations,
        wave_runs=wave_runs,
        retrain=True,
        start=options.moment(start),
        end=options.moment(end),
        uhslc_ids=uhslc_ids,
        uhslc_countries=countries,
        accept_revision=accept_revision,
        workers=workers,
        dask_address=dask_address,
    )
