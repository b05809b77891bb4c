"""The options that say how to read a file, which `inspect` and `fill` share."""

import functools
import inspect
from collections.abc import Callable
from itertools import takewhile
from pathlib import Path
from typing import Annotated, Any, Literal

from typer import Option

from tidemend.catalog.feeds import Source, Stamps, TableSource, UhslcSource
from tidemend.catalog.fields import Units
from tidemend.errors import TidemendError

Reading = dict[str, Any]  # those that were given, as the keys of a table source

_OPTIONS: dict[str, tuple[Any, str]] = {
    "units": (Units, "Units of the level."),
    "timezone": (str, "UTC, an offset such as +01:00, or a name such as Africa/Douala."),
    "ignore_header": (bool, "These options overrule what the file states."),
    "level": (str, "The level's column, by name or by number from 1."),
    "time": (str, "The time's columns, with commas between."),
    "time_format": (
        str,
        "A pattern such as '%d/%m/%Y %H:%M', a count such as 'days since 1900-01-01', or excel, matlab or unix.",
    ),
    "stamps": (Stamps, "Where a stamp stands in the interval of an average."),
    "interval_minutes": (float, "The length of that interval, if not the spacing of the stamps."),
    "where": (list[str], "COLUMN=VALUE: read only those rows of a long table; may be repeated."),
    "date_order": (Literal["dmy", "mdy", "ymd"], "Where the dates do not show it."),
    "separator": (str, "The character between cells, or tab or space."),
    "encoding": (str, "Such as cp1251 or shift_jis."),
    "header_row": (int, "The number of the line that names the columns."),
    "decimal": (Literal[".", ","], "The decimal mark, where the levels do not show it."),
    "missing": (list[float], "A value that means missing, in place of the usual ones; may be repeated."),
    "flag": (str, "A column of the provider's flags."),
    "good_flags": (list[str], "The flags of good readings, with commas between."),
    "inverted": (bool, "The sensor measures down to the water."),
    "repeats": (Literal["first", "last", "mean"], "Which to take of different levels at one time."),
    "sheet": (str, "The sheet of a workbook."),
    "first_hour": (int, "With 24 values a row: the hour of the first, 0 or 1."),
}
_TRUE_OF_UHSLC = {"units": "mm", "timezone": "UTC", "inverted": False, "flag": None, "repeats": None, "stamps": None}


def _parameter(name: str, kind: Any, text: str) -> inspect.Parameter:
    option = Option(f"--{name.replace('_', '-')}", help=text, rich_help_panel="How to read a file")
    return inspect.Parameter(
        name, inspect.Parameter.KEYWORD_ONLY, default=None, annotation=Annotated[kind | None, option]
    )


def parse_where(conditions: list[str]) -> dict[str, list[str]]:
    """From texts such as station=W1."""
    where: dict[str, list[str]] = {}
    for condition in conditions:
        column, sign, value = condition.partition("=")
        if not sign:
            raise TidemendError(f"`where` takes COLUMN=VALUE, such as station=W1, and not {condition!r}")
        where.setdefault(column, []).append(value)
    return where


def with_reading_options(command: Callable[..., None]) -> Callable[..., None]:
    """Give a command those options. It gets them together, as its parameter `reading`."""

    @functools.wraps(command)
    def gathering(**arguments: Any) -> None:
        reading = {name: value for name in _OPTIONS if (value := arguments.pop(name)) is not None}
        if "time" in reading:
            reading["time"] = reading["time"].split(",")
        if "good_flags" in reading:
            reading["good_flags"] = ",".join(reading["good_flags"]).split(",")
        if "where" in reading:
            reading["where"] = parse_where(reading["where"])
        command(reading=reading, **arguments)

    parameters = [each for each in inspect.signature(command).parameters.values() if each.name != "reading"]
    parameters += [_parameter(name, *about) for name, about in _OPTIONS.items()]
    vars(gathering)["__signature__"] = inspect.Signature(parameters)
    gathering.__annotations__ = {each.name: each.annotation for each in parameters}
    return gathering


def sources_of(paths: list[Path], reading: Reading) -> list[Source]:
    """One, or one for each sensor in UHSLC's monthly files."""
    from tidemend.sources.files import read_file
    from tidemend.sources.providers import uhslc_monthly

    monthly = () if "level" in reading else takewhile(uhslc_monthly.recognises, map(read_file, paths))
    sensors = dict.fromkeys(sensor for file in monthly for sensor in uhslc_monthly.sensors(file))
    if len(sensors) < 2:
        return [_source_of(paths, reading)]
    return [_source_of(paths, reading | {"name": sensor, "level": sensor}) for sensor in sensors]


def _source_of(paths: list[Path], reading: Reading) -> Source:
    from tidemend.sources.files import read_file
    from tidemend.sources.uhslc.formats import is_self_describing
    from tidemend.sources.uhslc.tables import resembles_csv

    table = TableSource(kind="table", path=tuple(map(str, paths)), **reading)
    contrary = [f"--{name}" for name, value in _TRUE_OF_UHSLC.items() if reading.get(name, value) != value]
    is_uhslcs = (is_self_describing(file) or (not contrary and resembles_csv(file)) for file in map(read_file, paths))
    if table.ignore_header or not all(is_uhslcs):
        return table
    if contrary:
        raise TidemendError(
            f"{paths[0].name} is a UHSLC file, which is in mm and UTC. "
            f"Leave out {' and '.join(contrary)}, or add --ignore-header to read it as any other"
        )
    return UhslcSource(kind="uhslc", **table.model_dump(include={"path", "where"}, exclude_unset=True))
