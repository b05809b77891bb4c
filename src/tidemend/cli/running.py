"""What the commands that run a flow have around it."""

import os
from collections.abc import Iterator
from contextlib import contextmanager
from functools import partial
from pathlib import Path

from tidemend.cli.terminal import progress_bars
from tidemend.disk import require_room
from tidemend.runtime.server import prefect_server
from tidemend.runtime.server_loss import stops_without
from tidemend.runtime.stopping import OWNS_PROCESS, stops_on_signals
from tidemend.runtime.warm_start import load_libraries


@contextmanager
def running(store: Path, dask_address: str | None) -> Iterator[None]:
    """A Prefect server, progress, and a quiet end on Ctrl-C. Flows may be imported only within it."""
    require_room(store)
    os.environ[OWNS_PROCESS] = "1"
    with (
        stops_on_signals(),
        progress_bars(),
        prefect_server(store, meanwhile=partial(load_libraries, has_own_workers=not dask_address)) as server,
        stops_without(server),
    ):
        yield
