"""UHSLC's monthly files of 80 columns: hourly values, or the raw readings of each sensor under a header of its own."""

import re
from collections.abc import Iterator
from datetime import datetime
from itertools import takewhile

import numpy as np

from tidemend.catalog.feeds import TableFormat
from tidemend.errors import TidemendError
from tidemend.records.hours import HOURS_PER_DAY, MINUTES_PER_HOUR, SECONDS_PER_HOUR, hour_of
from tidemend.records.readings import Quality
from tidemend.sources.files import InputFile, NoReadings
from tidemend.sources.merging import skipped
from tidemend.sources.parsed import Parsed, Stated
from tidemend.sources.uhslc.legacy import degrees
from tidemend.sources.uhslc.parts import CREDIT

NAME = "UHSLC's monthly layout"
_HEADER = re.compile(
    r"(?P<station>\d{3}).{3}(?:F[A-Z]{2}(?=\w{3}))?(?P<sensor>\w{3}).*LAT=(?P<latitude>[ \d.]+[NS]) +"
    r"LONG=(?P<longitude>[ \d.]+[EW]) +TMZONE=(?P<zone>\S+) +REF=(?P<reference>.+?) +"
    r"(?P<minutes>\d+) +(?P<month>[A-Z]{3}) +(?P<year>\d\d)\b"
)
# A row has a day, its place in that day, and 60 columns of values.
_HOURLY_ROW = re.compile(r"\d{3}.{8}(?P<year>\d{4})(?P<month>[ \d]\d)(?P<day>[ \d]\d)(?P<place>[12])(?P<values>.*)")
_RAW_ROW = re.compile(
    r"\D.{7}(?P<year>[ \d]{2}\d\d)(?P<month>[ \d]\d) (?P<day>[ \d]\d)(?P<place>[ \d]{2}\d)(?P<values>.*)"
)
_END = re.compile("^9{20}|LONG=")
_VALUE_COLUMNS = 60
_DENSE_MINUTES = 5  # under this spacing a value has four columns, and otherwise five
_MISSING = 9999
_PREDICTION = "PRD"
_METRIC_SINCE = hour_of("2015-09-01")  # says UHSLC's own program, of the raw files


def recognises(file: InputFile) -> bool:
    return bool(_HEADER.match(file.head.lstrip()))


def sensors(file: InputFile) -> list[str]:
    """Those of a raw file that measure the level. Radars come first, and pressure sensors, which drift most, last."""
    names = (header["sensor"] for header, lines in _blocks(file.lines()) if _is_raw(lines))
    measuring = [name for name in dict.fromkeys(names) if name != _PREDICTION]
    return sorted(measuring, key=lambda name: (not name.startswith("RA"), name.startswith("PR")))


def read(file: InputFile, given: TableFormat) -> Parsed:
    blocks = list(_blocks(file.lines()))
    is_raw = any(_is_raw(lines) for _, lines in blocks)
    # Hourly values are one series, whichever sensor gave them.
    sensor = _chosen(sensors(file), given) if is_raw else None
    blocks = [(header, lines) for header, lines in blocks if sensor in (None, header["sensor"])]
    if not blocks:
        raise NoReadings(f"{given.LEVEL_SETTING} names {given.level!r}, but it has only {', '.join(sensors(file))}")
    header = blocks[0][0]
    if {(each["station"], each["zone"]) for each, _ in blocks} != {(header["station"], "GMT")}:
        raise ValueError("its headers do not all give one station, and the zone GMT")
    rows = [row for each, lines in blocks for row in _rows(int(each["minutes"]), lines)]
    numbers, hours, values = np.array(rows).reshape(-1, 3).T
    unread = np.setdiff1d([number for _, lines in blocks for number in lines], numbers)
    is_imperial = is_raw and (hours < _METRIC_SINCE).any()
    if is_imperial and not given.units:
        raise TidemendError(
            "UHSLC kept raw readings in imperial units until August 2015, and the file does not say which. "
            "If they have been converted, set `units` (--units)"
        )
    stated = Stated(
        None if is_imperial else "mm",
        "UTC",
        (_MISSING,),
        (degrees(header["latitude"]), degrees(header["longitude"])),
        credit=CREDIT,
        identity=(("UHSLC station", header["station"]), *([("sensor", sensor)] if sensor else [])),
        other_quantity=f"{_PREDICTION} is the predicted tide" if sensor == _PREDICTION else "",
    )
    notes = tuple(f"sensor {each['sensor']}, with REF={each['reference']}, which is not applied" for each, _ in blocks)
    warnings = tuple(skipped(unread, "that depart from the format"))
    seconds = np.round(hours * SECONDS_PER_HOUR)
    return Parsed(seconds, values, numbers.astype(int), stated, Quality.PROVISIONAL, notes=notes, warnings=warnings)


def _chosen(measuring: list[str], given: TableFormat) -> str:
    if not given.level and len(measuring) != 1:
        raise TidemendError(
            f"it holds the sensors {', '.join(measuring)}. List each as a source of kind `table`, with its name as "
            "`level` (--level)"
        )
    return (given.level or measuring[0]).upper()


def _is_raw(lines: dict[int, str]) -> bool:
    return any(map(_RAW_ROW.match, lines.values()))


def _blocks(lines: list[str]) -> Iterator[tuple[re.Match[str], dict[int, str]]]:
    """Each header, and the lines under it by their numbers. A line of nines ends them."""
    for start, line in enumerate(lines):
        if "LONG=" in line and (header := _HEADER.match(line.lstrip())):
            under = takewhile(lambda n: not _END.search(lines[n]), range(start + 1, len(lines)))
            yield header, {index + 1: lines[index] for index in under if lines[index].strip(" \x1a")}


def _rows(minutes: int, lines: dict[int, str]) -> Iterator[tuple[int, float, float]]:
    """The line's number, the hour and the value of each reading."""
    width = 4 if minutes < _DENSE_MINUTES else 5
    row_hours = _VALUE_COLUMNS // width * minutes / MINUTES_PER_HOUR
    rows = {number: _HOURLY_ROW.match(line) or _RAW_ROW.match(line) for number, line in lines.items()}
    whole = {number: row for number, row in rows.items() if row and len(row["values"].rstrip()) == _VALUE_COLUMNS}
    # Most sensors count the rows of a day. Some give the row's first hour.
    gives_hours = row_hours > 1 and all(int(row["place"]) % row_hours == 0 for row in whole.values())
    for number, row in whole.items():
        place = int(row["place"]) - (row.re is _HOURLY_ROW)
        start = place if gives_hours else place * row_hours
        if start >= HOURS_PER_DAY:
            raise ValueError(f"line {number} starts after the end of its day")
        year = row["year"].strip()
        day = hour_of(datetime.strptime(f"{year} {row['month']} {row['day']}", "%Y %m %d" if year[2:] else "%y %m %d"))
        for at, cell in enumerate(re.findall("." * width, row["values"])[: _VALUE_COLUMNS // width]):
            value = float(cell) if cell.strip("* ") else np.nan  # stars stand for a number that did not fit
            yield number, day + start + at * minutes / MINUTES_PER_HOUR, value
