"""KNMI's weather: a table in UT, in which −1 stands for a trace of rain."""

import re
from dataclasses import replace

import numpy as np

from tidemend.catalog.feeds import TableFormat
from tidemend.sources.files import InputFile
from tidemend.sources.parsed import Parsed
from tidemend.sources.table.reader import read_table

NAME = "KNMI"
_RAIN, _TRACE = ("RH", "RHX"), -1  # under 0.05 mm


def recognises(file: InputFile) -> bool:
    return bool(re.search(r"(?m)^\W*STN\W+YYYYMMDD\W", file.head))


def read(file: InputFile, given: TableFormat) -> Parsed:
    table = read_table(file, given)
    parsed = table.parsed
    values = np.where((parsed.values == _TRACE) & (table.level_name in _RAIN), 0.0, parsed.values)
    stated = replace(parsed.stated, zone="UTC" if parsed.has_clock else None, credit=NAME)
    return replace(parsed, values=values, stated=stated)
