"""A station after quality control: its flags, its findings, and what its fills may use."""

from collections.abc import Sequence
from dataclasses import dataclass
from functools import cached_property

import numpy as np
import pandas as pd

from tidemend.catalog.checks import Checks
from tidemend.quality.assessment import Assessment, Basis, Neighbour
from tidemend.quality.censoring import find_censoring
from tidemend.quality.describing import describe
from tidemend.quality.diagnosis import Diagnosis
from tidemend.quality.flagging import MARKED, REJECTING, beside_a_shift, flags, upheld
from tidemend.quality.network.choice import choose
from tidemend.quality.network.reference import Reference
from tidemend.quality.network.revision import revise
from tidemend.quality.network.scale import doubt_scale_by, sees_the_same_sea
from tidemend.quality.scale import doubt_scale
from tidemend.quality.scope import scopes
from tidemend.quality.shifts import step_uncertainty
from tidemend.quality.wording import censored_finding
from tidemend.records.arrays import Array
from tidemend.records.censoring import Bias
from tidemend.records.findings import Finding, FindingKind
from tidemend.records.flags import DOUBTING, Check, Flag, fails, is_doubtful
from tidemend.records.harmonized import Harmonized
from tidemend.records.hours import iso, realign
from tidemend.records.record import Guide, GuideKind, Record
from tidemend.records.standing import SHIFTS, Standing

_UNFIT_FOR_TRENDS = (FindingKind.STEP, FindingKind.DRIFT, FindingKind.SCALE)


@dataclass(frozen=True)
class Checked(Assessment):
    """An assessment with the diagnosis behind it. On a night that covers only the record's last years."""

    diagnosis: Diagnosis
    since: int | None = None  # on a night: the first hour that was judged again

    @property
    def harmonized(self) -> Harmonized:
        return self.diagnosis.harmonized

    @cached_property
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
        has_cause = fails(self.failed_checks, MARKED | Check.REJECTED_IN_CATALOG | Check.FAILURE)
        return np.where(has_cause & (self.flag == Flag.BAD), np.nan, self.record.raw)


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
    neighbours, guides = list[Neighbour](), list[Guide]()
    harmonized, hours = found.harmonized, found.harmonized.hours
    if witnesses:
        neighbours = choose(Reference.of("", found), witnesses, hours, are_named=are_named, before=chosen_before)
        found, guides = against_neighbours(found, checks, witnesses, neighbours)
    flag = hourly_flags(found)
    censoring = find_censoring(hours, flag > Flag.SUSPECT, found.tide.predict(hours), least=checks.least("censored"))
    is_censored = bool(censoring.biases) and not harmonized.dismisses(FindingKind.CENSORED)
    of_station = [
        *describe(found, flag),
        *([censored_finding(censoring, hours)] if is_censored else ()),
        *(_doubt_scale(found, neighbours) if checks.scale and not harmonized.dismisses(FindingKind.SCALE) else ()),
    ]
    summers = ((error.zone, error.minutes) for error in found.clock_errors if error.zone and error.stop == found.size)
    basis = Basis(
        first_hour=int(hours[0]),
        last_hour=int(hours[-1]),
        datum=harmonized.datum,
        offsets=harmonized.offsets,
        is_joined_soundly=harmonized.fit_for_trends,
        # A fault of one sensor leaves no doubt, since the others hold the zero.
        doubt_of_zero=_doubt_of_zero([*of_station, *(each for each in harmonized.findings if not each.source)]),
        biases=censoring.biases if is_censored else Bias.NONE,
        scopes=tuple(scopes(found, checks, neighbours)),
        neighbours=tuple(neighbours),
        summer_time=next(summers, None),
        has_fine=not harmonized.fine.empty,
    )
    return assess(found, basis, flag, (*harmonized.findings, *of_station), guides)


def against_neighbours(
    found: Diagnosis, checks: Checks, witnesses: Sequence[Reference], neighbours: Sequence[Neighbour]
) -> tuple[Diagnosis, list[Guide]]:
    """The diagnosis as those that judge the station revise it, and those that guide its fills without their faults."""
    hours, pairs = found.harmonized.hours, list(zip(witnesses, neighbours, strict=True))
    judges = [witness for witness, neighbour in pairs if neighbour.judges]
    revision = revise(found, Reference.of("", found), judges, checks)
    guides = []
    for witness in (witness for witness, neighbour in pairs if neighbour.guides):
        level = realign(witness.level, witness.first_hour, hours) - revision.neighbour_offsets.get(witness.name, 0)
        guides.append(Guide(witness.name, GuideKind.GAUGE, int(hours[0]), level))
    return revision.diagnosis, guides


def hourly_flags(found: Diagnosis) -> Array:
    harmonized = found.harmonized
    flag = flags(found.failed, harmonized.accepted, harmonized.is_provisional)
    flag[np.isnan(harmonized.raw)] = Flag.MISSING
    return flag


def assess(
    found: Diagnosis, basis: Basis, flag: Array, findings: Sequence[Finding], guides: Sequence[Guide]
) -> Checked:
    harmonized, failed = found.harmonized, found.failed
    is_unsafe = fails(upheld(failed, harmonized.accepted), REJECTING | DOUBTING)
    record = Record(
        hours=harmonized.hours,
        latitude=found.tide.latitude,
        observed=np.where(flag <= Flag.SUSPECT, harmonized.raw, np.nan),
        raw=harmonized.raw,
        is_doubtful=is_doubtful(flag, failed),
        off_hour_level=np.where(is_unsafe, np.nan, harmonized.off_hour_level),
        fault_offset=found.fault_offset,
        step_uncertainty=step_uncertainty([step for step in found.steps if step.is_blamed], found.step_offset),
        censored=bool(basis.biases),
        guides=tuple(guides),
    )
    return Checked(
        basis=basis,
        record=record,
        flag=flag,
        failed_checks=failed * np.isfinite(harmonized.raw),
        source=harmonized.source,
        regridded=harmonized.regridded,
        standing=Standing(found.zero_offset, found.lag_minutes, found.shift_bits & np.uint16(SHIFTS)),
        standing_by_series=harmonized.standing,
        findings=tuple(findings),
        diagnosis=found,
    )


def _doubt_of_zero(findings: Sequence[Finding]) -> str:
    kinds = sorted(
        {finding.kind.value for finding in findings if finding.is_open and finding.kind in _UNFIT_FOR_TRENDS}
    )
    return f"a finding of kind {' and '.join(kinds)} is open" if kinds else ""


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
