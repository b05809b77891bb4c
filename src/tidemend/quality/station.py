"""A station after quality control: its flags, its findings, and what its fills may use."""

from collections.abc import Sequence
from dataclasses import dataclass

import numpy as np
import pandas as pd

from tidemend.catalog.checks import Checks
from tidemend.quality.censoring import find_censoring
from tidemend.quality.describing import describe
from tidemend.quality.diagnosis import Diagnosis
from tidemend.quality.flagging import MARKED, REJECTING, beside_a_shift, flags, upheld
from tidemend.quality.network.choice import Neighbour, choose
from tidemend.quality.network.reference import Reference
from tidemend.quality.network.revision import revise
from tidemend.quality.network.scale import doubt_scale_by, sees_the_same_sea
from tidemend.quality.scale import doubt_scale
from tidemend.quality.scope import Scope, scopes
from tidemend.quality.shifts import step_uncertainty
from tidemend.quality.wording import censored_finding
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
    def fine(self) -> pd.Series:
        """As `Harmonized.fine`, without the readings that may lie on either side of a step."""
        fine = self.harmonized.fine
        return fine[~beside_a_shift(fine.index.to_numpy(), self.harmonized.hours, self.diagnosis.shift_bits)]

    def verdicts(self, number: int, count: int) -> tuple[Array, Array]:
        """The Flag and the failed checks of each of the `count` readings of a series, in the order they were read."""
        readings = self.harmonized.readings[number]
        failed = self.diagnosis.failed_by(readings)
        # One that a clock correction has moved onto another reading is not used.
        flag, bits = np.full(count, Flag.BAD, np.uint8), np.full(count, Check.REJECTED_IN_CATALOG, np.uint16)
        flag[readings.places], bits[readings.places] = flags(failed, readings.accepted, readings.is_provisional), failed
        return flag, bits

    @property
    def unexplained_raw(self) -> Array:
        """The raw levels, without the rejected hours that have a known cause and so say nothing against the settings.

        Those are the ones that the provider or the catalog takes out, and those of a gauge that was dry or broken.
        """
        harmonized = self.harmonized
        has_cause = fails(self.failed_checks, MARKED | Check.REJECTED_IN_CATALOG | Check.FAILURE)
        return np.where(has_cause & (self.flag == Flag.BAD), np.nan, harmonized.raw)

    @property
    def doubt_of_zero(self) -> str:
        """Why levels of different years cannot be compared, or nothing."""
        of_one_sensor = [finding for finding in self.harmonized.findings if finding.source]  # the others hold the zero
        waiting = (finding for finding in self.findings if finding.is_open and finding not in of_one_sensor)
        kinds = sorted({finding.kind.value for finding in waiting if finding.kind in _UNFIT_FOR_TRENDS})
        return f"a finding of kind {' and '.join(kinds)} is open" if kinds else ""

    @property
    def fit_for_trends(self) -> bool:
        in_failure = fails(self.diagnosis.event_bits, Check.FAILURE)
        failed_hours = (in_failure & (self.flag == Flag.BAD)).sum()
        return (
            self.harmonized.fit_for_trends and not self.doubt_of_zero and failed_hours <= _MOST_FAILED_HOURS_FOR_TRENDS
        )


def check_station(
    found: Diagnosis,
    checks: Checks,
    *,
    witnesses: Sequence[Reference] = (),
    are_named: bool = False,
    chosen_before: Sequence[Neighbour] = (),
) -> Checked:
    """Judge a station by its own diagnosis, and by the `witnesses` nearby, of which it takes the best as neighbours.

    Those that `are_named` in the catalog are all offered to the fill. `chosen_before` is the last version's choice.
    """
    if not witnesses:
        return _conclude(found, checks, (), ())
    hours, own = found.harmonized.hours, Reference.of("", found)
    neighbours = choose(own, witnesses, hours, are_named=are_named, before=chosen_before)
    pairs = list(zip(witnesses, neighbours, strict=True))
    revision = revise(found, own, [witness for witness, neighbour in pairs if neighbour.judges], checks)
    guides = []
    for witness in (witness for witness, neighbour in pairs if neighbour.guides):
        level = realign(witness.level, witness.first_hour, hours) - revision.neighbour_offsets.get(witness.name, 0)
        guides.append(Guide(witness.name, GuideKind.GAUGE, int(hours[0]), level))
    return _conclude(revision.diagnosis, checks, neighbours, guides)


def _conclude(found: Diagnosis, checks: Checks, neighbours: Sequence[Neighbour], guides: Sequence[Guide]) -> Checked:
    harmonized, failed, hours = found.harmonized, found.failed, found.harmonized.hours
    flag = flags(failed, harmonized.accepted, harmonized.is_provisional)
    flag[np.isnan(harmonized.raw)] = Flag.MISSING
    censoring = find_censoring(hours, flag > Flag.SUSPECT, found.tide.predict(hours), least=checks.least("censored"))
    is_censored = bool(censoring.biases) and not harmonized.dismisses(FindingKind.CENSORED)
    findings = (
        *harmonized.findings,
        *describe(found, flag),
        *([censored_finding(censoring, hours)] if is_censored else ()),
        *(_doubt_scale(found, neighbours) if checks.scale and not harmonized.dismisses(FindingKind.SCALE) else ()),
    )
    is_unsafe = fails(upheld(failed, harmonized.accepted), REJECTING | DOUBTING)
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
        doubts = doubt_scale(
            hours, np.where(found.is_sound, found.harmonized.raw - found.fault_offset, np.nan), found.tide
        )
    return [doubt.model_copy(update={"start": iso(hours[0]), "end": iso(hours[-1] + 1)}) for doubt in doubts]
