"""What the entries of one run share. Each station is ingested and checked alone once, whoever needs it first."""

import threading
import uuid
from collections import Counter
from collections.abc import Iterable
from dataclasses import dataclass, replace
from pathlib import Path

from tidemend.catalog.entries import Catalog
from tidemend.errors import TidemendError
from tidemend.quality.network.reference import Reference
from tidemend.report.pages import is_drawn, report
from tidemend.sources.download import Cache
from tidemend.sources.found import StationInputs
from tidemend.sources.gathering import Gatherer, Held
from tidemend.sources.remembering import Digests, notes_folder
from tidemend.sources.services.known import Services
from tidemend.stages.executor import Call, Executor, Pending
from tidemend.stages.network import StationMap
from tidemend.stages.progress import tell
from tidemend.stages.sequence import first_pass
from tidemend.stages.station import Validated
from tidemend.store.archive import Archive, Index
from tidemend.store.ingesting import Archived, has_nothing_new, ingest
from tidemend.store.publishing import Current, Job, open_job
from tidemend.store.resuming import start_of
from tidemend.store.versions import Entry
from tidemend.updates.decision import Request
from tidemend.updates.provenance import Provenance


@dataclass(frozen=True)
class Handled:
    """How an entry's turn ended, if it did not fail."""

    published: bool
    warnings: tuple[str, ...] = ()
    changes: tuple[str, ...] = ()  # to the hours and the products that were published before


class Run:
    def __init__(self, catalog: Catalog, base: Path, store: Path, executor: Executor) -> None:
        """The catalog's paths are relative to `base`."""
        self.catalog = catalog
        self.base = base
        self.store = store
        self.executor = executor
        self.services = Services(Cache(store / "cache"), catalog.uhslc_url)
        self.map = StationMap(catalog, self.services)
        self.requests: dict[str, Request] = {}  # of the stations that are still to have their turn
        self.backfill: str | None = None  # its token, if the run is one
        self._id = uuid.uuid4().hex
        self._locks = {name: threading.RLock() for name in catalog.stations}
        self._archived: dict[str, Archived] = {}
        self._validated: dict[str, Pending[Validated]] = {}  # kept until the station's own turn is over
        self._witnesses: dict[str, Pending[Reference]] = {}
        self._wanted: Counter[str] = Counter()  # by station: the turns to come that may need it as a witness

    def plan(self, requests: dict[str, Request]) -> list[str]:
        """Note which stations are to have their turn, and give the order for that."""
        self.requests = dict(requests)
        self._wanted = Counter(name for each in requests for name in (each, *self.map.candidates(each)))
        return self.map.in_turn(list(requests))

    def job(self, entry: Entry, provenance: Provenance, request: Request) -> Job | Current:
        """The version to make, if one is needed. If not, the current one's report is drawn if it was lost."""
        provenance = provenance.model_copy(update={"backfill": self.backfill})
        job = open_job(entry, provenance, request, run=self._id, keep_versions=self.catalog.keep_versions)
        if isinstance(job, Current) and not is_drawn(entry):
            self.executor.submit(entry.id, report, entry).result()
        return job

    def archived(self, station_id: str, *, is_its_turn: bool = False) -> Archived:
        """Fetch and ingest a station."""
        archive = Archive(self.store, station_id)
        with self._locks[station_id]:
            known = self._archived.get(station_id)
            # If it was read as a neighbour, another run may since have archived more.
            if known and not (is_its_turn and known.sources != archive.index().listed):
                return known
            known = self._fetched_and_ingested(archive)
            self._archived[station_id] = known
            self._validated.pop(station_id, None)
            self._witnesses.pop(station_id, None)
            return known

    def archive_ahead(self, station_ids: Iterable[str]) -> dict[str, Exception]:
        """Those that no other turn has in hand, so that two turns with the same neighbours share the work.

        Gives the errors by station, since `archived` would try each of those again.
        """
        errors: dict[str, Exception] = {}
        for name in station_ids:
            if self._locks[name].acquire(blocking=False):
                try:
                    self.archived(name)
                except (TidemendError, OSError) as error:
                    errors[name] = error
                finally:
                    self._locks[name].release()
        return errors

    def _fetched_and_ingested(self, archive: Archive) -> Archived:
        station, request = self.catalog.stations[archive.id], self.requests.get(archive.id, Request())
        digests = Digests(notes_folder(self.store, archive.id), is_trusted=not request.retrain)
        gatherer = Gatherer(self.base, self.services, digests, lambda doing, share: tell(archive.id, doing, share / 20))
        index = archive.index()
        inputs = self.executor.call(archive.id, gatherer.fetch, archive.id, station, _held(index))
        known = self._ingested(archive, index, inputs, request)
        if any(driver.is_fetched for driver in station.drivers) and not known.problem:
            index = archive.index()
            inputs = self.executor.call(archive.id, gatherer.fetch_weather, inputs, station.drivers, _held(index))
            earlier, known = known, self._ingested(archive, index, inputs, replace(request, retrain=False))
            known = replace(known, warnings=tuple(dict.fromkeys([*earlier.warnings, *known.warnings])))
        return known

    def _ingested(self, archive: Archive, index: Index, inputs: StationInputs, request: Request) -> Archived:
        if has_nothing_new(index, inputs, request):
            return Archived(archive, inputs.station, index.listed, warnings=inputs.warnings)
        for portion in [inputs] if request.retrain else inputs.in_portions(index.listed):
            known = self.executor.submit(archive.id, ingest, archive, portion, request).result()
        return known

    def validated(self, station_id: str) -> Pending[Validated]:
        """Start the first pass of a station that has been ingested."""
        with self._locks[station_id]:
            if station_id in self._validated:
                return self._validated[station_id]
            archived, request = self._archived[station_id], self.requests.get(station_id, Request())
            validated = self.executor.submit_several(_harmonize_and_validate, self.executor.call, archived, request)
            self._witnesses[station_id] = self.executor.compute(Validated.as_witness, validated)
            if station_id in self.requests:
                self._validated[station_id] = validated
            return validated

    def witness(self, station_id: str) -> Pending[Reference]:
        with self._locks[station_id]:
            if station_id not in self._witnesses:
                self.validated(station_id)
            return self._witnesses[station_id]

    def end_turn(self, station_id: str) -> None:
        with self._locks[station_id]:
            self.requests.pop(station_id, None)
            self._validated.pop(station_id, None)
        for name in (station_id, *self.map.candidates(station_id)):
            with self._locks[name]:
                self._wanted[name] -= 1
                if not self._wanted[name]:
                    self._witnesses.pop(name, None)


def _held(index: Index) -> Held:
    return Held(index.station, {source.name: source for source in index.sources if source.blocks})


def _harmonize_and_validate(call: Call, archived: Archived, request: Request) -> Validated:
    return first_pass(call, archived.archive.id, start_of(archived, request))
