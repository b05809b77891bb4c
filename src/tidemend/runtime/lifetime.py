"""Keep Prefect's record of a flow run true when its process is stopped or killed, or `serve` is.

Each flow run holds a lock in STORE/runs. The system frees it when the process dies, so a free one is a dead run's.
"""

import os
import threading
from collections.abc import Iterator
from contextlib import ExitStack, contextmanager, suppress
from functools import partial
from pathlib import Path
from uuid import UUID

import httpx
from filelock import FileLock, Timeout
from prefect import get_client
from prefect.exceptions import ObjectNotFound
from prefect.runtime import flow_run
from prefect.states import Cancelled, Crashed, State

from tidemend.disk import require_room
from tidemend.runtime.stopping import OWNS_PROCESS, stop, stops_on_signals

SERVE_LOCK = "TIDEMEND_SERVE_LOCK"  # in the runs that `serve` starts: the path of the lock that it holds


@contextmanager
def flow_run_lifetime(store: Path) -> Iterator[None]:
    """For the whole body of a flow."""
    require_room(store / "runs")
    end_dead_runs(store)
    run_id, mark = UUID(flow_run.id), store / "runs" / f"{flow_run.id}.run"
    with ExitStack() as stack:
        stack.enter_context(FileLock(mark.with_suffix(".lock")))
        mark.touch()
        stack.callback(_forget, mark)
        if OWNS_PROCESS in os.environ:
            stack.enter_context(stops_on_signals(partial(_end, run_id, Cancelled(message="It was stopped."))))
        if SERVE_LOCK in os.environ:
            threading.Thread(target=_stop_with_serve, args=[run_id], daemon=True).start()
        yield


@contextmanager
def alone(store: Path, name: str) -> Iterator[bool]:
    """Whether no other process is within this for the same store and name."""
    lock = FileLock(store / "runs" / f"{name}.lock", blocking=False)
    with suppress(Timeout):
        lock.acquire()
    try:
        yield lock.is_locked
    finally:
        lock.release()


def end_dead_runs(store: Path) -> None:
    """Tell Prefect of the runs that were killed, which would otherwise be Running for ever."""
    for mark in (store / "runs").glob("*.run"):
        with alone(store, mark.stem) as is_dead:
            if is_dead and mark.exists():
                with suppress(ValueError):
                    _end(UUID(mark.stem), Crashed(message="Its process was killed."))
                _forget(mark)


def _forget(mark: Path) -> None:
    mark.unlink(missing_ok=True)
    mark.with_suffix(".lock").unlink(missing_ok=True)


def _end(run_id: UUID, state: State) -> None:
    # The run may be another server's, or the server may have gone too.
    with suppress(ObjectNotFound, httpx.HTTPError), get_client(sync_client=True) as client:
        present = client.read_flow_run(run_id).state
        if not (present and present.is_final()):
            client.set_flow_run_state(run_id, state, force=True)


def _stop_with_serve(run_id: UUID) -> None:
    with FileLock(os.environ[SERVE_LOCK]):
        crashed: State = Crashed(message="`tidemend serve` was killed.")
        stop("Stopped, since `tidemend serve` has gone.", 1, partial(_end, run_id, crashed))
