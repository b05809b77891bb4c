"""Time zones as people write them."""

import re
from datetime import timedelta, timezone, tzinfo
from zoneinfo import ZoneInfo, ZoneInfoNotFoundError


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
