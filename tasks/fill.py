"""Fill a station's gaps."""

from tidemend.stages import station
from tidemend.tasks.stage import stage
from tidemend.updates.published import Trained


@stage("fill", "{routed.validated.ingested.id}")
def fill(routed: station.Routed, retrained: Trained | None) -> station.Fills:
    return station.fill(routed, retrained)
