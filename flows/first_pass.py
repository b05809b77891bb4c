"""The first of a network's two passes: each station is read and checked alone, once a run."""

import threading
from collections.abc import Collection

from prefect import Task

from tidemend.quality.network.witness import Witness
from tidemend.runtime.cluster import Cluster, Remote
from tidemend.sources.station import StationInputs
from tidemend.stages.network import FromNeighbours, Neighbourhood, Network, from_neighbours
from tidemend.stages.station import Validated


class FirstPass:
    """The results stay on the workers: a station's readings until its own turn is over, and its witness to the end."""

    def __init__(self, network: Network, cluster: Cluster, task: Task[..., Validated], due: Collection[str]) -> None:
        """`task` takes a station's inputs through the pass. The stations that are `due` will have a turn."""
        self.network = network
        self._cluster = cluster
        self._task = task
        self._due = set(due)
        self._validated: dict[str, Remote[Validated]] = {}
        self._witnesses: dict[str, Remote[Witness]] = {}
        self._lock = threading.Lock()

    def validated(self, files: Neighbourhood) -> Remote[Validated]:
        """The station's own result. Its neighbours are started too, so that they are read meanwhile."""
        for inputs in (files.own, *files.neighbours.values()):
            self._start(inputs)
        return self._validated[files.own.id].checked()

    def witnesses(self, files: Neighbourhood) -> FromNeighbours[Remote[Witness]]:
        """Its neighbours' results, after `validated`."""
        return from_neighbours(files.neighbours, lambda name: self._witnesses[name].checked())

    def end_turn(self, station_id: str) -> None:
        with self._lock:
            self._due.discard(station_id)
            self._validated.pop(station_id, None)

    def _start(self, inputs: StationInputs) -> None:
        with self._lock:
            if inputs.id not in self._witnesses:
                validated = self._cluster.submit(self._task, inputs)
                self._witnesses[inputs.id] = validated.part(Validated.as_witness)
                if inputs.id in self._due:
                    self._validated[inputs.id] = validated
