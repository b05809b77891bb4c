"""One station's stages, between ingest and publish: harmonize, validate, route, train, fill and check.

Each takes what the one before it gives, so none can be skipped, and the gates lie within them. Validation has two
passes: each station alone, and then against what its neighbours made of the first. `sequence.py` has their order.
"""

import time
from collections.abc import Mapping, Sequence
from dataclasses import dataclass, field, replace

import numpy as np
import pandas as pd

from tidemend.fill import training
from tidemend.fill.filling import fill_gaps, unfilled
from tidemend.fill.gaps import empty_gap_table, gap_table, unfilled_findings
from tidemend.fill.routing import route_hours
from tidemend.fill.skill.measuring import Calibrated
from tidemend.harmonize.drivers import named_guides
from tidemend.harmonize.recent import harmonize_recent
from tidemend.harmonize.station import harmonize_readings
from tidemend.products.analysis import Analysis, analyse, fitted_tide
from tidemend.products.recent import RecentProducts, are_due, product_basis, recent_products
from tidemend.quality.assessment import Settled
from tidemend.quality.diagnosis import diagnose, diagnose_recent
from tidemend.quality.network.reference import Reference
from tidemend.quality.recent import check_recent, continued
from tidemend.quality.station import Checked, check_station
from tidemend.quality.verdicts import Verdict, enforce
from tidemend.records.arrays import Array
from tidemend.records.finding_ids import identified
from tidemend.records.findings import Finding, FindingKind
from tidemend.records.flags import Flag, Route
from tidemend.records.harmonized import LEVEL_DECIMALS, Harmonized
from tidemend.records.hours import HOURS_PER_YEAR, SECONDS_PER_HOUR, realign
from tidemend.records.product_basis import ProductBasis
from tidemend.records.record import Filled, Record
from tidemend.sources.station import Ingested
from tidemend.stages.effects import with_effects
from tidemend.stages.night import Start, account, differs, why_by_neighbours, why_by_shifts
from tidemend.tides.fit import Tide
from tidemend.tides.station import StationTide
from tidemend.updates import settling
from tidemend.updates.decision import Action, Decision, Request, decide
from tidemend.updates.keeping import lost_guides, with_published_fills
from tidemend.updates.published import Published, SmallChanges, Trained, TrainingBasis


@dataclass(frozen=True)
class Validated:
    ingested: Ingested
    checked: Checked  # on a night it has only the last years, until it has been held against the neighbours
    verdicts: tuple[Verdict, ...]
    start: Start
    settled: Settled | None = None  # none in a full check
    warnings: tuple[str, ...] = ()  # of drivers

    def as_witness(self) -> Reference:
        return replace(Reference.of(self.ingested.id, self.checked.diagnosis), earlier=self.start.load_witness)


@dataclass(frozen=True)
class FullCheckDue:
    """What a night's checks give if they cannot leave the settled hours alone."""

    reason: str


@dataclass(frozen=True)
class Context:
    """What a station's stages need to know of the run and the store. The defaults are those of a first version."""

    version: int = 1
    published: Published | None = None
    request: Request = Request()  # noqa: RUF009 (it is frozen)
    warnings: tuple[str, ...] = ()  # of the store, of downloads and of neighbours
    # By neighbour: the first hour at which it is other than the published version saw it.
    neighbours_changed_from: Mapping[str, float] = field(default_factory=dict)


@dataclass(frozen=True)
class Routed(Validated):
    context: Context = field(kw_only=True)
    decision: Decision = field(kw_only=True)


@dataclass(frozen=True)
class Fills:
    filled: Filled
    gaps: pd.DataFrame
    trained: Trained | None
    small_changes: SmallChanges = field(default_factory=dict)
    warnings: tuple[str, ...] = ()
    has_published_models: bool = False  # `trained` is exactly as it was


@dataclass(frozen=True)
class Result:
    """Everything that a station's version holds."""

    ingested: Ingested
    checked: Checked
    fills: Fills
    flag: Array
    tide: StationTide
    predicted: Array  # that tide on the record's hours
    analysis: Analysis | RecentProducts
    product_basis: ProductBasis
    verdicts: tuple[Verdict, ...]
    findings: tuple[Finding, ...]
    changes: tuple[str, ...]  # from the published version
    edge: int | None  # on a night: the readings before this hour keep their published verdicts

    @property
    def record(self) -> Record:
        return self.checked.record


def harmonize(ingested: Ingested, settled: Settled | None) -> Harmonized:
    if settled:
        return harmonize_recent(ingested.station, ingested.series, settled)
    return harmonize_readings(ingested.station, ingested.series)


def validate(
    ingested: Ingested, harmonized: Harmonized, start: Start, settled: Settled | None
) -> Validated | FullCheckDue:
    from tidemend.quality.gate import judge_harmonized  # late, so that only workers load it

    checks, offset_hours = ingested.station.checks, ingested.offset_hours
    if settled:
        noticed = check_recent(diagnose_recent(harmonized, checks, settled, offset_hours=offset_hours), checks, settled)
        if reason := why_by_shifts(settled, noticed):
            return FullCheckDue(reason)
        checked = noticed.checked
    else:
        found = diagnose(harmonized, checks, latitude=ingested.latitude, offset_hours=offset_hours)
        checked = check_station(found, checks)
    now_hour = time.time() / SECONDS_PER_HOUR
    verdicts = judge_harmonized(harmonized.hours, checked.unexplained_raw, checked.flag, now_hour=now_hour)
    if settled and not all(verdict.passed for verdict in verdicts):  # the gate is for whole records
        return FullCheckDue("its last years fail the gate")
    enforce(verdicts)
    return Validated(ingested, checked, tuple(verdicts), start, settled)


def validate_in_network(
    validated: Validated, witnesses: Sequence[Reference], context: Context
) -> Validated | FullCheckDue:
    """Choose the station's neighbours among the `witnesses`, judge it by them, and add its drivers to its guides."""
    station, checked, published = validated.ingested.station, validated.checked, context.published
    if settled := validated.settled:
        if reason := why_by_neighbours(validated.start, settled, published, witnesses, context.neighbours_changed_from):
            return FullCheckDue(reason)
        if witnesses:
            witnesses = [witness.reaching_back(settled.edge - HOURS_PER_YEAR) for witness in witnesses]
            noticed = check_recent(checked.diagnosis, station.checks, settled, witnesses)
            if reason := why_by_shifts(settled, noticed):
                return FullCheckDue(reason)
            checked = noticed.checked
        assert published and published.assessment
        checked = continued(published.assessment, checked)
    elif witnesses:
        checked = check_station(
            checked.diagnosis,
            station.checks,
            witnesses=[witness.reaching_back(checked.record.hours[0]) for witness in witnesses],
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
    settings, phase = validated.ingested.station.fill, settling.phase(validated.ingested.id)
    decision = decide(context.published, validated.checked.record, settings, context.request, phase)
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
    kept = None
    if published and decision.kept_gaps:
        kept = published.gaps.loc[list(decision.kept_gaps)]
        filled = with_published_fills(filled, record.hours, published, kept)
    gaps = gap_table(record, filled, trained, settings, trained.basis.version, kept)
    warnings = lost_guides(gaps, published, record) if published else ()
    is_as_published = bool(published and published.trained and published.trained.basis == trained.basis)
    return Fills(filled, gaps, trained, decision.small_changes, tuple(warnings), is_as_published)


def check(routed: Routed, fills: Fills) -> Result:
    """Gate the result, compare its tide with the observed one, and derive the products."""
    from tidemend.quality.gate import judge_result

    ingested, checked, decision = routed.ingested, routed.checked, routed.decision
    flag = np.where(fills.filled.routes != Route.NONE, Flag.RECONSTRUCTED, checked.flag).astype(np.uint8)
    is_routed = route_hours(checked.record.missing, ingested.station.fill) != Route.NONE
    due = is_routed & (decision.action is not Action.LEAVE_GAPS)
    published, earlier = routed.context.published, routed.start.earlier
    tide = earlier.tide if earlier else fitted_tide(checked)
    predicted = _predicted(tide.tide, checked.record.hours, published if earlier else None)
    is_changed = differs(published, checked.record.hours, flag, fills.filled.level, predicted)
    # The hours before a night's own have passed the gate, unless they have changed.
    is_new = is_changed | (checked.record.hours >= checked.harmonized.hours[0])
    verdicts = judge_result(
        fills.filled, checked.record, tide=predicted, flag=flag, due=due, first=int(is_new.argmax())
    )
    enforce(verdicts)
    analysis, basis, harmonic = _products(routed, fills, flag, tide, predicted, is_changed)
    warnings = (*routed.context.warnings, *routed.warnings, *decision.warnings, *fills.warnings)
    findings: Sequence[Finding] = (
        *checked.findings,
        *ingested.findings,
        *map(Finding.on_input, warnings),
        *(() if checked.harmonized.dismisses(FindingKind.HARMONIC) else harmonic),
        *(unfilled_findings(fills.gaps) if fills.trained else ()),
    )
    findings = with_effects(findings, checked, ingested.series, predicted)
    findings = identified(findings, published.findings if published else (), routed.context.version)
    changes = [*decision.changes, *account(routed.start, checked, decision, published, is_changed), decision.reason]
    return Result(
        ingested=ingested,
        checked=checked,
        fills=fills,
        flag=flag,
        tide=tide,
        predicted=predicted,
        analysis=analysis,
        product_basis=basis,
        verdicts=(*routed.verdicts, *verdicts),
        findings=tuple(findings),
        changes=tuple(filter(None, changes)),
        edge=routed.settled.edge if routed.settled else None,
    )


def _predicted(tide: Tide, hours: Array, published: Published | None) -> Array:
    """What was `published` of the same tide stands."""
    known = np.asarray(published.tide)[: len(hours)] if published else np.zeros(0)
    return np.r_[known, tide.predict(hours[len(known) :]).round(LEVEL_DECIMALS)]


def _products(
    routed: Routed, fills: Fills, flag: Array, tide: StationTide, predicted: Array, is_changed: Array
) -> tuple[Analysis | RecentProducts, ProductBasis, list[Finding]]:
    """With what tells when they are due again, and the findings of the harmonic check."""
    checked, station, earlier, settled = routed.checked, routed.ingested.station, routed.start.earlier, routed.settled
    hours, fine, phase = checked.record.hours, checked.fine, settling.phase(routed.ingested.id)
    if earlier and settled and (published := routed.context.published):
        changed_from = min(routed.start.changed_from, hours[is_changed].min(initial=hours[-1]))
        has_same_models = routed.decision.action is not Action.RETRAIN
        has_same_models &= bool(fills.trained) == bool(published.trained)
        is_recent = changed_from >= settled.edge
        old_flag = realign(np.asarray(published.flag), published.record.hours[0], hours)
        judged_from = min(routed.start.changed_from, hours[old_flag != flag].min(initial=hours[-1]))
        if has_same_models and is_recent and not are_due(earlier.products, checked, station, judged_from, phase):
            harmonic = [finding for finding in earlier.findings if finding.kind == FindingKind.HARMONIC]
            recent = recent_products(checked, fills.filled, station, tide.tide, predicted, changed_from)
            return recent, earlier.products, harmonic
        before = published.load_fine()
        fine = pd.concat([before[before.index < settled.edge], fine[fine.index >= settled.edge]])
    hidden = fills.trained.skill.hidden if fills.trained else None
    analysis = analyse(checked, fine, fills.filled, tide, station, hidden=hidden)
    return analysis, product_basis(analysis, station, hours[-1], phase), analysis.findings(hours)
