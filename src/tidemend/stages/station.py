"""One station's stages, between ingest and publish: harmonize, validate, route, train, fill and check.

Each takes what the one before it gives, so none can be skipped, and the gates lie within them. Validation has two
passes: each station alone, and then against what its neighbours made of the first. `run_stages` runs them
in this process; the flow runs each as a task.
"""

import time
from collections.abc import Mapping, Sequence
from dataclasses import dataclass, field, replace

import numpy as np
import pandas as pd

from tidemend.catalog.settings import Fill
from tidemend.errors import TidemendError
from tidemend.fill import training
from tidemend.fill.filling import fill_gaps, unfilled
from tidemend.fill.gaps import empty_gap_table, gap_table, unfilled_findings
from tidemend.fill.routing import route_hours
from tidemend.fill.skill.measuring import Calibrated
from tidemend.harmonize.station import harmonize_readings
from tidemend.products.analysis import Analysis, analyse
from tidemend.quality.diagnosis import diagnose
from tidemend.quality.network.witness import Witness
from tidemend.quality.station import Checked, check_station
from tidemend.quality.verdicts import Verdict, enforce
from tidemend.records.arrays import Array
from tidemend.records.findings import Finding
from tidemend.records.flags import Flag, Route
from tidemend.records.harmonized import Harmonized
from tidemend.records.hours import SECONDS_PER_HOUR
from tidemend.records.record import Filled, Record
from tidemend.sources.files import Hashes
from tidemend.sources.station import Ingested
from tidemend.stages.drivers import DriverInput, drivers_of
from tidemend.tides.fit import Tide
from tidemend.updates.decision import Action, Decision, Request, decide
from tidemend.updates.keeping import with_published_fills, with_published_rows
from tidemend.updates.published import Published, Trained, TrainingBasis, Unheeded
from tidemend.updates.stand_ins import with_stand_ins


@dataclass(frozen=True)
class Validated:
    ingested: Ingested
    checked: Checked
    verdicts: tuple[Verdict, ...]
    warnings: tuple[str, ...] = ()  # of neighbours and drivers

    def hashes(self) -> Hashes:
        return self.ingested.hashes

    def as_witness(self) -> Witness:
        return Witness.of(self.ingested.id, self.checked.diagnosis)


@dataclass(frozen=True)
class Occasion:
    """What a station's stages need to know of the run and the store. The defaults are those of a first version."""

    version: int = 1
    published: Published | None = None
    request: Request = Request()  # noqa: RUF009 (it is frozen)
    warnings: tuple[str, ...] = ()  # of the store and of downloads
    lost_neighbours: Mapping[str, str] = field(default_factory=dict)  # why each could not be read
    drivers: Sequence[DriverInput] = ()
    is_rebuild: bool = False  # of a damaged version from its own readings, and `published` is an earlier one


@dataclass(frozen=True)
class Routed:
    validated: Validated
    occasion: Occasion
    decision: Decision

    @property
    def record(self) -> Record:
        return self.validated.checked.record

    @property
    def settings(self) -> Fill:
        return self.validated.ingested.station.fill

    def needs_training(self) -> bool:
        return self.decision.action is Action.RETRAIN


@dataclass(frozen=True)
class Fills:
    filled: Filled
    gaps: pd.DataFrame
    trained: Trained | None
    unheeded: Unheeded = field(default_factory=dict)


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


def run_stages(validated: Validated, witnesses: Sequence[Witness], occasion: Occasion) -> Result:
    """The stages that follow `prepare`."""
    routed = route(validate_in_network(validated, witnesses, occasion), occasion)
    trained = train(routed) if routed.needs_training() else None
    return check(routed, fill(routed, trained))


def prepare(ingested: Ingested) -> Validated:
    """The stages that take each station alone."""
    return validate(ingested, harmonize(ingested))


def harmonize(ingested: Ingested) -> Harmonized:
    return harmonize_readings(ingested.station, ingested.series)


def validate(ingested: Ingested, harmonized: Harmonized) -> Validated:
    from tidemend.quality.gate import judge_harmonized  # late, so that only workers load it

    checks = ingested.station.checks
    found = diagnose(harmonized, checks, latitude=ingested.latitude, offset_hours=ingested.offset_hours)
    checked = check_station(found, checks)
    # What the provider has taken out itself says nothing against the settings that read the rest.
    offered = np.where(harmonized.is_marked & (checked.flag == Flag.BAD), np.nan, harmonized.raw)
    verdicts = judge_harmonized(harmonized.hours, offered, checked.flag, now_hour=time.time() / SECONDS_PER_HOUR)
    enforce(verdicts)
    return Validated(ingested, checked, tuple(verdicts))


def validate_in_network(validated: Validated, witnesses: Sequence[Witness], occasion: Occasion) -> Validated:
    """Choose the station's neighbours among the `witnesses`, judge it by them, and add its drivers to its guides."""
    station, checked, published = validated.ingested.station, validated.checked, occasion.published
    available = with_stand_ins(witnesses, occasion.lost_neighbours, published)
    if available.present:
        checked = check_station(
            checked.diagnosis,
            station.checks,
            witnesses=available.present,
            are_named=station.names_its_neighbours,
            chosen_before=published.neighbours if published else (),
        )
    stored = published.record.guides if published and not occasion.request.accept_fewer else ()
    drivers = drivers_of(checked.record, station, occasion.drivers, stored)
    record = replace(checked.record, guides=(*checked.record.guides, *drivers.guides))
    return replace(
        validated, checked=replace(checked, record=record), warnings=(*available.warnings, *drivers.warnings)
    )


def route(validated: Validated, occasion: Occasion) -> Routed:
    """Decide which gaps are to be filled, and by which models."""
    # What the damaged version lacked of the earlier one was dropped with consent.
    request = replace(occasion.request, accept_fewer=True) if occasion.is_rebuild else occasion.request
    decision = decide(occasion.published, validated.checked.record, validated.ingested.station.fill, request)
    if decision.action is Action.REFUSE:
        raise TidemendError(decision.reason)
    return Routed(validated, occasion, decision)


def train(routed: Routed) -> Trained:
    """The flow spreads the work between these same first and last steps over its workers."""
    holdout = hold_out(routed)
    return as_trained(holdout, training.train(holdout), routed.occasion.version)


def hold_out(routed: Routed) -> training.Holdout:
    return training.hold_out(routed.record, routed.settings)


def as_trained(holdout: training.Holdout, calibrated: Calibrated, version: int) -> Trained:
    return Trained(calibrated.model, calibrated.skill, TrainingBasis.of(holdout.record, holdout.settings, version))


def fill(routed: Routed, retrained: Trained | None) -> Fills:
    record, decision, published = routed.record, routed.decision, routed.occasion.published
    trained = retrained or decision.reused
    if trained is None:
        return Fills(unfilled(record), empty_gap_table(record), None)
    filled = unfilled(record)
    if decision.action is not Action.KEEP:
        filled = fill_gaps(trained.model, record, routed.settings, wanted=decision.refilled)
    gaps = gap_table(record, filled, trained, routed.settings, trained.basis.version)
    if published and decision.kept_gaps:
        filled = with_published_fills(filled, record.hours, published, decision.kept_gaps)
        gaps = with_published_rows(gaps, published, decision.kept_gaps)
    return Fills(filled, gaps, trained, decision.unheeded)


def check(routed: Routed, fills: Fills) -> Result:
    """Gate the result, compare its tide with the observed one, and derive the products."""
    from tidemend.quality.gate import judge_result

    ingested, checked, decision = routed.validated.ingested, routed.validated.checked, routed.decision
    flag = np.where(fills.filled.routes != Route.NONE, Flag.RECONSTRUCTED, checked.flag).astype(np.uint8)
    due = route_hours(routed.record.missing, routed.settings) != Route.NONE
    tide = checked.diagnosis.tide.predict(routed.record.hours)
    verdicts = judge_result(fills.filled, routed.record, tide=tide, flag=flag, due=due)
    enforce(verdicts)
    hidden = fills.trained.skill.hidden if fills.trained else None
    analysis = analyse(checked, fills.filled, ingested.station, hidden=hidden)
    findings = (
        *checked.findings,
        *map(Finding.on_input, (*routed.occasion.warnings, *routed.validated.warnings)),
        *analysis.findings(checked.harmonized),
        *(unfilled_findings(fills.gaps) if fills.trained else ()),
    )
    return Result(
        ingested=ingested,
        checked=checked,
        fills=fills,
        flag=flag,
        analysis=analysis,
        verdicts=(*routed.validated.verdicts, *verdicts),
        findings=findings,
        changes=(*decision.changes, decision.reason) if decision.reason else decision.changes,
    )
