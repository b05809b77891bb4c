"""Tables in which a provider gives its verdicts in columns of known names, in whatever kind of file they are saved."""

import re
from dataclasses import replace

from tidemend.catalog.entries import TableFormat
from tidemend.records.readings import Quality
from tidemend.sources.files import InputFile
from tidemend.sources.parsed import Parsed
from tidemend.sources.providers import noaa_json, usgs_rdb
from tidemend.sources.table.reader import read_table

_NOAA_FLAGS = ("O or I (for verified)", "O", "I", "F", "R", "L")
_USGS_MARKS = ("approval_status", "approvals_status", "qualifier")


def read(file: InputFile, given: TableFormat) -> Parsed:
    """Any table. One without such columns has no verdicts."""
    table = read_table(file, given, also=lambda names: _of_noaa(names) or _of_usgs(names))
    columns = [name for name in table.others if name in (*_NOAA_FLAGS, "Quality", *_USGS_MARKS)]
    if noaa := _of_noaa([table.level_name, *columns]):
        parsed = table.judged(noaa, _noaa_verdict if "Quality" in noaa else _verified_verdict)
        provider = noaa_json.CREDIT
    elif usgs := _of_usgs(columns):
        parsed = table.judged(usgs, _usgs_verdict)
        provider = usgs_rdb.CREDIT
    else:
        return table.parsed
    return replace(
        parsed, stated=replace(parsed.stated, credit=provider), notes=(f"marks of {provider}", *parsed.notes)
    )


def _of_noaa(names: list[str]) -> list[str]:
    """Its flags in their order, and then the tier if there is one."""
    flags = [name for name in _NOAA_FLAGS if name in names]
    is_noaas = "Water Level" in names and len(flags) > 1 and flags[-1] == "L" and flags[0] not in ("F", "R")
    return [*flags, *["Quality"] * ("Quality" in names)] if is_noaas else []


def _noaa_verdict(*marks: str) -> Quality:
    *flags, tier = (mark.removesuffix(".0") for mark in marks)
    return noaa_json.verdict(flags, is_verified=tier == "v")


def _verified_verdict(*flags: str) -> Quality:
    return _noaa_verdict(*flags, "v")


def _of_usgs(names: list[str]) -> list[str]:
    marks = [name for name in _USGS_MARKS if name in names]
    return marks if set(marks) - {"qualifier"} else []


def _usgs_verdict(*marks: str) -> Quality:
    said = " ".join(marks).upper()
    if "ESTIMATED" in said:
        return Quality.ESTIMATED
    if re.search("(LESS|GREATER)_?THAN", said):
        return Quality.DOUBTFUL
    return Quality.FINAL if "APPROVED" in said else Quality.PROVISIONAL
