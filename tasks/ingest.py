"""Find, download and read a station's files."""

from pathlib import Path

from tidemend.catalog.entries import Station
from tidemend.sources.station import Ingested, StationInputs, gather, read_station
from tidemend.sources.uhslc.archive import Archive
from tidemend.tasks.stage import stage


@stage("fetch", "{station_id}")
def fetch(station_id: str, station: Station, base: Path, archive: Archive) -> StationInputs:
    return gather(station_id, station, base, archive)


@stage("ingest", "{inputs.id}")
def ingest(inputs: StationInputs) -> Ingested:
    return read_station(inputs)
