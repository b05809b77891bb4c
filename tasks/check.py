"""Run the second gate and the harmonic check."""

from tidemend.stages import station
from tidemend.tasks.stage import stage


@stage("check", "{routed.validated.ingested.id}")
def check(routed: station.Routed, fills: station.Fills) -> station.Result:
    return station.check(routed, fills)
