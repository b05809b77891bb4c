"""Campbell Scientific's TOA5: lines for the logger, the names, the units and the processing. It states no zone."""

import re
from dataclasses import replace

from tidemend.catalog.feeds import TableFormat
from tidemend.sources.files import InputFile
from tidemend.sources.parsed import Parsed
from tidemend.sources.table.reader import read_table

NAME = "Campbell TOA5"
_OUT_OF_RANGE = (7999, -7999, 6999, -6999)  # the ends of the loggers' two-byte numbers
_OVER_AN_INTERVAL = "Avg|Tot|WVc|Med|Min|Max"  # kinds of processing whose result is stamped as the interval ends


def recognises(file: InputFile) -> bool:
    return bool(re.match(r'"?TOA5\b', file.head))


def read(file: InputFile, given: TableFormat) -> Parsed:
    table = read_table(file, given.model_copy(update={"header_row": given.header_row or 2}))
    is_of_interval = re.search(rf"\s({_OVER_AN_INTERVAL})$", table.level_heading)
    stated = replace(table.parsed.stated, missing=_OUT_OF_RANGE, stamps="end" if is_of_interval else "middle")
    return replace(table.parsed, stated=stated)
