"""One station's stages, between ingest and publish: harmonize, validate, route, train, fill and check.

Each takes what the one before it gives, so none can be skipped, and the gates lie within them. Validation has two
passes: each station alone, and then against what its neighbours made of the first. `sequence.py` has their order.
"""

import time
from collections.abc import Sequence
from dataclasses import dataclass, field, replace

import numpy as np
import pandas as pd

from tidemend.fill import training
from tidemend.fill.filling import fill_gaps, unfilled
from tidemend.fill.gaps import empty_gap_table, gap_table, unfilled_findings
from tidemend.fill.routing import route_hours
from tidemend.fill.skill.measuring import Calibrated
from tidemend.harmonize.drivers import named_guides
from tidemend.harmonize.station import harmonize_readings
from tidemend.products.analysis import Analysis, analyse
from tidemend.quality.diagnosis import diagnose
from tidemend.quality.network.reference import Reference
from tidemend.quality.station import Checked, check_station
from tidemend.quality.verdicts import Verdict, enforce
from tidemend.records.arrays import Array
from tidemend.records.findings import Finding
from tidemend.records.flags import Flag, Route
from tidemend.records.harmonized import Harmonized
from tidemend.records.hours import SECONDS_PER_HOUR
from tidemend.records.record import Filled, Record
from tidemend.sources.station import Ingested
from tidemend.tides.fit import Tide
from tidemend.updates.decision import Action, Decision, Request, decide
from tidemend.updates.keeping import lost_guides, with_published_fills, with_published_rows
from tidemend.updates.published import Published, SmallChanges, Trained, TrainingBasis


@dataclass(frozen=True)
class Validated:
    ingested: Ingested
    checked: Checked
    verdicts: tuple[Verdict, ...]
    warnings: tuple[str, ...] = ()  # of drivers

    def as_witness(self) -> Reference:
        return Reference.of(self.ingested.id, self.checked.diagnosis)


@dataclass(frozen=True)
class Context:
    """What a station's stages need to know of the run and the store. The defaults are those of a first version."""

    version: int = 1
    published: Published | None = None
    request: Request = Request()  # noqa: RUF009 (it is frozen)
    warnings: tuple[str, ...] = ()  # of the store, of downloads and of neighbours


@dataclass(frozen=True)
class Routed(Validated):
    context: Context = field(kw_only=True)
    decision: Decision = field(kw_only=True)

    def needs_training(self) -> bool:
        return self.decision.action is Action.RETRAIN


@dataclass(frozen=True)
class Fills:
    filled: Filled
    gaps: pd.DataFrame
    trained: Trained | None
    small_changes: SmallChanges = field(default_factory=dict)
    warnings: tuple[str, ...] = ()


@dataclass(frozen=True)
class Result:
    """Everything that a station's version holds."""

    ingested: Ingested
    checked: Checked
    fills: Fills
    flag: Array
    analysis: Analysis
    verdicts: tuple[Verdict, ...]
    findings: tuple[Finding, ...]
    changes: tuple[str, ...]  # from the published version

    @property
    def record(self) -> Record:
        return self.checked.record

    @property
    def tide(self) -> Tide:
        return self.analysis.tide.tide


def harmonize(ingested: Ingested) -> Harmonized:
    return harmonize_readings(ingested.station, ingested.series)


def validate(ingested: Ingested, harmonized: Harmonized) -> Validated:
    from tidemend.quality.gate import judge_harmonized  # late, so that only workers load it

    checks = ingested.station.checks
    found = diagnose(harmonized, checks, latitude=ingested.latitude, offset_hours=ingested.offset_hours)
    checked = check_station(found, checks)
    now_hour = time.time() / SECONDS_PER_HOUR
    verdicts = judge_harmonized(harmonized.hours, checked.unexplained_raw, checked.flag, now_hour=now_hour)
    enforce(verdicts)
    return Validated(ingested, checked, tuple(verdicts))


def validate_in_network(validated: Validated, witnesses: Sequence[Reference], published: Published | None) -> Validated:
    """Choose the station's neighbours among the `witnesses`, judge it by them, and add its drivers to its guides."""
    station, checked = validated.ingested.station, validated.checked
    if witnesses:
        checked = check_station(
            checked.diagnosis,
            station.checks,
            witnesses=witnesses,
            are_named=station.names_its_neighbours,
            chosen_before=published.neighbours if published else (),
        )
    neighbours = checked.record.guides
    names = [neighbour.name for neighbour in neighbours]
    drivers = named_guides(validated.ingested.drivers, checked.record.hours, taken=names)
    record = replace(checked.record, guides=(*neighbours, *drivers.guides))
    return replace(validated, checked=replace(checked, record=record), warnings=drivers.warnings)


def route(validated: Validated, context: Context) -> Routed:
    """Decide which gaps are to be filled, and by which models."""
    decision = decide(context.published, validated.checked.record, validated.ingested.station.fill, context.request)
    return Routed(**vars(validated), context=context, decision=decision)


def hide_gaps(routed: Routed) -> training.Holdout:
    return training.hold_out(routed.checked.record, routed.ingested.station.fill)


def fill(routed: Routed, retrained: Calibrated | None) -> Fills:
    record, settings = routed.checked.record, routed.ingested.station.fill
    decision, published = routed.decision, routed.context.published
    trained = decision.reused
    if retrained:
        basis = TrainingBasis.of(record, settings, routed.context.version)
        trained = Trained(retrained.model, retrained.skill, basis)
    filled = unfilled(record)
    if trained is None:
        return Fills(filled, empty_gap_table(record), None)
    if decision.action is not Action.KEEP:
        filled = fill_gaps(trained.model, record, settings, wanted=decision.refilled)
    gaps = gap_table(record, filled, trained, settings, trained.basis.version)
    if published and decision.kept_gaps:
        filled = with_published_fills(filled, record.hours, published, decision.kept_gaps)
        gaps = with_published_rows(gaps, published, decision.kept_gaps)
    warnings = lost_guides(gaps, published, record) if published else ()
    return Fills(filled, gaps, trained, decision.small_changes, tuple(warnings))


def check(routed: Routed, fills: Fills) -> Result:
    """Gate the result, compare its tide with the observed one, and derive the products."""
    from tidemend.quality.gate import judge_result

    ingested, checked, decision = routed.ingested, routed.checked, routed.decision
    flag = np.where(fills.filled.routes != Route.NONE, Flag.RECONSTRUCTED, checked.flag).astype(np.uint8)
    is_routed = route_hours(checked.record.missing, ingested.station.fill) != Route.NONE
    due = is_routed & (decision.action is not Action.LEAVE_GAPS)
    tide = checked.diagnosis.tide.predict(checked.record.hours)
    verdicts = judge_result(fills.filled, checked.record, tide=tide, flag=flag, due=due)
    enforce(verdicts)
    hidden = fills.trained.skill.hidden if fills.trained else None
    analysis = analyse(checked, fills.filled, ingested.station, hidden=hidden)
    warnings = (*routed.context.warnings, *routed.warnings, *decision.warnings, *fills.warnings)
    findings = (
        *checked.findings,
        *ingested.findings,
        *map(Finding.on_input, warnings),
        *analysis.findings(checked.harmonized),
        *(unfilled_findings(fills.gaps) if fills.trained else ()),
    )
    return Result(
        ingested=ingested,
        checked=checked,
        fills=fills,
        flag=flag,
        analysis=analysis,
        verdicts=(*routed.verdicts, *verdicts),
        findings=findings,
        changes=(*decision.changes, decision.reason) if decision.reason else decision.changes,
    )
