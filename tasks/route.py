"""Decide which gaps are to be filled, and by which models."""

from tidemend.stages import station
from tidemend.tasks.stage import stage


@stage("route", "{validated.ingested.id}")
def route(validated: station.Validated, occasion: station.Occasion) -> station.Routed:
    return station.route(validated, occasion)
