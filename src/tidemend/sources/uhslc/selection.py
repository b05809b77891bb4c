"""Take stations from UHSLC's list, with no catalog entry."""

from collections.abc import Sequence

from tidemend.catalog.entries import Station
from tidemend.catalog.feeds import UhslcSource
from tidemend.errors import TidemendError
from tidemend.sources.uhslc.server import Uhslc


def listed_stations(uhslc: Uhslc, ids: Sequence[int], countries: Sequence[str]) -> dict[str, Station]:
    """An entry uhslc_NNN for each station with one of those numbers, or in one of those countries."""
    numbers = [uhslc.station(number).id for number in ids]
    numbers += [number for country in countries for number in _numbers_in(uhslc, country)]
    return {f"uhslc_{number:03}": Station(sources=(UhslcSource(kind="uhslc", id=number),)) for number in numbers}


def _numbers_in(uhslc: Uhslc, country: str) -> list[int]:
    wanted, stations = country.casefold(), uhslc.stations.values()
    # The list writes some names as "Congo (the)".
    found = [s.id for s in stations if wanted in (s.country.casefold(), s.country.partition(" (")[0].casefold())]
    if not found:
        alike = sorted({s.country for s in stations if wanted in s.country.casefold()})
        raise TidemendError(
            f"UHSLC's station list has no country {country!r}" + (f"; it has {', '.join(alike)}" if alike else "")
        )
    return found
