"""Start a station's archive from its versions, which before store format 4 held the only copy of many readings."""

import json
from collections import defaultdict
from pathlib import Path

import numpy as np

from tidemend.catalog.entries import Station
from tidemend.errors import TidemendError
from tidemend.harmonize.drivers import as_quantities
from tidemend.records.archived import NO_ROWS, ArchivedSource, Delivery, Description, State, as_rows, newest
from tidemend.records.hours import to_hours
from tidemend.sources.delivering import series_key
from tidemend.store.archive import Archive, Index
from tidemend.store.checksums import Damaged
from tidemend.store.guides import stored_guides
from tidemend.store.reading import load_group, load_upgraded, read_attributes
from tidemend.store.receiving import receive
from tidemend.store.versions import Entry
from tidemend.updates.admission import Terms
from tidemend.updates.provenance import Provenance

_FIRST_METHOD_THAT_MOVES_STAMPS = 5


def migrated_index(archive: Archive) -> Index:
    """The archive's index. If it is empty, it is first made from the versions. The caller holds the archive's lock.

    The versions are only read, and the index is committed last. So an interrupted migration simply starts again.
    """
    index = archive.index()
    versions = [] if index.sources else _latest_versions(Entry(archive.store, "stations", archive.id))
    for path in versions:
        try:
            _bring_in(archive, index, path)
        except Damaged as damage:
            raise TidemendError(
                f"{damage.version} is damaged ({damage.fault}), and it may hold readings that the files no longer do. "
                "Copy it back from a backup; or move it out of the store, and the archive starts from the others"
            ) from damage
    if versions:
        archive.commit(index)
    return index


def _latest_versions(entry: Entry) -> list[Path]:
    """The current one, and those after it that a restore undid. If it is gone, the last that is left."""
    kept = entry.versions()
    current = entry.current_path()
    if current is None or not current.exists():
        return [entry.path(version) for version in kept[-1:]]
    number = entry.current_version() or 0
    return [current, *(entry.path(version) for version in kept if version > number)]


def _bring_in(archive: Archive, index: Index, path: Path) -> None:
    about = read_attributes(path)
    provenance = Provenance.of(about)
    station = Station.model_validate(provenance.settings[archive.id])
    moved_hours = 0.0 if provenance.method_version >= _FIRST_METHOD_THAT_MOVES_STAMPS else None
    sources = {source.name: source for source in index.sources}
    terms = Terms(latitude=about["latitude"])
    for name, delivery in (_readings(path, station) | _drivers(path, moved_hours)).items():
        if name not in sources:
            sources[name] = ArchivedSource(name=name, is_driver=name not in station.source_names)
            index.sources.append(sources[name])
        receive(archive, index, sources[name], station.feeds[name], delivery, terms)
        sources[name].method_version = 0  # so that its files are read
        if sources[name].is_driver:  # what the files still hold will take the place of these hourly values
            sources[name].way_of_reading = {}
    if not index.entry:
        position = about["latitude"], about.get("longitude")
        index.accept(station.completed(position=position), sources)


def _readings(path: Path, station: Station) -> dict[str, Delivery]:
    group = load_upgraded(path, "readings")
    deliveries: dict[str, Delivery] = defaultdict(Delivery)
    for number, about in enumerate(json.loads(group.attrs["sources"]), 1):
        own = group.isel(reading=group["source"].values == number)
        hours = to_hours(own["reading_time"].values)
        rows = as_rows(hours, own["level"].values, own["quality"].values)
        is_kept = np.isin(to_hours(rows["time"]), hours[own["kept"].values])
        rows["state"][is_kept] = State.LEFT_FILES
        delivery = deliveries[station.source_names[about["place"] - 1]]
        series = series_key(about["name"])
        delivery.tables[series] = newest([rows, delivery.tables.get(series, NO_ROWS)])
        delivery.descriptions.setdefault(series, Description(**about))
    return deliveries


def _drivers(path: Path, moved_hours: float | None) -> dict[str, Delivery]:
    """A version holds their values on the station's hours. Damage to its other hourly variables does not matter."""
    first_hour = int(to_hours(load_group(path, only="time")["time"].values[0]))
    deliveries: dict[str, Delivery] = defaultdict(Delivery)
    for guide in stored_guides(load_upgraded(path, "guides"), first_hour):
        known = np.flatnonzero(np.isfinite(guide.values))
        if guide.origin and len(known):
            for quantity, values in as_quantities(guide).items():
                deliveries[guide.origin].tables[quantity] = as_rows(first_hour + known, values[known])
                deliveries[guide.origin].descriptions[quantity] = Description(
                    name=guide.origin, moved_hours=moved_hours
                )
    return deliveries
