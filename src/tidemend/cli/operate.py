"""Commands for whoever looks after a store."""

import json
from dataclasses import asdict
from typing import Annotated

from typer import Argument, Exit, Option

from tidemend.cli import options
from tidemend.cli.options import DEFAULT_STORE
from tidemend.cli.runs import WARNINGS_SHOWN
from tidemend.errors import TidemendError
from tidemend.records.hours import HOURS_PER_DAY
from tidemend.store.checksums import Damaged, WholeFiles, has_manifest
from tidemend.store.reading import check_version, read_attributes
from tidemend.store.versions import Entry, entries
from tidemend.updates.provenance import Provenance


def status(
    store: options.Store = DEFAULT_STORE, as_json: Annotated[bool, Option("--json", help="Print JSON.")] = False
) -> None:
    """Say how last night went, and how each entry is. Exits with 1 if any has failed, is silent or is faulty."""
    from tidemend.cli.terminal import print_table, say
    from tidemend.report.morning import Morning
    from tidemend.store.health import network_health

    network = network_health(store)
    if not network:
        raise TidemendError(f"nothing has been run into {store}")
    listed = [each.status for each in network]
    if as_json:
        print(json.dumps([asdict(entry) for entry in listed], indent=2))
    else:
        for line in Morning(network).lines():
            say(line)
        rows = [
            (
                e.id,
                ", ".join(e.troubles) or "good",
                (e.last_observation or "")[:16],
                e.age_hours and f"{e.age_hours / HOURS_PER_DAY:,.1f} d",
                *("" if share is None else f"{share:.0%}" for share in (e.last_day, e.last_week)),
                e.completeness and f"{e.completeness:.1%}",
                e.open_findings,
                e.outcome,
                (e.last_run or "")[:16],
            )
            for e in listed
        ]
        header = ["Entry", "State", "Last observation", "Age", "Day", "Week", "Observed", "To decide", "Outcome"]
        print_table([*header, "Last run"], rows)
        for entry in listed:
            for text in entry.warnings[:WARNINGS_SHOWN]:
                say(f"{entry.id}: {text}")
    raise Exit(0 if all(entry.healthy for entry in listed) else 1)


def diff(
    station: options.StationId,
    numbers: Annotated[
        list[int] | None, Argument(metavar="[FROM TO]", help="By default the current version and the one before.")
    ] = None,
    store: options.Store = DEFAULT_STORE,
) -> None:
    """Say what differs between two versions of a station: where, by how much, and in which products."""
    from tidemend.cli.terminal import say
    from tidemend.report.findings import findings_of, headline
    from tidemend.store.differences import added_hours, changed_hours, changed_products

    entry = Entry(store, "stations", station)
    entry.path()
    if numbers and len(numbers) != 2:
        raise TidemendError("give two versions, or none")
    numbers = numbers or [number for number in entry.versions() if number <= (entry.current_version() or 0)][-2:]
    if len(numbers) < 2:
        raise TidemendError(f"{station} has no version before its current one")
    old, new = (entry.path(number) for number in numbers)
    before, after = ({f.id: f for f in findings_of(read_attributes(path)) if f.is_open} for path in (old, new))
    lines = [
        *added_hours(old, new),
        *changed_hours(old, new),
        *changed_products(old, new),
        *(f"finding {name} has opened: {headline(each)}" for name, each in after.items() if name not in before),
        *(f"finding {name} has closed: {headline(each)}" for name, each in before.items() if name not in after),
    ]
    say(f"{station}, from version {numbers[0]} to {numbers[1]}:")
    for line in lines or ["no hour, product or open finding differs"]:
        say(f"- {line}")
    for number in (number for number in entry.versions() if numbers[0] < number <= numbers[1]):
        say(f"Why version {number} was made: {_row(entry, number)[-1]}")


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
