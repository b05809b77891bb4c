"""The catalog: which stations and wave runs there are, and how to treat each."""

import os
import re
from collections.abc import Hashable
from datetime import UTC, datetime
from pathlib import Path
from typing import Annotated, Any, Literal, Self

import yaml
from pydantic import AfterValidator, BeforeValidator, Field, ValidationError, model_validator

from tidemend.errors import TidemendError
from tidemend.settings import Fill, Forecast, Hours, Strict
from tidemend.zones import parse_zone

UHSLC_URL = "https://uhslc.soest.hawaii.edu"
METRES_IN = {"m": 1.0, "cm": 0.01, "mm": 0.001, "ft": 0.3048}


def checked_id(text: str) -> str:
    """Ids become file names, so none may lead out of the store."""
    if not re.fullmatch(r"\w[\w.-]{0,79}", text):
        raise ValueError(
            f"{text!r} is no id: use up to 80 letters, digits, '_', '-' and '.', starting with a letter or digit"
        )
    return text


def _checked_zone(text: Any) -> str:
    if not isinstance(text, str):
        raise ValueError("put the time zone in quotes, such as '+10:00', or YAML takes it for a number")
    parse_zone(text)
    return text


def _several(value: Any) -> Any:
    return value if isinstance(value, list | tuple) else (value,)


Id = Annotated[str, AfterValidator(checked_id)]
Paths = Annotated[tuple[str, ...], BeforeValidator(_several), Field(min_length=1)]
Moment = Annotated[datetime, AfterValidator(lambda t: t.astimezone(UTC) if t.tzinfo else t.replace(tzinfo=UTC))]
Units = Literal["m", "cm", "mm", "ft"]


class TableFormat(Strict):
    """What a table may leave unsaid. Columns go by name, or by number from 1."""

    units: Units | None = None
    timezone: Annotated[str, BeforeValidator(_checked_zone)] | None = None
    level: str | None = None
    time: Annotated[tuple[str, ...], BeforeValidator(_several)] = ()
    date_order: Literal["dmy", "mdy", "ymd"] | None = None
    decimal: Literal[".", ","] | None = None
    missing: Annotated[tuple[float, ...], BeforeValidator(_several)] | None = None
    sheet: str | None = None
    first_hour: Literal[0, 1] | None = None


class Placement(Strict):
    """How a source joins the station's other sources."""

    datum: str | None = None
    offset: float | None = None
    join: Literal["auto", "match_means"] = "auto"
    credit: str | None = None


class TableSource(TableFormat, Placement):
    kind: Literal["table"]
    path: Paths


class UhslcSource(Placement):
    kind: Literal["uhslc"]
    id: int | None = Field(None, ge=1, le=999)
    version: str | None = Field(None, pattern="^[a-z]$")
    path: Paths | None = None

    @model_validator(mode="after")
    def _one_origin(self) -> Self:
        if (self.id is None) == (self.path is None):
            raise ValueError("give either `id`, to download, or `path`")
        if self.version and self.path:
            raise ValueError("`version` goes with `id`")
        return self


class Correction(Strict):
    """Applies from `start` up to but not including `end`, as the readings are stamped."""

    kind: Literal["offset", "clock", "reject", "accept"]
    start: Moment | None = None
    end: Moment | None = None
    add: float | None = None
    add_minutes: float | None = None
    source: int | None = Field(None, ge=1)  # its place in `sources`; by default all
    note: str = ""

    @model_validator(mode="after")
    def _complete(self) -> Self:
        if (self.kind == "offset") != (self.add is not None):
            raise ValueError("`add` (metres) belongs to kind offset, which needs it")
        if (self.kind == "clock") != (self.add_minutes is not None):
            raise ValueError("`add_minutes` belongs to kind clock, which needs it")
        if self.start and self.end and self.end <= self.start:
            raise ValueError("`end` must come after `start`")
        return self


Source = UhslcSource | TableSource


class Station(Strict):
    name: str | None = None
    latitude: float | None = Field(None, ge=-90, le=90)
    longitude: float | None = Field(None, ge=-180, le=360)
    datum: str | None = None
    sources: tuple[Annotated[Source, Field(discriminator="kind")], ...] = Field(min_length=1)
    neighbours: tuple[Id, ...] = ()
    corrections: tuple[Correction, ...] = ()
    fill: Fill = Fill()
    valid_range: tuple[float, float] | None = None
    max_age: Hours | None = None
    means_use_fills_up_to: Hours = 24

    @model_validator(mode="after")
    def _consistent(self) -> Self:
        if self.valid_range and self.valid_range[0] >= self.valid_range[1]:
            raise ValueError("`valid_range` is [lowest, highest]")
        if any((correction.source or 1) > len(self.sources) for correction in self.corrections):
            raise ValueError(f"a correction names a source beyond the {len(self.sources)} that there are")
        return self


class WaveRun(Forecast):
    """Positions, depth and start-up are at model scale, as the tank's files give them."""

    kind: Literal["hos_nwt", "table"]
    path: str
    name: str | None = None
    scale: float = Field(gt=0)
    positions: str | tuple[float, ...] | dict[str, float]
    units: Units | None = None
    depth: float | None = Field(None, gt=0)
    start_up_s: float | None = Field(None, ge=0)

    @model_validator(mode="after")
    def _units_where_needed(self) -> Self:
        if (self.kind == "table") != (self.units is not None):
            raise ValueError("`units` belongs to kind table, which needs it")
        return self


class Catalog(Strict):
    stations: dict[Id, Station] = Field(default_factory=dict)
    wave_runs: dict[Id, WaveRun] = Field(default_factory=dict)
    uhslc_url: str = Field(
        default_factory=lambda: os.environ.get("TIDEMEND_UHSLC_URL", UHSLC_URL), pattern="^https?://"
    )
    keep_versions: int = Field(5, ge=0)

    @model_validator(mode="after")
    def _consistent(self) -> Self:
        for name, station in self.stations.items():
            for neighbour in station.neighbours:
                if neighbour == name or neighbour not in self.stations:
                    raise ValueError(f"{name} names {neighbour} as a neighbour, which is not another station here")
        for entries in (self.stations, self.wave_runs):
            if len({name.casefold() for name in entries}) < len(entries):
                raise ValueError("two ids differ only in case, and would be one file on macOS")
        return self


class _Loader(yaml.SafeLoader):
    def construct_mapping(self, node: yaml.MappingNode, deep: bool = False) -> dict[Hashable, Any]:
        """Refuse a repeated key. YAML would keep the last, and so lose a station that was pasted twice."""
        keys = [key.value for key, _ in node.value]
        for place, (key, _) in enumerate(node.value):
            if key.value in keys[:place]:
                raise yaml.MarkedYAMLError(problem=f"{key.value!r} is given twice", problem_mark=key.start_mark)
        return super().construct_mapping(node, deep)


def _decimal(loader: _Loader, node: yaml.ScalarNode) -> int:
    """YAML 1.1 reads 057 as octal, and UHSLC's ids are written with leading zeros."""
    return int(node.value) if node.value.isdigit() else loader.construct_yaml_int(node)


_Loader.add_constructor("tag:yaml.org,2002:int", _decimal)


def explain(error: ValidationError) -> str:
    """A validation error as one clause for each fault."""
    clauses = []
    for fault in error.errors():
        message = "unknown key" if fault["type"] == "extra_forbidden" else fault["msg"].removeprefix("Value error, ")
        clauses.append(": ".join(filter(None, [".".join(map(str, fault["loc"])), message])))
    return "; ".join(clauses)


def load_catalog(path: Path) -> Catalog:
    try:
        with path.open("rb") as file:
            return Catalog.model_validate(yaml.load(file, _Loader) or {})
    except OSError as error:
        raise TidemendError(f"cannot read the catalog {path}: {error.strerror}") from error
    except yaml.YAMLError as error:
        raise TidemendError(f"{path} is not valid YAML: {error}") from error
    except ValidationError as error:
        raise TidemendError(f"{path}: {explain(error)}") from error
