"""Join what a station's files give today to the readings that are stored, so that none is lost or overwritten unasked.

| The files                              | Without consent           | With it                                 |
|----------------------------------------|---------------------------|-----------------------------------------|
| no longer hold a reading               | it is kept                | `accept_fewer` drops it                 |
| have withdrawn a provisional reading   | it is kept, as bad        | likewise                                |
| contradict the store                   | refused                   | `accept_revision` replaces what they do |

Where the catalog has changed how a source is read, or where it lies, it may contradict the store. That is refused only
if older readings would have to be kept beside the new ones.
"""

from collections.abc import Sequence
from dataclasses import dataclass, replace
from typing import Any

import numpy as np

from tidemend.catalog.entries import Placement
from tidemend.errors import TidemendError
from tidemend.records.arrays import Array
from tidemend.records.hours import HOURS_PER_DAY, SECONDS_PER_HOUR, iso
from tidemend.records.readings import Quality, Readings
from tidemend.updates.decision import Request
from tidemend.updates.revisions import contradiction

Settings = dict[str, Any]  # a source, as the catalog gives it
_LARGEST_SHIFT_HOURS = HOURS_PER_DAY  # that a change of zone moves a record's ends by


@dataclass(frozen=True)
class Intake:
    """A station's readings with what they were made of: as stored, or as read today."""

    series: tuple[Readings, ...]
    sources: tuple[Settings, ...]
    digests: tuple[str, ...]  # of the files


def with_stored_readings(fresh: Intake, stored: Intake, request: Request, *, latitude: float) -> tuple[Readings, ...]:
    """Today's series, with the stored readings that they lack. What is kept or dropped is in their `warnings`."""
    series, places = list(fresh.series), _places(stored.sources, fresh.sources)
    has_same_files = sorted(fresh.digests) == sorted(stored.digests)
    for old in stored.series:
        place = places.get(old.source)
        then, now = stored.sources[old.source - 1], fresh.sources[place - 1] if place else {}
        siblings = [readings for readings in fresh.series if readings.source == place]
        partner = _partner(old, siblings, is_single=now.get("kind") != "uhslc")
        is_reread = _way_of_reading(then) != _way_of_reading(now)
        if partner is None and (is_reread or not place):
            series[0] = _warned(series[0], _without_source(old, fresh.series, request))
            continue
        is_declared = has_same_files or is_reread or then.get("path") != now.get("path")
        change = contradiction(old, partner, latitude=latitude) if partner else None
        absent = _absent(old, siblings, has_same_files=has_same_files, is_reread=is_reread, is_revised=bool(change))
        if change and not request.accept_revision and not (is_declared and (request.accept_fewer or not absent.any())):
            raise TidemendError(_refusal(partner or old, change, absent.sum() if is_declared else 0))
        at = next((n for n, readings in enumerate(fresh.series) if readings is partner), None)
        if change and at is not None:
            series[at] = _warned(series[at], f"{series[at].name} was revised: {change}")
        if not absent.any():
            continue
        gone = replace(old, source=place or 0, quality=_quality_when_absent(old, siblings)).part(absent)
        if request.accept_fewer:
            series[0] = _warned(series[0], f"dropped {_described(gone)} that the files no longer hold")
        elif at is None:
            series.append(_kept(gone.part(np.zeros(0, int)), gone))
        else:
            series[at] = _kept(series[at], gone)
    return tuple(sorted(series, key=lambda readings: readings.source))


def _way_of_reading(source: Settings) -> Settings:
    return {key: value for key, value in source.items() if key not in ("path", *Placement.model_fields)}


def _places(then: Sequence[Settings], now: Sequence[Settings]) -> dict[int, int]:
    """Each stored source's place among today's, both from 1: by its settings, else by its files, else by its order."""
    places: dict[int, int] = {}
    for identity in (lambda s: s, lambda s: (s.get("path"), s.get("id")), _way_of_reading, lambda s: s["kind"]):
        for old, source in enumerate(then, 1):
            free = [
                n for n, other in enumerate(now, 1) if n not in places.values() and identity(other) == identity(source)
            ]
            if old not in places and free:
                places[old] = free[0]
    return places


def _partner(old: Readings, siblings: Sequence[Readings], *, is_single: bool) -> Readings | None:
    """Today's series that continues a stored one. UHSLC gives one for each version and tier."""
    named = [readings for readings in siblings if is_single or readings.name == old.name]
    return next(iter(named or [readings for readings in siblings if readings.datum == old.datum]), None)


def _seconds(hours: Array) -> Array:
    return np.round(hours * SECONDS_PER_HOUR).astype(np.int64)


def _is_within(hours: Array, siblings: Sequence[Readings], margin: float = 0) -> Array:
    first, last = min(r.hours[0] for r in siblings), max(r.hours[-1] for r in siblings)
    return (hours >= first - margin) & (hours <= last + margin)


def _absent(
    old: Readings, siblings: Sequence[Readings], *, has_same_files: bool, is_reread: bool, is_revised: bool
) -> Array:
    """Which stored readings only the store holds. Not those that the files hold but that now read otherwise."""
    absent = ~np.isin(_seconds(old.hours), _seconds(np.concatenate([readings.hours for readings in siblings])))
    if is_revised:
        absent &= ~_is_within(old.hours, siblings)
    was_kept = np.isin(_seconds(old.hours), _seconds(old.kept_hours))
    if has_same_files:
        return absent & was_kept
    if is_reread or is_revised:
        return absent & (was_kept | ~_is_within(old.hours, siblings, _LARGEST_SHIFT_HOURS * is_revised))
    return absent


def _quality_when_absent(old: Readings, siblings: Sequence[Readings]) -> Array:
    """A provisional reading that vanishes from among the others has failed the provider's own checks."""
    is_withdrawn = (old.quality == Quality.PROVISIONAL) & _is_within(old.hours, siblings)
    return np.where(is_withdrawn, Quality.BAD, old.quality).astype(np.uint8)


def _kept(readings: Readings, gone: Readings) -> Readings:
    hours, order = np.unique(np.r_[readings.hours, gone.hours], return_index=True)
    warning = f"kept {_described(gone)} that the files no longer hold. --accept-fewer would drop them"
    return replace(
        _warned(readings, warning),
        hours=hours,
        level=np.r_[readings.level, gone.level][order],
        quality=np.r_[readings.quality, gone.quality][order],
        untied=tuple(dict.fromkeys((*readings.untied, *(s for s in gone.untied if s[0] <= gone.hours[-1])))),
        kept_hours=np.union1d(readings.kept_hours[np.isin(readings.kept_hours, readings.hours)], gone.hours),
    )


def _without_source(old: Readings, series: Sequence[Readings], request: Request) -> str:
    """What to say of a stored series whose source has left the catalog."""
    covered = np.concatenate([np.round(readings.hours) for readings in series])
    alone = old.part(~np.isin(np.round(old.hours), covered))
    if len(alone.hours) and not request.accept_fewer:
        raise TidemendError(
            f"the catalog no longer lists {old.name}, and no other source covers {_described(alone)}. "
            "List it again, or run this station with --accept-fewer to drop them"
        )
    return f"dropped {_described(old)} of {old.name}, which the catalog no longer lists"


def _refusal(readings: Readings, change: str, only_stored: int) -> str:
    if only_stored:
        return (
            f"{readings.name} is now read otherwise: {change}. But {only_stored:,} older readings are only in the "
            "store, and cannot be read again. Use a correction instead, or run this station with --accept-revision to "
            "keep them as they are, or with --accept-fewer to drop them"
        )
    return (
        f"{readings.name} contradicts what is published: {change}. "
        "Put the right file back, or if this is meant, run this station with --accept-revision"
    )


def _described(readings: Readings) -> str:
    return f"{len(readings.hours):,} reading(s) from {iso(readings.hours[0])} to {iso(readings.hours[-1])}"


def _warned(readings: Readings, warning: str) -> Readings:
    return replace(readings, warnings=(*readings.warnings, warning))
