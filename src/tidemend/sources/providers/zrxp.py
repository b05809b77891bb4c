"""Kisters' ZRXP: lines under `#` of keys joined to their values, and then rows of a stamp, a value and perhaps more."""

import re

from tidemend.catalog.feeds import TableFormat
from tidemend.catalog.zones import parse_zone
from tidemend.errors import TidemendError
from tidemend.sources.files import InputFile
from tidemend.sources.parsed import Parsed, Stated, length_unit
from tidemend.sources.table.reader import read_columns

NAME = "ZRXP"
_BETWEEN_KEYS = re.compile(r"[|;]\*[|;]")
_KEYS = ("TZ", "CUNIT", "RINVAL", "LAYOUT", "SANR", "CNAME", "REXCHANGE")
_ZONES = {"MEZ": "+01:00", "CET": "+01:00", "MET": "+01:00", "MESZ": "+02:00", "UTC0": "UTC"}
_USUAL_MISSING = "-777"


def recognises(file: InputFile) -> bool:
    return bool(re.search(rf"(?m)^#.*{_BETWEEN_KEYS.pattern}", file.head))


def read(file: InputFile, given: TableFormat) -> Parsed:
    lines, keys = file.lines(given.encoding), dict[str, str]()
    for field in (field for line in lines if re.match("#(?!#)", line) for field in _BETWEEN_KEYS.split(line[1:])):
        key = next((key for key in _KEYS if field.startswith(key)), None)
        if key and keys.setdefault(key, value := field.removeprefix(key).strip()) != value:
            raise TidemendError(f"it holds several series, with {key} {keys[key]} and {value}. Export each alone")
    units = length_unit(re.split(r"[ +]", keys.get("CUNIT", ""))[0])
    zone = _ZONES.get(keys.get("TZ", ""), keys.get("TZ"))
    if zone and not given.ignore_header:
        parse_zone(zone)
    layout = keys.get("LAYOUT", "timestamp,value,status").strip("()").lower().split(",")
    names = [{"timestamp": "time", "value": "level"}.get(name.strip(), name.strip()) for name in layout]
    rows = [[] if line.startswith("#") else line.split()[: len(names)] for line in lines]
    missing = (float(keys.get("RINVAL", _USUAL_MISSING)),)
    identity = (("station number", keys["SANR"]),) if keys.get("SANR") else ()
    stated = Stated(units, None if given.ignore_header else zone, missing, identity=identity)
    return read_columns(file, rows, names, stated, given).parsed
