"""A station after quality control: its flags, its findings, and what its fills may use."""

from collections.abc import Sequence
from dataclasses import dataclass

import numpy as np

from tidemend.catalog.checks import Checks
from tidemend.quality.censoring import find_censoring
from tidemend.quality.diagnosis import Diagnosis
from tidemend.quality.flagging import failed_checks, flag_hours, is_rejected, upheld
from tidemend.quality.network.choice import Neighbour, choose
from tidemend.quality.network.revision import revise
from tidemend.quality.network.scale import doubt_scale_by, sees_the_same_sea
from tidemend.quality.network.witness import Witness
from tidemend.quality.scale import doubt_scale
from tidemend.quality.scope import Scope, scopes
from tidemend.quality.shifts import step_uncertainty
from tidemend.quality.wording import censored_finding, describe
from tidemend.records.arrays import Array
from tidemend.records.censoring import Bias
from tidemend.records.findings import Finding, FindingKind
from tidemend.records.flags import DOUBTING, Check, Flag, fails, is_doubtful
from tidemend.records.harmonized import Harmonized
from tidemend.records.hours import HOURS_PER_MONTH, iso, realign
from tidemend.records.record import Guide, GuideKind, Record

_UNFIT_FOR_TRENDS = (FindingKind.STEP, FindingKind.DRIFT, FindingKind.SCALE)
_MOST_FAILED_HOURS_FOR_TRENDS = HOURS_PER_MONTH  # a gauge that was broken for longer has rarely kept its zero


@dataclass(frozen=True)
class Checked:
    """Every array lies on the harmonized hours."""

    diagnosis: Diagnosis
    flag: Array  # of Flag, before filling
    failed_checks: Array  # sums of Check
    biases: Bias  # the results that its gaps would bias
    findings: tuple[Finding, ...]
    scopes: tuple[Scope, ...]
    neighbours: tuple[Neighbour, ...]
    record: Record  # what its fill is given

    @property
    def harmonized(self) -> Harmonized:
        return self.diagnosis.harmonized

    @property
    def observed(self) -> Array:
        return self.record.observed

    @property
    def unexplained_raw(self) -> Array:
        """The raw levels, without the rejected hours that have a known cause and so say nothing against the settings.

        Those are the ones that the provider or the catalog takes out, and those of a gauge that was dry or broken.
        """
        harmonized = self.harmonized
        has_cause = harmonized.is_marked | fails(self.failed_checks, Check.REJECTED_IN_CATALOG | Check.FAILURE)
        return np.where(has_cause & (self.flag == Flag.BAD), np.nan, harmonized.raw)

    @property
    def doubt_of_zero(self) -> str:
        """Why levels of different years cannot be compared, or nothing."""
        kinds = sorted({f.kind.value for f in self.findings if f.is_open and f.kind in _UNFIT_FOR_TRENDS})
        return f"a finding of kind {' and '.join(kinds)} is open" if kinds else ""

    @property
    def fit_for_trends(self) -> bool:
        waiting = [finding for finding in self.findings if finding.is_open]
        failed_hours = sum(finding.size or 0 for finding in waiting if finding.kind == FindingKind.FAILURE)
        return (
            self.harmonized.fit_for_trends and not self.doubt_of_zero and failed_hours <= _MOST_FAILED_HOURS_FOR_TRENDS
        )


def check_station(
    found: Diagnosis,
    checks: Checks,
    *,
    witnesses: Sequence[Witness] = (),
    are_named: bool = False,
    chosen_before: Sequence[Neighbour] = (),
) -> Checked:
    """Judge a station by its own diagnosis, and by the `witnesses` nearby, of which it takes the best as neighbours.

    Those that `are_named` in the catalog are all offered to the fill. `chosen_before` is the last version's choice.
    """
    if not witnesses:
        return _conclude(found, checks, (), ())
    hours, own = found.harmonized.hours, Witness.of("", found)
    neighbours = choose(own, witnesses, hours, are_named=are_named, before=chosen_before)
    pairs = list(zip(witnesses, neighbours, strict=True))
    revision = revise(found, own, [witness for witness, neighbour in pairs if neighbour.judges], checks)
    guides = []
    for witness in (witness for witness, neighbour in pairs if neighbour.guides):
        level = realign(witness.level, witness.first_hour, hours) - revision.neighbour_offsets.get(witness.name, 0)
        guides.append(Guide(witness.name, GuideKind.GAUGE, int(hours[0]), level))
    return _conclude(revision.diagnosis, checks, neighbours, guides)


def _conclude(found: Diagnosis, checks: Checks, neighbours: Sequence[Neighbour], guides: Sequence[Guide]) -> Checked:
    harmonized, failed = found.harmonized, failed_checks(found)
    hours, flag = harmonized.hours, flag_hours(failed, harmonized)
    censoring = find_censoring(hours, flag > Flag.SUSPECT, found.tide.predict(hours), least=checks.least("censored"))
    is_censored = bool(censoring.biases) and not harmonized.dismisses(FindingKind.CENSORED)
    findings = (
        *harmonized.findings,
        *describe(found, flag, failed),
        *([censored_finding(censoring, hours)] if is_censored else ()),
        *(_doubt_scale(found, neighbours) if checks.scale and not harmonized.dismisses(FindingKind.SCALE) else ()),
    )
    is_unsafe = is_rejected(failed, harmonized) | fails(upheld(failed, harmonized), DOUBTING)
    record = Record(
        hours=hours,
        latitude=found.tide.latitude,
        observed=np.where(flag <= Flag.SUSPECT, harmonized.raw, np.nan),
        raw=harmonized.raw,
        is_doubtful=is_doubtful(flag, failed),
        off_hour_level=np.where(is_unsafe, np.nan, harmonized.off_hour_level),
        fault_offset=found.fault_offset,
        step_uncertainty=step_uncertainty([step for step in found.steps if step.is_blamed], found.step_offset),
        censored=is_censored,
        guides=tuple(guides),
    )
    return Checked(
        diagnosis=found,
        flag=flag,
        failed_checks=failed * np.isfinite(harmonized.raw),
        biases=censoring.biases if is_censored else Bias.NONE,
        findings=findings,
        scopes=tuple(scopes(found, checks, neighbours)),
        neighbours=tuple(neighbours),
        record=record,
    )


def _doubt_scale(found: Diagnosis, neighbours: Sequence[Neighbour]) -> list[Finding]:
    """A close neighbour knows better than the record's own signs."""
    hours = found.harmonized.hours
    if sees_the_same_sea(neighbours):
        doubts = doubt_scale_by(neighbours)
    else:
        doubts = doubt_scale(hours, np.where(found.is_sound, found.level - found.fault_offset, np.nan), found.tide)
    return [doubt.model_copy(update={"start": iso(hours[0]), "end": iso(hours[-1] + 1)}) for doubt in doubts]
