"""What the commands that run a flow have around it."""

import os
from collections.abc import Iterator
from contextlib import contextmanager
from functools import partial
from pathlib import Path

from threadpoolctl import threadpool_limits

from tidemend.cli.terminal import progress_bars
from tidemend.disk import require_room
from tidemend.runtime.server import Server, prefect_server
from tidemend.runtime.server_loss import stops_without
from tidemend.runtime.stopping import OWNS_PROCESS, stops_on_signals
from tidemend.runtime.warm_start import import_for_good, load_libraries


@contextmanager
def orchestrated(store: Path, *, has_own_workers: bool, ui_port: int | None = None) -> Iterator[Server]:
    """A Prefect server, and a quiet end on Ctrl-C or on that server's loss. Flows may be imported only within it."""
    os.environ[OWNS_PROCESS] = "1"
    load = partial(load_libraries, has_own_workers=has_own_workers)
    with stops_on_signals(), prefect_server(store, ui_port=ui_port, meanwhile=load) as server, stops_without(server):
        yield server


@contextmanager
def running(store: Path, dask_address: str | None, *, logs_pace: bool = False) -> Iterator[None]:
    """For a flow in this process, whose progress is shown."""
    require_room(store)
    bars = progress_bars("starting Prefect and Dask", logs_pace=logs_pace)
    with bars, orchestrated(store, has_own_workers=not dask_address):
        yield


@contextmanager
def in_this_process() -> Iterator[None]:
    """For stages that run inline. As on a worker they get one thread, since the order of sums depends on the number."""
    with progress_bars("starting"), stops_on_signals():
        import_for_good(["tidemend.flows.turns", "tidemend.quality.gate", "tidemend.report.station"])
        with threadpool_limits(1):
            yield
