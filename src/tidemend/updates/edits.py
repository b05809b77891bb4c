"""Refuse the edits of a catalog that would lose, move or mix up archived readings."""

import json
import shlex
from collections.abc import Callable, Mapping
from contextlib import suppress
from dataclasses import dataclass

import numpy as np

from tidemend.catalog.entries import Station
from tidemend.errors import TidemendError
from tidemend.records.archived import Delivery, as_readings, counted, newest, only_archived
from tidemend.records.arrays import Array
from tidemend.records.findings import catalog_line
from tidemend.records.hours import HOURS_PER_YEAR, SECONDS_PER_HOUR, iso, to_hours
from tidemend.records.places import distance_km
from tidemend.tides.fit import fit_tide_robustly
from tidemend.updates.revisions import CHANGED_M

_SAME_PLACE_KM = 5
_IF_MEANT = "If it is meant, run this station with --accept-revision"
Offsets = Callable[[Station, Mapping[str, Delivery]], dict[str, float]]  # the metres that an entry adds to each source


@dataclass(frozen=True)
class Edit:
    """Of one station's entry."""

    id: str
    before: Station  # as it was last accepted
    after: Station
    new_names: Mapping[str, str]  # for each source and driver that goes on, by its earlier name
    held: Mapping[str, Delivery]  # what the archive has of each, by its name `after`
    held_before: Mapping[str, Delivery]


def another_place(before: Station, after: Station) -> str:
    """Why a station's id seems to have been given to another gauge, or nothing."""
    if before.latitude is None or after.latitude is None:
        return ""
    if before.longitude is None or after.longitude is None:
        km = distance_km((before.latitude, 0), (after.latitude, 0))
    else:
        km = distance_km((before.latitude, before.longitude), (after.latitude, after.longitude))
    if km <= _SAME_PLACE_KM:
        return ""
    return (
        f"the store holds this id for another place, {km:,.0f} km away at latitude {before.latitude:g}. Give this "
        "station an id of its own. If only its position was wrong, run it with --accept-revision"
    )


def check_edit(edit: Edit, offsets: Offsets, *, is_accepted: bool) -> None:
    """Raise TidemendError if it must not be taken."""
    _check_unlisted(edit, is_accepted=is_accepted)
    if is_accepted:
        return
    _check_corrections(edit)
    if (edit.before.sources, edit.before.datum) != (edit.after.sources, edit.after.datum):
        before = {}
        with suppress(TidemendError):  # an entry that gave no record had no zero to keep
            before = offsets(edit.before, edit.held_before)
        _check_offsets(edit, before, offsets(edit.after, edit.held))


def _check_unlisted(edit: Edit, *, is_accepted: bool) -> None:
    """A source may leave the catalog if others cover its hours, and no new one might be the same under another name."""
    newcomers = [name for name in edit.after.feeds if name not in edit.new_names.values()]
    covered = np.concatenate([_hours(edit.held[name]) for name in edit.after.source_names])
    for name, held in edit.held_before.items():
        if name in edit.new_names or not held.tables:
            continue
        is_source = name in edit.before.source_names
        heirs = [new for new in newcomers if edit.held[new].tables.keys() & held.tables.keys()]
        in_doubt = [new for new in heirs if not edit.after.feeds[new].name and not is_accepted]
        advice = f"If {heirs[0]} continues it, add `name: {json.dumps(name)}` to that entry. If not, " if heirs else ""
        if is_source and (in_doubt or not np.isin(_hours(held), covered).all()):
            entry = catalog_line({"kind": edit.before.feeds[name].kind, "name": name})
            extent = counted(_rows(held)["time"])
            raise TidemendError(
                f"the catalog no longer lists {name}, of which the archive holds {extent}. "
                f"{advice}{'keep' if heirs else 'Keep'} them in use with the source `{entry}` and its `datum` or "
                f"`offset`, or remove them with `tidemend forget {edit.id} --source {shlex.quote(name)}`"
            )
        if in_doubt and len(only_archived(held.tables)):
            raise TidemendError(f"the catalog no longer lists the driver {name}. {advice}give it a `name` of its own")


def _check_corrections(edit: Edit) -> None:
    """A correction that gives its source by number must not come to mean another."""
    for correction in set(edit.before.corrections) & set(edit.after.corrections):
        if isinstance(correction.source, int):
            meant = edit.new_names.get(edit.before.source_names[correction.source - 1])
            now = edit.after.source_names[correction.source - 1]
            if meant != now:
                mend = f"Write `source: {json.dumps(meant)}` in it" if meant else "Take it out"
                raise TidemendError(
                    f"the {correction.kind} correction of source {correction.source} would now apply to {now}, "
                    f"which is another source. {mend}. {_IF_MEANT}"
                )


def _check_offsets(edit: Edit, before: Mapping[str, float], after: Mapping[str, float]) -> None:
    """Readings that only the archive holds must not move, since a new `offset` is mostly meant for a new gauge."""
    for old_name, name in edit.new_names.items():
        if name not in after or old_name not in before:
            continue
        change = after[name] - before[old_name]
        stranded = only_archived(edit.held[name].tables)
        if abs(change) <= CHANGED_M or not len(stranded):
            continue
        old = edit.before.feeds[old_name]
        new = edit.after.feeds[name]
        advice = "To keep the present zero, give the same `datum` to the station and to the source that is on it"
        if getattr(old, "offset", None) != getattr(new, "offset", None):
            rows = _rows(edit.held[name])
            start = iso(_start_of_jump(rows, -change, edit.after.latitude or 0.0))
            line = catalog_line({"kind": "offset", "start": start, "add": round(change, 4), "source": name})
            advice = f"If the gauge has changed, undo the edit of its `offset`, and add the correction `{line}`"
        raise TidemendError(
            f"this edit would move {counted(stranded)} of {name} by {change:+.3f} m, and only the archive holds them. "
            f"{advice}. {_IF_MEANT}"
        )


def _start_of_jump(rows: Array, metres: float, latitude: float) -> float:
    """The hour from which the last year's readings are most likely higher by so much; else just after them."""
    readings = as_readings(rows)
    is_recent = readings.hours > readings.hours[-1] - HOURS_PER_YEAR
    readings = readings.part(is_recent)
    tide = fit_tide_robustly(readings.hours, readings.level, latitude=latitude)
    residual = readings.level - tide.daily_and_faster(readings.hours)
    # After each reading: how much the squares of the residual about its mean grow if the jump is taken out from there.
    later_sum = -np.cumsum(residual - residual.mean())
    later_count = np.arange(len(residual))[::-1]
    earlier_share = 1 - later_count / len(residual)
    growth = metres**2 * later_count * earlier_share - 2 * metres * later_sum
    just_after = readings.hours[-1] + 1 / SECONDS_PER_HOUR
    next_hours = np.append(readings.hours[1:], just_after)
    return float(next_hours[growth.argmin()])


def _rows(held: Delivery) -> Array:
    return newest(list(held.tables.values()))


def _hours(held: Delivery) -> Array:
    return np.round(to_hours(_rows(held)["time"]))
