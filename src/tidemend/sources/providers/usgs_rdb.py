"""USGS's tab-delimited RDB: comments that describe each series, a line of names, a line of widths, and the rows."""

import re
from dataclasses import replace

from tidemend.catalog.feeds import TableFormat
from tidemend.catalog.zones import abbreviated_offset
from tidemend.errors import TidemendError
from tidemend.records.readings import Quality
from tidemend.sources.files import InputFile
from tidemend.sources.parsed import Parsed, Stated, length_unit
from tidemend.sources.table.columns import column_of
from tidemend.sources.table.reader import read_columns

NAME = "USGS RDB"
CREDIT = "U.S. Geological Survey"
_ROW = re.compile(r"[A-Z]")  # it starts with its agency's code
_NO_VALUE = re.compile(r"[A-Za-z]{3}|\*+")  # such as Eqp or Ice, which say why


def recognises(file: InputFile) -> bool:
    return bool(re.search(r"(?m)^agency_cd\t.*\s+\d+s\t", file.head))


def read(file: InputFile, given: TableFormat) -> Parsed:
    lines = file.lines(given.encoding)
    header = next(number for number, line in enumerate(lines) if line.startswith("agency_cd"))
    names = lines[header].split()
    described = re.findall(r"(?m)^#\s+(\d+)\s+(\d{5})\s+(?:\d{5}\s+)?(.*)", file.head)
    meanings = {
        name: text
        for series, code, text in described
        for name in names
        if re.fullmatch(rf"0*{series}_{code}(_\d+)?", name)
    }
    levels = [
        name
        for name, text in meanings.items()
        if re.search("(?i)height|elevation|level", text) and "filtered" not in text
    ]
    if not given.level and len(levels) != 1:
        choices = "; ".join(f"{name} ({meanings[name].strip()})" for name in levels or meanings) or ", ".join(names)
        raise TidemendError(f"cannot tell which column is the level. Set `level` (--level) to one of {choices}")
    level = names[column_of(names, given.level, given.LEVEL_SETTING)] if given.level else levels[0]
    cells = [
        dict(zip(names, map(str.strip, line.split("\t")), strict=False)) if _ROW.match(line) else {} for line in lines
    ]
    if len(sites := {row["site_no"] for row in cells if "datetime" in row}) > 1:
        raise TidemendError(
            f"it holds the sites {', '.join(sorted(sites))}, and a source is one. Ask USGS for each alone"
        )
    assumed = {} if f"{level}_cd" in names else {f"{level}_cd": "A"}  # someone has deleted the codes
    rows = [_row(row | assumed, level) if row else [] for row in cells]
    meaning = meanings.get(level, "")
    units = next(filter(None, map(length_unit, re.findall(r"\w+", meaning))), None)
    datum = re.search(r"(?:NAVD|NGVD) ?(?:19)?\d\d", meaning)
    identity = tuple(("USGS site", site) for site in sites)
    other = f"{level} is {meaning.strip()!r}" if re.search("(?i)discharge|velocity|temperature", meaning) else ""
    stated = Stated(units, datum=datum[0] if datum else None, credit=CREDIT, identity=identity, other_quantity=other)
    table = read_columns(file, rows, ["time", "level", "code"], stated, given.model_copy(update={"level": None}))
    return replace(table.judged(["code"], _verdict), has_zone_column="tz_cd" in names)


def _row(cells: dict[str, str], level: str) -> list[str]:
    """A row whose code is missing has been cut short."""
    zone, value, code = cells.get("tz_cd", ""), cells.get(level, ""), cells.get(f"{level}_cd")
    offset = abbreviated_offset(zone) or zone
    return [
        f"{cells.get('datetime', '')} {offset}",
        "" if _NO_VALUE.fullmatch(value) or not code else value,
        code or "",
    ]


def _verdict(code: str) -> Quality:
    """A is approved and P provisional; e is estimated, and < or > only a bound."""
    parts = set(re.split(r"[: ,]", code))
    if parts & {"e", "E"}:
        return Quality.ESTIMATED
    return Quality.DOUBTFUL if parts & {"<", ">"} else Quality.PROVISIONAL if "P" in parts else Quality.FINAL
