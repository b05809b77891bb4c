"""Find, download and read a station's files."""

from pathlib import Path

from tidemend.catalog.entries import Station
from tidemend.sources.station import Ingested, StationInputs, gather
from tidemend.sources.uhslc.archive import Archive
from tidemend.store.readings import Ingest
from tidemend.tasks.stage import stage


@stage("fetch", "{station_id}")
def fetch(station_id: str, station: Station, base: Path, archive: Archive) -> StationInputs:
    return gather(station_id, station, base, archive)


@stage("ingest", "{wanted.inputs.id}")
def ingest(wanted: Ingest) -> Ingested:
    return wanted.run()
