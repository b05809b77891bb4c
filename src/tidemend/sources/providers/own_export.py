"""tidemend's own CSV of a series, whose fills must not come back as observations."""

import re
from dataclasses import replace

from tidemend.catalog.entries import TableFormat
from tidemend.records.flags import Flag
from tidemend.records.readings import Quality
from tidemend.sources.files import InputFile
from tidemend.sources.parsed import Parsed
from tidemend.sources.table.reader import read_table

NAME = "an export of tidemend's"
_VERDICTS = {
    str(Flag.GOOD): Quality.FINAL,
    str(Flag.PROBABLY_GOOD): Quality.PROVISIONAL,
    str(Flag.SUSPECT): Quality.DOUBTFUL,
    str(Flag.RECONSTRUCTED): Quality.INTERPOLATED,
}


def recognises(file: InputFile) -> bool:
    return bool(re.search(r"(?m)^time\Wlevel\Wflag\Wfill_method\W", file.head))


def read(file: InputFile, given: TableFormat) -> Parsed:
    table = read_table(
        file, given.model_copy(update={"level": "level"} if given.IS_LEVEL else {}), also=lambda names: ["flag"]
    )
    return replace(table.parsed, quality=table.verdicts("flag", _VERDICTS))
