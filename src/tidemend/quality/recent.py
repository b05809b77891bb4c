"""A night's checks. They judge the hours since the edge beside some years of settled ones, which stay as they are.

Steps, drifts and clock errors change the verdict on years, so a night only notices them. A check of the whole record
then decides.
"""

from collections.abc import Sequence
from dataclasses import dataclass, fields, replace
from typing import Any

import numpy as np

from tidemend.catalog.checks import Checks
from tidemend.quality.assessment import Assessment, Settled
from tidemend.quality.describing import describe, shift_findings
from tidemend.quality.diagnosis import Diagnosis
from tidemend.quality.network.reference import Reference
from tidemend.quality.station import Checked, against_neighbours, assess, hourly_flags
from tidemend.records.arrays import Array
from tidemend.records.findings import Finding, FindingKind
from tidemend.records.hours import HOURS_PER_MONTH, hour_of
from tidemend.records.record import Guide, GuideKind, Record

SHIFT_KINDS = (FindingKind.STEP, FindingKind.DRIFT, FindingKind.CLOCK)
_OF_A_FULL_CHECK = (*SHIFT_KINDS, FindingKind.OFFSET, FindingKind.CENSORED, FindingKind.SCALE)
_OF_EVENTS = (FindingKind.FAILURE, FindingKind.EXTREME, FindingKind.SPIKES)


@dataclass(frozen=True)
class Noticed:
    """What a night makes of the hours that it was given."""

    checked: Checked  # as if there were no new step, drift or clock error
    shifts: tuple[Finding, ...]  # those that it noticed


def check_recent(found: Diagnosis, checks: Checks, settled: Settled, witnesses: Sequence[Reference] = ()) -> Noticed:
    """The `witnesses` keep the parts that the last full check gave them."""
    basis, guides = settled.before.basis, list[Guide]()
    if witnesses:
        found, guides = against_neighbours(found, checks, witnesses, basis.neighbours)
    shifts = [*found.harmonized.findings, *shift_findings(found)]
    found = replace(found, steps=(), drifts=(), clock_errors=())
    flag, (kept, described_to) = hourly_flags(found), _kept_findings(settled)
    new = [
        finding
        for finding in (*found.harmonized.findings, *describe(found, flag, scattered_since=described_to))
        if finding.kind not in _OF_A_FULL_CHECK
        and (finding.kind not in _OF_EVENTS or hour_of(finding.end) > settled.edge)
    ]
    # A new failure or extreme may reach back into the settled hours.
    since = min([settled.edge, *(int(hour_of(finding.start)) for finding in spans_of_events(new))])
    checked = replace(assess(found, basis, flag, (*kept, *new), guides), since=since)
    return Noticed(checked, tuple(finding for finding in shifts if finding.kind in SHIFT_KINDS))


def spans_of_events(findings: Sequence[Finding]) -> list[Finding]:
    """The failures and extremes that cover whole spans, and not only some readings in them."""
    return [finding for finding in findings if finding.kind in _OF_EVENTS and not finding.applied]


def _kept_findings(settled: Settled) -> tuple[list[Finding], float]:
    """The published ones that stand, and the hour up to which they tell of the scattered readings.

    One that lists scattered readings stands once its first is settled. Later readings are then a new finding.
    """
    findings, described_to = settled.before.findings, float(settled.edge)
    kept = [finding for finding in findings if finding.kind in _OF_A_FULL_CHECK]
    kept += [finding for finding in spans_of_events(findings) if hour_of(finding.end) <= settled.edge]
    scattered = [finding for finding in findings if finding.kind in _OF_EVENTS and finding.applied]
    for finding in sorted(scattered, key=lambda finding: hour_of(finding.start)):
        if hour_of(finding.start) < described_to:
            kept.append(finding)
            described_to = max(described_to, hour_of(finding.end))
    return kept, described_to


def continued(published: Assessment, recent: Checked) -> Checked:
    """The whole record: the `published` hours, and from its `since` the `recent` ones."""
    assert recent.since is not None
    kept, skipped = recent.since - published.record.hours[0], recent.since - recent.record.hours[0]

    def joined(old: Array | float, new: Array | float) -> Array:
        old, new = np.broadcast_to(old, published.flag.shape), np.broadcast_to(new, recent.flag.shape)
        return np.r_[old[:kept], new[skipped:]]

    def of_both(old: Any, new: Any, names: Sequence[str]) -> dict[str, Array]:
        return {name: joined(getattr(old, name), getattr(new, name)) for name in names}

    hourly = ("hours", "observed", "raw", "is_doubtful", "off_hour_level", "fault_offset")
    record = replace(recent.record, **of_both(published.record, recent.record, hourly))  # type: ignore[arg-type]
    everywhere = np.arange(len(record.hours))
    guides = [
        replace(guide, first_hour=int(record.hours[0]), values=joined(*_on_one_zero(guide, published.record, recent)))
        for guide in recent.record.guides
        if guide.kind == GuideKind.GAUGE
    ]
    uncertainty = np.asarray(published.record.step_uncertainty).take(everywhere, mode="clip")
    standing = of_both(published.standing, recent.standing, [field.name for field in fields(recent.standing)])
    return replace(
        recent,
        record=replace(record, step_uncertainty=uncertainty, guides=tuple(guides)),
        standing=replace(recent.standing, **standing),
        standing_by_series=tuple(each.part(everywhere) for each in published.standing_by_series),
        **of_both(published, recent, ("flag", "failed_checks", "source", "regridded")),  # type: ignore[arg-type]
    )


def _on_one_zero(guide: Guide, published: Record, recent: Checked) -> tuple[Array, Array]:
    """A neighbour's published levels, and its recent ones on the zero that they had in their last settled month."""
    old, hours = published.guide_values(guide.name), recent.record.hours
    apart = (replace(guide, first_hour=int(published.hours[0]), values=old).on(hours) - guide.on(hours))[
        hours < recent.since
    ]
    apart = apart[np.isfinite(apart)][-HOURS_PER_MONTH:]
    return old, guide.on(hours) + (np.median(apart).round(4) if len(apart) else 0)
