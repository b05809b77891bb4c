"""What becomes of the entries that have left their catalog."""

from contextlib import suppress
from pathlib import Path

from tidemend.catalog.entries import Catalog
from tidemend.errors import TidemendError
from tidemend.store.archive import Archive
from tidemend.store.deciding import hand_on_decisions
from tidemend.store.migration import migrated_index
from tidemend.store.outcomes import last_outcome, record_failure
from tidemend.store.versions import Entry, entries
from tidemend.updates.edits import another_place


def follow_catalog(store: Path, catalog: Catalog, path: str) -> dict[str, str]:
    """Hand the archive of a renamed station to its new id, and fail the other entries that the catalog has dropped.

    Args:
        path: The catalog's, from the store. Entries that another catalog lists are left alone.

    Returns:
        What to tell of each renamed station, by its new id.
    """
    told = {}
    for entry in entries(store):
        last = last_outcome(entry)
        listed = catalog.stations if entry.kind == "stations" else catalog.wave_runs
        if entry.id in listed or entry.is_retired or last is None:
            continue
        # Earlier releases did not note the catalog. Those of `fill` lie in the store.
        is_from_fill = (store / "catalogs" / f"{entry.id}.yaml").exists()
        may_be_ours = last.catalog is None and not is_from_fill
        heir = (
            _hand_on(entry, catalog, (store.resolve() / path).resolve())
            if last.catalog == path or may_be_ours
            else None
        )
        if heir:
            told[heir] = f"it reads the files of {entry.id}, and so continues its archive. {entry.id} is retired"
        elif last.catalog == path:
            record_failure([entry], f"the catalog no longer lists it. If that is meant: `tidemend retire {entry.id}`")
    return told


def _hand_on(entry: Entry, catalog: Catalog, path: Path) -> str | None:
    """A new station at its place with one of its sources takes its archive and decisions. Gives its id."""
    if entry.kind != "stations":
        return None
    archive = Archive(entry.store, entry.id)
    with suppress(TidemendError), archive.lock():  # a damaged one stays where it is
        before = migrated_index(archive).station
        origins = {source.origin for source in before.sources if source.origin} if before else set()
        for name, station in catalog.stations.items():
            successor = Archive(entry.store, name)
            if successor.folder.exists() or Entry(entry.store, "stations", name).versions():
                continue
            shares_a_source = any(source.origin in origins for source in station.sources)
            if before and shares_a_source and not another_place(before, station):
                hand_on_decisions(path, entry.id, name)
                archive.folder.rename(successor.folder)
                (entry.folder / "retired").touch()
                return name
    return None
