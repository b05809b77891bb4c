"""Which of a store's entries a run is for."""

from collections.abc import Sequence
from pathlib import Path

from tidemend.catalog.entries import Catalog
from tidemend.catalog.selection import select
from tidemend.errors import TidemendError
from tidemend.store.versions import Entry


def entries_due(store: Path, catalog: Catalog, stations: Sequence[str], wave_runs: Sequence[str]) -> list[Entry]:
    """Those that are named, or else all of the catalog; but none that is retired."""
    chosen = [Entry(store, *each) for each in select(catalog, stations, wave_runs)]
    due = [entry for entry in chosen if not entry.is_retired]
    if not due:
        raise TidemendError(f"{chosen[0].id} is retired. `tidemend retire {chosen[0].id} --undo` brings it back")
    return due
