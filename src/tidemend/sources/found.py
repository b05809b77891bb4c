"""A station's files as they are found, before they are read."""

from collections.abc import Iterator, Mapping
from dataclasses import dataclass, replace
from pathlib import Path

from tidemend.catalog.entries import Station
from tidemend.records.archived import ArchivedSource, Hashes

_MOST_NEW_FILES = 12  # of a fetched source in one ingest


@dataclass(frozen=True)
class FoundFiles:
    """Of one source or driver. They are not yet read."""

    paths: tuple[Path, ...] = ()
    hashes: Hashes = ()
    problem: str = ""  # why there are none
    warnings: tuple[str, ...] = ()  # of today's downloads

    def without(self, places: set[int]) -> "FoundFiles":
        kept = [place for place in range(len(self.paths)) if place not in places]
        return replace(self, paths=tuple(self.paths[n] for n in kept), hashes=tuple(self.hashes[n] for n in kept))


@dataclass(frozen=True)
class StationInputs:
    id: str
    station: Station  # with its name and position from UHSLC's list, where the catalog gave none
    files: dict[str, FoundFiles]  # by lasting name
    notes: tuple[str, ...] = ()  # of what it goes without

    @property
    def warnings(self) -> tuple[str, ...]:
        return (*(text for found in self.files.values() for text in found.warnings), *self.notes)

    def in_portions(self, archived: Mapping[str, ArchivedSource]) -> Iterator["StationInputs"]:
        """With more and more of the newly fetched files, so that a first fetch of decades fits in memory."""
        new = {}
        for name, found in self.files.items():
            if self.station.feeds[name].is_fetched:
                known = {file for file, _ in archived[name].files} if name in archived else set()
                new[name] = [place for place, (file, _) in enumerate(found.hashes) if file not in known]
        for count in range(_MOST_NEW_FILES, max(map(len, new.values()), default=0), _MOST_NEW_FILES):
            fewer = {name: self.files[name].without(set(places[count:])) for name, places in new.items()}
            yield replace(self, files=self.files | fewer)
        yield self
