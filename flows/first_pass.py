"""The first of a network's two passes: each station is read and checked alone, once a run."""

import threading
from collections.abc import Collection
from dataclasses import dataclass
from pathlib import Path

from prefect import Task

from tidemend.quality.network.witness import Witness
from tidemend.runtime.cluster import Cluster, Remote
from tidemend.sources.files import Hashes
from tidemend.sources.station import StationInputs
from tidemend.stages.network import Neighbourhood, Network, from_neighbours
from tidemend.stages.station import Validated
from tidemend.store.readings import Ingest
from tidemend.store.versions import Entry
from tidemend.updates.decision import Request


@dataclass(frozen=True)
class Prepared:
    files: Neighbourhood  # as they were read
    validated: Remote[Validated]
    witnesses: list[Remote[Witness]]


@dataclass(frozen=True)
class _Started:
    stored: Path | None
    witness: Remote[Witness]
    hashes: Remote[Hashes]


class FirstPass:
    """The results stay on the workers: a station's readings until its own turn is over, and its witness to the end."""

    def __init__(
        self,
        network: Network,
        cluster: Cluster,
        task: Task[..., Validated],
        *,
        store: Path,
        due: Collection[str],
        request: Request,
    ) -> None:
        """`task` takes a station through the pass. Those that are `due` will have a turn; the `request` is theirs."""
        self.network = network
        self._cluster = cluster
        self._task = task
        self._store = store
        self._requests = dict.fromkeys(due, request)
        self._started: dict[str, _Started] = {}
        self._validated: dict[str, Remote[Validated]] = {}
        self._lock = threading.Lock()

    def prepare(self, files: Neighbourhood) -> Prepared:
        """Wait for a station, whose run lock the caller holds, and for its neighbours."""
        own = self._start(files.own, is_its_turn=True)
        others = {name: self._start(inputs, is_its_turn=False) for name, inputs in files.neighbours.items()}
        hashes = own.hashes.result()
        found = from_neighbours(others, lambda name: others[name].hashes.result())
        witnesses = [others[name].witness for name in found.by_id]
        return Prepared(files.as_read(hashes, found), self._validated[files.own.id], witnesses)

    def end_turn(self, station_id: str) -> None:
        with self._lock:
            self._requests.pop(station_id, None)
            self._validated.pop(station_id, None)

    def _start(self, inputs: StationInputs, *, is_its_turn: bool) -> _Started:
        stored = Entry(self._store, "stations", inputs.id).current_path()
        with self._lock:
            started = self._started.get(inputs.id)
            # If it was read as a neighbour, another run may since have published readings that must be kept.
            if started is None or (is_its_turn and started.stored != stored):
                ingest = Ingest(inputs, stored, self._requests.get(inputs.id, Request()))
                validated = self._cluster.submit(self._task, ingest)
                started = _Started(stored, validated.part(Validated.as_witness), validated.part(Validated.hashes))
                self._started[inputs.id] = started
                if inputs.id in self._requests:
                    self._validated[inputs.id] = validated
            return started
