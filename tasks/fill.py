"""Fill a station's gaps, and check the result."""

import pandas as pd

from tidemend.analysis import Analysis, analyse
from tidemend.fill.filling import Filled, fill_gaps, unfilled
from tidemend.fill.reuse import far_from_changes, find_changes, gap_table, keep_published
from tidemend.fill.routing import route_hours
from tidemend.quality.gate import Verdict, gate_result
from tidemend.store.fill_model import Trained
from tidemend.store.station import Prepared, final_flags, load_published
from tidemend.tasks.stage import Job, stage


@stage("fill", "fill {job.entry.id}")
def fill(
    job: Job, prepared: Prepared, trained: Trained | None, span: tuple[float, float] | None
) -> tuple[Filled, pd.DataFrame]:
    record = prepared.record
    if trained is None:
        return unfilled(record), gap_table(record, unfilled(record), None, 0)
    filled = fill_gaps(trained.model, record, prepared.station.fill)
    gaps = gap_table(record, filled, trained.model, trained.training.version)
    if not job.entry.link.exists() or (trained.training.version == job.version and not span):
        return filled, gaps
    old = load_published(job.entry.path())
    if span:
        keep = ((gaps.index < span[0]) | (gaps.index + gaps["hours"] > span[1])).to_numpy()
    else:
        keep = far_from_changes(gaps, record.hours, find_changes(old.record, record))
    return keep_published(
        record.hours, filled, gaps, old_first_hour=old.record.hours[0], old=old.filled, old_gaps=old.gaps, keep=keep
    )


@stage("harmonic check", "harmonic check {prepared.id}")
def harmonic_check(prepared: Prepared, filled: Filled, trained: Trained | None) -> Analysis:
    proof, latitude = trained.proof if trained else None, prepared.record.latitude
    return analyse(
        prepared.checked, filled, proof, latitude=latitude, fills_up_to=prepared.station.means_use_fills_up_to
    )


@stage("validate result", "validate the result of {prepared.id}")
def validate_result(prepared: Prepared, filled: Filled) -> list[Verdict]:
    return gate_result(
        observed=prepared.checked.observed,
        filled=filled.level,
        lower=filled.lower,
        upper=filled.upper,
        flag=final_flags(prepared.checked, filled),
        method=filled.routes,
        due=route_hours(prepared.record.missing, prepared.station.fill) > 0,
    )
