"""Which of a store's entries a run is for, and what becomes of those that have left the catalog."""

from collections.abc import Sequence
from contextlib import suppress
from pathlib import Path

from tidemend.catalog.entries import Catalog
from tidemend.catalog.selection import select
from tidemend.errors import TidemendError
from tidemend.store.archive import Archive
from tidemend.store.migration import migrated_index
from tidemend.store.outcomes import last_outcome, record_failure
from tidemend.store.versions import Entry, entries


def entries_due(store: Path, catalog: Catalog, stations: Sequence[str], wave_runs: Sequence[str]) -> list[Entry]:
    """Those that are named, or else all of the catalog; but none that is retired."""
    chosen = [Entry(store, *each) for each in select(catalog, stations, wave_runs)]
    due = [entry for entry in chosen if not entry.is_retired]
    if not due:
        raise TidemendError(f"{chosen[0].id} is retired. `tidemend retire {chosen[0].id} --undo` brings it back")
    return due


def follow_catalog(store: Path, catalog: Catalog, path: str) -> dict[str, str]:
    """Hand the archive of a renamed station to its new id, and fail the other entries that the catalog has dropped.

    Args:
        path: The catalog's, from the store. Entries that another catalog lists are left alone.

    Returns:
        What to tell of each renamed station, by its new id.
    """
    listed, told = select(catalog, [], []), {}
    for entry in entries(store):
        last = last_outcome(entry)
        if (entry.kind, entry.id) in listed or entry.is_retired or last is None:
            continue
        # Earlier releases did not note the catalog. Those of `fill` lie in the store.
        may_be_ours = last.catalog is None and not (store / "catalogs" / f"{entry.id}.yaml").exists()
        if entry.kind == "stations" and (last.catalog == path or may_be_ours) and (heir := _hand_on(entry, catalog)):
            told[heir] = f"it reads the files of {entry.id}, and so continues its archive. {entry.id} is retired"
        elif last.catalog == path:
            record_failure([entry], f"the catalog no longer lists it. If that is meant: `tidemend retire {entry.id}`")
    return told


def _hand_on(entry: Entry, catalog: Catalog) -> str | None:
    """The station with nothing of its own that has one of this one's sources takes its archive. Gives its id."""
    archive = Archive(entry.store, entry.id)
    with suppress(TidemendError), archive.lock():  # a damaged one stays where it is
        origins = {source.origin for source in migrated_index(archive).listed.values() if not source.is_driver}
        for name, station in catalog.stations.items():
            successor = Archive(entry.store, name)
            has_history = successor.folder.exists() or Entry(entry.store, "stations", name).versions()
            if not has_history and any(source.origin in origins - {""} for source in station.sources):
                archive.folder.rename(successor.folder)
                (entry.folder / "retired").touch()
                return name
    return None
