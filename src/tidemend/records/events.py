"""What a check marks in a series. Times are hours since 1970, so an event fits readings and hourly values alike."""

from collections.abc import Iterable
from dataclasses import dataclass

import numpy as np

from tidemend.records.arrays import Array
from tidemend.records.findings import FindingKind
from tidemend.records.flags import Check

DISPLACED = "a level far from the sea's"  # a symptom that several checks find


@dataclass(frozen=True)
class Event:
    start: float
    stop: float  # not included
    bits: Check  # what its readings fail
    symptom: str  # it completes "The gauge shows ..."
    evidence: str
    only: Array | None = None  # the times of the readings that it marks, if the others in its span are sound
    source: int | None = None  # the place in the catalog of the source that it blames
    other_symptoms: tuple[str, ...] = ()  # of the events that were merged into it

    @property
    def kind(self) -> FindingKind:
        if Check.FAILURE in self.bits:
            return FindingKind.FAILURE
        return FindingKind.EXTREME if Check.EXTREME in self.bits else FindingKind.SPIKES

    @property
    def is_failure(self) -> bool:
        return self.kind == FindingKind.FAILURE

    def within(self, hours: Array) -> slice:
        """Those of the sorted `hours` that lie in its span."""
        return slice(*np.searchsorted(hours, [self.start, self.stop]))


@dataclass(frozen=True)
class Leap:
    """A jump between two dense readings, after which the level stays where it went."""

    hour: float  # of the first reading after it
    size: float  # metres
    deviation: float  # of the changes between the readings around it


def bits_of(events: Iterable[Event], hours: Array) -> Array:
    """For each of the sorted `hours`, the sum of the checks that the events make it fail."""
    failed = np.zeros(len(hours), np.uint16)
    for event in events:
        span = event.within(hours)
        is_marked = True if event.only is None else np.isin(hours[span], event.only)
        failed[span] |= np.uint16(event.bits) * is_marked
    return failed
