"""Make one hourly series of a station's readings."""

from tidemend.records.harmonized import Harmonized
from tidemend.sources.station import Ingested
from tidemend.stages import station
from tidemend.tasks.stage import stage


@stage("harmonize", "{ingested.id}")
def harmonize(ingested: Ingested) -> Harmonized:
    return station.harmonize(ingested)
