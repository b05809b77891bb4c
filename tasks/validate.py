"""Run quality control and the first gate."""

from tidemend.records.harmonized import Harmonized
from tidemend.sources.station import Ingested
from tidemend.stages import station
from tidemend.tasks.stage import stage


@stage("validate", "{ingested.id}")
def validate(ingested: Ingested, harmonized: Harmonized) -> station.Validated:
    return station.validate(ingested, harmonized)
