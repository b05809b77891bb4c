"""A station's files together with those of the stations near it. A neighbour that fails does not fail the station."""

import math
import threading
from collections.abc import Callable, Iterable
from dataclasses import dataclass, replace
from functools import cached_property
from pathlib import Path
from typing import Generic, TypeVar

from tidemend.catalog.entries import Catalog, Station
from tidemend.errors import ClusterFailed, TidemendError
from tidemend.sources.drivers.files import DriverFiles
from tidemend.sources.files import Hashes
from tidemend.sources.station import StationInputs, gather, position_of
from tidemend.sources.uhslc.archive import Archive
from tidemend.updates.provenance import Provenance

T = TypeVar("T")
Fetch = Callable[[str, Station, Path, Archive], StationInputs]
_NO_PART_IN_A_VERSION = {"max_age"}
_NO_PART_IN_OBSERVATIONS = {"fill", "neighbours", "max_age", "name", "drivers", "datum_epoch"}
_MOST_CANDIDATES = 8  # so that a station costs the same in a network of any size
_FARTHEST_KM = 600  # about the width of a storm
_EARTH_RADIUS_KM = 6371


@dataclass(frozen=True)
class FromNeighbours(Generic[T]):
    by_id: dict[str, T]
    lost: dict[str, str]  # the reason for each of the others


def from_neighbours(ids: Iterable[str], get: Callable[[str], T]) -> FromNeighbours[T]:
    """What `get` gives for each neighbour whose inputs are not at fault."""
    values, lost = {}, {}
    for name in ids:
        try:
            values[name] = get(name)
        except ClusterFailed:
            raise
        except (TidemendError, OSError) as error:
            lost[name] = str(error)
    return FromNeighbours(values, lost)


@dataclass(frozen=True)
class Neighbourhood:
    """The files that a station's version is made of."""

    own: StationInputs
    neighbours: dict[str, StationInputs]  # those that it names, or else the candidates
    lost: dict[str, str]  # the reason for each neighbour that cannot be used
    drivers: tuple[DriverFiles, ...]

    @property
    def warnings(self) -> tuple[str, ...]:
        """Of today's downloads."""
        return tuple(dict.fromkeys(text for each in (self.own, *self.neighbours.values()) for text in each.warnings))

    @property
    def unchanged_warnings(self) -> tuple[str, ...]:
        """All that there is to say when they call for no new version."""
        return (
            *self.warnings,
            *(f"the neighbour {name} cannot be used: {why}" for name, why in self.lost.items()),
            *(f"a driver cannot be used: {driver.problem}" for driver in self.drivers if driver.problem),
        )

    def as_read(self, own: Hashes, neighbours: FromNeighbours[Hashes]) -> "Neighbourhood":
        """With the hashes of the bytes that were read, since a file may change after it was found."""
        read = {name: replace(self.neighbours[name], hashes=hashes) for name, hashes in neighbours.by_id.items()}
        return Neighbourhood(replace(self.own, hashes=own), read, self.lost | neighbours.lost, self.drivers)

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
        hashes = {name: list(inputs.hashes) for name, inputs in everyone.items()}
        hashes[self.own.id] += [each for driver in self.drivers for each in driver.hashes]
        return Provenance(inputs=hashes, settings=settings)


class Network:
    """A catalog's stations within one run. Each is fetched once, whichever thread asks first."""

    def __init__(self, catalog: Catalog, base: Path, archive: Archive, fetch: Fetch = gather) -> None:
        """The catalog's paths are relative to `base`."""
        self._stations = catalog.stations
        self._base = base
        self._archive = archive
        self._fetch = fetch
        self._locks = {name: threading.Lock() for name in catalog.stations}
        self._fetched: dict[str, StationInputs | TidemendError] = {}

    def neighbourhood(self, station_id: str) -> Neighbourhood:
        own = self._inputs(station_id)
        found = from_neighbours(self.candidates(station_id), self._inputs)
        drivers = tuple(DriverFiles.find(source, self._base) for source in own.station.drivers)
        return Neighbourhood(own, found.by_id, found.lost, drivers)

    def candidates(self, station_id: str) -> list[str]:
        """The neighbours that a station names, or else the stations nearest to it."""
        named = self._stations[station_id].neighbours
        if named is not None:
            return list(named)
        if len(self._stations) == 1 or station_id not in self._positions:
            return []
        here = self._positions[station_id]
        by_distance = sorted((_distance_km(here, there), name) for name, there in self._positions.items())
        return [name for km, name in by_distance if name != station_id and km <= _FARTHEST_KM][:_MOST_CANDIDATES]

    @cached_property
    def _positions(self) -> dict[str, tuple[float, float]]:
        # A station whose position cannot be had is no candidate, and fails with the cause in its own turn.
        found = from_neighbours(self._stations, lambda name: position_of(self._stations[name], self._archive))
        return {name: position for name, position in found.by_id.items() if position}

    def _inputs(self, station_id: str) -> StationInputs:
        with self._locks[station_id]:
            if station_id not in self._fetched:
                try:
                    inputs = self._fetch(station_id, self._stations[station_id], self._base, self._archive)
                    self._fetched[station_id] = inputs
                except TidemendError as error:
                    self._fetched[station_id] = error
        fetched = self._fetched[station_id]
        if isinstance(fetched, TidemendError):
            raise fetched
        return fetched


def _distance_km(one: tuple[float, float], other: tuple[float, float]) -> float:
    """Along the great circle between two latitudes and longitudes."""
    (north, east), (other_north, other_east) = (map(math.radians, position) for position in (one, other))
    across = math.cos(north) * math.cos(other_north) * math.sin((east - other_east) / 2) ** 2
    return 2 * _EARTH_RADIUS_KM * math.asin(min(1, math.sqrt(math.sin((north - other_north) / 2) ** 2 + across)))
