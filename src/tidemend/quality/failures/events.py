"""What the symptoms find."""

from collections.abc import Sequence
from dataclasses import dataclass, replace
from enum import Enum

import numpy as np

from tidemend.records.arrays import Array
from tidemend.records.hours import HOURS_PER_DAY, HOURS_PER_WEEK

# A gauge that fails twice with few readings between was not sound meanwhile: a day's worth, or the geometric mean
# of the two failures' lengths, up to a week's.
_BRIDGED_READINGS, _MOST_BRIDGED_READINGS = HOURS_PER_DAY, HOURS_PER_WEEK
_MOST_BRIDGED_HOURS = 30 * HOURS_PER_DAY  # after a longer outage it is another failure


class Symptom(Enum):
    """Each value completes "The gauge shows ..."."""

    NOISE = "noise"
    DAMPING = "a tide of the wrong size"
    CLIPPING = "a limit that the level does not pass"
    STUCK = "one value over and over"
    DISPLACED = "a level far from the sea's"
    LONE = "a wild reading between gaps"
    OSCILLATION = "large, quick oscillations"
    PEAK = "a sudden peak"


@dataclass(frozen=True)
class Event:
    """Hours that a symptom marks: as a failure, which is rejected, or else as an extreme, which is only suspect."""

    at: Array  # sorted indices. Only clipping leaves out hours between its first and its last
    symptom: Symptom
    is_failure: bool
    evidence: str
    other_symptoms: frozenset[Symptom] = frozenset()  # of the failures that were merged into it

    @staticmethod
    def spanning(at: Array, symptom: Symptom, evidence: str, *, is_failure: bool) -> "Event":
        return Event(np.arange(at[0], at[-1] + 1), symptom, is_failure, evidence)


def mask_of(events: Sequence[Event], size: int) -> Array:
    """Which of `size` hours lie in one of the events."""
    mask = np.zeros(size, bool)
    for event in events:
        mask[event.at] = True
    return mask


def _as_one(group: Sequence[Event]) -> Event:
    longest = max(group, key=lambda event: len(event.at))
    symptoms = frozenset(symptom for event in group for symptom in (event.symptom, *event.other_symptoms))
    at = np.arange(group[0].at[0], max(event.at[-1] for event in group) + 1)
    return replace(longest, at=at, other_symptoms=symptoms - {longest.symptom})


def merge_failures(failures: Sequence[Event], has_reading: Array) -> list[Event]:
    """One event for each span in which the gauge was broken, in time order. Its longest part describes it."""
    readings_before = np.r_[0, np.cumsum(has_reading)]
    clipping = [event for event in failures if event.symptom is Symptom.CLIPPING]
    groups: list[list[Event]] = []
    start = stop = 0
    for event in sorted((e for e in failures if e.symptom is not Symptom.CLIPPING), key=lambda e: e.at[0]):
        between = readings_before[event.at[0]] - readings_before[stop]
        allowed = np.clip(np.sqrt((stop - start) * len(event.at)), _BRIDGED_READINGS, _MOST_BRIDGED_READINGS)
        if not groups or between > allowed or event.at[0] - stop > _MOST_BRIDGED_HOURS:
            groups.append([])
            start = event.at[0]
        groups[-1].append(event)
        stop = max(stop, event.at[-1] + 1)
    spans = [_as_one(group) for group in groups]
    rejected = mask_of(spans, len(has_reading))
    clipping = [replace(event, at=event.at[~rejected[event.at]]) for event in clipping if not rejected[event.at].all()]
    return sorted([*spans, *clipping], key=lambda event: event.at[0])
