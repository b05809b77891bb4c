"""The first pass over a station that goes on from its published version. If it cannot, it says why."""

from collections.abc import Callable, Mapping, Sequence
from dataclasses import dataclass, replace

import numpy as np

from tidemend.quality.assessment import Settled
from tidemend.quality.network.reference import Reference
from tidemend.quality.recent import Noticed
from tidemend.quality.station import Checked
from tidemend.records.archived import EVER
from tidemend.records.arrays import Array
from tidemend.records.hours import iso, realign
from tidemend.records.readings import Readings
from tidemend.sources.station import Ingested
from tidemend.updates import settling
from tidemend.updates.decision import Action, Decision
from tidemend.updates.provenance import fingerprint
from tidemend.updates.published import Earlier, Published


@dataclass(frozen=True)
class Start:
    """Where a station's checks start from."""

    read: Callable[[int | None], Ingested]  # the readings since an hour, or all
    earlier: Earlier | None = None  # none if it must be checked in full
    reason: str = ""  # why that is, unless it was never checked
    changed_from: float = -np.inf  # the first hour at which its readings differ from those of that version
    load_witness: Callable[[], Reference] | None = None  # the station as it is published

    def in_full(self, reason: str) -> "Start":
        return replace(self, earlier=None, reason=reason, load_witness=None)


def load_readings(start: Start) -> tuple[Start, Ingested, Settled | None]:
    """What the first pass is to be given, and the start from which it then goes."""
    earlier = start.earlier
    if earlier is None:
        return start, start.read(None), None
    first = settling.edge(earlier.findings, earlier.last_hour, earlier.last_hour)
    ingested = start.read(settling.readings_since(first, earlier.sources))
    end = int(max(readings.hours.max(initial=-1e9) for readings in ingested.series))
    edge = settling.edge(earlier.findings, earlier.last_hour, end)
    if reason := _why_in_full(start, earlier, ingested, edge, end):
        return load_readings(start.in_full(reason))
    before = earlier.load(edge - settling.COMPARED_HOURS)
    if before is None:
        return load_readings(start.in_full("its version is damaged"))
    return start, ingested, Settled(before, earlier.tide.tide, edge)


def _why_in_full(start: Start, earlier: Earlier, ingested: Ingested, edge: int, end: int) -> str:
    if edge <= earlier.basis.first_hour:
        return "none of its hours is settled"
    if start.changed_from <= EVER:
        return "its archive has changed"
    if start.changed_from < edge:
        return f"its readings have changed from {iso(start.changed_from)} on"
    if series_signature(ingested.series) != earlier.series or end < earlier.last_hour - 1:
        return "its series have changed"
    if not earlier.basis.has_fine and any((readings.hours % 1).any() for readings in ingested.series):
        return "it has its first readings between the hours"
    if settling.moves_readings_far(ingested.station.corrections):
        return "a correction moves its readings by over a week"
    return settling.why_due(ingested.id, earlier.basis, end)


def series_signature(series: Sequence[Readings]) -> str:
    """It changes with all that the checks take from a series, but for its readings."""
    return fingerprint([(each.source, each.datum, each.untied, each.is_datum_doubted) for each in series])


def why_by_shifts(settled: Settled, noticed: Noticed) -> str:
    before = settled.before
    return settling.why_by_shifts(before.findings, noticed.shifts, before.basis, noticed.checked.record.hours[-1])


def why_by_neighbours(
    start: Start,
    settled: Settled,
    published: Published | None,
    witnesses: Sequence[Reference],
    changed_from: Mapping[str, float],
) -> str:
    """Why the second pass cannot go on from the `published` version, or nothing."""
    if not (published and start.earlier and published.version == start.earlier.version):
        return "the version that it follows is no longer the current one"
    neighbours = settled.before.basis.neighbours
    if [neighbour.id for neighbour in neighbours] != [witness.name for witness in witnesses]:
        return "its neighbours have changed"
    for neighbour in neighbours:
        if (neighbour.judges or neighbour.guides) and changed_from[neighbour.id] < settled.edge:
            return f"settled hours of its neighbour {neighbour.id} have changed"
    return ""


def differs(published: Published | None, hours: Array, flag: Array, level: Array, tide: Array) -> Array:
    """Which `hours` have another flag, filled level or tide than the published version gave them."""
    is_changed = np.full(len(hours), published is None)
    if published:
        for before, now in ((published.flag, flag), (published.filled.level, level), (published.tide, tide)):
            before = realign(np.broadcast_to(before, published.record.hours.shape), published.record.hours[0], hours)
            is_changed |= (before != now) & ~(np.isnan(before) & np.isnan(now))
    return is_changed


def account(
    start: Start, checked: Checked, decision: Decision, published: Published | None, is_changed: Array
) -> list[str]:
    """What a version says of a full check, and of the settled hours that have changed."""
    if published is None:
        return []
    said = [f"checked in full, because {start.reason}"] * bool(start.reason)
    hours = checked.record.hours
    edge = min(hours[-1] + 1 - settling.SETTLED_AFTER_HOURS, published.record.hours[-1] + 1)
    if not len(changed := hours[is_changed & (hours < edge)]):
        return said
    if checked.since is None:
        cause = "by the full check"
    elif decision.action is Action.RETRAIN:
        cause = "by the new models"
    elif checked.since < edge and (checked.since <= changed).all():
        cause = "since a failure or an extreme reaches back to them"
    else:
        cause = "since their gaps were filled again"
    return [*said, f"{len(changed):,} settled hours from {iso(changed[0])} to {iso(changed[-1])} changed {cause}"]
