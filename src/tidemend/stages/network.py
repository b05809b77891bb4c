"""A station's files together with its neighbours'. A neighbour that fails costs a warning, never the station."""

import threading
from collections.abc import Callable, Iterable
from dataclasses import dataclass
from typing import Generic, TypeVar

from tidemend.catalog.entries import Catalog
from tidemend.errors import TidemendError
from tidemend.sources.station import StationInputs
from tidemend.updates.provenance import Provenance

T = TypeVar("T")
_NO_PART_IN_A_VERSION = {"max_age"}
_NO_PART_IN_OBSERVATIONS = {"fill", "neighbours", "max_age", "name"}


@dataclass(frozen=True)
class FromNeighbours(Generic[T]):
    by_id: dict[str, T]
    warnings: tuple[str, ...]


def from_neighbours(ids: Iterable[str], get: Callable[[str], T]) -> FromNeighbours[T]:
    """What `get` gives for each neighbour, and a warning for each whose inputs are at fault."""
    values, warnings = {}, []
    for name in ids:
        try:
            values[name] = get(name)
        except TidemendError as error:
            warnings.append(f"went on without the neighbour {name}: {error}")
    return FromNeighbours(values, tuple(warnings))


@dataclass(frozen=True)
class Neighbourhood:
    """The files that a station's version is made of."""

    own: StationInputs
    neighbours: dict[str, StationInputs]
    warnings: tuple[str, ...]

    @property
    def provenance(self) -> Provenance:
        everyone = {self.own.id: self.own} | self.neighbours
        settings = {
            name: inputs.station.model_dump(
                mode="json",
                exclude_unset=True,
                exclude=_NO_PART_IN_A_VERSION if inputs is self.own else _NO_PART_IN_OBSERVATIONS,
            )
            for name, inputs in everyone.items()
        }
        return Provenance(inputs={name: list(inputs.hashes) for name, inputs in everyone.items()}, settings=settings)


class Network:
    """A catalog's stations within one run. Each is fetched once, whichever thread asks first."""

    def __init__(self, catalog: Catalog, fetch: Callable[[str], StationInputs]) -> None:
        self._catalog = catalog
        self._fetch = fetch
        self._locks = {name: threading.Lock() for name in catalog.stations}
        self._fetched: dict[str, StationInputs | TidemendError] = {}

    def neighbourhood(self, station_id: str) -> Neighbourhood:
        own = self._inputs(station_id)
        wanted = own.station.neighbours if own.station.fill.method != "none" else ()
        found = from_neighbours(wanted, self._inputs)
        of_neighbours = [text for inputs in found.by_id.values() for text in inputs.warnings]
        return Neighbourhood(own, found.by_id, tuple(dict.fromkeys([*own.warnings, *found.warnings, *of_neighbours])))

    def _inputs(self, station_id: str) -> StationInputs:
        with self._locks[station_id]:
            if station_id not in self._fetched:
                try:
                    self._fetched[station_id] = self._fetch(station_id)
                except TidemendError as error:
                    self._fetched[station_id] = error
        fetched = self._fetched[station_id]
        if isinstance(fetched, TidemendError):
            raise fetched
        return fetched
