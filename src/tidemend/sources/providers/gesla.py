"""GESLA's text files: keys under `#`, and then the date, the time, metres, a flag and whether to use the value."""

import re
from dataclasses import replace

import numpy as np

from tidemend.catalog.feeds import TableFormat
from tidemend.records.readings import Quality
from tidemend.sources.files import InputFile
from tidemend.sources.parsed import Parsed, Stated
from tidemend.sources.table.reader import read_columns

NAME = "GESLA"
_VERDICTS = {"0": Quality.PROVISIONAL, "1": Quality.FINAL, "2": Quality.INTERPOLATED, "3": Quality.DOUBTFUL}


def recognises(file: InputFile) -> bool:
    return bool(re.match(r"\W*FORMAT VERSION", file.head) and re.search(r"(?m)^\W*TIME ZONE HOURS", file.head))


def read(file: InputFile, given: TableFormat) -> Parsed:
    def key(name: str) -> str | None:
        match = re.search(rf"(?m)^\W*{name}[ \t]+(?!WEBSITE|CONTACT|Unspecified)(.*\S)", file.head)
        return match[1].strip(',;"') if match else None

    def number(name: str) -> float:
        return float(key(name) or "nan")

    minutes = round(number("TIME ZONE HOURS") * 60)
    zone = f"{'-' if minutes < 0 else '+'}{abs(minutes) // 60:02}:{abs(minutes) % 60:02}"
    position, missing = (number("LATITUDE"), number("LONGITUDE")), (number("NULL VALUE"),)
    identity = (("GESLA site", site),) if (site := key("SITE CODE") or key("SITE NAME")) else ()
    is_doubted = "datum" in (key("OVERALL RECORD QUALITY") or "").lower()
    stated = Stated("m", zone, missing, position, key("DATUM INFORMATION"), key("CONTRIBUTOR"), identity, is_doubted)
    rows = [line.split() if not re.match(r"\W*#", line) else [] for line in file.lines(given.encoding)]
    table = read_columns(file, rows, ["date", "time", "level", "flag", "use"], stated, given)
    quality = np.minimum(table.verdicts("flag", _VERDICTS), Quality.BAD)
    is_not_for_use = (table.verdicts("use", {"1": Quality.FINAL}) == Quality.BAD) & (quality <= Quality.PROVISIONAL)
    return replace(
        table.parsed, quality=np.maximum(table.parsed.quality, np.where(is_not_for_use, Quality.BAD, quality))
    )
