"""Apply the catalog's corrections."""

from collections.abc import Sequence
from dataclasses import replace

import numpy as np

from tidemend.catalog.entries import Correction
from tidemend.catalog.zones import keeps_summer_time
from tidemend.records.arrays import Array
from tidemend.records.findings import Finding, FindingKind
from tidemend.records.hours import HOURS_PER_DAY, MINUTES_PER_HOUR, SECONDS_PER_HOUR, hour_of, iso
from tidemend.records.readings import Readings


def corrected(readings: Readings, corrections: Sequence[Correction]) -> tuple[Readings, Array]:
    """The readings after the offset, drift and clock corrections, and the index that each had before.

    A moved one yields to an unmoved one at its time.
    """
    hours, level = readings.hours, readings.level
    for correction in corrections:
        if correction.source in (None, readings.source):
            level = level + metres_added(correction, readings.hours)
            hours = hours + minutes_added(correction, readings.hours) / MINUTES_PER_HOUR
    moved = hours != readings.hours
    if not moved.any():
        return replace(readings, level=level), np.arange(len(hours))
    unmoved_first = np.argsort(moved, kind="stable")
    seconds, first = np.unique(np.round(hours[unmoved_first] * SECONDS_PER_HOUR), return_index=True)
    kept = unmoved_first[first]
    return replace(replace(readings, level=level).part(kept), hours=seconds / SECONDS_PER_HOUR), kept


def is_dated_ahead(readings: Readings, arrived: Array | float, corrections: Sequence[Correction]) -> Array:
    """Which readings are stamped over a day after the hour at which they `arrived`, even with the clock corrected."""
    own = [correction for correction in corrections if correction.source in (None, readings.source)]
    minutes = sum(minutes_added(correction, readings.hours) for correction in own)
    return readings.hours + minutes / MINUTES_PER_HOUR > arrived + HOURS_PER_DAY


def rejected(corrections: Sequence[Correction], hours: Array, source: Array | int) -> Array:
    """Which `hours` the corrections reject. `source` is each one's place in the station's sources."""
    return _covered([correction for correction in corrections if correction.kind == "reject"], hours, source)


def accepted(corrections: Sequence[Correction], hours: Array, source: Array | int) -> dict[FindingKind | None, Array]:
    """Which `hours` they accept: against each kind of finding that they name, and under None against every check."""
    accepts = [correction for correction in corrections if correction.kind == "accept"]
    return {
        FindingKind(kind) if kind else None: _covered([c for c in accepts if c.finding == kind], hours, source)
        for kind in {None, *(correction.finding for correction in accepts)}
    }


def as_finding(correction: Correction) -> Finding:
    """The entry that shows a correction in the report."""
    decided = correction.decided
    whose = f"{decided.who}'s" if decided else "The catalog's"
    return Finding(
        id=decided.id if decided else "",
        kind=FindingKind.CORRECTION,
        start=iso(hour_of(correction.start)) if correction.start else None,
        end=iso(hour_of(correction.end)) if correction.end else None,
        size=correction.add or correction.add_minutes,
        applied=True,
        evidence=f"{whose} {correction.kind} correction" + (f": {correction.note}" if correction.note else "."),
    )


def _covered(corrections: Sequence[Correction], hours: Array, source: Array | int) -> Array:
    covered = np.zeros(len(hours), bool)
    for correction in corrections:
        covered |= _within(correction, hours) & (correction.source is None or source == correction.source)
    return covered


def _within(correction: Correction, hours: Array) -> Array:
    start = hour_of(correction.start) if correction.start else -np.inf
    end = hour_of(correction.end) if correction.end else np.inf
    return (hours >= start) & (hours < end)


def _progress(correction: Correction, hours: Array) -> Array:
    """From 0 at its start to 1 at its end."""
    return np.interp(hours, [hour_of(correction.start), hour_of(correction.end)], [0, 1])


def metres_added(correction: Correction, hours: Array) -> Array | float:
    if correction.add is None:
        return 0.0
    if correction.kind == "offset":
        return correction.add * _within(correction, hours)
    return correction.add * _progress(correction, hours) * (correction.hold | _within(correction, hours))


def minutes_added(correction: Correction, hours: Array) -> Array | float:
    if correction.add_minutes is None:
        return 0.0
    applies = _within(correction, hours)
    if correction.timezone:
        applies &= keeps_summer_time(correction.timezone, hours)
    if correction.from_minutes is None:
        return applies * correction.add_minutes
    return applies * np.interp(_progress(correction, hours), [0, 1], [correction.from_minutes, correction.add_minutes])
