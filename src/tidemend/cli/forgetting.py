"""The one command that removes readings."""

from typing import Annotated

import numpy as np
from typer import Option, confirm

from tidemend.cli import options
from tidemend.cli.options import DEFAULT_STORE
from tidemend.errors import TidemendError
from tidemend.records.archived import NO_ROWS, State, counted
from tidemend.records.arrays import Array
from tidemend.records.hours import hour_of, to_hours
from tidemend.store.versions import Entry


def forget(
    station: options.StationId,
    source: Annotated[str, Option("--source", help="A source's or driver's name; without one, its path.")],
    start: options.Start = None,
    end: options.End = None,
    yes: Annotated[bool, Option("--yes", help="Do not ask.")] = False,
    store: options.Store = DEFAULT_STORE,
) -> None:
    """Remove a source's readings from the archive for good, or those of a span. It shows what will go, and asks."""
    from tidemend.cli.terminal import say
    from tidemend.store.archive import Archive
    from tidemend.store.migration import migrated_index

    first = hour_of(options.moment(start)) if start else -np.inf
    last = hour_of(options.moment(end)) if end else np.inf

    def is_doomed(times: Array) -> Array:
        return (to_hours(times) >= first) & (to_hours(times) < last)

    entry, archive = Entry(store, "stations", station), Archive(store, station)
    if not archive.folder.exists() and not entry.versions():
        raise TidemendError(f"{store} has no station {station}")
    with archive.lock():
        index = migrated_index(archive)
    named = [each for each in index.sources if each.name == source and each.batches]
    if not named:
        known = ", ".join(repr(each.name) for each in index.sources if each.batches)
        raise TidemendError(f"the archive of {station} holds nothing of {source!r}; it has {known or 'no source'}")
    chosen = min(named, key=lambda each: each.is_driver)  # if a driver has the name too, it takes a second command
    batches = (archive.read(batch.tables) for batch in archive.batches(chosen))
    every = np.concatenate([rows["time"] for tables in batches for rows in tables.values()])
    doomed = np.unique(every[is_doomed(every)])
    if not len(doomed):
        raise TidemendError(f"{source} has {counted(np.unique(every))}, and none in that span")

    say(f"This removes {counted(doomed)} of {source} from the archive of {station}, with all their earlier values.")
    newest = np.concatenate([NO_ROWS, *archive.newest(chosen.blocks).values()])
    in_files = np.isin(doomed, newest["time"][newest["state"] == State.IN_FILES]).sum()
    say(f"{len(doomed) - in_files:,} of them were no longer in its files, and cannot be read again.")
    if in_files:
        say(f"{in_files:,} were still there. A run reads those again while the catalog lists the files.")
    if not yes:
        confirm("Remove them?", abort=True)
    # No lock is held while it asks, or a question left open would stop the nightly run.
    with archive.lock():
        if archive.index() != index:
            raise TidemendError("a run has changed the archive meanwhile, so nothing was removed. Try again")
        archive.forget(index, chosen, is_doomed)
    say(f"Removed. The next run publishes {station} without them; versions that are kept still hold their copies.")
