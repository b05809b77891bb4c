"""Publish a station's version."""

from tidemend.stages.station import Result
from tidemend.store.publishing import Job
from tidemend.tasks.stage import stage


@stage("publish", "{job.entry.id}")
def publish(job: Job, result: Result) -> None:
    job.publish_station(result)
