"""Which entries a run is for."""

from collections.abc import Sequence

from tidemend.catalog.entries import Catalog, EntryKind
from tidemend.errors import TidemendError


def select(catalog: Catalog, stations: Sequence[str], wave_runs: Sequence[str]) -> list[tuple[EntryKind, str]]:
    """The kinds and ids of the named entries, or of all if none is named."""
    if not stations and not wave_runs:
        stations, wave_runs = list(catalog.stations), list(catalog.wave_runs)
    for what, wanted, known in (("station", stations, catalog.stations), ("wave run", wave_runs, catalog.wave_runs)):
        if unknown := [name for name in wanted if name not in known]:
            raise TidemendError(f"the catalog has no {what} {', '.join(unknown)}; it has {', '.join(known) or 'none'}")
    chosen: list[tuple[EntryKind, str]] = [("stations", name) for name in stations]
    chosen += [("waves", name) for name in wave_runs]
    if not chosen:
        raise TidemendError("the catalog has no stations and no wave_runs")
    return list(dict.fromkeys(chosen))
