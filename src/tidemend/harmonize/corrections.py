"""Apply the catalog's corrections."""

from collections.abc import Sequence
from dataclasses import replace

import numpy as np

from tidemend.catalog.entries import Correction
from tidemend.records.arrays import Array
from tidemend.records.findings import Finding, FindingKind
from tidemend.records.hours import MINUTES_PER_HOUR, SECONDS_PER_HOUR, hour_of, iso
from tidemend.records.readings import Readings


def _within(correction: Correction, hours: Array) -> Array:
    start = hour_of(correction.start) if correction.start else -np.inf
    end = hour_of(correction.end) if correction.end else np.inf
    return (hours >= start) & (hours < end)


def corrected(readings: Readings, corrections: Sequence[Correction]) -> Readings:
    """The readings after the offset and clock corrections. A moved reading yields to an unmoved one at its time."""
    hours, level = readings.hours, readings.level
    for correction in corrections:
        if correction.source in (None, readings.source):
            inside = _within(correction, readings.hours)
            level = level + inside * (correction.add or 0)
            hours = hours + inside * (correction.add_minutes or 0) / MINUTES_PER_HOUR
    moved = hours != readings.hours
    if not moved.any():
        return replace(readings, level=level)
    unmoved_first = np.argsort(moved, kind="stable")
    seconds, first = np.unique(np.round(hours[unmoved_first] * SECONDS_PER_HOUR), return_index=True)
    kept = unmoved_first[first]
    return replace(readings, hours=seconds / SECONDS_PER_HOUR, level=level[kept], quality=readings.quality[kept])


def marked(corrections: Sequence[Correction], kind: str, hours: Array, source: Array | int) -> Array:
    """Which `hours` the corrections of one kind cover. `source` is each hour's place in the station's sources."""
    covered = np.zeros(len(hours), bool)
    for correction in corrections:
        if correction.kind == kind:
            covered |= _within(correction, hours) & (correction.source is None or source == correction.source)
    return covered


def as_finding(correction: Correction) -> Finding:
    """The entry that shows a correction in the report."""
    return Finding(
        kind=FindingKind.CORRECTION,
        start=iso(hour_of(correction.start)) if correction.start else None,
        end=iso(hour_of(correction.end)) if correction.end else None,
        size=correction.add or correction.add_minutes,
        applied=True,
        evidence=f"The catalog's {correction.kind} correction" + (f": {correction.note}" if correction.note else "."),
    )
