"""What a table's own words say of its units and time zone."""

import re
from collections.abc import Iterable
from datetime import datetime

from tidemend.catalog.zones import parse_zone
from tidemend.errors import TidemendError
from tidemend.sources.table.stamps import plain

_UNITS = {
    "mm": r"mm|mill?imet(?:er|re|ro|ri)s?",
    "cm": r"cm|centimet(?:er|re|ro|ri)s?",
    "m": r"m|met(?:er|re|ro|ri)s?",
    "ft": r"ft|feet|foot",
}
_OFFSET = r"[+-] ?(?:0?\d|1[0-4])(?::?[0-5]\d)?(?!\d)"


def _units_in(text: str) -> set[str]:
    text = re.sub(r"yy+\W*mm\W*dd|dd\W*mm\W*yy+|mm\W*dd\W*yy+|hh?\W*mm|m/s", " ", plain(text))
    return {unit for unit, words in _UNITS.items() if re.search(rf"(?<![^\s(\[_,;:=])(?:{words})(?![^\s)\]_,;])", text)}


def stated_units(level_heading: str, preamble: Iterable[str]) -> str | None:
    about_level = r"\bunit(s|e|es|a|ade|ad)?\b|(level|height|hauteur|niveau|nivel|livello)\w* *(\(|in |en |em )"
    measurement = r"\d[.,]\d|\d ?[cm]?m\b"  # "Gauge height (m): 3.2" is about something else
    found = _units_in(level_heading) or set().union(
        *(
            _units_in(line)
            for line in preamble
            if re.search(about_level, plain(line)) and not re.search(measurement, line)
        )
    )
    return found.pop() if len(found) == 1 else None


def stated_zone(time_heading: str, preamble: Iterable[str]) -> str | None:
    """A line that holds a date of its own, such as when the file was made, says nothing of the readings' zone."""
    for line in [time_heading, *(line for line in preamble if not re.search(r"\d{4}|local", line.lower()))]:
        text = plain(line)
        if match := re.search(rf"(?<![a-z])(?:utc|gmt)(?![a-z]) ?({_OFFSET})?", text):
            return "UTC" + (match[1] or "").replace(" ", "")
        if match := re.search(r"time zone hours\s+([+-]?\d+(?:\.\d+)?)", text):
            hours, minutes = divmod(round(abs(float(match[1])) * 60), 60)
            return f"{'-' if match[1].startswith('-') else '+'}{hours:02}:{minutes:02}"
        if match := re.search(rf"time[ _]?zone[\s:=,;]*({_OFFSET})", text):
            return match[1]
    return None


def settle_units(given: str | None, stated: str | None) -> str:
    if given and stated and given != stated:
        raise TidemendError(f"its header gives the level in {stated}, but `units` (--units) says {given}")
    units = given or stated
    if units is None:
        raise TidemendError("it does not state its units. Set `units` (--units) to m, cm, mm or ft")
    return units


def check_zone(given: str, stated: str, moments: Iterable[datetime]) -> None:
    for moment in moments:
        if parse_zone(given).utcoffset(moment) != parse_zone(stated).utcoffset(moment):
            raise TidemendError(f"its header gives the times in {stated}, but `timezone` (--timezone) says {given}")
