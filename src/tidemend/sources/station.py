"""Put a station's readings together from what its sources and drivers have given."""

from collections.abc import Iterable, Mapping
from dataclasses import dataclass, replace

import numpy as np
import pandas as pd

from tidemend.catalog.entries import Station, StationSettings
from tidemend.catalog.feeds import Feed, Served, Source, TableSource, UhslcSource
from tidemend.catalog.zones import standard_offset
from tidemend.errors import TidemendError
from tidemend.records.archived import ArchivedSource, Delivery, as_readings
from tidemend.records.drivers import QUANTITIES, DriverReadings
from tidemend.records.findings import Finding
from tidemend.records.hours import to_hours
from tidemend.records.readings import NO_OBSERVATIONS, Readings
from tidemend.sources.files import InputFile, NoReadings
from tidemend.sources.formats import read_levels
from tidemend.sources.merging import merge
from tidemend.sources.uhslc.formats import read_uhslc
from tidemend.sources.uhslc.tiers import merge_tiers

_POSITION_DECIMALS = 4  # of a degree: about 10 m
_DEGREES_PER_HOUR = 15


@dataclass(frozen=True)
class Ingested:
    """A station that has been read."""

    id: str
    station: StationSettings  # with a latitude
    series: tuple[Readings, ...]  # in order of precedence
    drivers: tuple[DriverReadings, ...] = ()
    findings: tuple[Finding, ...] = ()  # of the archive: what was revised, or is left out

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


def read_source(source: Source, files: Iterable[InputFile]) -> list[Readings]:
    """Straight from files, with no archive."""
    if isinstance(source, TableSource):
        return _as_declared(source, [_read_tables(source, files)])
    assert isinstance(source, UhslcSource)
    return _as_declared(source, read_uhslc(files, source.where))


def _read_tables(source: TableSource, files: Iterable[InputFile]) -> Readings:
    parts, skipped = [], []
    for file in files:
        try:
            parts.append(read_levels(file, source))
        except NoReadings as reason:
            skipped.append(reason)
    if not parts:
        raise skipped[0]
    readings = merge(parts, repeats=source.repeats)
    return replace(readings, warnings=(*readings.warnings, *(f"skipped {reason}" for reason in skipped)))


def with_position(station: Station, held: Iterable[Delivery | ArchivedSource]) -> Station:
    """What the catalog leaves out of the position is taken from the files."""
    descriptions = (description for each in held for description in each.descriptions.values())
    stated = next((description.position for description in descriptions if description.position), None)
    if stated is None:
        return station
    latitude, longitude = (round(degrees, _POSITION_DECIMALS) for degrees in stated)
    return station.completed(position=(latitude, longitude))


def assemble(station_id: str, station: Station, held: Mapping[str, Delivery]) -> Ingested:
    """`held` has the rows in use of each source and driver, by its lasting name."""
    series: list[Readings] = []
    for place, (name, source) in enumerate(zip(station.source_names, station.sources, strict=True), 1):
        own = [as_readings(rows, held[name].descriptions[key]) for key, rows in held[name].tables.items()]
        for readings in _as_declared(source, own):
            # Where the catalog names the station's datum, a file's own name for its zero need not be the same words.
            datum = source.datum if station.datum and not isinstance(source, UhslcSource) else readings.datum
            series.append(replace(readings, source=place, datum=datum))
    if not series:
        raise TidemendError("it has no reading in use: all are dated in the future, or have been forgotten")
    if all(np.isin(readings.quality, NO_OBSERVATIONS).all() for readings in series):
        raise TidemendError(
            f"every reading of {series[0].name} is marked as bad or interpolated, so there is no observation. "
            "If `flag` is set, check `good_flags`"
        )
    station = with_position(station, (held[name] for name in station.source_names))
    if station.latitude is None:
        raise TidemendError(
            "its files give no position: set `latitude` (--latitude), which the tide's nodal corrections need"
        )
    drivers = [
        _as_driver(name, station.feeds[name], each)
        for name, each in held.items()
        if name not in station.source_names and each.tables
    ]
    return Ingested(station_id, station, tuple(series), tuple(drivers))


def _as_declared(source: Source, series: list[Readings]) -> list[Readings]:
    """With the datum and the credit that the catalog gives."""
    series = merge_tiers(series)
    if (source.datum or source.offset is not None) and len({readings.datum for readings in series}) > 1:
        raise TidemendError(
            f"{series[0].name} to {series[-1].name} are versions on different datums, "
            "so one `datum` or `offset` cannot fit them. List each as a source"
        )
    return [replace(r, datum=source.datum or r.datum, credit=_credit(source, r.credit)) for r in series]


def _credit(feed: Feed, stated: str | None) -> str | None:
    """The catalog's takes the place of what a file states, but not of a service's terms."""
    if feed.credit and stated and isinstance(feed, Served) and not isinstance(feed, TableSource):
        return f"{feed.credit}; {stated}"
    return feed.credit or stated


def _as_driver(name: str, feed: Feed, held: Delivery) -> DriverReadings:
    tables = {quantity: held.tables[quantity] for quantity in QUANTITIES if quantity in held.tables}
    series = {quantity: pd.Series(rows["value"], to_hours(rows["time"])) for quantity, rows in tables.items()}
    description = next(iter(held.descriptions.values()))
    return DriverReadings(
        description.name, series, description.warnings, origin=name, credit=_credit(feed, description.credit)
    )
