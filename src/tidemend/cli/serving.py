"""The command that serves the deployments."""

import os
import signal
import threading
from typing import Annotated

from filelock import FileLock
from typer import Option

from tidemend.catalog.loading import load_catalog
from tidemend.cli import options
from tidemend.cli.options import DEFAULT_CATALOG, DEFAULT_STORE
from tidemend.disk import require_room
from tidemend.errors import TidemendError

_RUNS_AT_ONCE = 2  # a long backfill does not hold up the nightly run


def serve(
    catalog: options.CatalogFile = DEFAULT_CATALOG,
    store: options.Store = DEFAULT_STORE,
    cron: Annotated[str, Option(help="When the nightly run starts.")] = "0 2 * * *",
    timezone: Annotated[str, Option(help="The cron's time zone, by its IANA name.")] = "UTC",
    port: Annotated[int, Option(min=1, max=65535, help="Port of the Prefect UI, on loopback.")] = 4200,
    workers: options.Workers = None,
    dask_address: options.DaskAddress = None,
) -> None:
    """Serve the nightly, backfill, on-demand and evaluation deployments until stopped."""
    import httpx

    from tidemend.cli.running import orchestrated
    from tidemend.cli.terminal import say

    load_catalog(catalog)
    store = store.resolve()
    require_room(store / "runs")
    lock = store / "runs" / f"serve-{port}.lock"
    with orchestrated(store, has_own_workers=False, ui_port=port) as server, FileLock(lock):
        import prefect

        from tidemend.deployments.served import deployments
        from tidemend.deployments.watching import watch
        from tidemend.runtime.lifetime import SERVE_LOCK

        shared = {"catalog": str(catalog.absolute()), "store": str(store)}
        try:
            served = deployments(
                shared | {"workers": workers, "dask_address": dask_address}, cron=cron, timezone=timezone
            )
        except ValueError as error:
            raise TidemendError(f"cannot schedule {cron!r} in {timezone}: {error}") from error
        os.environ[SERVE_LOCK] = str(lock)
        threading.Thread(target=watch, args=[server, store, catalog.absolute()], daemon=True).start()
        origin = server.url.removesuffix("/api")
        where = (
            f"The Prefect UI is at {origin}, and the reports are at {origin}/reports/"
            if server.process
            else f"Prefect is at {server.url}"
        )
        say(f"Serving {', '.join(d.name for d in served)}. Nightly runs at '{cron}' {timezone}.")
        say(f"{where}. Stop with Ctrl-C.")
        # From here Prefect's runner stops on either signal: it ends its runs, and pauses the schedule.
        signal.signal(signal.SIGINT, lambda *_: signal.raise_signal(signal.SIGTERM))
        try:
            prefect.serve(*served, print_starting_message=False, limit=_RUNS_AT_ONCE)
        except (RuntimeError, ExceptionGroup, httpx.HTTPError) as error:  # as when it answers only with errors
            raise TidemendError(f"cannot go on serving with the Prefect server at {server.url} ({error})") from error
