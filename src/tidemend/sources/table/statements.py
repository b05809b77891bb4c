"""What a table states beside its readings: in columns of their own, or as labels and values above the header."""

import re
from collections.abc import Iterator, Mapping, Sequence
from contextlib import suppress
from dataclasses import replace
from itertools import pairwise

from tidemend.catalog.zones import abbreviated_offset, parse_zone
from tidemend.records.readings import Identity
from tidemend.sources.parsed import Stated, length_unit
from tidemend.sources.table.cells import Grid
from tidemend.sources.table.sample import LEVEL_WORDS
from tidemend.sources.table.stamps import plain

# Patterns for the `words` of a name.
STATION = (
    r"(stations?|site|platform|(monitoring )?location|locatie|estacion|stazione) ?"
    r"(id|no|nr|number|code|key|name|namn|reference)?|(id|code) ?station|stn|(uhslc|gauge) id"
)
UNIT = r"\b(units?|unitsymbol|uom|enhe[dt]|eenheid|einheit|unite|unidade?|unita)\b"
_PLAIN_UNIT = rf"(ts )?{UNIT}( (of measure(ment)?|code|name))?"  # and not, say, "wind unit"
_OFFSET_SECONDS = "utc offset seconds"
ZONE = rf"{_OFFSET_SECONDS}|time ?zone|tz( cd)?|zone|utc offset"
_AXES = (r"lat(itude)?( degrees? north)?", r"(lon|lng|longitude)( degrees? east)?")
_LABEL = r" ?(id|no|nr|number|code|cd|key|name|type)?"
PARAMETER = rf"(param(eter)?|variable|quantity|statistic){_LABEL}"
SENSOR = rf"(sensor|measure|(time ?)?series|channel|list){_LABEL}|ts id|idsource"
_KIND = rf"{PARAMETER}|{SENSOR}|(\w+ )?type|product"
_OTHER_UNITS = r"/|°|%|\bdeg|celsius|pa\b|bar\b|cfs|psu|volt"


def words(name: str) -> str:
    """Such as "station id" for stationId or STATION_ID."""
    return " ".join(re.findall(r"[^\W_]+", plain(re.sub(r"(?<=[a-z])(?=[A-Z])", " ", name))))


def is_statement(name: str) -> bool:
    """Whether a column with that name says something about the readings."""
    return bool(re.search(UNIT, words(name)) or re.fullmatch("|".join([STATION, _KIND, ZONE, *_AXES]), words(name)))


def is_prediction(column: str, text: str) -> bool:
    """Whether a cell says that its row is no measurement."""
    return bool(re.fullmatch(_KIND, words(column)) and re.search("predict|forecast", plain(text)))


def with_labels(stated: Stated, grid: Grid, lines: Sequence[str]) -> Stated:
    """With the units and the station that these `lines` above the header give."""
    pairs = [(words(label), value) for label, value in _labelled(grid, lines) if value]
    units = {_length(value) for label, value in pairs if re.fullmatch(UNIT, label)}
    unit = units.pop() if len(units) == 1 else None
    stations = {label: _without_dates(value) for label, value in pairs if re.fullmatch(STATION, label)}
    return replace(stated, units=stated.units or unit, identity=tuple(stations.items()))


def _labelled(grid: Grid, lines: Sequence[str]) -> Iterator[tuple[str, str]]:
    """A value stands under its label, or after it."""
    rows = [grid.split(line.lstrip("#% ")) for line in lines]
    for above, below in pairwise(rows):
        if len(above) == len(below) > 1 and not re.search(r"[\d:]", "".join(above)) and grid.separator != " ":
            yield from zip(above, below, strict=True)
    for row in rows:
        line = (" " if grid.separator == " " else "\t").join(row)
        if pair := re.fullmatch(r"([^:=\t]+)[:=\t]+([^\t]*)", line):
            yield pair[1], pair[2].strip()


def _without_dates(name: str) -> str:
    """A title such as "Dover 2019" names the same station as "Dover 2020"."""
    return re.sub(r"(?<=[^\W\d])[\s,(]+((19|20)\d\d\b|\d+[-/.]\d).*", "", name)


def _length(text: str) -> str | None:
    """The unit that starts a text such as "cm DVR90"."""
    return length_unit(plain(text).partition(" ")[0].rstrip("."))


def with_columns(stated: Stated, constants: Mapping[str, str]) -> Stated:
    """With the station, the position and the kind of series, from the columns that have one text in every row."""
    named = {words(name): text for name, text in constants.items()}
    identity: Identity = tuple((name, text) for name, text in named.items() if re.fullmatch(STATION, name))
    stated = replace(stated, identity=stated.identity + identity)
    degrees = (next((text for name, text in named.items() if re.fullmatch(axis, name)), "") for axis in _AXES)
    with suppress(ValueError):
        latitude, longitude = (float(text.replace(",", ".")) for text in degrees)
        stated = replace(stated, position=(latitude, longitude))
    for name, text in constants.items():
        if is_prediction(name, text):
            stated = replace(stated, other_quantity=f"its column {name!r} says {text!r}")
    return stated


def unit_column(names: Sequence[str], level: int) -> str | None:
    """The name of the column with the units of the one at `level`: it is named after that, follows it, or is alone."""
    columns = [name for name in names if re.search(UNIT, words(name))]
    own = [name for name in columns if words(names[level]) and words(names[level]) in words(name)]
    plain_ones = [name for name in columns if re.fullmatch(_PLAIN_UNIT, words(name))]
    following = [name for name in names[level + 1 : level + 2] if name in columns]
    return next(iter(own or following or (plain_ones if len(plain_ones) == 1 else [])), None)


def with_unit(stated: Stated, text: str, level: str) -> Stated:
    """With the unit that a column gives. Beside a column that is named as a `level`, any but a length is another's."""
    if re.search(_OTHER_UNITS, plain(text)) and not re.search(LEVEL_WORDS, plain(level)):
        return replace(stated, other_quantity=f"it gives {level!r} in {text!r}")
    return replace(stated, units=stated.units or _length(text))


def zone_named(column: str, text: str, given: str | None) -> str | None:
    """The zone that a cell of that column names, if any. `given` is the catalog's."""
    with suppress(ValueError, OverflowError):
        if words(column) == _OFFSET_SECONDS:
            hours, minutes = divmod(abs(round(float(text) / 60)), 60)
            text = f"{'-' if float(text) < 0 else '+'}{hours:02}:{minutes:02}"
        zone = abbreviated_offset(text, given) or text
        parse_zone(zone)
        return zone if len(zone) > 1 else None  # a single letter names some other kind of zone
    return None
