"""Steps and clock errors as findings, and what they add to the level until someone corrects them."""

from dataclasses import dataclass

import numpy as np

from tidemend.quality.clock import ClockError, find_clock_errors
from tidemend.quality.steps import Step, find_steps, step_offsets
from tidemend.records.arrays import Array
from tidemend.records.findings import Finding, FindingKind
from tidemend.records.hours import HOURS_PER_DAY, HOURS_PER_YEAR, MINUTES_PER_HOUR, iso
from tidemend.tides.basis import Species
from tidemend.tides.fit import Tide, fit_tide

_ROUNDS = 2  # a fault bends the tide that it is judged by, so it is measured again on a tide fitted without it
_MOST_MISTIMED_SHARE = 0.6  # with more, too little would be left to fit the tide to


@dataclass(frozen=True)
class Faults:
    """Every array lies on the record's hours. Offsets are in metres."""

    tide: Tide  # fitted without them
    step_offset: Array
    clock_offset: Array
    mistimed: Array
    step_uncertainty: Array  # in a gap across a step: how far off a fill is if the step came at the gap's other end
    findings: list[Finding]


def find_faults(hours: Array, level: Array, tide: Tide, *, untied: Array, accepted: Array) -> Faults:
    """Search a `level` in metres on consecutive `hours`. A fault in hours that the catalog has `accepted` is none."""
    known = np.isfinite(level)
    step_offset, clock_offset, mistimed = np.zeros(len(hours)), np.zeros(len(hours)), np.zeros(len(hours), bool)
    steps: list[Step] = []
    errors: list[ClockError] = []
    for _ in range(_ROUNDS if known.any() else 0):
        errors = [e for e in find_clock_errors(level, hours, tide) if accepted[e.start : e.stop].mean() < 1 / 2]
        clock_offset, mistimed = np.zeros(len(hours)), np.zeros(len(hours), bool)
        for error in errors:
            span = slice(error.start, error.stop)
            mistimed[span] = True
            clock_offset[span] = tide.predict(hours[span] - error.minutes / MINUTES_PER_HOUR) - tide.predict(
                hours[span]
            )
        residual = level - clock_offset - tide.predict(hours)
        if known.sum() < 2 * HOURS_PER_YEAR:  # the seasonal constituents would have taken much of a step
            residual += tide.of_species(Species.LONG_PERIOD).predict(hours)
        steps = [s for s in find_steps(residual, untied) if not (accepted[s.last_before] and accepted[s.first_after])]
        step_offset = step_offsets(steps, known, untied)
        if not steps and not errors:
            break
        left_out = mistimed & (mistimed[known].mean() < _MOST_MISTIMED_SHARE)
        tide = fit_tide(hours, np.where(left_out, np.nan, level - step_offset), latitude=tide.latitude)
    findings = [
        *(_step_finding(step, step_offset, hours) for step in steps),
        *(_clock_finding(e, hours) for e in errors),
    ]
    step_uncertainty = np.zeros(len(hours))
    for step in steps:
        gap, sides = np.arange(step.last_before + 1, step.first_after), [step.last_before, step.first_after]
        step_offset[gap] = np.interp(gap, sides, step_offset[sides])
        step_uncertainty[gap] = np.abs(step_offset[gap, None] - step_offset[sides]).max(axis=1)
    return Faults(tide, step_offset, clock_offset, mistimed, step_uncertainty, findings)


def _step_finding(step: Step, offset: Array, hours: Array) -> Finding:
    """Its correction moves the side that lies away from the trusted level, so that several corrections add up."""
    moment = iso(hours[step.first_after])
    size = round(float(offset[step.first_after] - offset[step.last_before]), 3)
    gap = step.first_after - step.last_before - 1
    where = f"across a gap of {gap:,} hours" if gap else "within an hour"
    evidence = (
        f"The residual {'rises' if size > 0 else 'falls'} by {abs(size):.3f} m {where} and stays there: "
        f"{step.significance:.0f} times the {step.deviation:.3f} m that this measure usually shows here."
    )
    precedes_trusted_level = step.first_after <= np.argmax(offset == 0)
    span = {"end": moment, "add": size} if precedes_trusted_level else {"start": moment, "add": -size}
    correction = {"kind": "offset", **span, "note": "step found by tidemend"}
    return Finding(kind=FindingKind.STEP, start=moment, size=size, evidence=evidence, correction=correction)


def _clock_finding(error: ClockError, hours: Array) -> Finding:
    start, end = iso(hours[0] + error.start), iso(hours[0] + error.stop)
    evidence = (
        f"The tide comes {abs(error.minutes):.0f} minutes {'late' if error.minutes > 0 else 'early'} "
        f"at its usual amplitude for {(error.stop - error.start) / HOURS_PER_DAY:.0f} days; "
        f"elsewhere its timing strays by {error.usual_minutes:.1f} minutes."
    )
    note = "clock error found by tidemend"
    correction = {"kind": "clock", "start": start, "end": end, "add_minutes": -error.minutes, "note": note}
    return Finding(
        kind=FindingKind.CLOCK, start=start, end=end, size=error.minutes, evidence=evidence, correction=correction
    )
