"""The UK tide gauge network's text files from BODC: numbered rows in GMT and metres, with a letter on marked values."""

import re
from dataclasses import replace

import numpy as np

from tidemend.catalog.feeds import TableFormat
from tidemend.records.readings import Quality
from tidemend.sources.files import InputFile
from tidemend.sources.parsed import Parsed, Stated
from tidemend.sources.table.reader import read_columns

NAME = "BODC"
_ROW = re.compile(r"\s*\d+\)\s+(\S+)\s+(\S+)\s+(\S+?)([A-Z]?)(\s.*|$)")
_VERDICTS = {"": Quality.FINAL, "T": Quality.INTERPOLATED}  # M is improbable, and N null


def recognises(file: InputFile) -> bool:
    return bool(re.search(r"(?m)^\s*Cycle +Date +Time +ASLV", file.head))


def read(file: InputFile, given: TableFormat) -> Parsed:
    keys = {name: value.strip() for name, value in re.findall(r"(?m)^([A-Z][\w ]+):(.*)", file.head)}
    position = float(keys.get("Latitude", "nan")), float(keys.get("Longitude", "nan"))
    datum = keys.get("Datum information", "").removeprefix("The data refer to ") or None
    identity = (("BODC port", keys["Port"]),) if keys.get("Port") else ()
    stated = Stated("m", "UTC", (-99,), position, datum, keys.get("Contributor"), identity)
    lines, rows = file.lines(given.encoding), []
    for line in lines:
        match = _ROW.match(line)
        rows.append([match[1], match[2].replace(".", ":"), *match.group(3, 4)] if match else [])
    if file.ends_mid_line and (last := _ROW.match(lines[-1])) and not last[5]:  # its mark may be cut off
        rows[-1][2] = "(half-written)"
    table = read_columns(file, rows, ["date", "time", "level", "mark"], stated, given)
    return replace(table.parsed, quality=np.maximum(table.parsed.quality, table.verdicts("mark", _VERDICTS)))
