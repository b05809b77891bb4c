"""Apply the catalog's corrections."""

from collections.abc import Sequence

import numpy as np

from tidemend.catalog import Correction
from tidemend.findings import Finding
from tidemend.readings import Readings
from tidemend.series import Array, hour_of, iso


def within(correction: Correction, hours: Array) -> Array:
    start = hour_of(correction.start) if correction.start else -np.inf
    return (hours >= start) & (hours < (hour_of(correction.end) if correction.end else np.inf))


def corrected(readings: Readings, corrections: Sequence[Correction]) -> tuple[Array, Array]:
    """Times and levels after the offset and clock corrections. A moved reading yields to one that was not moved."""
    hours, level = readings.hours, readings.level
    for correction in corrections:
        if correction.source in (None, readings.source):
            inside = within(correction, readings.hours)
            level = level + inside * (correction.add or 0)
            hours = hours + inside * (correction.add_minutes or 0) / 60
    moved = hours != readings.hours
    if not moved.any():
        return hours, level
    order = np.argsort(moved, kind="stable")
    seconds, first = np.unique(np.round(hours[order] * 3600), return_index=True)
    return seconds / 3600, level[order][first]


def marked(corrections: Sequence[Correction], kind: str, hours: Array, source: Array) -> Array:
    """The hours that corrections of one kind cover. `source` is each hour's place in the station's sources."""
    covered = np.zeros(len(hours), bool)
    for correction in corrections:
        if correction.kind == kind:
            covered |= within(correction, hours) & (correction.source is None or source == correction.source)
    return covered


def as_finding(correction: Correction) -> Finding:
    start, end = (iso(hour_of(moment)) if moment else None for moment in (correction.start, correction.end))
    evidence = f"The catalog's {correction.kind} correction" + (f": {correction.note}" if correction.note else ".")
    return Finding(
        kind="correction",
        start=start,
        end=end,
        size=correction.add or correction.add_minutes,
        applied=True,
        evidence=evidence,
    )
