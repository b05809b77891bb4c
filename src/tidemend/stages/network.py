"""Which of a catalog's stations may serve as each one's neighbours."""

from contextlib import suppress
from dataclasses import dataclass
from functools import cached_property

from tidemend.catalog.entries import Catalog
from tidemend.errors import TidemendError
from tidemend.records.places import distance_km
from tidemend.sources.gathering import position_of
from tidemend.sources.uhslc.server import Uhslc

_MOST_CANDIDATES = 8  # so that a station costs the same in a network of any size
_FARTHEST_KM = 600  # about the width of a storm


@dataclass(frozen=True)
class StationMap:
    catalog: Catalog
    uhslc: Uhslc

    def candidates(self, station_id: str) -> list[str]:
        """The neighbours that a station names, or else the stations nearest to it."""
        named = self.catalog.stations[station_id].neighbours
        if named is not None:
            return list(named)
        if len(self.catalog.stations) == 1 or station_id not in self._positions:
            return []
        here = self._positions[station_id]
        by_distance = sorted((distance_km(here, there), name) for name, there in self._positions.items())
        return [name for km, name in by_distance if name != station_id and km <= _FARTHEST_KM][:_MOST_CANDIDATES]

    @cached_property
    def _positions(self) -> dict[str, tuple[float, float]]:
        positions = {}
        for name, station in self.catalog.stations.items():
            with suppress(TidemendError, OSError):  # it is no candidate, and fails with the cause in its own turn
                positions[name] = position_of(station, self.uhslc)
        return {name: position for name, position in positions.items() if position}
