"""A run of a catalog, on any executor. An entry that fails keeps its version, and the others go on."""

import json
import sys
import time
import traceback
from collections.abc import Mapping, Sequence
from concurrent.futures import ThreadPoolExecutor
from contextlib import suppress
from contextvars import copy_context
from pathlib import Path

from tidemend.catalog.entries import Catalog
from tidemend.catalog.loading import load_catalog
from tidemend.disk import require_links, require_room
from tidemend.errors import TidemendError
from tidemend.flows.closing import failing_together, tell_the_morning
from tidemend.flows.run import Handled, Run
from tidemend.flows.station import process_station
from tidemend.records.text import printable
from tidemend.sources.download import Cache
from tidemend.sources.uhslc.selection import listed_stations
from tidemend.sources.uhslc.server import Uhslc
from tidemend.stages.executor import Executor
from tidemend.stages.progress import WHOLE_RUN, Pace, tell
from tidemend.store.backfills import Backfill
from tidemend.store.checksums import Damaged
from tidemend.store.lapses import marked
from tidemend.store.outcomes import Outcome, catalog_name, last_outcome, record_outcome
from tidemend.store.selection import entries_due
from tidemend.store.silence import over_max_age, with_arrival
from tidemend.store.unlisted import follow_catalog
from tidemend.store.versions import Entry
from tidemend.updates.decision import Request


def run_catalog(
    catalog: Path | None,
    store: Path,
    executor: Executor,
    request: Request,
    *,
    stations: Sequence[str] = (),
    wave_runs: Sequence[str] = (),
    uhslc_ids: Sequence[int] = (),
    uhslc_countries: Sequence[str] = (),
) -> list[Outcome]:
    """Give each entry that is named its turn, or else all. `flows/pipeline.py` describes the arguments."""
    named, path = [*stations, *wave_runs], catalog_name(store, catalog)
    is_from_list = bool(uhslc_ids or uhslc_countries)
    with failing_together(store, None if is_from_list else catalog, named):
        require_room(store)
        require_links(store)
        written = load_catalog(catalog) if catalog else Catalog()
        renamed = follow_catalog(store, written, path) if catalog else {}
        written = load_catalog(catalog) if catalog and renamed else written  # it has their decisions now
        from_uhslc = listed_stations(Uhslc(written.uhslc_url, Cache(store / "cache")), uhslc_ids, uhslc_countries)
    listed = written.model_copy(update={"stations": from_uhslc | written.stations})
    entries = entries_due(store, listed, [*stations, *from_uhslc], wave_runs)
    run = Run(listed, (catalog or Path()).absolute().parent, store, executor)
    listed_in = dict.fromkeys([*written.stations, *written.wave_runs], path)
    with marked(store, path, [entry.id for entry in entries] if named or is_from_list else ()):
        outcomes = _take_turns(run, entries, request, listed_in, renamed)
    for warning in tell_the_morning(store, catalog):
        executor.logger.warning(warning)
        print(printable(warning), file=sys.stderr)
    return outcomes


def _take_turns(
    run: Run, entries: Sequence[Entry], request: Request, listed_in: Mapping[str, str], notes: Mapping[str, str]
) -> list[Outcome]:
    """`listed_in` has the catalog's name for each entry that it lists, and `notes` are to be told of some."""
    store, executor = run.store, run.executor
    backfill = Backfill(store, json.dumps([[entry.id for entry in entries], request.span]))
    order = run.plan({entry.id: request for entry in entries if entry.kind == "stations"})
    in_turn = [*(Entry(store, "stations", name) for name in order), *(each for each in entries if each.kind == "waves")]
    run.backfill = backfill.begin() if request.retrain else None
    pace = Pace(len(entries), executor.width)

    def attempt(entry: Entry) -> Outcome:
        started = time.monotonic()
        outcome = _attempt(run, entry, request, listed_in.get(entry.id, ""), notes.get(entry.id))
        if len(entries) > 1:
            said, share = pace.after(time.monotonic() - started if outcome.result == "published" else None)
            tell(WHOLE_RUN, said, share)
            if request.retrain:
                executor.logger.info(said)
        return outcome

    with ThreadPoolExecutor(executor.width) as threads:
        try:
            turns = {entry: threads.submit(copy_context().run, attempt, entry) for entry in in_turn}
            outcomes = [turns[entry].result() for entry in entries]
        except BaseException:  # an interrupt must not wait for the entries that are queued or in hand
            threads.shutdown(wait=False, cancel_futures=True)
            executor.abandon()
            raise
    if request.retrain:
        failed = [outcome for outcome in outcomes if outcome.result == "failed"]
        backfill.end(has_failures=not all(outcome.is_only_silent for outcome in failed))
    return outcomes


def _attempt(run: Run, entry: Entry, request: Request, catalog: str, note: str | None) -> Outcome:
    max_age = run.catalog.stations[entry.id].max_age if entry.kind == "stations" else None
    handled, silent, last = Handled(published=False), None, last_outcome(entry)
    arrivals = last.arrivals if last else ()
    try:
        if not arrivals:  # an earlier release has noted none
            with suppress(Damaged):
                arrivals = with_arrival((), entry.attributes() or {})
        handled = _take_turn(run, entry, request)
        attributes = entry.attributes() or {}
        arrivals = with_arrival(arrivals, attributes)
        problem = silent = over_max_age(attributes, max_age)
    except Exception as error:
        problem = _explain(error, entry, run.executor)
    outcome = Outcome(
        kind=entry.kind,
        id=entry.id,
        result="failed" if problem else "published" if handled.published else "current",
        message=problem or "",
        warnings=(*filter(None, [note]), *handled.warnings),
        changes=handled.changes,
        arrivals=arrivals,
        max_age_hours=max_age,
        catalog=catalog,
        is_only_silent=bool(silent),
    )
    try:
        record_outcome(entry, outcome)
    except (TidemendError, OSError) as error:  # on a full disk the other entries must still get their turn
        outcome = outcome.model_copy(update={"result": "failed", "message": problem or str(error)})
    said = ": ".join(filter(None, [outcome.result, outcome.message]))
    tell(entry.id, said, 1)
    run.executor.logger.info("%s: %s", entry.id, printable(said))
    return outcome


def _take_turn(run: Run, entry: Entry, request: Request) -> Handled:
    tell(entry.id, "waiting for another run", 0)
    with entry.lock("run"):
        if entry.kind == "waves":
            from tidemend.flows.wave_run import process_wave_run  # it loads torch

            return process_wave_run(run, entry, request)
        try:
            return process_station(run, entry)
        finally:
            run.end_turn(entry.id)


def _explain(error: Exception, entry: Entry, executor: Executor) -> str:
    if isinstance(error, TidemendError | OSError):
        return str(error)
    if isinstance(error, MemoryError):
        return "there is too little memory for it"
    executor.logger.exception("%s failed unexpectedly", entry.id)
    said = f"unexpected {type(error).__name__}: {error}"
    with suppress(OSError):
        (entry.folder / "error.txt").write_text(traceback.format_exc())
        said += f" (the traceback is in {entry.folder / 'error.txt'})"
    return said
