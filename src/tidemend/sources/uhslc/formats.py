"""UHSLC's four file formats: NetCDF, CSV, ERDDAP CSV and the legacy 80 columns."""

import re
from collections.abc import Iterable
from dataclasses import dataclass, replace

import numpy as np

from tidemend.catalog.entries import TableFormat
from tidemend.errors import TidemendError
from tidemend.records.arrays import Array
from tidemend.records.hours import HOURS_PER_DAY, MINUTES_PER_HOUR, hour_of, to_hours
from tidemend.records.readings import Quality, Readings, uniform_quality
from tidemend.sources.files import InputFile
from tidemend.sources.merging import FileRows, merge, refuse_daily_values
from tidemend.sources.netcdf import SIGNATURES, load_netcdf
from tidemend.sources.table.reader import read_table

CREDIT = (
    "University of Hawaii Sea Level Center: Caldwell, Merrifield and Thompson (2015), "
    "Joint Archive for Sea Level, doi:10.7289/V5V40S7W"
)
FAST_DELIVERY = "fast delivery"
_MM_PER_METRE = 1000
_MISSING, _LEGACY_MISSING = -32767, 9999
_HEAD_BYTES = 2000  # enough to tell a file's format
_LEGACY_HEADER = re.compile(
    r"(?P<station>\d{3})(?P<version>.).{40}\d{4} (?P<latitude>\d{5}[NS]) (?P<longitude>\d{6}[EW]) "
    r"(?P<tenths_of_hours_east>.{4}) . (?P<reference_offset>.{5})(?P<reference_code>.)"
)
_LEGACY_ROW = re.compile(r".{11}(?P<year>.{4})(?P<month>..)(?P<day>..)(?P<half>[12])(?P<values>.{60})")
_LEGACY_VALUES_PER_ROW = 12


@dataclass(frozen=True)
class _Part:
    """Rows of one file that share a version and a tier."""

    rows: FileRows
    quality: Quality = Quality.FINAL
    reference_offset: float = 0.0  # metres from their zero to the staff's


def is_self_describing(file: InputFile) -> bool:
    """Whether the file shows itself to be UHSLC's, so that its units and time zone are known."""
    data = file.data[:_HEAD_BYTES]
    start = data.decode("latin-1")
    named = re.match(r"[hd]\d{3}[a-z]?\b", file.name) and re.match(r"\W*\d{4}\W+\d", data.decode("ascii", "ignore"))
    return bool(
        data.startswith(SIGNATURES)
        or _LEGACY_HEADER.match(start)
        or named
        or re.search(r"sea_level.*\s+.*millimeters", start)
    )


def read_uhslc(files: Iterable[InputFile]) -> list[Readings]:
    """A series for each version and tier among the files: the latest version first, and fast delivery last."""
    groups: dict[tuple[str, Quality], list[_Part]] = {}
    for file in files:
        for part in _read_file(file):
            groups.setdefault((part.rows.readings.datum or "", part.quality), []).append(part)
    if len({re.sub(r"\D", "", datum) for datum, _ in groups if datum}) > 1:
        raise TidemendError(f"these are files of different stations: {', '.join(sorted({d for d, _ in groups if d}))}")

    def precedence(key: tuple[str, Quality]) -> tuple[bool, bool, str]:
        datum, quality = key
        return FAST_DELIVERY not in datum, quality == Quality.FINAL, datum

    return [_merged(groups[key]) for key in sorted(groups, key=precedence, reverse=True)]


def _merged(parts: list[_Part]) -> Readings:
    """Files of one version whose reference offsets differ are put on the first one's zero."""
    files = []
    for part in parts:
        level = part.rows.readings.level + part.reference_offset - parts[0].reference_offset
        files.append(replace(part.rows, readings=replace(part.rows.readings, level=level)))
    merged = merge(files)
    tier = ", provisional" if parts[0].quality == Quality.PROVISIONAL else ""
    return replace(merged, name=(merged.datum or merged.name) + tier, credit=CREDIT)


def _datum(station: str, version: str) -> str:
    """Versions share no benchmark, so each is a datum of its own."""
    return f"UHSLC {station}{version.lower()}" if version.strip() else f"UHSLC {station} {FAST_DELIVERY}"


def _read_file(file: InputFile) -> list[_Part]:
    data = file.data
    named = re.match(r"[hi](?P<station>\d{3})(?P<version>[a-z]?)\b", file.name)
    datum = _datum(named["station"], named["version"]) if named else None
    if data.startswith(SIGNATURES) or file.name.endswith(".nc"):
        return _read_netcdf(file, datum)
    if _LEGACY_HEADER.match(data[:_HEAD_BYTES].decode("latin-1")):
        return _read_legacy(file)
    level_column = "sea_level" if b"sea_level" in data[:_HEAD_BYTES] else None  # ERDDAP's
    rows = read_table(file, TableFormat(units="mm", timezone="UTC", missing=(_MISSING,), level=level_column))
    readings = replace(rows.readings, hours=_on_the_hour(rows.readings.hours), datum=datum)
    return [_Part(replace(rows, readings=readings))]


def _on_the_hour(hours: Array) -> Array:
    """UHSLC keeps time in fractions of a day, so a stamp may read 22:59:59."""
    return np.where(np.abs(hours - np.round(hours)) < 1 / MINUTES_PER_HOUR, np.round(hours), hours)


def _read_netcdf(file: InputFile, datum: str | None) -> list[_Part]:
    import xarray as xr

    try:
        dataset = load_netcdf(file.data)
        hours = _on_the_hour(to_hours(xr.decode_cf(dataset[["time"]])["time"].values))
        records = dataset["sea_level"].transpose(..., "time").values.astype(float).reshape(-1, len(hours))
    except (OSError, ValueError, KeyError, TypeError, IndexError, RuntimeError) as error:
        raise TidemendError(
            f"{file.name} is not a whole UHSLC NetCDF file with `sea_level` on `time` ({error})"
        ) from error
    if len(records) != 1:
        raise TidemendError(f"{file.name} holds {len(records)} records, and a source is one")
    try:
        refuse_daily_values(hours)
    except TidemendError as error:
        raise TidemendError(f"{file.name}: {error}") from None
    units = dataset["sea_level"].attrs.get("units", "mm")
    if units not in ("mm", "millimeters", "millimetres"):
        raise TidemendError(f"{file.name} gives the level in {units}, and UHSLC's files are in millimetres")

    def field(name: str) -> str:
        values = dataset[name].values.ravel() if name in dataset.variables else np.zeros(0)
        return "".join(value.decode("latin-1") if isinstance(value, bytes) else str(value) for value in values).strip()

    if field("uhslc_id").isdigit() and (field("version") or not datum):
        datum = _datum(f"{int(field('uhslc_id')):03}", field("version"))
    position = (float(field("lat")), (float(field("lon")) + 180) % 360 - 180) if field("lat") and field("lon") else None
    quality = uniform_quality(len(hours))
    if field("last_rq_date"):
        epoch = hour_of(dataset["time"].attrs["units"].partition("since")[2].strip())
        is_research = hours <= np.round(epoch + HOURS_PER_DAY * float(field("last_rq_date")))
        quality[~is_research] = Quality.PROVISIONAL
    level = records[0]
    valid = np.isfinite(level) & (level != _MISSING)
    parts = []
    for tier in [Quality(code) for code in np.unique(quality[valid])] or [Quality.FINAL]:
        at = np.flatnonzero(valid & (quality == tier))
        readings = Readings(
            file.name,
            hours[at],
            level[at] / _MM_PER_METRE,
            quality[at],
            datum=datum,
            untied=((hours[0], hours[-1]),) if field("reference_code") == "X" else (),
            position=position,
            notes=("UHSLC NetCDF",),
        )
        parts.append(_Part(FileRows(readings, at + 1), tier))
    return parts


def _read_legacy(file: InputFile) -> list[_Part]:
    """A part for each header, since years are often strung together in one file."""
    lines = file.lines()
    headers = {number: header for number, line in enumerate(lines) if (header := _LEGACY_HEADER.match(line))}
    stops = [*list(headers)[1:], len(lines)]
    parts = []
    for (start, header), stop in zip(headers.items(), stops, strict=True):
        rows, number = [], start
        try:
            hours_east = int(header["tenths_of_hours_east"]) / 10
            reference_offset = int(header["reference_offset"]) / _MM_PER_METRE
            for number in range(start + 1, stop):
                if lines[number].strip():
                    rows += [(number + 1, hour - hours_east, value) for hour, value in _legacy_values(lines[number])]
        except ValueError as error:
            raise TidemendError(f"{file.name} line {number + 1} is not in UHSLC's legacy format: {error}") from error
        numbers, hours, millimetres = np.array(rows).reshape(-1, 3).T
        readings = Readings(
            file.name,
            hours,
            millimetres / _MM_PER_METRE,
            uniform_quality(len(hours)),
            datum=_datum(header["station"], header["version"]),
            untied=((hours[0], hours[-1]),) if header["reference_code"] == "X" and len(hours) else (),
            position=(_degrees(header["latitude"]), _degrees(header["longitude"])),
            notes=("UHSLC legacy format",),
        )
        parts.append(_Part(FileRows(readings, numbers.astype(int)), reference_offset=reference_offset))
    return parts


def _legacy_values(line: str) -> list[tuple[float, int]]:
    """The hours, on the file's own clock, and the millimetres of a row's readings."""
    row = _LEGACY_ROW.match(line)
    if not row:
        raise ValueError("it is not 80 columns with a half-day in column 20")
    day = np.datetime64(f"{int(row['year']):04}-{int(row['month']):02}-{int(row['day']):02}")
    first_hour = float(to_hours(day)) + _LEGACY_VALUES_PER_ROW * (int(row["half"]) - 1)
    values = [int(cell) for cell in re.findall(".{5}", row["values"])]
    return [(first_hour + place, value) for place, value in enumerate(values) if value != _LEGACY_MISSING]


def _degrees(text: str) -> float:
    """From degrees, three digits of tenths of minutes, and the hemisphere."""
    degrees, tenths_of_minutes, hemisphere = text[:-4], text[-4:-1], text[-1]
    return round((int(degrees) + int(tenths_of_minutes) / 600) * (1 if hemisphere in "NE" else -1), 3)
