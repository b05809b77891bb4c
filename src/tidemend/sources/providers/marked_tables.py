"""Tables in which a provider gives its verdicts in columns of known names, in whatever kind of file they are saved."""

import re
from dataclasses import replace

from tidemend.catalog.feeds import TableFormat
from tidemend.records.flags import Flag
from tidemend.records.readings import Quality
from tidemend.sources.files import InputFile
from tidemend.sources.parsed import Parsed
from tidemend.sources.providers import noaa_json, usgs_rdb
from tidemend.sources.table.reader import read_table
from tidemend.sources.table.statements import words

_NOAA_MARKS = ("o or i for verified", "o", "i", "f", "r", "l", "quality")  # its flags in their order, and the tier
_USGS_MARKS = ("approval status", "approvals status", "qualifier")
_OWN_VERDICTS = {
    str(Flag.GOOD): Quality.FINAL,
    str(Flag.PROBABLY_GOOD): Quality.PROVISIONAL,
    str(Flag.SUSPECT): Quality.DOUBTFUL,
    str(Flag.RECONSTRUCTED): Quality.INTERPOLATED,
}


def read(file: InputFile, given: TableFormat) -> Parsed:
    """Any table. One without such columns has no verdicts."""
    table = read_table(file, given, also=_marks_among)
    if list(table.others) == ["flag"] and not given.flag:
        return replace(table.parsed, quality=table.verdicts("flag", _OWN_VERDICTS))
    if columns := _of_noaa([table.level_name, *table.others]):
        has_tier = words(columns[-1]) == "quality"
        parsed, provider = table.judged(columns, _noaa_verdict if has_tier else _verified_verdict), noaa_json.CREDIT
    elif columns := _of_noaas_xml([table.level_name, *table.others]):
        parsed, provider = table.judged(columns[1:], _noaas_xml_verdict), noaa_json.CREDIT
    elif columns := _of_usgs(list(table.others)):
        parsed, provider = table.judged(columns, _usgs_verdict), usgs_rdb.CREDIT
    else:
        return table.parsed
    notes = (f"marks of {provider}", *parsed.notes)
    return replace(parsed, stated=replace(parsed.stated, credit=provider), notes=notes)


def _marks_among(names: list[str]) -> list[str]:
    """The fills in an export of tidemend's must not come back as observations."""
    is_own_export = {"level", "flag"} <= set(names) and not {"fill_method", "failed_checks"}.isdisjoint(names)
    return ["flag"] if is_own_export else _of_noaa(names) or _of_noaas_xml(names) or _of_usgs(names)


def _among(names: list[str], wanted: tuple[str, ...]) -> dict[str, str]:
    """The name of each `wanted` column that is there, however it is spelled."""
    spellings = {words(name): name for name in names}
    return {each: spellings[each] for each in wanted if each in spellings}


def _of_noaa(names: list[str]) -> list[str]:
    marks = _among(names, _NOAA_MARKS)
    has_first_flag = not marks.keys().isdisjoint(_NOAA_MARKS[:3])
    is_noaas = has_first_flag and "l" in marks and "water level" in map(words, names)
    return list(marks.values()) if is_noaas else []


def _noaa_verdict(*marks: str) -> Quality:
    *flags, tier = (mark.lower().removesuffix(".0") for mark in marks)
    return noaa_json.verdict(flags, is_verified=tier == "v")


def _verified_verdict(*flags: str) -> Quality:
    return _noaa_verdict(*flags, "v")


def _of_noaas_xml(names: list[str]) -> list[str]:
    """The fields of a level in its JSON: the value, its deviation, all the flags in one, and perhaps the tier."""
    return [name for name in ("s", "f", "q") if name in names] if {"v", "s", "f"} <= set(names) else []


def _noaas_xml_verdict(flags: str, tier: str = "v") -> Quality:
    return _noaa_verdict(*flags.split(","), tier)


def _of_usgs(names: list[str]) -> list[str]:
    marks = _among(names, _USGS_MARKS)
    has_status = not marks.keys().isdisjoint(_USGS_MARKS[:2])
    return list(marks.values()) if has_status else []


def _usgs_verdict(status: str, *qualifiers: str) -> Quality:
    said = " ".join(qualifiers).upper()
    if "ESTIMATED" in said:
        return Quality.ESTIMATED
    if re.search("(LESS|GREATER)_?THAN", said):
        return Quality.DOUBTFUL
    return Quality.FINAL if "APPROVED" in status.upper() else Quality.PROVISIONAL
