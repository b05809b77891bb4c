"""Find, download and read a station's files."""

from pathlib import Path

from tidemend.catalog import Station
from tidemend.readings import Readings
from tidemend.sources.station import StationInputs, gather, read_station
from tidemend.sources.uhslc_archive import Archive
from tidemend.tasks.stage import stage


@stage("fetch", "fetch {station_id}")
def fetch(station_id: str, station: Station, base: Path, archive: Archive) -> StationInputs:
    return gather(station_id, station, base, archive)


@stage("ingest", "ingest {inputs.id}")
def ingest(inputs: StationInputs) -> tuple[Station, list[Readings]]:
    return read_station(inputs)
