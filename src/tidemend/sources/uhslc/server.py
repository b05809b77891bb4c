"""UHSLC's server: the station list, and which of a station's files make up its record."""

import json
from contextlib import suppress
from dataclasses import dataclass
from functools import cached_property
from pathlib import Path
from typing import Any

from tidemend.catalog.feeds import UhslcSource
from tidemend.errors import TidemendError
from tidemend.sources.download import Cache, Download, NotFound
from tidemend.sources.files import read_file
from tidemend.sources.services.shape import Asker, Fetched, Gauge, Position, Service
from tidemend.sources.uhslc.formats import read_parts
from tidemend.sources.uhslc.parts import Version


@dataclass(frozen=True)
class Listed:
    id: int
    name: str
    country: str
    position: tuple[float, float] | None  # latitude, longitude
    basin: str | None
    versions: tuple[str, ...]  # in the order in which they end
    has_fast_delivery: bool


def _read_list(path: Path) -> dict[int, Listed]:
    try:
        return {station.id: station for station in map(_listed, json.loads(path.read_bytes())["features"])}
    except (ValueError, LookupError, TypeError, AttributeError) as error:
        raise TidemendError(f"it is not UHSLC's station list: {error!r}") from error


def _listed(feature: dict[str, Any]) -> Listed:
    about = feature["properties"]
    longitude, latitude, *_ = (feature.get("geometry") or {}).get("coordinates") or (None, None)
    # A version without an end is still open.
    ends = {
        letter.lower(): (span or {}).get("end") or "9999" for letter, span in (about.get("rq_versions") or {}).items()
    }
    return Listed(
        int(about["uhslc_id"]),
        about["name"],
        about.get("country") or "",
        None if latitude is None or longitude is None else (latitude, round((longitude + 180) % 360 - 180, 6)),
        about.get("rq_basin"),
        tuple(sorted(ends, key=lambda letter: (ends[letter], letter))),
        any((about.get("fd_span") or {}).values()),
    )


def _check_readings(path: Path) -> None:
    file = read_file(path)
    if path.suffix == ".csv" and file.ends_mid_line:
        raise TidemendError("it does not end with a whole line")
    parts, asked = read_parts(file), Version.of_name(path.name)
    for found in (part.version for part in parts if part.version):
        if asked and (found.station != asked.station or (asked.letter and found.letter != asked.letter)):
            raise TidemendError(f"it holds {found}, and not {asked}")


class Uhslc(Service[UhslcSource]):
    def __init__(self, url: str, cache: Cache) -> None:
        super().__init__(cache)
        self.url = url

    @cached_property
    def station_list(self) -> Download:
        return self.cache.fetch(f"{self.url.rstrip('/')}/data/meta.geojson", _read_list)

    @cached_property
    def stations(self) -> dict[int, Listed]:
        return _read_list(self.station_list.path)

    def station(self, number: int) -> Listed:
        if number not in self.stations:
            raise TidemendError(f"UHSLC's station list has no station {number}")
        return self.stations[number]

    def locate(self, feed: UhslcSource) -> Position | None:
        return self.station(feed.id or 0).position

    def gauges(self) -> list[Gauge]:
        return [
            Gauge(f"{each.name}, {each.country}", each.position, {"kind": "uhslc", "id": each.id}, "hourly")
            for each in self.stations.values()
        ]

    def fetch(self, feed: UhslcSource, asker: Asker) -> Fetched:
        downloads, absent = self._downloads(feed.id or 0, feed.version, feed.tier)
        stale = [download.stale for download in (self.station_list, *downloads) if download.stale]
        return Fetched(tuple(download.path for download in downloads), (*absent, *stale))

    def _downloads(self, number: int, version: str | None, tier: str | None) -> tuple[list[Download], list[str]]:
        """The named version or tier, or else the latest version and fast delivery; and what could not be had."""
        station = self.station(number)
        if version and version not in station.versions:
            raise TidemendError(
                f"UHSLC {number} has no version {version}; it has {', '.join(sorted(station.versions)) or 'none'}"
            )
        files, absent = [], []
        if station.versions and station.basin and tier != "fast":
            files.append(
                self._hourly(f"rqds/{station.basin.lower()}/hourly/h{number:03}{version or station.versions[-1]}")
            )
        if not files and tier == "research":
            raise TidemendError(f"UHSLC {number} has no research-quality record. Leave out `tier`")
        if not files or (station.has_fast_delivery and not version and not tier):
            try:
                files.append(self._hourly(f"fast/hourly/h{number:03}"))
            except TidemendError as error:
                if not files:
                    raise
                absent.append(f"went on without fast delivery: {error}")
        return files, absent

    def _hourly(self, stem: str) -> Download:
        netcdf, csv = (
            f"{self.url.rstrip('/')}/data/{kind}/{stem}.{suffix}" for kind, suffix in (("netcdf", "nc"), ("csv", "csv"))
        )
        try:
            download = self.cache.fetch(netcdf, _check_readings)
        except TidemendError as error:
            if isinstance(error, NotFound) or self.cache.path(csv).exists():
                return self.cache.fetch(csv, _check_readings)
            raise
        if download.is_withdrawn:
            with suppress(TidemendError):
                return self.cache.fetch(csv, _check_readings)
        return download
