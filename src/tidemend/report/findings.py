"""A version's findings as a keeper meets them: in order of weight, and each with a headline."""

import json
from collections.abc import Mapping
from typing import Any

from tidemend.records.findings import Finding, FindingKind
from tidemend.report.rendering import duration, moment, number

# The weightiest first: those that leave the zero or the time in doubt, and then those that cost hours.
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
    """The open ones first."""
    findings = (Finding(**item) for item in json.loads(attributes.get("findings", "[]")))
    return sorted(findings, key=lambda finding: (not finding.is_open, list(_TITLES).index(finding.kind)))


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
