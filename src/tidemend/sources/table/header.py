"""What a table's own words say of its units and time zone."""

import re
from collections.abc import Iterable

from tidemend.catalog.zones import ABBREVIATIONS, abbreviated_offset, standard_offset
from tidemend.sources.parsed import UNIT_WORDS
from tidemend.sources.table.stamps import plain

_OFFSET = r"[+-] ?(?:0?\d|1[0-4])(?::?[0-5]\d)?(?!\d)"
_SECOND_ZONE = r"local|locale?\b|summer|daylight|\b(bst|dst|[cew]est|mesz|[ecmp]dt)\b"


def _units_in(text: str) -> set[str]:
    text = re.sub(r"yy+\W*mm\W*dd|dd\W*mm\W*yy+|mm\W*dd\W*yy+|hh?\W*mm|m/s", " ", plain(text))
    return {
        unit for unit, words in UNIT_WORDS.items() if re.search(rf"(?<![^\s(\[_,;:=])(?:{words})(?![^\s)\]_,;])", text)
    }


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


def stated_zone(time_heading: str, preamble: Iterable[str], given: str | None) -> str | None:
    """A line with one date, such as when the file was made, decides nothing; nor does one with two zones.

    People write CET or PST also for a clock that keeps summer time, so that fits a `given` zone that has it in winter.
    """
    if word := re.search(rf"[(\[](?!UTC|GMT)({ABBREVIATIONS})[)\]]", time_heading):
        offset = abbreviated_offset(word[1], given)
        return given if given and offset and standard_offset(offset) == standard_offset(given) else offset
    for text in map(plain, [time_heading, *preamble]):
        if len(re.findall(r"(?<![+\d])(?:19|20)\d\d(?!\d)", text)) == 1 or re.search(_SECOND_ZONE, text):
            continue
        if match := re.search(rf"(?<![a-z])(?:utc|gmt)(?![a-z]) ?({_OFFSET})?", text):
            return "UTC" + (match[1] or "").replace(" ", "")
        if match := re.search(rf"time[ _]?zone[\s:=,;]*({_OFFSET})", text):
            return match[1]
    return None
