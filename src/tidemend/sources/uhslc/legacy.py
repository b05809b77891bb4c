"""UHSLC's `.dat` files of 80 columns. Research quality and fast delivery differ only in their headers."""

import re
from collections.abc import Iterator
from dataclasses import dataclass, replace

import numpy as np

from tidemend.errors import TidemendError
from tidemend.records.hours import to_hours
from tidemend.records.readings import Readings, uniform_quality
from tidemend.sources.files import InputFile
from tidemend.sources.merging import FileRows
from tidemend.sources.uhslc.parts import MM_PER_METRE, Part, Version, by_tier

_RESEARCH_HEADER = re.compile(
    r"(?P<station>\d{3})(?P<version>.).{40}\d{4} (?P<latitude>\d{5}[NS]) (?P<longitude>\d{6}[EW]) "
    r"(?P<tenths_of_hours_east>.{4}) . (?P<reference_offset>.{5})(?P<reference_code>.)"
)
_FAST_HEADER = re.compile(
    r"(?P<station>\d{3}).*LAT=(?P<latitude>[ \d]+\.\d[NS]) +LONG=(?P<longitude>[ \d]+\.\d[EW]) +TIMEZONE=(?P<zone>\S*)"
)
_ROW = re.compile(r".{11}(?P<year>.{4})(?P<month>..)(?P<day>..)(?P<half>[12])(?P<values>.{60})")
_VALUES_PER_ROW, _MISSING = 12, 9999


@dataclass(frozen=True)
class _Header:
    version: Version
    position: tuple[float, float]
    hours_east: float = 0
    reference_offset: float = 0
    is_untied: bool = False


def recognises(file: InputFile) -> bool:
    return _is_header(file.head)


def _is_header(line: str) -> bool:
    return bool(_RESEARCH_HEADER.match(line) or _FAST_HEADER.match(line))


def read(file: InputFile) -> Iterator[Part]:
    """A part for each header, since years are often strung together in one file."""
    lines = file.lines()
    starts = [number for number, line in enumerate(lines) if _is_header(line)]
    for start, stop in zip(starts, [*starts[1:], len(lines)], strict=False):
        rows, number = [], start
        try:
            header = _header(lines[start])
            for number in range(start + 1, stop):
                if lines[number].strip():
                    rows += [(number + 1, hour - header.hours_east, value) for hour, value in _values(lines[number])]
        except ValueError as error:
            raise TidemendError(f"{file.name} line {number + 1} is not in UHSLC's legacy format: {error}") from error
        numbers, hours, millimetres = np.array(rows).reshape(-1, 3).T
        readings = Readings(
            file.name,
            hours,
            millimetres / MM_PER_METRE,
            uniform_quality(len(hours)),
            datum=str(header.version),
            untied=((hours[0], hours[-1]),) if header.is_untied and len(hours) else (),
            position=header.position,
            notes=("UHSLC legacy format",),
        )
        is_research = np.full(len(hours), bool(header.version.letter))
        for part in by_tier(FileRows(readings, numbers.astype(int)), header.version, is_research):
            yield replace(part, reference_offset=header.reference_offset)


def _header(line: str) -> _Header:
    if fast := _FAST_HEADER.match(line):
        if fast["zone"] != "GMT":
            raise ValueError(f"its TIMEZONE is {fast['zone']!r}, and not GMT")
        return _Header(Version(int(fast["station"]), ""), (degrees(fast["latitude"]), degrees(fast["longitude"])))
    [fields] = [match.groupdict() for match in [_RESEARCH_HEADER.match(line)] if match]
    return _Header(
        Version(int(fields["station"]), fields["version"].strip().lower()),
        (degrees(fields["latitude"]), degrees(fields["longitude"])),
        int(fields["tenths_of_hours_east"]) / 10,
        int(fields["reference_offset"]) / MM_PER_METRE,
        fields["reference_code"] == "X",
    )


def _values(line: str) -> list[tuple[float, int]]:
    """The hours, on the file's own clock, and the millimetres of a row's readings."""
    row = _ROW.match(line)
    if not row:
        raise ValueError("it is not 80 columns with a half-day in column 20")
    day = np.datetime64(f"{int(row['year']):04}-{int(row['month']):02}-{int(row['day']):02}")
    first_hour = float(to_hours(day)) + _VALUES_PER_ROW * (int(row["half"]) - 1)
    values = [int(cell) for cell in re.findall(".{5}", row["values"])]
    return [(first_hour + place, value) for place, value in enumerate(values) if value != _MISSING]


def degrees(text: str) -> float:
    """From degrees and minutes, such as 14 40.0N or 05 53 N, or with tenths of minutes and no marks, as 14400N."""
    number, hemisphere = text[:-1], text[-1]
    whole, minutes = (number[:-3], f"{number[-3:-1]}.{number[-1]}") if number.isdigit() else number.split()
    return round((int(whole) + float(minutes) / 60) * (1 if hemisphere in "NE" else -1), 3)
