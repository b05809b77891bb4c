"""What is found, as findings: what a keeper reads, with the catalog entries that would mend or dismiss each."""

from collections.abc import Sequence
from typing import Any

import numpy as np

from tidemend.quality.censoring import Censoring
from tidemend.quality.clock import ClockError
from tidemend.quality.shifts import Drift, Step
from tidemend.records.arrays import Array
from tidemend.records.censoring import Bias
from tidemend.records.events import Event
from tidemend.records.findings import Finding, FindingKind, dismissal
from tidemend.records.hours import HOURS_PER_DAY, HOURS_PER_MONTH, iso

_BIASED = {Bias.MEANS: "means", Bias.HIGH_WATERS: "high-water datums", Bias.LOW_WATERS: "low-water datums"}


def blaming(finding: Finding, source: int | None, names: Sequence[str]) -> Finding:
    """The finding as one on that source. Among several `names`, its catalog entries are for that source alone."""
    update: dict[str, Any] = {"source": source}
    if source and len(names) > 1:
        entries = {key: getattr(finding, key) for key in ("correction", "dismissal")}
        update |= {key: entry | {"source": names[source - 1]} for key, entry in entries.items() if entry}
        update["evidence"] = f"{names[source - 1]}: {finding.evidence}"
    return finding.model_copy(update=update)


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


def event_finding(event: Event, marked: Array) -> Finding:
    """`marked` are the times of those of its readings that count against their source."""
    start, end = iso(marked[0]), iso(event.stop)
    if event.kind == FindingKind.SPIKES:  # they need no decision, but no extreme is dropped without a word
        evidence = f"{len(marked):,} reading(s) {event.evidence}"
        return Finding(kind=event.kind, start=start, end=end, size=len(marked), applied=True, evidence=evidence)
    evidence = f"The gauge shows {event.symptom}. {event.evidence}"
    if event.other_symptoms:
        evidence += f" In the same span it shows {' and '.join(event.other_symptoms)}."
    hours = round(event.stop - marked[0], 2) if event.only is None else len(np.unique(marked.round()))
    finding = _finding(event.kind, start, end, hours, evidence, mend="reject")
    if event.only is not None:  # it is beyond doubt, and rejecting its span would lose the sound readings
        return finding.model_copy(update={"applied": True, "correction": None})
    return finding


def _by_whom(witnesses: tuple[str, ...]) -> str:
    return f"against {', '.join(witnesses)}"


def _unblamed(is_blamed: bool) -> str:
    return "" if is_blamed else " No third gauge tells which of the two has moved, so no hour is flagged."


def step_finding(step: Step, hours: Array, offset: Array) -> Finding:
    """`offset` is what all the steps add. The correction moves the side away from the true zero, so several add up."""
    hour = step.moment or hours[step.first_after]
    size = round(step.rise_in(offset) if step.is_blamed else float(step.size), 3)
    gap = step.first_after - step.last_before - 1
    what = f"The level, {_by_whom(step.witnesses)}," if step.witnesses else "The residual"
    where = "at about this time" if step.is_dated_by_day else "within an hour"
    where = "between two readings" if step.moment else f"across a gap of {gap:,} hours" if gap else where
    # The date may move a little as the record grows. But nothing is dismissed that has not been seen yet.
    doubt = HOURS_PER_MONTH // 2 if step.is_dated_by_day else 2
    dismissed = iso(hours[step.last_before] - doubt), iso(min(hours[step.first_after] + doubt, hours[-1]) + 1)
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
        dismissal=dismissal(FindingKind.STEP, *dismissed),
    )


def drift_finding(drift: Drift, hours: Array) -> Finding:
    size, days = round(drift.size, 3), (drift.stop - drift.start) / HOURS_PER_DAY
    evidence = (
        f"The level, {_by_whom(drift.witnesses)}, slides {'up' if size > 0 else 'down'} by "
        f"{abs(size):.3f} m in {days:,.0f} days{'' if drift.holds else ', and is then reset'}. "
        f"Otherwise its means follow to {drift.deviation:.3f} m.{_unblamed(drift.is_blamed)}"
    )
    start, end = iso(hours[0] + drift.start), iso(hours[0] + drift.stop)
    holds = {"hold": True} if drift.holds else {}
    return _finding(FindingKind.DRIFT, start, end, size, evidence, mend="drift", add=-size, **holds)


def clock_finding(error: ClockError, hours: Array) -> Finding:
    """The correction of a constant error that goes on has no end, so that it mends the next nights too."""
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
    start, end = iso(hours[0] + error.start), iso(hours[0] + error.stop)
    more |= {"mend": "clock", "add_minutes": -error.minutes}
    finding = _finding(FindingKind.CLOCK, start, end, error.minutes, evidence, **more)
    if not error.is_mended:
        evidence += " No one correction mends all of this span, so none is offered."
        return finding.model_copy(update={"correction": None, "evidence": evidence})
    if finding.correction and error.stop == len(hours) and "from_minutes" not in more:
        del finding.correction["end"]
    return finding
