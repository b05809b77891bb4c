"""Commands for whoever looks after a store."""

import json
from dataclasses import asdict
from typing import Annotated

from typer import Exit, Option

from tidemend.cli import options
from tidemend.cli.options import DEFAULT_STORE
from tidemend.cli.runs import WARNINGS_SHOWN
from tidemend.errors import TidemendError
from tidemend.records.hours import HOURS_PER_DAY
from tidemend.store.checksums import Damaged, WholeFiles, has_manifest
from tidemend.store.outcomes import network_status
from tidemend.store.reading import check_version, read_attributes
from tidemend.store.versions import Entry, entries
from tidemend.updates.provenance import Provenance


def status(
    store: options.Store = DEFAULT_STORE, as_json: Annotated[bool, Option("--json", help="Print JSON.")] = False
) -> None:
    """List each entry's health. Exits with 1 if any has failed or gone silent."""
    from tidemend.cli.terminal import print_table, say

    listed = network_status(store)
    if not listed:
        raise TidemendError(f"nothing has been run into {store}")
    if as_json:
        print(json.dumps([asdict(entry) for entry in listed], indent=2))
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
            for e in listed
        ]
        print_table(["Entry", "Last observation", "Age", "Observed", "To decide", "Outcome", "Last run"], rows)
        for entry in listed:
            for text in filter(None, [entry.message, *entry.warnings[:WARNINGS_SHOWN]]):
                say(f"{entry.id}: {text}")
    raise Exit(0 if all(entry.healthy for entry in listed) else 1)


def versions(
    entry_id: options.EntryId,
    store: options.Store = DEFAULT_STORE,
    restore: Annotated[int | None, Option(help="Make this version the current one.")] = None,
    pin: Annotated[int | None, Option(help="Never prune this version.")] = None,
    unpin: Annotated[int | None, Option(help="Let this version be pruned again.")] = None,
    wave_run: options.IsWaveRun = False,
) -> None:
    """List an entry's kept versions, or restore or pin one."""
    from tidemend.cli.terminal import print_table, say

    entry = Entry(store, "waves" if wave_run else "stations", entry_id)
    for version, pinned in ((pin, True), (unpin, False)):
        if version is not None:
            entry.pin(version, pinned=pinned)
    if restore is not None:
        from tidemend.report.pages import report, write_index

        entry.restore(restore)
        report(entry)
        write_index(store)
        say(
            f"Version {restore} is current. It stays so while the inputs are those of a version that it replaced. "
            "Once they change, a run makes a new version from the whole archive."
        )
    entry.path()
    print_table(["Version", "Made", "State", "What changed"], [_row(entry, version) for version in entry.versions()])


def _row(entry: Entry, version: int) -> tuple[int, str, str, str]:
    states = ["current"] * (version == entry.current_version()) + ["pinned"] * entry.is_pinned(version)
    try:
        about = read_attributes(entry.path(version))
    except Damaged as damage:
        return version, "", ", ".join([*states, "damaged"]), damage.fault
    return version, about["date_created"], ", ".join(states), "; ".join(Provenance.of(about).changes)


def verify(store: options.Store = DEFAULT_STORE) -> None:
    """Check every file of the archive and of each kept version against its checksum. Exits with 1 if any is damaged."""
    from tidemend.cli.terminal import say
    from tidemend.store.archive import archives

    if not entries(store) and not archives(store):
        raise TidemendError(f"nothing has been run into {store}")
    faults = []
    for archive in archives(store):
        try:
            archive.check()
        except TidemendError as error:
            faults.append(f"{archive.id}: {error}")
    damaged_archives, whole = len(faults), []
    for entry in entries(store):
        paths = [entry.folder.resolve() / f"{version}.zarr" for version in entry.versions()]
        whole_files: WholeFiles = set()
        for path in dict.fromkeys(filter(None, [*paths, entry.current_path()])):
            try:
                check_version(path, whole_files)
                whole.append(has_manifest(path))
            except TidemendError as error:
                # It takes no lock, so that it works on a store that is read-only. A run may prune meanwhile.
                if path.exists() or path == entry.current_path():
                    faults.append(f"{entry.id}: {error}")
    for fault in faults:
        say(fault)
    say(f"{len(archives(store)) - damaged_archives} archive(s) are whole, and {damaged_archives} damaged.")
    say(f"{len(whole)} version(s) are whole, and {len(faults) - damaged_archives} damaged.")
    if not all(whole):
        say(f"{whole.count(False)} of the whole ones are of a format without checksums, and were only read through.")
    raise Exit(1 if faults else 0)


def retire(
    entry_id: options.EntryId,
    store: options.Store = DEFAULT_STORE,
    undo: Annotated[bool, Option("--undo", help="Bring it back.")] = False,
    wave_run: options.IsWaveRun = False,
) -> None:
    """Leave an entry out of runs and of the store's health. What it has published stays."""
    from tidemend.cli.terminal import say
    from tidemend.report.pages import write_index

    entry = Entry(store, "waves" if wave_run else "stations", entry_id)
    entry.retire(retired=not undo)
    write_index(store)
    if undo:
        say(f"{entry.id} is back, and the next run takes it.")
    elif entry.is_retired:
        say(f"{entry.id} is retired. Its versions stay, and runs leave it out.")
    else:
        say(f"{entry.id} had published nothing, and is off the list. Take it out of the catalog too.")
