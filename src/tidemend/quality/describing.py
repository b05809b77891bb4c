"""Which findings a diagnosis gives."""

from collections.abc import Iterator
from dataclasses import replace

import numpy as np

from tidemend.quality.diagnosis import Diagnosis
from tidemend.quality.flagging import upheld
from tidemend.quality.limits import FEW
from tidemend.quality.wording import blaming, clock_finding, drift_finding, event_finding, step_finding
from tidemend.records.arrays import Array
from tidemend.records.events import Event, bits_of
from tidemend.records.findings import Finding
from tidemend.records.flags import Check, Flag, fails
from tidemend.records.hours import iso


def describe(found: Diagnosis, flag: Array, *, scattered_since: float = -np.inf) -> list[Finding]:
    """The findings of a diagnosis, but for what the catalog has settled. `flag` is each hour's.

    Those that list scattered readings leave out the ones before an hour.
    """
    names = found.harmonized.source_names
    of_events = (blaming(finding, source, names) for finding, source in _events(found, scattered_since))
    return [*of_events, *shift_findings(found), *_rejected_end(found, flag)]


def shift_findings(found: Diagnosis) -> list[Finding]:
    """Those of its steps, drifts and clock errors."""
    hours, names = found.harmonized.hours, found.harmonized.source_names
    whole = 1 if len(names) == 1 else None  # what moves the station's zero moves that of each source on it
    blamed = [
        *((step_finding(step, hours, found.step_offset), whole) for step in found.steps),
        *((drift_finding(drift, hours), whole) for drift in found.drifts),
        *((clock_finding(e, hours), found.source_in(slice(e.start, e.stop))) for e in found.clock_errors),
    ]
    return [blaming(finding, source, names) for finding, source in blamed]


def _events(found: Diagnosis, scattered_since: float) -> Iterator[tuple[Finding, int | None]]:
    """An event is a finding as far as its readings still count against their source."""
    counting = {}
    for source in {event.source for event in found.events}:
        times, failed = [], []
        for readings in (each for each in found.harmonized.readings if source in (None, each.source)):
            times.append(readings.hours)
            failed.append(upheld(found.failed_by(readings), readings.accepted))
        order = np.argsort(np.concatenate(times), kind="stable")
        counting[source] = np.concatenate(times)[order], np.concatenate(failed)[order]
    spans = [event for event in found.events if event.only is None]
    for event in found.events:
        if event.only is not None:  # within a failure or an extreme it is no news
            around = (span for span in spans if span.source == event.source)
            event = replace(
                event, only=event.only[(bits_of(around, event.only) == 0) & (event.only >= scattered_since)]
            )
        if len(marked := _still_marked(event, *counting[event.source])):
            yield event_finding(event, marked), event.source


def _still_marked(event: Event, hours: Array, counting: Array) -> Array:
    span = event.within(hours)
    hours, counting = hours[span], counting[span]
    is_marked = fails(counting, event.bits) & ~fails(counting, Check.REJECTED_IN_CATALOG)
    return hours[is_marked if event.only is None else is_marked & np.isin(hours, event.only)]


def _rejected_end(found: Diagnosis, flag: Array) -> list[Finding]:
    """A gauge that is broken now is news for whoever reads a run's warnings."""
    since = np.flatnonzero(flag <= Flag.SUSPECT).max(initial=-1) + 1
    count = int(((flag == Flag.BAD) & ~fails(found.failed, Check.REJECTED_IN_CATALOG))[since:].sum())
    if count < FEW:
        return []
    start = iso(found.harmonized.hours[0] + since)
    return [Finding.on_input(f"every one of the {count:,} hours read since {start} is rejected", start=start)]
