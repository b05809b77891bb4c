"""UHSLC's CSV, which has no header, and the `.csv` and `.csvp` of its ERDDAP server."""

import re
from collections.abc import Iterator
from dataclasses import replace

import numpy as np
import pandas as pd

from tidemend.catalog.feeds import TableFormat, Where
from tidemend.records.arrays import Array
from tidemend.records.hours import to_hours
from tidemend.sources.files import InputFile
from tidemend.sources.merging import FileRows, count_notes
from tidemend.sources.parsed import as_rows
from tidemend.sources.table.reader import read_table
from tidemend.sources.uhslc.parts import MISSING, RESEARCH_QUALITY, Part, Version, by_tier, on_the_hour

# Versions may overlap, so repeated times are no sign of several series.
_GIVEN = TableFormat(units="mm", timezone="UTC", missing=(MISSING,), repeats="first")
_IDENTITY = ("uhslc_id", "version", "record_id")
_FIELDS = (*_IDENTITY, "quality", "last_rq_date", "latitude", "longitude")
_ROW = r"(?m)^\W*\d{4}(?:\W+\d\d?){2,3}[^\w\n-]+(-?\d+)\W*$"
_LEAST_HIGHEST_MM = 1000  # UHSLC's zeros lie low enough for that, and few levels in centimetres reach it


def is_erddaps(file: InputFile) -> bool:
    return bool(re.search(r"\bsea_level(.*\s+.*| \()millimeters", file.head))


def resembles_csv(file: InputFile) -> bool:
    """Nothing in it says whose it is, so its name, its columns and the size of its levels must all be UHSLC's."""
    if not re.match(r"[hd]\d{3}[a-z]?\b", file.name) or not re.match(_ROW, file.head):
        return False
    return any(int(row[1]) == MISSING or int(row[1]) >= _LEAST_HIGHEST_MM for row in re.finditer(_ROW, file.text()))


def read(file: InputFile, where: Where) -> Iterator[Part]:
    level = re.search(r"\bsea_level( \(\w+\))?", file.head)
    layout = {"level": level and level[0], "header_row": 1 if level and not level.start() else None, "where": where}
    table = read_table(file, _GIVEN.model_copy(update=layout), also=_fields_among)
    rows = as_rows(file.name, table.parsed, _GIVEN)
    at = np.searchsorted(table.parsed.lines, rows.lines)
    fields = pd.DataFrame(
        {name.partition(" (")[0]: table.texts(name)[at] for name in table.others}, index=range(len(at))
    )
    named, hours = Version.of_name(file.name), on_the_hour(rows.readings.hours)
    notes = (*rows.readings.notes, *count_notes([rows]))
    readings = replace(rows.readings, hours=hours, datum=str(named) if named else None, notes=notes)
    identity = fields.reindex(columns=list(_IDENTITY), fill_value="")
    for (number, letter, record), own in identity.groupby(list(_IDENTITY)).indices.items():
        version = _version(number, letter, record) or named
        part = replace(readings.part(own), position=_position(fields.iloc[own[0]]))
        yield from by_tier(
            FileRows(part, rows.lines[own]), version, _is_research(fields.iloc[own], hours[own], version)
        )


def _fields_among(names: list[str]) -> list[str]:
    """Where a number tells the station, its name may differ between versions."""
    fields = (*_FIELDS, "station_name") if {"uhslc_id", "record_id"}.intersection(names) else _FIELDS
    return [name for name in names if name.partition(" (")[0] in fields]


def _version(number: str, letter: str, record: str) -> Version | None:
    """A table that was asked for without the station's number still keeps its versions apart, under number 0."""
    recorded = Version.of_record(int(record)) if record.isdecimal() else Version(0, "")
    if not (number or letter or record):
        return None
    return Version(int(number) if number.isdecimal() else recorded.station, letter.lower() or recorded.letter)


def _is_research(fields: pd.DataFrame, hours: Array, version: Version | None) -> Array:
    if "quality" in fields:
        return (pd.to_numeric(fields["quality"], errors="coerce") == RESEARCH_QUALITY).to_numpy()
    if "last_rq_date" in fields:
        last = pd.to_datetime(fields["last_rq_date"], format="ISO8601", errors="coerce", utc=True).dt.tz_convert(None)
        return last.notna().to_numpy() & (hours <= np.round(to_hours(last.to_numpy())))
    return np.full(len(hours), version is None or bool(version.letter))


def _position(row: pd.Series) -> tuple[float, float] | None:
    latitude, longitude = pd.to_numeric(row.reindex(["latitude", "longitude"]), errors="coerce")
    return (latitude, (longitude + 180) % 360 - 180) if abs(latitude) <= 90 and abs(longitude) <= 360 else None
