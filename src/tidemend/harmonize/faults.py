"""Steps and clock errors as findings, and what they add to the level until someone corrects them."""

from dataclasses import dataclass

import numpy as np

from tidemend.findings import Finding
from tidemend.harmonize.clock import ClockError, find_clock_errors
from tidemend.harmonize.steps import Step, find_steps, step_offsets
from tidemend.series import HOURS_PER_YEAR, Array, iso
from tidemend.tides.fit import Tide, fit_tide


@dataclass(frozen=True)
class Faults:
    tide: Tide  # fitted without them
    step_offset: Array
    clock_offset: Array
    mistimed: Array
    doubt: Array  # in a gap across a step: how far off a fill is if the step came at the gap's other end
    findings: list[Finding]


def find_faults(hours: Array, level: Array, tide: Tide, *, untied: Array, accepted: Array) -> Faults:
    """A fault in hours that the catalog accepts is none."""
    known = np.isfinite(level)
    offset, mistimed, clock_offset = np.zeros(len(hours)), np.zeros(len(hours), bool), np.zeros(len(hours))
    steps: list[Step] = []
    errors: list[ClockError] = []
    # A fault bends the tide that it is judged by, so what is found is measured again on a tide fitted without it.
    for _ in range(2 if known.any() else 0):
        errors = [e for e in find_clock_errors(level, hours, tide) if accepted[e.start : e.stop].mean() < 0.5]
        mistimed, clock_offset = np.zeros(len(hours), bool), np.zeros(len(hours))
        for error in errors:
            span = slice(error.start, error.stop)
            mistimed[span] = True
            clock_offset[span] = tide.predict(hours[span] - error.minutes / 60) - tide.predict(hours[span])
        residual = level - clock_offset - tide.predict(hours)
        if known.sum() < 2 * HOURS_PER_YEAR:  # the seasonal constituents would have taken much of a step
            residual += tide.of_species(0).predict(hours)
        steps = [step for step in find_steps(residual, untied) if not _is_accepted(step, accepted)]
        offset = step_offsets(steps, known, untied)
        if not steps and not errors:
            break
        tide = fit_tide(
            hours, np.where(mistimed & (mistimed[known].mean() < 0.6), np.nan, level - offset), latitude=tide.latitude
        )
    findings = [*_step_findings(steps, offset, hours), *(_clock_finding(error, hours) for error in errors)]
    doubt = np.zeros(len(hours))
    for step in steps:
        gap = np.arange(step.last_before + 1, step.first_after)
        offset[gap] = np.interp(gap, [step.last_before, step.first_after], offset[[step.last_before, step.first_after]])
        doubt[gap] = np.maximum(
            np.abs(offset[gap] - offset[step.last_before]), np.abs(offset[gap] - offset[step.first_after])
        )
    return Faults(tide, offset, clock_offset, mistimed, doubt, findings)


def _is_accepted(step: Step, accepted: Array) -> bool:
    return bool(accepted[step.last_before] and accepted[step.first_after])


def _step_findings(steps: list[Step], offset: Array, hours: Array) -> list[Finding]:
    """Each correction moves the side of its step that lies away from the trusted level, so that they add up."""
    findings = []
    first_trusted = int(np.argmax(offset == 0))
    for step in steps:
        moment, size = (
            iso(hours[step.first_after]),
            round(float(offset[step.first_after] - offset[step.last_before]), 3),
        )
        earlier = step.first_after <= first_trusted
        gap = step.first_after - step.last_before - 1
        evidence = (
            f"The residual {'rises' if size > 0 else 'falls'} by {abs(size):.3f} m "
            + (f"across a gap of {gap:,} hours" if gap else "within an hour")
            + (
                f" and stays there: {step.significance:.0f} times the {step.deviation:.3f} m that this "
                "measure usually shows here."
            )
        )
        span = {"end": moment, "add": size} if earlier else {"start": moment, "add": -size}
        correction = {"kind": "offset", **span, "note": "step found by tidemend"}
        findings.append(Finding(kind="step", start=moment, size=size, evidence=evidence, correction=correction))
    return findings


def _clock_finding(error: ClockError, hours: Array) -> Finding:
    start, end = iso(hours[0] + error.start), iso(hours[0] + error.stop)
    evidence = (
        f"The tide comes {abs(error.minutes):.0f} minutes {'late' if error.minutes > 0 else 'early'} at "
        "its usual amplitude "
        f"for {(error.stop - error.start) / 24:.0f} days; "
        f"elsewhere its timing strays by {error.usual_minutes:.1f} minutes."
    )
    correction = {
        "kind": "clock",
        "start": start,
        "end": end,
        "add_minutes": -error.minutes,
        "note": "clock error found by tidemend",
    }
    return Finding(kind="clock", start=start, end=end, size=error.minutes, evidence=evidence, correction=correction)
