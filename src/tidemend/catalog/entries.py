"""The catalog's entries. docs/catalog.md and docs/waves.md say what each key means."""

import os
from collections import Counter
from typing import Annotated, Any, Literal, Self

from pydantic import Field, model_validator

from tidemend.catalog.checks import Checks
from tidemend.catalog.extremes import Extremes
from tidemend.catalog.feeds import Driver, Feed, IocSource, Placement, Source
from tidemend.catalog.fields import (
    ONE_OR_SEVERAL,
    Duration,
    Id,
    Moment,
    Strict,
    Units,
    Url,
    Year,
    Zone,
)
from tidemend.catalog.settings import Fill, Forecast
from tidemend.records.findings import Finding

UHSLC_URL = "https://uhslc.soest.hawaii.edu"
MOST_DRIVERS = 8  # for a station: the cost of a fill grows with the square of their number
Verdict = Literal["correct", "accept", "reject"]
EntryKind = Literal["stations", "waves"]
Dismissible = Literal[
    "failure", "extreme", "spikes", "step", "drift", "clock", "censored", "scale", "harmonic", "revision"
]


class Decided(Strict):
    """Who has settled a finding. The correction's `note` says why."""

    id: str
    verdict: Verdict
    who: str
    when: Moment
    finding: Finding | None = None  # as it was then; none for a span that no check found


class Correction(Strict):
    """Applies from `start` up to but not including `end`, as the readings are stamped."""

    kind: Literal["offset", "drift", "clock", "reject", "accept"]
    start: Moment | None = None
    end: Moment | None = None
    add: float | None = None
    hold: bool = False  # a drift keeps its full size after `end`
    add_minutes: float | None = None
    from_minutes: float | None = None  # a clock correction runs from this at `start` to `add_minutes` at `end`
    timezone: Zone | None = None  # a clock correction applies only while this zone keeps summer time
    finding: Dismissible | None = None  # an `accept` is for this kind alone
    # Its place in `sources`, or its lasting name. By default all.
    source: Annotated[int, Field(ge=1)] | str | None = Field(None, union_mode="left_to_right")
    note: str = ""
    decided: Decided | None = None  # if it comes from the file of decisions

    @model_validator(mode="after")
    def _complete(self) -> Self:
        if (self.kind in ("offset", "drift")) != (self.add is not None):
            raise ValueError("`add` (metres) belongs to kind offset or drift, which need it")
        if (self.kind == "clock") != (self.add_minutes is not None):
            raise ValueError("`add_minutes` belongs to kind clock, which needs it")
        for key, kind in {"hold": "drift", "from_minutes": "clock", "timezone": "clock", "finding": "accept"}.items():
            if key in self.model_fields_set and self.kind != kind:
                raise ValueError(f"`{key}` belongs to kind {kind}")
        if (self.kind == "drift" or self.from_minutes is not None) and not (self.start and self.end):
            raise ValueError("a correction that grows needs both `start` and `end`")
        if self.start and self.end and self.end <= self.start:
            raise ValueError("`end` must come after `start`")
        return self


class StationSettings(Strict):
    """How a station's readings are treated, wherever they come from."""

    name: str | None = None
    latitude: float | None = Field(None, ge=-90, le=90)
    longitude: float | None = Field(None, ge=-180, le=360)
    datum: str | None = None
    corrections: tuple[Correction, ...] = ()
    checks: Checks = Checks()
    fill: Fill = Fill()
    valid_range: tuple[float, float] | None = None
    means_use_fills_up_to: Duration = 24
    datum_epoch: tuple[Year, Year] | None = None  # the first and the last; by default the record's latest 19
    extremes: Extremes = Extremes()

    @model_validator(mode="after")
    def _consistent(self) -> Self:
        for source in (correction.source for correction in self.corrections):
            if isinstance(source, int) and source > len(self.placements):
                raise ValueError(f"a correction names a source beyond the {len(self.placements)} that there are")
            if isinstance(source, str) and not self.has_source(source):
                raise ValueError(f"a correction names the source {source!r}, and no source has that name")
        if self.valid_range and self.valid_range[0] >= self.valid_range[1]:
            raise ValueError("`valid_range` is [lowest, highest]")
        if self.datum_epoch and self.datum_epoch[0] > self.datum_epoch[1]:
            raise ValueError("`datum_epoch` is [first year, last year]")
        return self

    def departures(self) -> dict[str, Any]:
        found = super().departures() | {"fill": self.fill.departures()}
        return {key: value for key, value in found.items() if value != {}}

    @property
    def position(self) -> tuple[float, float] | None:
        return None if self.latitude is None or self.longitude is None else (self.latitude, self.longitude)

    @property
    def placements(self) -> tuple[Placement, ...]:
        """One for each source."""
        return (Placement(),)

    @property
    def source_names(self) -> list[str]:
        return []

    def has_source(self, name: str) -> bool:
        """The names of a service's several sensors are known only in a run. Each begins with that of their entry."""
        sources = zip(self.source_names, self.placements, strict=False)
        several = [f"{own} " for own, source in sources if isinstance(source, IocSource) and source.stands_for_several]
        return name in self.source_names or name.startswith(tuple(several))

    @property
    def numbered_corrections(self) -> tuple[Correction, ...]:
        """With each source that is given by its name given by its place instead."""
        places: dict[Any, int] = {name: place for place, name in enumerate(self.source_names, 1)}
        return tuple(
            each.model_copy(update={"source": places.get(each.source, each.source)}) for each in self.corrections
        )

    @property
    def names_its_neighbours(self) -> bool:
        return True


class SensorColumns(StationSettings):
    """The settings for a DataFrame. Each of its columns is a source."""

    columns: tuple[str, ...]

    @property
    def placements(self) -> tuple[Placement, ...]:
        return (Placement(),) * len(self.columns)

    @property
    def source_names(self) -> list[str]:
        return list(self.columns)


class Station(StationSettings):
    sources: tuple[Annotated[Source, Field(discriminator="kind")], ...] = Field(min_length=1)
    neighbours: tuple[Id, ...] | None = None  # by default chosen from the catalog
    drivers: tuple[Annotated[Driver, Field(discriminator="kind")], ...] = Field((), max_length=MOST_DRIVERS)
    max_age: Duration | None = None

    @model_validator(mode="after")
    def _names_differ(self) -> Self:
        [(name, count)] = Counter(self._lasting_names()).most_common(1)
        if count > 1:
            raise ValueError(f"two of its sources or drivers are both known as {name!r}: give each a `name` of its own")
        return self

    def completed(self, *, name: str | None = None, position: tuple[float, float | None] | None = None) -> Self:
        """With these where the catalog gives none."""
        latitude, longitude = position or (None, None)
        known = {"name": name, "latitude": latitude, "longitude": longitude}
        return self.model_copy(update={key: value for key, value in known.items() if getattr(self, key) is None})

    @property
    def feeds(self) -> dict[str, Source | Driver]:
        """Its sources and then its drivers, by their lasting names."""
        return dict(zip(self._lasting_names(), (*self.sources, *self.drivers), strict=True))

    @property
    def source_names(self) -> list[str]:
        return self._lasting_names()[: len(self.sources)]

    def _lasting_names(self) -> list[str]:
        """Unnamed ones that read the same files are told apart by the settings in which they differ."""
        feeds: list[Feed] = [*self.sources, *self.drivers]
        names: list[str] = []
        for feed in feeds:
            twins = [other.way_of_reading for other in feeds if not other.name and other.origin == feed.origin]
            own = feed.way_of_reading.items()
            differences = [f"{key}={value}" for key, value in own if any(twin.get(key) != value for twin in twins)]
            name = " ".join([feed.origin, *differences])
            is_repeated = twins.count(feed.way_of_reading) > 1  # with the very same values, so order does no harm
            while is_repeated and name in names:
                name += " again"
            names.append(feed.name or name)
        return names

    @property
    def placements(self) -> tuple[Placement, ...]:
        return self.sources

    @property
    def names_its_neighbours(self) -> bool:
        return self.neighbours is not None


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
    uhslc_url: Url = Field(default_factory=lambda: os.environ.get("TIDEMEND_UHSLC_URL", UHSLC_URL))
    keep_versions: int = Field(5, ge=0)
    notify: Annotated[tuple[str, ...], ONE_OR_SEVERAL] = Field((), repr=False)  # they may hold passwords

    @model_validator(mode="after")
    def _consistent(self) -> Self:
        for name, station in self.stations.items():
            for neighbour in station.neighbours or ():
                if neighbour == name or neighbour not in self.stations:
                    raise ValueError(f"{name} names {neighbour} as a neighbour, which is not another station here")
        for entries in (self.stations, self.wave_runs):
            if len({name.casefold() for name in entries}) < len(entries):
                raise ValueError("two ids differ only in case, and would be one file on macOS")
        return self
