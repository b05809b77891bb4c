"""The first stage: read what has changed into a station's archive, and judge the catalog's entry against that."""

import math
from collections.abc import Mapping, Sequence
from dataclasses import dataclass, replace

from tidemend.catalog.entries import Station
from tidemend.errors import TidemendError
from tidemend.records.archived import EVER, ArchivedSource, Batch, Delivery
from tidemend.sources.delivering import KnownFiles, deliver
from tidemend.sources.found import StationInputs
from tidemend.sources.station import Ingested, with_position
from tidemend.stages.ingested import from_rows, offsets
from tidemend.store.archive import Archive, Index
from tidemend.store.changed_blocks import completed
from tidemend.store.known_files import load_known_files, save_known_files
from tidemend.store.migration import migrated_index
from tidemend.store.receiving import hold_back, receive
from tidemend.store.recent_blocks import blocks_since
from tidemend.updates.admission import Terms
from tidemend.updates.decision import Request
from tidemend.updates.edits import Edit, another_place, check_edit
from tidemend.updates.identity import continued
from tidemend.updates.provenance import METHOD_VERSION, Mark, fingerprint
from tidemend.updates.revisions import bears_out


@dataclass(frozen=True)
class Archived:
    """A station as its archive held it at one moment. Even with a `problem` it serves its neighbours."""

    archive: Archive
    station: Station  # the entry that was last accepted, or the catalog's if none ever was
    sources: Mapping[str, ArchivedSource]  # by the lasting names of that entry
    problem: str = ""
    warnings: tuple[str, ...] = ()

    @property
    def has_readings(self) -> bool:
        return any(self.sources[name].blocks for name in self.station.source_names)

    def mark(self) -> Mark:
        """Of its sources of levels as they are."""
        return _mark([self.sources[name].in_use for name in self.station.source_names])

    def changed_since(self, mark: Mark | None) -> float:
        """The first hour at which its readings have changed since then. It is infinite if none has."""
        if mark is None or len(mark[0]) != len(self.station.sources):
            return EVER
        earlier, later = [], []
        for name, count in zip(self.station.source_names, mark[0], strict=True):
            used = self.sources[name].in_use
            if used and used[0].count > count:
                used = [batch for batch in self.archive.batches(self.sources[name]) if batch.use == "used"]
            earlier.append([batch for batch in used if batch.count <= count])
            later += [batch for batch in used if batch.count > count]
        if _mark(earlier) != mark:
            return EVER
        return min((batch.changed_from for batch in later if batch.changed_from is not None), default=math.inf)


def _mark(used: Sequence[Sequence[Batch]]) -> Mark:
    counts = [batches[-1].count if batches else 0 for batches in used]
    return counts, fingerprint([batches[-1].seal for batches in used if batches])


def read_archive(archived: Archived, since: int | None = None) -> Ingested:
    """With `since`, each series has only its readings from that hour on, and so may be empty. Drivers are whole."""
    archive, station = archived.archive, archived.station
    if since is None:
        return from_rows(archive.id, station, _held(archive, archived.sources))
    held, kept_elsewhere = {}, {}
    for name, source in archived.sources.items():
        chosen, others = (source.blocks, []) if source.is_driver else blocks_since(source, since, station.corrections)
        held[name] = archive.held(source, chosen)
        kept_elsewhere[name] = [block.kept for block in others if block.kept]
    ingested = from_rows(archive.id, station, held, kept_elsewhere)
    series = [readings.part(readings.hours >= since) for readings in ingested.series]
    series = [replace(readings, kept_hours=readings.kept_hours[readings.kept_hours >= since]) for readings in series]
    return replace(ingested, series=tuple(series))


def has_nothing_new(index: Index, inputs: StationInputs, request: Request) -> bool:
    """Whether `ingest` would change nothing."""
    is_unedited = index.entry == inputs.station.departures()
    return is_unedited and not any(_must_read(name, index, inputs, request) for name in inputs.files)


def ingest(archive: Archive, inputs: StationInputs, request: Request) -> Archived:
    """Whatever can be read is archived, also if the station is then refused."""
    with archive.lock():
        index = migrated_index(archive)
        station, deliveries, known = _read(archive, index, inputs, request)

        def whole(name: str) -> Delivery:
            if deliveries[name].spans is not None:
                deliveries[name] = completed(deliveries[name], archive.newest(index.listed[name].blocks))
            return deliveries[name]

        def has_same_values(name: str, source: ArchivedSource) -> bool:
            return name not in deliveries or bears_out(archive.held(source).tables, whole(name).tables)

        sources = continued(station, index.sources, has_same_values)
        deliveries |= {name: whole(name) for name in deliveries if sources[name] is not index.listed.get(name)}
        index.sources += [source for source in sources.values() if source not in index.sources]
        problem = _another_place(index, station, request)
        warnings: list[str] = []
        if problem and not any(has_same_values(name, sources[name]) for name in station.source_names):
            for name in deliveries:
                hold_back(archive, sources[name], whole(name))
        else:
            terms = Terms(is_accepted=request.accept_revision, latitude=station.latitude or 0.0)
            problem, warnings = _receive_all(archive, index, station, sources, deliveries, known, terms)
        archive.commit(index)

        is_edited = index.entry != inputs.station.departures() or index.listed != sources
        if is_edited and not problem:
            try:
                _accept(archive, index, inputs.station, sources, request)
            except TidemendError as refusal:
                problem = str(refusal)
    said = (*inputs.warnings, *warnings)
    return Archived(archive, index.station or inputs.station, index.listed or sources, problem, said)


def _must_read(name: str, index: Index, inputs: StationInputs, request: Request) -> bool:
    source = index.listed.get(name)
    feed = inputs.station.feeds[name]
    found = inputs.files[name]
    if source is None or found.problem or request.retrain or source.method_version != METHOD_VERSION:
        return True
    if feed.origin and (source.origin, source.way_of_reading) != (feed.origin, feed.way_of_reading):
        return True
    accepted = index.entry or {}
    has_moved = any(accepted.get(key) != getattr(inputs.station, key) for key in ("latitude", "longitude"))
    return has_moved or source.files != found.hashes


def _read(
    archive: Archive, index: Index, inputs: StationInputs, request: Request
) -> tuple[Station, dict[str, Delivery], dict[str, KnownFiles]]:
    """The station with the position that its sources give; and by name, what has changed and what is known of it."""
    station, deliveries, known = inputs.station, {}, {}
    for name, feed in inputs.station.feeds.items():
        if _must_read(name, index, inputs, request):
            is_continued = name in index.listed and not request.retrain
            before = load_known_files(archive, station, name, index.listed[name]) if is_continued else {}
            deliveries[name], known[name] = deliver(feed, inputs.files[name], station, before)
        station = with_position(station, [deliveries.get(name) or index.listed[name]])
    return station, deliveries, known


def _another_place(index: Index, station: Station, request: Request) -> str:
    if not index.station or request.accept_revision:
        return ""
    return another_place(with_position(index.station, index.listed.values()), station)


def _receive_all(
    archive: Archive,
    index: Index,
    station: Station,
    sources: Mapping[str, ArchivedSource],
    deliveries: Mapping[str, Delivery],
    known: Mapping[str, KnownFiles],
    terms: Terms,
) -> tuple[str, list[str]]:
    """What stops the station, and the warnings. A driver with archived values does not stop it."""
    problems, warnings = [], []
    for name, delivery in deliveries.items():
        source, problem = sources[name], delivery.problem
        if delivery.tables or not problem:
            admission = receive(archive, index, source, station.feeds[name], delivery, terms)
            if not admission.refusal:
                save_known_files(archive, station, name, source, known[name])
            problem = f"{name} {admission.refusal}" if admission.refusal else problem
            warnings += [f"{name} was revised: {admission.revision}"] if admission.revision else []
            warnings += [f"{name} {admission.restamping}"] if admission.restamping else []
        if not source.blocks:
            problems.append(problem or f"{name} has no `path`, and the archive holds nothing of that name")
        elif problem and source.is_driver:
            warnings.append(f"used the archived values of a driver: {problem}")
        elif problem:
            problems.append(problem)
    return "; ".join(problems), warnings


def _accept(
    archive: Archive, index: Index, station: Station, sources: dict[str, ArchivedSource], request: Request
) -> None:
    """Take an entry that is new or edited, or raise TidemendError."""
    if index.station:
        edit = Edit(
            archive.id,
            before=index.station,
            after=station,
            new_names={source.name: name for name, source in sources.items() if source.standing == "listed"},
            held_before=_held(archive, index.listed),
            held=_held(archive, sources),
        )
        check_edit(edit, offsets, is_accepted=request.accept_revision)
    index.accept(station, sources)
    archive.commit(index)


def _held(archive: Archive, sources: Mapping[str, ArchivedSource]) -> dict[str, Delivery]:
    return {name: archive.held(source) for name, source in sources.items()}
