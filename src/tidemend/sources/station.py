"""Gather a station's files, and read them."""

from collections.abc import Iterable, Iterator
from dataclasses import dataclass, replace
from pathlib import Path

import numpy as np

from tidemend.catalog.entries import Source, Station, StationSettings, TableSource, UhslcSource
from tidemend.catalog.zones import standard_offset
from tidemend.errors import TidemendError
from tidemend.records.readings import NO_OBSERVATIONS, Readings
from tidemend.sources.files import Hashes, InputFile, digest, find_files, read_file
from tidemend.sources.formats import read_levels
from tidemend.sources.merging import merge
from tidemend.sources.uhslc.archive import Archive, merge_tiers
from tidemend.sources.uhslc.formats import read_uhslc

_POSITION_DECIMALS = 4  # of a degree: about 10 m
_DEGREES_PER_HOUR = 15


@dataclass(frozen=True)
class StationInputs:
    """A station's files, found but not yet read."""

    id: str
    station: Station  # with its name and position from UHSLC's list, where the catalog gave none
    files: tuple[tuple[Path, ...], ...]  # by source
    hashes: Hashes
    warnings: tuple[str, ...]  # of today's downloads


@dataclass(frozen=True)
class Ingested:
    """A station that has been read."""

    id: str
    station: StationSettings  # with a latitude
    series: tuple[Readings, ...]  # in order of precedence
    hashes: Hashes = ()  # of the very bytes that gave them

    @property
    def kept_readings(self) -> int:
        """How many came from the store, since the files no longer hold them."""
        return sum(len(readings.kept_hours) for readings in self.series)

    @property
    def latitude(self) -> float:
        return self.station.latitude or 0.0

    @property
    def offset_hours(self) -> float:
        """How far east of UTC its clocks probably are: as its source's zone says, or else by the sun."""
        for source in self.station.placements:
            if isinstance(source, TableSource) and source.timezone and (hours := standard_offset(source.timezone)):
                return hours
        return ((self.station.longitude or 0) + 180) % 360 / _DEGREES_PER_HOUR - 180 / _DEGREES_PER_HOUR


def position_of(station: Station, archive: Archive) -> tuple[float, float] | None:
    """Its latitude and longitude, if the catalog or UHSLC's list gives them."""
    if station.latitude is not None and station.longitude is not None:
        return station.latitude, station.longitude
    numbers = [source.id for source in station.sources if isinstance(source, UhslcSource) and source.id]
    return archive.station(numbers[0]).position if numbers else None


def gather(station_id: str, station: Station, base: Path, archive: Archive) -> StationInputs:
    """Find or download a station's files, and hash them. The catalog's paths are relative to `base`."""
    files, warnings = [], []
    for source in station.sources:
        if isinstance(source, TableSource) or source.id is None:
            files.append(tuple(find_files(source.path or (), base)))
            continue
        downloads, absent = archive.fetch(source.id, source.version, source.tier)
        files.append(tuple(download.path for download in downloads))
        warnings += absent + [download.stale for download in (archive.station_list, *downloads) if download.stale]
        listed = archive.station(source.id)
        known = {"name": listed.name, **dict(zip(("latitude", "longitude"), listed.position or (), strict=False))}
        station = station.model_copy(
            update={key: value for key, value in known.items() if getattr(station, key) is None}
        )
    hashes = tuple((path.name, digest(path)) for paths in files for path in paths)
    return StationInputs(station_id, station, tuple(files), hashes, tuple(warnings))


def read_source(source: Source, files: Iterable[InputFile]) -> list[Readings]:
    if isinstance(source, TableSource):
        series = [merge([read_levels(file, source) for file in files], repeats=source.repeats)]
    else:
        series = merge_tiers(read_uhslc(files))
    if (source.datum or source.offset is not None) and len({readings.datum for readings in series}) > 1:
        raise TidemendError(
            f"{series[0].name} to {series[-1].name} are versions on different datums, "
            "so one `datum` or `offset` cannot fit them. List each as a source"
        )
    return [replace(r, datum=source.datum or r.datum, credit=source.credit or r.credit) for r in series]


def _datum(readings: Readings, source: Source, station: Station) -> str | None:
    """Where the catalog names the station's datum, a file's own name for its zero need not be the same words."""
    return source.datum if station.datum and isinstance(source, TableSource) else readings.datum


def read_station(inputs: StationInputs) -> Ingested:
    """Read every source. What the catalog leaves out of the position is taken from the files."""
    station, hashes = inputs.station, []

    def opened(paths: Iterable[Path]) -> Iterator[InputFile]:
        for file in map(read_file, paths):
            hashes.append((file.name, file.digest))
            yield file

    series = [
        replace(readings, source=number, datum=_datum(readings, source, station))
        for number, (source, paths) in enumerate(zip(station.sources, inputs.files, strict=True), 1)
        for readings in read_source(source, opened(paths))
    ]
    if all(np.isin(readings.quality, NO_OBSERVATIONS).all() for readings in series):
        raise TidemendError(
            f"every reading of {series[0].name} is marked as bad or interpolated, so there is no observation. "
            "If `flag` is set, check `good_flags`"
        )
    stated = next((readings.position for readings in series if readings.position), None)
    if station.latitude is None and stated is None:
        raise TidemendError(
            "its files give no position: set `latitude` (--latitude), which the tide's nodal corrections need"
        )
    known = zip(("latitude", "longitude"), stated or (), strict=False)
    position = {key: round(value, _POSITION_DECIMALS) for key, value in known if getattr(station, key) is None}
    return Ingested(inputs.id, station.model_copy(update=position), tuple(series), tuple(hashes))
