"""Time zones as people write them."""

import re
from datetime import UTC, datetime, timedelta, timezone, tzinfo
from zoneinfo import ZoneInfo, ZoneInfoNotFoundError

import numpy as np
import pandas as pd

from tidemend.errors import TidemendError
from tidemend.records.arrays import Array
from tidemend.records.hours import HOURS_PER_YEAR, to_times

# Hours east of UTC. North America's are those of RFC 5322 and of USGS.
_HOURS_EAST = {"AST": -4, "EST": -5, "CST": -6, "MST": -7, "PST": -8, "AKST": -9, "HST": -10}
_HOURS_EAST |= {name.replace("ST", "DT"): hours + 1 for name, hours in _HOURS_EAST.items()}
_HOURS_EAST |= {"UTC": 0, "GMT": 0, "WET": 0, "WEST": 1, "BST": 1, "CET": 1, "CEST": 2, "MEZ": 1, "MESZ": 2, "EET": 2}
_HOURS_EAST |= {"EEST": 3, "JST": 9, "AWST": 8, "AEST": 10, "AEDT": 11, "NZST": 12, "NZDT": 13, "SST": -11, "CHST": 10}
_HOURS_EAST |= {"GST": 10}
_OTHER_MEANINGS = {"AST": (3,), "EST": (10,), "CST": (8, -5), "PST": (8,), "BST": (6,), "SST": (8,), "GST": (4,)}
ABBREVIATIONS = "|".join(_HOURS_EAST)


def abbreviated_offset(word: str, given: str | None = None) -> str | None:
    """Such as -08:00 for PST. One with several meanings has that of the `given` zone, if that is among them."""
    word = word.upper()
    if word not in _HOURS_EAST:
        return None
    is_meant_otherwise = given and standard_offset(given) in _OTHER_MEANINGS.get(word, ())
    hours = standard_offset(given) if given and is_meant_otherwise else _HOURS_EAST[word]
    return f"{hours:+03.0f}:00"


def parse_zone(text: str) -> tzinfo:
    """UTC, a fixed offset east of it such as +01:00 or UTC-3, or an IANA name."""
    fixed = re.fullmatch(r"(?:UTC|GMT|Z)? *(?:([+-]) ?(0?\d|1[0-4])(?::?([0-5]\d))?)?", text.strip(), re.IGNORECASE)
    if fixed and text.strip():
        offset = timedelta(hours=int(fixed[2] or 0), minutes=int(fixed[3] or 0))
        return timezone(-offset if fixed[1] == "-" else offset)
    try:
        return ZoneInfo(text)
    except (ZoneInfoNotFoundError, ValueError, OSError):
        raise ValueError(
            f"{text!r} is no time zone: give UTC, an offset such as '+01:00', or a name such as Africa/Douala"
        ) from None


def moment(text: str, zone: tzinfo = UTC) -> datetime:
    """In UTC. A time without a zone is in `zone`."""
    try:
        time = datetime.fromisoformat(text)
        return (time if time.tzinfo else time.replace(tzinfo=zone)).astimezone(UTC)
    except (ValueError, OverflowError):
        raise TidemendError(f"{text!r} is not a date or time such as 2020-03-02 or 2020-03-02T09:00") from None


def standard_offset(zone: str) -> float:
    """The hours by which a zone is east of UTC in winter, this year."""
    year = datetime.now(UTC).year
    offsets = [datetime(year, month, 1, tzinfo=parse_zone(zone)).utcoffset() or timedelta() for month in (1, 7)]
    return min(offsets) / timedelta(hours=1)


def keeps_summer_time(zone: str, hours: Array) -> Array:
    """At which of the `hours` a zone's clocks are ahead of its standard time: the earliest within half a year."""
    whole, which = np.unique(np.floor(hours), return_inverse=True)

    def ahead(shift: float) -> Array:
        utc = pd.DatetimeIndex(to_times(whole + shift))
        return (utc.tz_localize(UTC).tz_convert(parse_zone(zone)).tz_localize(None) - utc).total_seconds().to_numpy()

    standard = np.min([ahead(quarters * HOURS_PER_YEAR / 4) for quarters in (-2, -1, 1, 2)], axis=0)
    return (ahead(0) > standard)[which]
