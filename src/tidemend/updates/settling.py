"""Which hours a night judges again, and when a station is checked in full.

Time is counted by the record's own last hour, so a record that does not grow is never checked again.
"""

import hashlib
from collections.abc import Iterable, Mapping, Sequence
from typing import Any

import numpy as np

from tidemend.catalog.entries import Correction
from tidemend.quality.assessment import Basis
from tidemend.quality.recent import SHIFT_KINDS, spans_of_events
from tidemend.records.findings import Finding
from tidemend.records.hours import HOURS_PER_DAY, HOURS_PER_WEEK, HOURS_PER_YEAR, MINUTES_PER_HOUR, hour_of, iso

SETTLED_AFTER_HOURS = 60 * HOURS_PER_DAY
UNSTEADY_HOURS = 6  # at the end of a record. The next readings always change them a little
COMPARED_HOURS = 3 * HOURS_PER_YEAR  # before the edge: they show the checks what is usual, in every season
_COMPARED_READINGS = 20_000  # likewise
_FORTNIGHT = 2 * HOURS_PER_WEEK
_FULL_CHECK_HOURS, _LEAST_HOURS_BETWEEN = 90 * HOURS_PER_DAY, 30 * HOURS_PER_DAY
_MOST_GROWTH_SHARE = 0.1  # so much more of a short record gives a better tide
# These settings have no part in a station's checks.
BESIDE_THE_CHECKS = {"name", "max_age", "fill", "drivers", "extremes", "datum_epoch", "means_use_fills_up_to"}


def phase(station_id: str) -> float:
    """From 0 to 1, and the same every night. It spreads over the nights what all stations would else do at once."""
    return int.from_bytes(hashlib.sha256(station_id.encode()).digest()[:4]) / 2**32


def edge(findings: Sequence[Finding], published_end: int, end: int) -> int:
    """The first hour to judge again. A failure or an extreme that reaches beyond it is judged as a whole."""
    first = min(end + 1 - SETTLED_AFTER_HOURS, published_end - 2 * HOURS_PER_DAY)
    for finding in sorted(spans_of_events(findings), key=lambda finding: -hour_of(finding.end)):
        if hour_of(finding.end) > first:
            first = min(first, int(hour_of(finding.start)))
    return first


def readings_since(first_judged: int, sources: Iterable[Mapping[str, Any]]) -> int:
    """The hour from which a night needs readings. The `sources` are as the store describes them."""
    spacing = min((hour_of(each["last"]) - hour_of(each["first"])) / each["readings"] for each in sources)
    return first_judged - int(np.clip(_COMPARED_READINGS * spacing, _FORTNIGHT, COMPARED_HOURS))


def changed_settings(before: Mapping[str, Any], now: Mapping[str, Any]) -> list[str]:
    """Those of a station's that its checks follow."""
    return sorted(key for key in (before.keys() | now.keys()) - BESIDE_THE_CHECKS if before.get(key) != now.get(key))


def moves_readings_far(corrections: Sequence[Correction]) -> bool:
    """Whether old stamps may belong to recent hours."""
    minutes = (
        abs(each or 0) for correction in corrections for each in (correction.add_minutes, correction.from_minutes)
    )
    return sum(minutes) > HOURS_PER_WEEK * MINUTES_PER_HOUR


def why_due(station_id: str, basis: Basis, end: int) -> str:
    """Why a record that now ends at that hour is due for a full check, or nothing."""
    grown = end - basis.last_hour
    if grown > _MOST_GROWTH_SHARE * (basis.last_hour - basis.first_hour):
        return "the record has grown by a tenth"
    return "its turn has come" if end >= next_turn(phase(station_id), basis.last_hour) else ""


def next_turn(its_phase: float, checked_to: int) -> float:
    """The hour that a record must reach for its next regular full check."""
    earliest = checked_to + _LEAST_HOURS_BETWEEN
    return earliest + (its_phase * _FULL_CHECK_HOURS - earliest) % _FULL_CHECK_HOURS


def why_by_shifts(published: Sequence[Finding], noticed: Sequence[Finding], basis: Basis, end: int) -> str:
    """A step, a drift or a clock error is measured again whenever its age has doubled. A new one is at once.

    One that nights notice, and that the last full check did not find, is tried again within a fortnight.
    """
    grown = end - basis.last_hour
    for findings, words, patience in ((noticed, "it may have", _FORTNIGHT), (published, "more is known of", np.inf)):
        for finding in (finding for finding in findings if finding.kind in SHIFT_KINDS):
            if grown >= min(basis.last_hour - hour_of(finding.start), patience):
                return f"{words} a {finding.kind.value} at {iso(hour_of(finding.start))}"
    return ""
