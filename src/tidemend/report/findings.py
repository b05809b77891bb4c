"""A version's findings as a keeper meets them: in order of weight, and each with a headline."""

from collections.abc import Mapping
from typing import Any

from tidemend.catalog.entries import Correction
from tidemend.records.finding_ids import stored_findings
from tidemend.records.findings import Finding, FindingKind
from tidemend.report.rendering import duration, moment, number

# Among findings of the same effect, first come those that leave the zero or the time in doubt.
_TITLES = {
    FindingKind.SCALE: "Doubtful units or sign",
    FindingKind.STEP: "Step in the level",
    FindingKind.DRIFT: "Drift of the zero",
    FindingKind.CLOCK: "Clock error",
    FindingKind.REVISION: "Revised readings",
    FindingKind.CENSORED: "Gaps that depend on the tide or the hour",
    FindingKind.HARMONIC: "Harmonic check failed",
    FindingKind.FAILURE: "Gauge failure",
    FindingKind.SPIKES: "Spikes",
    FindingKind.EXTREME: "Extreme that may be a fault",
    FindingKind.UNFILLED: "Gap left empty",
    FindingKind.OFFSET: "Join of two sources",
    FindingKind.CORRECTION: "Correction from the catalog",
    FindingKind.INPUT: "Note on the inputs",
}


def findings_of(attributes: Mapping[Any, Any]) -> list[Finding]:
    """The open ones first, by their effect on the results."""

    def rank(finding: Finding) -> tuple[bool, float, int]:
        return not finding.is_open, -finding.weight, list(_TITLES).index(finding.kind)

    return sorted(stored_findings(attributes), key=rank)


def headline(finding: Finding) -> str:
    text = _TITLES[finding.kind]
    if finding.size is not None:
        if finding.kind in (FindingKind.STEP, FindingKind.DRIFT, FindingKind.OFFSET):
            text += f" of {number(finding.size, '+.3f')} m"
        elif finding.kind in (FindingKind.FAILURE, FindingKind.EXTREME):
            text += f", {duration(finding.size)}"
        elif finding.kind == FindingKind.CLOCK:
            text += f" of {number(finding.size, '+.0f')} minutes"
    if source := (finding.correction or finding.dismissal or {}).get("source"):
        text += f" ({source})"
    text += f", {moment(finding.start)}" if finding.start else ""
    return text + (f" {'to' if finding.start else 'until'} {moment(finding.end)}" if finding.end else "")


def in_words(correction: Correction) -> str:
    """What it does, as a phrase."""
    whose = f"the readings of {correction.source}" if correction.source else "the readings"
    span = f" from {moment(correction.start)}" if correction.start else ""
    span += f" until {moment(correction.end)}" if correction.end else " on" * bool(correction.start)
    metres, minutes = number(correction.add, "+.3f"), number(correction.add_minutes, "+g")
    if correction.from_minutes is not None:
        minutes = f"{number(correction.from_minutes, '+g')} to {minutes}"
    return {
        "offset": f"add {metres} m to {whose}{span}",
        "drift": f"add 0 to {metres} m to {whose}{span}{', and all of that afterwards' * correction.hold}",
        "clock": f"add {minutes} minutes to the times of {whose}{span}{' in summer time' * bool(correction.timezone)}",
        "reject": f"reject {whose}{span}",
        "accept": f"accept {whose}{span} as they are",
    }[correction.kind]
