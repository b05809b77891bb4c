"""Find or fetch the files of a station's sources and drivers."""

from collections.abc import Callable, Mapping, Sequence
from dataclasses import dataclass, field
from pathlib import Path
from typing import cast

from tidemend.catalog.entries import Station
from tidemend.catalog.feeds import Driver, Feed, IocSource, OpenMeteoDriver, UhslcSource
from tidemend.errors import TidemendError
from tidemend.records.archived import ArchivedSource
from tidemend.sources.files import find_files
from tidemend.sources.found import FoundFiles, StationInputs
from tidemend.sources.remembering import Digests
from tidemend.sources.services.known import Services
from tidemend.sources.services.sensors import sensors_of, with_sensors
from tidemend.sources.services.shape import Asker, Span
from tidemend.sources.station import with_position


@dataclass(frozen=True)
class Held:
    """What a station's archive has."""

    station: Station | None = None  # as it was last accepted
    sources: Mapping[str, ArchivedSource] = field(default_factory=dict)  # those with values, by their lasting names

    def span(self, station: Station) -> Span | None:
        """Of the readings of that entry's sources."""
        extents = [
            block.extent for name in station.source_names if name in self.sources for block in self.sources[name].blocks
        ]
        return (min(each.first for each in extents), max(each.last for each in extents)) if extents else None


@dataclass(frozen=True)
class Gatherer:
    """Finds and fetches one station's files. A source that cannot be had does not keep the others back."""

    base: Path  # that the catalog's paths are relative to
    services: Services
    digests: Digests
    tell: Callable[[str, float], None] = lambda doing, share: None  # of a fetch's progress

    def fetch(self, station_id: str, station: Station, held: Held) -> StationInputs:
        """Of the weather it gives only what was fetched before. What is needed follows from the readings."""
        asker = Asker(tell=self.tell)
        fetched: dict[str, FoundFiles] = {}
        sensors = {}
        for name, source in zip(station.source_names, station.sources, strict=True):
            if isinstance(source, IocSource) and source.stands_for_several:
                sensors[name], files = self._sensors(source, station, held, asker)
                fetched |= files
        station = with_sensors(station, sensors)
        for name, feed in station.feeds.items():
            if name not in fetched and not isinstance(feed, OpenMeteoDriver):
                fetched[name] = self.files_of(feed, asker, is_held=name in held.sources)
            if isinstance(feed, UhslcSource) and feed.id and fetched[name].paths:
                listed = self.services.uhslc.station(feed.id)
                station = station.completed(name=listed.name, position=listed.position)
        return self.fetch_weather(StationInputs(station_id, station, fetched), station.drivers, held, is_offline=True)

    def fetch_weather(
        self, inputs: StationInputs, drivers: Sequence[Driver], held: Held, *, is_offline: bool = False
    ) -> StationInputs:
        """The station goes on without one of its `drivers` that has never given anything."""
        station, files, notes = inputs.station.model_copy(update={"drivers": tuple(drivers)}), dict(inputs.files), []
        placed = with_position(station, (held.sources[name] for name in station.source_names if name in held.sources))
        asker, kept = Asker(placed.position, held.span(station), self.tell, is_offline), []
        for name, driver in list(station.feeds.items())[len(station.sources) :]:
            if isinstance(driver, OpenMeteoDriver):
                files[name] = self.files_of(driver, asker, is_held=name in held.sources) if asker.span else FoundFiles()
                if not files[name].paths and name not in held.sources:
                    problem = files.pop(name).problem
                    notes += [f"went on without {name}: {problem}"] * (bool(problem) and not is_offline)
                    continue
            kept.append(cast(Driver, driver))
        self.digests.save()
        return StationInputs(inputs.id, station.model_copy(update={"drivers": tuple(kept)}), files, tuple(notes))

    def _sensors(
        self, entry: IocSource, station: Station, held: Held, asker: Asker
    ) -> tuple[list[IocSource], dict[str, FoundFiles]]:
        """Those that have ever given a reading, and their files by their lasting names."""
        sensors, files, problem = [], {}, f"{entry.origin} has no sensor of the level in that time"
        for sensor in sensors_of(entry, self.services.ioc, station, held.station):
            name = sensor.name or sensor.origin
            found = self.files_of(sensor, asker, is_held=name in held.sources)
            if found.problem:
                problem = found.problem
            else:
                sensors.append(sensor)
                files[name] = found
        if not sensors:
            raise TidemendError(problem)
        return sensors, files

    def files_of(self, feed: Feed, asker: Asker, *, is_held: bool) -> FoundFiles:
        try:
            if not feed.is_fetched:
                paths = tuple(find_files(feed.path, self.base))
                return FoundFiles(paths, self.digests.of(paths))
            fetched = self.services.of(feed).fetch(feed, asker)
            hashes = self.digests.of(fetched.paths)
        except (TidemendError, OSError) as error:
            if feed.is_fetched and is_held:  # a service that is down leaves the station on its archive
                return FoundFiles(warnings=(f"stale: {error}",))
            return FoundFiles(problem=str(error))
        if not fetched.paths and not is_held:
            said = "; ".join(text.removeprefix("stale: ") for text in fetched.warnings)
            return FoundFiles(
                problem=said or f"{feed.name or feed.origin} has no readings in the time that was asked for"
            )
        return FoundFiles(fetched.paths, hashes, warnings=fetched.warnings)
