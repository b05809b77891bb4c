"""Which of a catalog's stations may serve as each one's neighbours."""

from collections.abc import Sequence
from dataclasses import dataclass, field
from functools import cached_property

import numpy as np
from scipy.sparse import csr_array
from scipy.sparse.csgraph import reverse_cuthill_mckee

from tidemend.catalog.entries import Catalog
from tidemend.records.places import distance_km
from tidemend.sources.services.known import Services

_MOST_CANDIDATES = 8  # so that a station costs the same in a network of any size
_FARTHEST_KM = 600  # about the width of a storm


@dataclass(frozen=True)
class StationMap:
    catalog: Catalog
    services: Services
    _nearest: dict[str, list[str]] = field(default_factory=dict)

    def candidates(self, station_id: str) -> list[str]:
        """The neighbours that a station names, or else the stations nearest to it."""
        named = self.catalog.stations[station_id].neighbours
        if named is not None:
            return list(named)
        if len(self.catalog.stations) == 1 or station_id not in self._positions:
            return []
        if station_id not in self._nearest:
            here = self._positions[station_id]
            by_distance = sorted((distance_km(here, there), name) for name, there in self._positions.items())
            near = [name for km, name in by_distance if name != station_id and km <= _FARTHEST_KM]
            self._nearest[station_id] = near[:_MOST_CANDIDATES]
        return self._nearest[station_id]

    def in_turn(self, station_ids: Sequence[str]) -> list[str]:
        """In an order that keeps neighbours together, so that few of them have to be held at a time."""
        places = {name: place for place, name in enumerate(station_ids)}
        links = np.zeros((len(places), len(places)), bool)
        for name, place in places.items():
            links[place, [places[other] for other in self.candidates(name) if other in places]] = True
        if not links.any():
            return list(station_ids)
        return [station_ids[place] for place in reverse_cuthill_mckee(csr_array(links))[::-1]]

    @cached_property
    def _positions(self) -> dict[str, tuple[float, float]]:
        positions = {name: self.services.position_of(station) for name, station in self.catalog.stations.items()}
        return {name: position for name, position in positions.items() if position}
