"""Publish a version, and draw its report."""

from collections.abc import Sequence

import xarray as xr

from tidemend.report.pages import write_report
from tidemend.store.fill_model import Trained
from tidemend.store.station import Prepared, station_groups
from tidemend.store.versions import Entry
from tidemend.tasks.fill import fill, harmonic_check, validate_result
from tidemend.tasks.stage import Job, stage


@stage("publish", "publish {job.entry.id}")
def publish(job: Job, groups: dict[str, xr.Dataset], changes: Sequence[str]) -> None:
    provenance = job.provenance.model_copy(update={"changes": (*job.provenance.changes, *changes)})
    root = groups[""].assign_attrs(provenance.attributes(version=job.version, run=job.run))
    job.entry.publish(groups | {"": root}, keep=job.keep_versions)


@stage("report", "report {entry.id}")
def report(entry: Entry) -> None:
    write_report(entry)


@stage("finish", "finish {job.entry.id}")
def finish(
    job: Job, prepared: Prepared, trained: Trained | None, span: tuple[float, float] | None, changes: Sequence[str]
) -> None:
    """One Dask task from the fill to the report, so that the hourly arrays stay on one worker."""
    filled, gaps = fill(job, prepared, trained, span)
    verdicts = validate_result(prepared, filled)
    analysis = harmonic_check(prepared, filled, trained)
    publish(job, station_groups(prepared, filled, gaps, trained, analysis, verdicts), changes)
    report(job.entry)
