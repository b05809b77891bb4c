"""A diagnosis as findings: what a keeper reads, with the catalog entries that would mend or dismiss each."""

from typing import Any

import numpy as np

from tidemend.quality.censoring import Censoring
from tidemend.quality.clock import ClockError
from tidemend.quality.diagnosis import Diagnosis
from tidemend.quality.failures.events import Event, Symptom
from tidemend.quality.shifts import Drift, Step
from tidemend.records.arrays import Array
from tidemend.records.censoring import Bias
from tidemend.records.findings import Finding, FindingKind, dismissal
from tidemend.records.flags import Check, Flag, fails
from tidemend.records.hours import HOURS_PER_DAY, iso

_SPIKES_NAMED = 3
_STEP_DATE_HOURS = 15 * HOURS_PER_DAY  # neighbours may date a step that much differently as the record grows
_LEAST_REJECTED_AT_END = 3  # readings
_BIASED = {Bias.MEANS: "means", Bias.HIGH_WATERS: "high-water datums", Bias.LOW_WATERS: "low-water datums"}


def describe(found: Diagnosis, flag: Array, failed_checks: Array) -> list[Finding]:
    """The findings of a diagnosis, but for those that the catalog dismisses."""
    first_hour = int(found.harmonized.hours[0])
    events = [event for event in found.events if not found.harmonized.dismisses(_kind(event), event.at)]
    return [
        *(_event(event, first_hour) for event in events),
        *(_step(step, found) for step in found.steps),
        *(_drift(drift, first_hour) for drift in found.drifts),
        *(_clock_error(error, first_hour) for error in found.clock_errors),
        *_spikes(found, (flag == Flag.BAD) & fails(failed_checks, Check.SPIKE) & ~fails(failed_checks, Check.FAILURE)),
        *_jumps(found, (flag == Flag.SUSPECT) & (failed_checks == Check.RATE_OF_CHANGE)),
        *_rejected_end(flag, failed_checks, first_hour),
    ]


def censored_finding(censoring: Censoring, hours: Array) -> Finding:
    withheld = " and ".join(name for bias, name in _BIASED.items() if bias in censoring.biases)
    return Finding(
        kind=FindingKind.CENSORED,
        start=iso(hours[0]),
        end=iso(hours[-1] + 1),
        size=round(censoring.share_missing, 3),
        evidence=f"{censoring.evidence} That biases the {withheld}, which are withheld. No fill is validated.",
        dismissal=dismissal(FindingKind.CENSORED),
    )


def _kind(event: Event) -> FindingKind:
    return FindingKind.FAILURE if event.is_failure else FindingKind.EXTREME


def _finding(kind: FindingKind, start: str, end: str, size: float, evidence: str, **correction: Any) -> Finding:
    return Finding(
        kind=kind,
        start=start,
        end=end,
        size=size,
        evidence=evidence,
        correction={"kind": correction.pop("mend"), "start": start, "end": end, **correction, "note": _note(kind)},
        dismissal=dismissal(kind, start, end),
    )


def _note(kind: FindingKind) -> str:
    return f"{kind.value} found by tidemend"


def _event(event: Event, first_hour: int) -> Finding:
    evidence = f"The gauge shows {event.symptom.value}. {event.evidence}"
    if event.other_symptoms:
        evidence += f" In the same span it shows {' and '.join(sorted(s.value for s in event.other_symptoms))}."
    start, end = iso(first_hour + event.at[0]), iso(first_hour + event.at[-1] + 1)
    finding = _finding(_kind(event), start, end, len(event.at), evidence, mend="reject")
    if event.symptom is Symptom.CLIPPING:  # it is beyond doubt, and rejecting its span would lose the sound hours
        return finding.model_copy(update={"applied": True, "correction": None})
    return finding


def _by_whom(witnesses: tuple[str, ...], is_blamed: bool) -> str:
    if is_blamed:
        return f"against what {', '.join(witnesses)} predict"
    return f"against {witnesses[0]}"


def _unblamed(is_blamed: bool) -> str:
    return "" if is_blamed else " No third gauge tells which of the two has moved, so no hour is flagged."


def _step(step: Step, found: Diagnosis) -> Finding:
    """Its correction moves the side that lies away from the trusted level, so that several corrections add up."""
    offset, hour = found.step_offset, found.harmonized.hours[step.first_after]
    size = round(step.rise_in(offset) if step.is_blamed else float(step.size), 3)
    gap = step.first_after - step.last_before - 1
    what = f"The level, {_by_whom(step.witnesses, step.is_blamed)}," if step.witnesses else "The residual"
    where = f"across a gap of {gap:,} hours" if gap else "at about this time" if step.witnesses else "within an hour"
    evidence = (
        f"{what} {'rises' if size > 0 else 'falls'} by {abs(size):.3f} m {where} and stays there: "
        f"{abs(step.size) / step.deviation:.0f} times the {step.deviation:.3f} m that this measure usually shows here."
    )
    precedes_trusted_level = step.is_blamed and step.first_after <= np.argmax(offset == 0)
    span = {"end": iso(hour), "add": size} if precedes_trusted_level else {"start": iso(hour), "add": -size}
    return Finding(
        kind=FindingKind.STEP,
        start=iso(hour),
        size=size,
        evidence=evidence + _unblamed(step.is_blamed),
        correction={"kind": "offset", **span, "note": _note(FindingKind.STEP)},
        dismissal=dismissal(FindingKind.STEP, iso(hour - gap - _STEP_DATE_HOURS), iso(hour + _STEP_DATE_HOURS)),
    )


def _drift(drift: Drift, first_hour: int) -> Finding:
    size, days = round(drift.size, 3), (drift.stop - drift.start) / HOURS_PER_DAY
    evidence = (
        f"The level, {_by_whom(drift.witnesses, drift.is_blamed)}, slides {'up' if size > 0 else 'down'} by "
        f"{abs(size):.3f} m in {days:,.0f} days{'' if drift.holds else ', and is then reset'}. "
        f"Otherwise its monthly means follow to {drift.deviation:.3f} m.{_unblamed(drift.is_blamed)}"
    )
    start, end = iso(first_hour + drift.start), iso(first_hour + drift.stop)
    holds = {"hold": True} if drift.holds else {}
    return _finding(FindingKind.DRIFT, start, end, size, evidence, mend="drift", add=-size, **holds)


def _clock_error(error: ClockError, first_hour: int) -> Finding:
    how_far = f"{abs(error.minutes):.0f} minutes {'late' if error.minutes > 0 else 'early'}"
    days = (error.stop - error.start) / HOURS_PER_DAY
    usual = f"elsewhere its timing strays by {error.usual_minutes:.1f} minutes."
    more: dict[str, Any] = {}
    if error.zone:
        more = {"timezone": error.zone}
        remedy = (
            f"set the source's `timezone: {error.zone}`" if error.minutes > 0 else "give the source a fixed `timezone`"
        )
        evidence = (
            f"The tide comes {how_far} while {error.zone} keeps summer time, and leaps on the days that its clocks "
            f"change. If the whole file is stamped so, {remedy}; the correction does the same for this span."
        )
    elif error.from_minutes != error.minutes:
        more = {"from_minutes": 0 - error.from_minutes}
        evidence = (
            f"The clock drifts: in {days:.0f} days the tide comes to be {how_far}, at its usual amplitude; {usual}"
        )
    else:
        evidence = f"The tide comes {how_far} at its usual amplitude for {days:.0f} days; {usual}"
    start, end = iso(first_hour + error.start), iso(first_hour + error.stop)
    return _finding(
        FindingKind.CLOCK, start, end, error.minutes, evidence, mend="clock", add_minutes=-error.minutes, **more
    )


def _spikes(found: Diagnosis, is_spike: Array) -> list[Finding]:
    """They need no decision, but no extreme is dropped without a word."""
    hours, level = found.harmonized.hours[is_spike], found.harmonized.raw[is_spike]
    if not len(hours):
        return []
    largest = np.argsort(-np.abs(level - found.tide.predict(hours)))[:_SPIKES_NAMED]
    named = ", ".join(f"{level[at]:.2f} m at {iso(hours[at])}" for at in largest)
    evidence = f"{len(hours):,} hour(s) jump out of the curve and back, and are rejected. The farthest out: {named}."
    return [_on_spikes(hours, evidence)]


def _jumps(found: Diagnosis, is_jump: Array) -> list[Finding]:
    """Jumps in consecutive hours may be the peak of a surge, which must not leave the means unremarked."""
    is_jump = is_jump & (np.r_[False, is_jump[:-1]] | np.r_[is_jump[1:], False])
    hours, level = found.harmonized.hours[is_jump], found.level[is_jump]
    if not len(hours):
        return []
    farthest = np.argmax(np.abs(level - found.tide.predict(hours)))
    evidence = (
        f"{len(hours):,} hours leap faster than this sea does. They stay as suspect, and guide no fill or mean. "
        f"The farthest out: {level[farthest]:.2f} m at {iso(hours[farthest])}."
    )
    return [_on_spikes(hours, evidence)]


def _on_spikes(hours: Array, evidence: str) -> Finding:
    start, end = iso(hours[0]), iso(hours[-1] + 1)
    return Finding(kind=FindingKind.SPIKES, start=start, end=end, size=len(hours), applied=True, evidence=evidence)


def _rejected_end(flag: Array, failed_checks: Array, first_hour: int) -> list[Finding]:
    """A gauge that is broken now is news for whoever reads a run's warnings."""
    since = np.flatnonzero(flag <= Flag.SUSPECT).max(initial=-1) + 1
    count = int(((flag == Flag.BAD) & ~fails(failed_checks, Check.REJECTED_IN_CATALOG))[since:].sum())
    if count < _LEAST_REJECTED_AT_END:
        return []
    start = iso(first_hour + since)
    return [Finding.on_input(f"every one of the {count:,} hours read since {start} is rejected", start=start)]
