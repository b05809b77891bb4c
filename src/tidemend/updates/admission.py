"""Which rows a delivery adds to the archive. No row is ever changed: a later one for the same time takes its place.

| The files                            | The reading                                                |
|--------------------------------------|------------------------------------------------------------|
| no longer hold a reading             | stays in use                                               |
| have withdrawn a provisional reading | stays, as bad                                              |
| give it under another time or tier   | is superseded                                              |
| give another value                   | takes that value, and `revised_by` counts the change       |
| contradict the archive               | stays as it is, and the delivery waits for a person's word |

If the catalog has changed how the files are read, they may contradict the archive, unless older readings would then
stand beside them that cannot be read again.
"""

from dataclasses import dataclass

import numpy as np

from tidemend.records.archived import NO_ROWS, State, Tables, as_readings, in_use, only_archived, overlaid
from tidemend.records.arrays import Array
from tidemend.records.hours import HOURS_PER_DAY, to_hours
from tidemend.records.readings import Quality
from tidemend.records.spans import nearest_index
from tidemend.updates.revisions import Contradiction, contradiction, driver_contradiction, tells_enough

_LEAST_DISTINCT_VALUES = 6  # for a run of them to be known again under other stamps
_BESIDE_HOURS = 1


@dataclass(frozen=True)
class Terms:
    """How a delivery comes."""

    is_driver: bool = False
    has_same_files: bool = False  # as the last one that was used
    has_new_settings: bool = False
    is_accepted: bool = False  # with --accept-revision
    may_withdraw: bool = True  # or a reading that is absent says nothing, as with a service that had "no data"
    latitude: float = 0.0
    other_identity: str = ""  # how its files name another station, or variable, than the archived ones did


@dataclass(frozen=True)
class Admission:
    rows: Tables  # to add
    refusal: str = ""  # why the delivery must wait instead. It follows the source's name in a sentence
    revision: str = ""  # how it contradicts the archive, if it is taken all the same
    restamping: str = ""  # how the archived rows move with it. It follows the source's name in a sentence


def admit(archived: Tables, fresh: Tables, terms: Terms) -> Admission:
    """Judge the `fresh` rows of a source against the newest `archived` row of each time."""
    current = in_use(archived)
    found = _contradiction(current, fresh, terms)
    absent = {series: _absent(series, rows, fresh, found, terms) for series, rows in current.items()}
    if found and not terms.is_accepted:
        stranded = len(only_archived(absent))
        may_differ = terms.is_driver or terms.has_new_settings or terms.has_same_files
        if stranded or not may_differ:
            return Admission({}, _refusal(found, stranded * terms.has_new_settings))
    if found and terms.is_driver:  # values in other units cannot stand beside these
        for rows in absent.values():
            rows["state"] = State.SUPERSEDED
    is_meant = bool(found) or terms.has_same_files
    added = differing(archived, overlaid(absent, fresh), is_meant=is_meant)
    return Admission(added, revision=found.text if found else "")


def admit_span(archived: Tables, fresh: Tables, terms: Terms) -> Admission | None:
    """As `admit`, from the spans in which the files have changed. None if only the whole record can decide."""
    if terms.has_same_files or terms.has_new_settings or terms.other_identity:
        return None
    current = in_use(archived)
    for series, rows in fresh.items():
        if not tells_enough(current.get(series, NO_ROWS), rows, is_driver=terms.is_driver):
            return None
    admission = admit(archived, fresh, terms)
    supersedes = any((rows["state"] == State.SUPERSEDED).any() for rows in admission.rows.values())
    return None if admission.refusal or admission.revision or supersedes else admission


def differing(archived: Tables, fresh: Tables, *, is_meant: bool = True) -> Tables:
    """The `fresh` rows that say something new. Unless it `is_meant`, a change of a final value adds to `revised_by`."""
    tables = {series: _differing(archived.get(series, NO_ROWS), rows, is_meant) for series, rows in fresh.items()}
    return {series: rows for series, rows in tables.items() if len(rows)}


def _differing(archived: Array, fresh: Array, is_meant: bool) -> Array:
    if not len(archived):
        return fresh
    places = np.searchsorted(archived["time"], fresh["time"])
    before = archived[places.clip(max=len(archived) - 1)]
    is_known = before["time"] == fresh["time"]
    has_same_value = is_known & (before["value"] == fresh["value"])
    rows = fresh.copy()
    rows["arrived"] = np.where(has_same_value, before["arrived"], fresh["arrived"])
    was_in_use = is_known & (before["state"] != State.SUPERSEDED)
    was_final = was_in_use & (before["quality"] == Quality.FINAL)
    is_counted = was_final & (has_same_value | (not is_meant))
    change = fresh["value"] - before["value"]
    rows["revised_by"] = is_counted * (before["revised_by"] + change)
    has_same_quality = before["quality"] == fresh["quality"]
    has_same_state = before["state"] == fresh["state"]
    return rows[~(has_same_value & has_same_quality & has_same_state)]


def _contradiction(current: Tables, fresh: Tables, terms: Terms) -> Contradiction | None:
    if terms.other_identity and current:
        return Contradiction(f"the earlier files and the present ones name the {terms.other_identity}")
    for series in (series for series in fresh if series in current):
        if terms.is_driver:
            found = driver_contradiction(series, current[series], fresh[series])
        else:
            found = contradiction(as_readings(current[series]), as_readings(fresh[series]), latitude=terms.latitude)
        if found:
            return found
    return None


def _absent(series: str, old: Array, fresh: Tables, found: Contradiction | None, terms: Terms) -> Array:
    """The `old` rows of a series that the `fresh` ones lack, with the state that they now have."""
    new = fresh.get(series, NO_ROWS)
    rows = old[~np.isin(old["time"], new["time"])]
    was_in_files = rows["state"] == State.IN_FILES
    rows["state"] = State.LEFT_FILES
    if not fresh or not len(rows):
        return rows
    delivered = np.unique(np.concatenate([each["time"] for each in fresh.values()]))
    first, last = delivered[[0, -1]]
    is_within = (rows["time"] >= first) & (rows["time"] <= last)
    is_provisional = rows["quality"] == Quality.PROVISIONAL
    is_superseded = is_provisional & np.isin(rows["time"], delivered)
    if terms.has_same_files:
        is_superseded |= was_in_files
    elif terms.has_new_settings:
        is_superseded |= was_in_files & (is_within if len(new) else not terms.is_driver)
    if found and not terms.is_driver:
        hours = to_hours(rows["time"]) + found.lag_hours
        new_hours = to_hours(delivered)
        is_superseded |= np.abs(new_hours[nearest_index(new_hours, hours)] - hours) < _BESIDE_HOURS
    is_superseded |= _is_stamped_anew(rows, was_in_files, old, new)
    rows["state"][is_superseded] = State.SUPERSEDED
    if terms.may_withdraw:
        rows["quality"][is_provisional & is_within & ~is_superseded] = Quality.BAD  # it failed the provider's checks
    return rows


def _is_stamped_anew(absent: Array, has_just_left: Array, old: Array, new: Array) -> Array:
    """Which `absent` rows stood apart from all others, and have come again in the same order at other times."""
    is_found = np.zeros(len(absent), bool)
    if not has_just_left.any():
        return is_found
    hours = to_hours(np.union1d(old["time"], new["time"]))
    island_starts = hours[np.diff(hours, prepend=-np.inf) > HOURS_PER_DAY]
    islands = np.searchsorted(island_starts, to_hours(absent["time"]), side="right")
    still_held = np.searchsorted(island_starts, to_hours(new["time"]), side="right")
    arrivals = new["value"][~np.isin(new["time"], old["time"])]
    for island in np.setdiff1d(islands[has_just_left], still_held):
        values = absent["value"][islands == island]
        has_come_again = values.tobytes() in arrivals.tobytes()
        is_found[islands == island] = has_come_again and len(np.unique(values)) >= _LEAST_DISTINCT_VALUES
    return is_found


def _refusal(found: Contradiction, stranded: int) -> str:
    if stranded:
        return (
            f"is now read otherwise: {found.text}. But {stranded:,} older readings are only in the archive, and cannot "
            "be read again. Undo the change and use a correction, or run this station with --accept-revision"
        )
    return (
        f"contradicts what is archived: {found.text}. Its files are archived too, but wait unused. "
        "Put the right file back, or if this is meant, run this station with --accept-revision"
    )
