"""Commands for whoever looks after a store."""

import json
import os
import signal
from dataclasses import asdict
from typing import Annotated

from typer import Argument, Exit, Option

from tidemend.catalog.loading import load_catalog
from tidemend.cli import options
from tidemend.cli.options import DEFAULT_CATALOG, DEFAULT_STORE
from tidemend.cli.runs import WARNINGS_SHOWN
from tidemend.errors import TidemendError
from tidemend.records.hours import HOURS_PER_DAY
from tidemend.store.outcomes import network_status
from tidemend.store.versions import Entry, read_attributes
from tidemend.updates.provenance import Provenance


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
    from tidemend.runtime.server import prefect_server

    load_catalog(catalog)
    signal.signal(signal.SIGTERM, signal.default_int_handler)
    own_server = not os.environ.get("PREFECT_API_URL")
    with prefect_server(store.resolve(), ui_port=port) as url:
        import prefect

        from tidemend.deployments.served import deployments

        shared = {
            "catalog": str(catalog.absolute()),
            "store": str(store.resolve()),
            "workers": workers,
            "dask_address": dask_address,
        }
        try:
            served = deployments(shared, cron=cron, timezone=timezone)
        except ValueError as error:
            raise TidemendError(f"cannot schedule {cron!r} in {timezone}: {error}") from error
        where = f"The Prefect UI is at {url.removesuffix('/api')}" if own_server else f"Prefect's API is at {url}"
        print(
            f"Serving {', '.join(d.name for d in served)}. Nightly runs at '{cron}' {timezone}.\n{where}. "
            "Stop with Ctrl-C.",
            flush=True,
        )
        prefect.serve(*served, print_starting_message=False, limit=2)


def status(
    store: options.Store = DEFAULT_STORE, as_json: Annotated[bool, Option("--json", help="Print JSON.")] = False
) -> None:
    """List each entry's health. Exits with 1 if any has failed or gone silent."""
    from tidemend.cli.terminal import print_table

    entries = network_status(store)
    if not entries:
        raise TidemendError(f"nothing has been run into {store}")
    if as_json:
        print(json.dumps([asdict(entry) for entry in entries], indent=2))
    else:
        rows = [
            (
                e.id,
                (e.last_observation or "")[:16],
                e.age_hours and f"{e.age_hours / HOURS_PER_DAY:,.1f} d",
                e.completeness and f"{e.completeness:.1%}",
                e.open_findings,
                e.outcome,
                (e.last_run or "")[:16],
            )
            for e in entries
        ]
        print_table(["Entry", "Last observation", "Age", "Observed", "To decide", "Outcome", "Last run"], rows)
        for entry in entries:
            for text in filter(None, [entry.message, *entry.warnings[:WARNINGS_SHOWN]]):
                print(f"{entry.id}: {text}")
    raise Exit(0 if all(entry.healthy for entry in entries) else 1)


def versions(
    entry_id: Annotated[str, Argument(metavar="ID", help="A station's or wave run's id.")],
    store: options.Store = DEFAULT_STORE,
    restore: Annotated[int | None, Option(help="Make this version the current one.")] = None,
    pin: Annotated[int | None, Option(help="Never prune this version.")] = None,
    unpin: Annotated[int | None, Option(help="Let this version be pruned again.")] = None,
    wave_run: Annotated[bool, Option("--wave-run", help="The id is a wave run's.")] = False,
) -> None:
    """List an entry's kept versions, or restore or pin one."""
    from tidemend.cli.terminal import print_table

    entry = Entry(store, "waves" if wave_run else "stations", entry_id)
    for version, pinned in ((pin, True), (unpin, False)):
        if version is not None:
            entry.pin(version, pinned=pinned)
    if restore is not None:
        from tidemend.report.pages import write_index, write_report

        entry.restore(restore)
        write_report(entry)
        write_index(store)
    current, rows = read_attributes(entry.path())["version"], []
    for version in entry.versions():
        about = read_attributes(entry.path(version))
        state = ", ".join(["current"] * (version == current) + ["pinned"] * entry.is_pinned(version))
        rows.append((version, about["date_created"], state, "; ".join(Provenance.of(about).changes)))
    print_table(["Version", "Made", "State", "What changed"], rows)
