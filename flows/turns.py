"""Give each entry its turn. Whatever goes wrong with one, it keeps its published version and the others go on."""

import traceback
from collections.abc import Sequence
from concurrent.futures import ThreadPoolExecutor
from contextlib import suppress
from contextvars import copy_context

from prefect import get_run_logger

from tidemend.errors import TidemendError
from tidemend.flows.run import Run, Turn
from tidemend.flows.station import process_station
from tidemend.flows.wave_run import process_wave_run
from tidemend.records.text import printable
from tidemend.runtime.progress import tell
from tidemend.store.outcomes import Outcome, record_outcome, silence
from tidemend.store.versions import Entry


def take_turns(run: Run, entries: Sequence[Entry]) -> list[Outcome]:
    """As many entries are in hand at once as the cluster has workers."""
    with ThreadPoolExecutor(run.cluster.width) as threads:
        try:
            turns = [threads.submit(copy_context().run, _attempt, run, entry) for entry in entries]
            return [turn.result() for turn in turns]
        except BaseException:  # an interrupt must not wait for the entries that are queued or in hand
            threads.shutdown(wait=False, cancel_futures=True)
            run.cluster.abandon()
            raise


def _attempt(run: Run, entry: Entry) -> Outcome:
    max_age = run.catalog.stations[entry.id].max_age if entry.kind == "stations" else None
    turn, silent = Turn(published=False), None
    try:
        turn = _take_turn(run, entry)
        problem = silent = silence(entry.attributes() or {}, max_age)
    except Exception as error:
        problem = _explain(error, entry)
    outcome = Outcome(
        kind=entry.kind,
        id=entry.id,
        result="failed" if problem else "published" if turn.published else "current",
        message=problem or "",
        warnings=turn.warnings,
        max_age_hours=max_age,
        is_only_silent=bool(silent),
    )
    try:
        record_outcome(entry, outcome)
    except (TidemendError, OSError) as error:  # on a full disk the other entries must still get their turn
        outcome = outcome.model_copy(update={"result": "failed", "message": problem or str(error)})
    said = ": ".join(filter(None, [outcome.result, outcome.message]))
    tell(entry.id, said, 1)
    get_run_logger().info("%s: %s", entry.id, printable(said))
    return outcome


def _take_turn(run: Run, entry: Entry) -> Turn:
    tell(entry.id, "waiting for another run", 0)
    with entry.lock("run"):
        if entry.kind == "waves":
            return process_wave_run(run, entry)
        try:
            return process_station(run, entry)
        finally:
            run.first_pass.end_turn(entry.id)


def _explain(error: Exception, entry: Entry) -> str:
    if isinstance(error, TidemendError | OSError):
        return str(error)
    if isinstance(error, MemoryError):
        return "there is too little memory for it"
    get_run_logger().exception("%s failed unexpectedly", entry.id)
    said = f"unexpected {type(error).__name__}: {error}"
    with suppress(OSError):
        (entry.folder / "error.txt").write_text(traceback.format_exc())
        said += f" (the traceback is in {entry.folder / 'error.txt'})"
    return said
