"""A station's sources and drivers. docs/catalog.md and docs/services.md say what each key means."""

import re
from typing import Annotated, Any, ClassVar, Literal, Self

from pydantic import Field, model_validator

from tidemend.catalog.fields import (
    ONE_OR_SEVERAL,
    Encoding,
    Key,
    Moment,
    Paths,
    Separator,
    Strict,
    TimeFormat,
    Units,
    Url,
    Zone,
)
from tidemend.records.drivers import Quantity, check_quantities

Stamps = Literal["start", "middle", "end"]  # where a stamp stands in the interval of its value
Where = dict[str, Annotated[tuple[str, ...], ONE_OR_SEVERAL]]  # by column: the cells of the rows to read


class TableLayout(Strict):
    """What any table may leave unsaid. Columns go by name, or by number from 1."""

    timezone: Zone | None = None
    time: Annotated[tuple[str, ...], ONE_OR_SEVERAL] = ()
    date_order: Literal["dmy", "mdy", "ymd"] | None = None
    decimal: Literal[".", ","] | None = None
    missing: Annotated[tuple[float, ...], ONE_OR_SEVERAL] | None = None
    sheet: str | None = None
    separator: Separator | None = None
    encoding: Encoding | None = None
    header_row: int | None = Field(None, ge=1)  # its line's number
    time_format: TimeFormat | None = None
    ignore_header: bool = False  # the settings overrule what the file states
    where: Where = Field(default_factory=dict)
    stamps: Stamps | None = None
    interval_minutes: float | None = Field(None, gt=0)  # of each value; by default the spacing of the stamps


class TableFormat(TableLayout):
    """What a table of levels may leave unsaid."""

    IS_LEVEL: ClassVar[bool] = True
    LEVEL_SETTING: ClassVar[str] = "`level` (--level)"  # for messages

    units: Units | None = None
    level: str | None = None
    first_hour: Literal[0, 1] | None = None
    flag: str | None = None
    good_flags: Annotated[tuple[str, ...], ONE_OR_SEVERAL] = ()
    inverted: bool = False  # the sensor measures down to the water
    repeats: Literal["first", "last", "mean"] | None = None  # settles different levels at one time

    @model_validator(mode="after")
    def _flags_come_together(self) -> Self:
        if bool(self.flag) != bool(self.good_flags):
            raise ValueError("`flag` (--flag) and `good_flags` (--good-flags) go together")
        return self


class DriverColumn(TableFormat):
    """How one column of a driver is read: as the readers of levels would, with that column as `level`."""

    IS_LEVEL = False
    LEVEL_SETTING = "`columns` (--driver)"


class Placement(Strict):
    """How a source joins the station's other sources."""

    datum: str | None = None
    offset: float | None = None
    join: Literal["auto", "match_means"] = "auto"


class Feed(Strict):
    """What a source of levels and a driver have in common."""

    kind: str
    name: str | None = Field(None, min_length=1)  # under which the archive keeps its values
    path: Paths = ()  # none if it is downloaded, or if only the archive still holds its values
    credit: str | None = None

    @model_validator(mode="after")
    def _can_be_known(self) -> Self:
        if not self.origin and not self.name:
            raise ValueError("say where its files are, or give the `name` under which the archive holds it")
        return self

    @property
    def origin(self) -> str:
        """Its paths or its service's id. It is known by this unless it has a name."""
        return ", ".join(self.path)

    @property
    def way_of_reading(self) -> dict[str, Any]:
        """The settings that decide which values its files give."""
        others = {*Served.model_fields, *Placement.model_fields, "key"} - {"kind"}
        return {key: value for key, value in self.departures().items() if key not in others}

    @property
    def is_fetched(self) -> bool:
        return bool(self.origin) and not self.path


class Served(Feed):
    """One that is fetched from a server, a span at a time."""

    url: Url | None = None
    since: Moment | None = None
    until: Moment | None = None

    @model_validator(mode="after")
    def _can_be_fetched(self) -> Self:
        if self.path and (self.url or self.since or self.until or not isinstance(self, TableSource)):
            raise ValueError("`path` is for files on this machine, and does not go with a server's settings")
        if self.since and self.until and self.until <= self.since:
            raise ValueError("`until` must come after `since`")
        return self


class TableSource(Served, TableFormat, Placement):
    kind: Literal["table"]

    @model_validator(mode="after")
    def _has_its_periods(self) -> Self:
        periods = set(re.findall(r"(?<!\$)\{(\w*)\}", self.url or ""))
        if periods not in (set(), {"year"}, {"year", "month"}, {"year", "month", "day"}):
            raise ValueError("`url` may hold {year}, or {year} and {month}, or those and {day}")
        if periods and not self.since:
            raise ValueError("give `since`, the time of the first file to fetch")
        return self

    @property
    def origin(self) -> str:
        return self.url or super().origin


class IocSource(Served, Placement):
    kind: Literal["ioc"]
    code: str | None = Field(None, pattern=r"^\w+$")
    sensor: str | None = Field(None, pattern=r"^\w+$")  # by default each one that measures the level
    key: Key | None = None

    @model_validator(mode="after")
    def _one_zero(self) -> Self:
        if self.stands_for_several and (self.datum or self.offset is not None):
            raise ValueError("each sensor has its own zero, so `datum` and `offset` need a `sensor`")
        return self

    @property
    def stands_for_several(self) -> bool:
        return bool(self.code and not self.sensor)

    @property
    def origin(self) -> str:
        return f"ioc {self.code} {self.sensor or ''}".strip().lower() if self.code else ""


class NoaaSource(Served, Placement):
    kind: Literal["noaa"]
    id: str | None = Field(None, pattern=r"^\w{7}$")

    @property
    def origin(self) -> str:
        return f"noaa {self.id}" if self.id else ""


class ErddapSource(Served, Placement):
    kind: Literal["erddap"]
    dataset: str | None = Field(None, pattern=r"^[\w.-]+$")
    level: str | None = Field(None, pattern=r"^\w+$")
    where: dict[Annotated[str, Field(pattern=r"^\w+$")], str] = Field(default_factory=dict)
    units: Units | None = None  # if its metadata name none

    @model_validator(mode="after")
    def _complete(self) -> Self:
        if any((self.url, self.dataset, self.level)) and not all((self.url, self.dataset, self.level)):
            raise ValueError("give the server's `url`, the `dataset`, and the variable that is the `level`")
        return self

    @property
    def origin(self) -> str:
        conditions = (f"{name}={value}" for name, value in sorted(self.where.items()))
        return " ".join(["erddap", self.dataset, str(self.level), *conditions]) if self.dataset else ""


class UhslcSource(Feed, Placement):
    kind: Literal["uhslc"]
    id: int | None = Field(None, ge=1, le=999)
    version: str | None = Field(None, pattern="^[a-z]$")
    tier: Literal["research", "fast"] | None = None  # by default both
    where: Where = Field(default_factory=dict)

    @model_validator(mode="after")
    def _one_origin(self) -> Self:
        if self.id and self.path:
            raise ValueError("give either `id`, to download, or `path`")
        if (self.version or self.tier) and self.path:
            raise ValueError("`version` and `tier` go with `id`")
        if self.where and self.id:
            raise ValueError("`where` goes with `path`")
        if self.version and self.tier == "fast":
            raise ValueError("fast delivery has no `version`")
        return self

    @property
    def origin(self) -> str:
        if not self.id:
            return super().origin
        return f"uhslc {self.id:03}{self.version or ''} {self.tier or ''}".strip()


class TableDriver(Feed, TableLayout):
    kind: Literal["table"]
    columns: dict[Quantity, str] | None = None  # by default those that are named as the quantities are

    @model_validator(mode="after")
    def _whole_drivers(self) -> Self:
        if self.columns is not None:
            check_quantities(set(self.columns))
        return self


class Era5Driver(Feed):
    kind: Literal["era5"]


class OpenMeteoDriver(Served):
    kind: Literal["open_meteo"]
    key: Key | None = None

    @property
    def origin(self) -> str:
        return "open_meteo"


Source = UhslcSource | TableSource | IocSource | NoaaSource | ErddapSource
Driver = TableDriver | Era5Driver | OpenMeteoDriver
