"""Find or download the files of a station's sources and drivers."""

from dataclasses import dataclass
from pathlib import Path

from tidemend.catalog.entries import Station
from tidemend.catalog.feeds import Feed, UhslcSource
from tidemend.errors import TidemendError
from tidemend.records.archived import Hashes
from tidemend.sources.files import find_files
from tidemend.sources.remembering import Digests
from tidemend.sources.uhslc.server import Uhslc


@dataclass(frozen=True)
class FoundFiles:
    """Of one source or driver. They are not yet read."""

    paths: tuple[Path, ...] = ()
    hashes: Hashes = ()
    problem: str = ""  # why there are none
    warnings: tuple[str, ...] = ()  # of today's downloads


@dataclass(frozen=True)
class StationInputs:
    id: str
    station: Station  # with its name and position from UHSLC's list, where the catalog gave none
    files: dict[str, FoundFiles]  # by lasting name

    @property
    def warnings(self) -> tuple[str, ...]:
        return tuple(text for found in self.files.values() for text in found.warnings)


def position_of(station: Station, uhslc: Uhslc) -> tuple[float, float] | None:
    """Its latitude and longitude, if the catalog or UHSLC's list gives them."""
    if station.latitude is not None and station.longitude is not None:
        return station.latitude, station.longitude
    numbers = [source.id for source in station.sources if isinstance(source, UhslcSource) and source.id]
    return uhslc.station(numbers[0]).position if numbers else None


def fetch(station_id: str, station: Station, base: Path, uhslc: Uhslc, digests: Digests) -> StationInputs:
    """A source that cannot be had does not keep the others back. The catalog's paths are relative to `base`."""
    files = {}
    for name, feed in station.feeds.items():
        try:
            files[name] = _files_of(feed, base, uhslc, digests)
        except (TidemendError, OSError) as error:
            files[name] = FoundFiles(problem=str(error))
            continue
        if isinstance(feed, UhslcSource) and feed.id:
            listed = uhslc.station(feed.id)
            station = station.completed(name=listed.name, position=listed.position)
    digests.save()
    return StationInputs(station_id, station, files)


def _files_of(feed: Feed, base: Path, uhslc: Uhslc, digests: Digests) -> FoundFiles:
    warnings: list[str] = []
    if isinstance(feed, UhslcSource) and feed.id:
        downloads, warnings = uhslc.fetch(feed.id, feed.version, feed.tier)
        warnings += [download.stale for download in (uhslc.station_list, *downloads) if download.stale]
        paths = [download.path for download in downloads]
    else:
        paths = find_files(feed.path, base)
    return FoundFiles(tuple(paths), digests.of(paths), warnings=tuple(warnings))
