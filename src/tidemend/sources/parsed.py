"""What any reader makes of a file, and how that becomes readings in metres and UTC."""

import re
from dataclasses import dataclass

import numpy as np
import pandas as pd

from tidemend.catalog.feeds import Stamps, TableFormat, TableLayout
from tidemend.catalog.fields import METRES_IN
from tidemend.catalog.zones import parse_zone
from tidemend.errors import TidemendError
from tidemend.records.arrays import Array
from tidemend.records.hours import MINUTES_PER_HOUR, SECONDS_PER_HOUR
from tidemend.records.readings import Identity, Quality, Readings, usual_spacing
from tidemend.sources.files import NoReadings
from tidemend.sources.local_time import to_utc
from tidemend.sources.merging import FileRows, refuse_daily_values, skipped
from tidemend.sources.sentinels import sentinels

UNIT_WORDS = {
    "mm": r"mm|mill?imet(?:er|re|ro|ri)s?",
    "cm": r"cm|centimet(?:er|re|ro|ri)s?",
    "m": r"m|met(?:er|re|ro|ri)s?",
    "ft": r"ft|feet|foot",
}
_ZONE_SAMPLES = 50
_OVERRULE = "If the file is wrong, add `ignore_header` (--ignore-header)"
FIRST_YEAR, LAST_YEAR = 1700, 2200
_EARLIEST, _LATEST = (pd.Timestamp(year, 1, 1).timestamp() for year in (FIRST_YEAR, LAST_YEAR + 1))
_TO_MIDDLE = {"start": 1 / 2, "middle": 0, "end": -1 / 2}  # of an interval


@dataclass(frozen=True)
class Stated:
    """What a file, or its format, says of its readings."""

    units: str | None = None
    zone: str | None = None
    missing: tuple[float, ...] | None = None  # by default the usual sentinels
    position: tuple[float, float] | None = None
    datum: str | None = None
    credit: str | None = None
    identity: Identity = ()
    is_datum_doubted: bool = False
    stamps: Stamps = "middle"
    other_quantity: str = ""  # what shows that they are no measured levels. It may still be a driver


@dataclass(frozen=True)
class Parsed:
    """The arrays have an element for each value, in the file's order."""

    seconds: Array  # since 1970, on the file's own clock
    values: Array  # in the file's own units; NaN for none
    lines: Array  # the number of the line, or of the record, that holds it
    stated: Stated
    quality: Array | Quality = Quality.FINAL
    offset_minutes: Array | float = np.nan  # east of UTC, where a stamp has its own
    notes: tuple[str, ...] = ()
    warnings: tuple[str, ...] = ()
    has_clock: bool = True  # its stamps have a time of day
    has_zone_column: bool = False  # which gave the offsets


def length_unit(word: str) -> str | None:
    return next((unit for unit, words in UNIT_WORDS.items() if re.fullmatch(words, word.strip().lower())), None)


def settle_units(given: str | None, stated: str | None, advice: str = "Correct one of them") -> str:
    if given and stated and given != stated:
        raise TidemendError(f"it gives the level in {stated}, but `units` (--units) says {given}. {advice}")
    units = given or stated
    if units is None:
        raise TidemendError("it does not state its units. Set `units` (--units) to m, cm, mm or ft")
    return units


def utc_hours(parsed: Parsed, given: TableLayout) -> Array:
    """NaN where the zone skips the time, or repeats it. A stamp's own offset goes before any zone."""
    if not ((parsed.seconds >= _EARLIEST) & (parsed.seconds < _LATEST)).all():
        raise TidemendError(f"it has times that are missing, or outside the years {FIRST_YEAR} to {LAST_YEAR}")
    overrules = bool(given.ignore_header and given.timezone)
    utc = parsed.seconds - (np.nan if overrules else parsed.offset_minutes * 60.0)
    bare, zone = np.isnan(utc), given.timezone or parsed.stated.zone
    if not bare.any():
        return utc / SECONDS_PER_HOUR
    if zone is None:
        raise TidemendError(
            "it does not state its time zone. Set `timezone` (--timezone), such as UTC, '+01:00' or Africa/Douala"
        )
    local, stated = parsed.seconds[bare], parsed.stated.zone
    moments = pd.to_datetime(local[:: len(local) // _ZONE_SAMPLES + 1], unit="s").to_pydatetime()
    if (
        stated
        and not overrules
        and any(parse_zone(zone).utcoffset(t) != parse_zone(stated).utcoffset(t) for t in moments)
    ):
        raise TidemendError(f"it gives the times in {stated}, but `timezone` (--timezone) says {zone}. {_OVERRULE}")
    utc[bare] = to_utc(local, parse_zone(zone))
    return utc / SECONDS_PER_HOUR


def to_middles(hours: Array, stamps: Stamps, interval_minutes: float | None) -> Array:
    """The hours from each stamp to the middle of its interval."""
    distinct = np.unique(hours[np.isfinite(hours)])
    if interval_minutes or stamps == "middle":
        intervals = np.full(len(hours), (interval_minutes or 0) / MINUTES_PER_HOUR)
    elif len(distinct) > 1:
        spacing = usual_spacing(distinct)
        intervals = spacing[np.searchsorted(distinct, hours).clip(max=len(spacing) - 1)]
    else:
        raise NoReadings("it has one time only, which shows no interval. Set `interval_minutes` (--interval-minutes)")
    return np.round(intervals * _TO_MIDDLE[stamps] * SECONDS_PER_HOUR) / SECONDS_PER_HOUR


def as_rows(name: str, parsed: Parsed, given: TableFormat) -> FileRows:
    """The readings of the file with that `name`, in its own order."""
    stated = parsed.stated
    if stated.other_quantity and not given.ignore_header:
        raise TidemendError(
            f"it holds no measured water levels: {stated.other_quantity}. "
            "If they are levels all the same, add `ignore_header` (--ignore-header)"
        )
    units = settle_units(given.units, None if given.units and given.ignore_header else stated.units, _OVERRULE)
    hours = utc_hours(parsed, given)
    refuse_daily_values(hours[np.isfinite(hours)])
    stamps = given.stamps or stated.stamps
    shifts = to_middles(hours, stamps, given.interval_minutes)
    hours += shifts
    moved = float(np.median(shifts)) if len(shifts) else 0.0
    zone, has_value = given.timezone or stated.zone, np.isfinite(parsed.values)
    unplaced = skipped(parsed.lines[np.isnan(hours) & has_value], f"in an hour that {zone} skips or repeats")
    at = np.flatnonzero(np.isfinite(hours) & has_value)
    at = at[np.argsort(hours[at], kind="stable")]
    is_missing = np.isin(parsed.values[at], (*(given.missing or ()), *(stated.missing or ())))
    if given.missing is None:
        is_missing[~is_missing] = sentinels(parsed.values[at[~is_missing]], units)
    at = np.sort(at[~is_missing])
    quality = np.broadcast_to(parsed.quality, hours.shape)[at].astype(np.uint8)
    has_own_zone = np.isfinite(parsed.offset_minutes).all() and not (given.ignore_header and given.timezone)
    counts = {f"marked as {each.name.lower()}": int((quality == each).sum()) for each in Quality if each}
    counts["blank, sentinels or skipped"] = len(hours) - len(at)
    notes = [
        *parsed.notes,
        f"levels in {units}{', inverted' * given.inverted}",
        "times in the zone that each stamp gives" if has_own_zone else f"times in {zone}",
        *[f"stamps at the {stamps} of each interval, moved by {moved * MINUTES_PER_HOUR:+g} minutes"] * bool(moved),
    ]
    latitude, longitude = stated.position or (np.nan, np.nan)
    readings = Readings(
        name,
        hours[at],
        parsed.values[at] * METRES_IN[units] * (-1 if given.inverted else 1),
        quality,
        datum=stated.datum,
        position=(latitude, (longitude + 180) % 360 - 180) if abs(latitude) <= 90 and abs(longitude) <= 360 else None,
        credit=stated.credit,
        identity=() if given.ignore_header else stated.identity,
        is_datum_doubted=stated.is_datum_doubted and not given.ignore_header,
        moved_hours=moved,
        notes=tuple(notes),
        warnings=(*parsed.warnings, *unplaced),
    )
    return FileRows(readings, parsed.lines[at], counts=counts)
