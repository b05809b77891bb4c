"""Run quality control and the first gate."""

from tidemend.quality.network.witness import Witness
from tidemend.records.harmonized import Harmonized
from tidemend.sources.station import Ingested
from tidemend.stages import station
from tidemend.tasks.stage import stage


@stage("validate", "{ingested.id}")
def validate(ingested: Ingested, harmonized: Harmonized) -> station.Validated:
    return station.validate(ingested, harmonized)


@stage("validate in network", "{validated.ingested.id}")
def validate_in_network(
    validated: station.Validated, witnesses: list[Witness], occasion: station.Occasion
) -> station.Validated:
    return station.validate_in_network(validated, witnesses, occasion)
