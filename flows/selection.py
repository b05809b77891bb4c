"""Which entries a run is for."""

from collections.abc import Sequence

from tidemend.catalog import Catalog, Station, UhslcSource
from tidemend.errors import TidemendError
from tidemend.sources.uhslc_archive import Archive
from tidemend.store.versions import Kind


def with_uhslc_stations(
    catalog: Catalog, archive: Archive, ids: Sequence[int], countries: Sequence[str]
) -> tuple[Catalog, list[str]]:
    """The catalog with an entry uhslc_NNN for each of those stations in UHSLC's list, and the entries' ids."""
    numbers = [archive.station(number).id for number in ids]
    for country in countries:
        # The list writes some names as "Congo (the)".
        found = [
            s.id
            for s in archive.stations.values()
            if country.casefold() in (s.country.casefold(), s.country.partition(" (")[0].casefold())
        ]
        if not found:
            alike = sorted({s.country for s in archive.stations.values() if country.casefold() in s.country.casefold()})
            raise TidemendError(
                f"UHSLC's station list has no country {country!r}" + (f"; it has {', '.join(alike)}" if alike else "")
            )
        numbers += found
    added = {f"uhslc_{number:03}": Station(sources=(UhslcSource(kind="uhslc", id=number),)) for number in numbers}
    return catalog.model_copy(update={"stations": added | catalog.stations}), list(added)


def select(catalog: Catalog, stations: Sequence[str], wave_runs: Sequence[str]) -> list[tuple[Kind, str]]:
    """The named entries, or all if none is named."""
    if not stations and not wave_runs:
        stations, wave_runs = list(catalog.stations), list(catalog.wave_runs)
    for what, wanted, known in (("station", stations, catalog.stations), ("wave run", wave_runs, catalog.wave_runs)):
        if unknown := [name for name in wanted if name not in known]:
            raise TidemendError(f"the catalog has no {what} {', '.join(unknown)}; it has {', '.join(known) or 'none'}")
    chosen: list[tuple[Kind, str]] = [("stations", name) for name in stations]
    chosen += [("waves", name) for name in wave_runs]
    if not chosen:
        raise TidemendError("the catalog has no stations and no wave_runs")
    return list(dict.fromkeys(chosen))
