"""Decide which gaps are to be filled, and by which models."""

from tidemend.records.record import Guide
from tidemend.stages import station
from tidemend.store.publishing import Job
from tidemend.tasks.stage import stage
from tidemend.updates.decision import Request


@stage("route", "{job.entry.id}")
def route(
    job: Job, validated: station.Validated, guides: list[Guide], request: Request, warnings: tuple[str, ...]
) -> station.Routed:
    return station.route(validated, guides, job.occasion(request, warnings))
