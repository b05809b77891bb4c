"""Readings and driver values as the archive holds them: rows, in series, by source."""

from collections.abc import Sequence
from dataclasses import dataclass, field
from enum import IntEnum
from typing import Any, Literal

import numpy as np
from pydantic import BaseModel, Field

from tidemend.records.arrays import Array
from tidemend.records.hours import SECONDS_PER_HOUR, iso, to_hours
from tidemend.records.readings import Identity, Quality, Readings

# Part of the store's format; docs/archive.md describes each field.
ROW = np.dtype(
    [
        ("time", "<M8[ms]"),
        ("value", "<f8"),
        ("quality", "u1"),
        ("state", "u1"),
        ("arrived", "<M8[s]"),
        ("revised_by", "<f8"),
    ]
)
EVER = -(10**7)  # an hour before any reading
NO_ROWS = np.zeros(0, ROW)
Tables = dict[str, Array]  # a source's rows by series, each sorted, and with one row for a time
Parts = dict[str, list[str]]  # by series, the SHA-256 of each file of rows. A later one goes before an earlier one
Hashes = tuple[tuple[str, str], ...]  # each file's name and SHA-256


class State(IntEnum):
    """What has become of a reading. The values are part of the store's format."""

    IN_FILES = 0
    LEFT_FILES = 1  # only the archive holds it
    SUPERSEDED = 2  # it has come again under another time or in another series, or is no longer read as a value


class Description(BaseModel, frozen=True):
    """What a series' files say besides their values. `Readings` explains the fields."""

    name: str
    datum: str | None = None
    untied: tuple[tuple[float, float], ...] = ()
    position: tuple[float, float] | None = None
    credit: str | None = None
    identity: Identity = ()
    is_datum_doubted: bool = False
    moved_hours: float | None = None  # none if it was read by a release that took every stamp as it stood
    notes: tuple[str, ...] = ()
    warnings: tuple[str, ...] = ()


@dataclass(frozen=True)
class Delivery:
    """What a source or a driver gave on one occasion."""

    files: Hashes = ()
    tables: Tables = field(default_factory=dict)
    descriptions: dict[str, Description] = field(default_factory=dict)  # by series, in order of precedence
    problem: str = ""  # why some or all of its files could not be read
    # The first and last hours of the spans that its tables are of, unless they are of all its files.
    # Elsewhere the files are as they were at the last delivery that was used.
    spans: Sequence[tuple[float, float]] | None = None


class Batch(BaseModel):
    """The rows that one delivery added."""

    tables: Parts
    files: list[str]  # the names of those that were new or had changed
    use: Literal["used", "waiting", "unused"] = "used"
    # The first hour at which it changes a reading in use; none if it only says which have left the files.
    changed_from: int | None = EVER
    count: int = 0  # of a used one: how many used batches its source had with it
    seal: str = ""  # of a used one: a hash of all those


class Extent(BaseModel, frozen=True):
    """How many times there are, and the hours of the first and the last."""

    count: int
    first: float
    last: float

    @staticmethod
    def of(times: Array) -> "Extent":
        first, last = to_hours([times.min(), times.max()])
        return Extent(count=len(times), first=first, last=last)

    @staticmethod
    def of_all(extents: Sequence["Extent"]) -> "Extent":
        """They must share no time."""
        first, last = min(each.first for each in extents), max(each.last for each in extents)
        return Extent(count=sum(each.count for each in extents), first=first, last=last)

    def text(self, what: str = "reading") -> str:
        """Such as "48 reading(s) from ... to ..."."""
        return f"{self.count:,} {what}(s) from {iso(self.first)} to {iso(self.last)}"


class Block(BaseModel):
    """What the used batches hold of one span of time, and enough about it that it seldom has to be read."""

    tables: Parts
    extent: Extent  # of the newest row of each series and time
    series: list[str]  # that have rows in use. The fields below are of those rows
    has_observations: bool
    has_revisions: bool
    lead_hours: float  # the most by which one is dated after its arrival
    kept: Extent | None  # of those that only the archive holds
    keeps_provisional: bool
    in_files: str  # a hash of those that the files hold, or nothing if there are none

    @property
    def depth(self) -> int:
        return max(map(len, self.tables.values()))


class ArchivedSource(BaseModel):
    """A source or a driver in the archive's index. The settings and files are those of the last delivery in use."""

    name: str
    is_driver: bool
    standing: Literal["new", "listed", "unlisted"] = "new"  # in the catalog entry that was last accepted
    origin: str = ""
    way_of_reading: dict[str, Any] = Field(default_factory=dict)
    method_version: int = 0  # of the code that read it
    files: Hashes = ()
    descriptions: dict[str, Description] = Field(default_factory=dict)  # of the series in use
    pages: list[str] = Field(default_factory=list)  # the SHA-256 of each file that lists older batches
    batches: list[Batch] = Field(default_factory=list)  # the latest, with the last used one and all that wait
    blocks: list[Block] = Field(default_factory=list)  # in time order. No two overlap

    @property
    def in_use(self) -> list[Batch]:
        """The latest of its used batches."""
        return [batch for batch in self.batches if batch.use == "used"]


def as_rows(hours: Array, values: Array, quality: Array | Quality = Quality.FINAL) -> Array:
    """Rows for values that arrive now."""
    rows = np.zeros(len(hours), ROW)
    rows["time"] = np.round(np.asarray(hours, float) * SECONDS_PER_HOUR * 1000).astype(np.int64)
    rows["value"] = values
    rows["quality"] = quality
    rows["arrived"] = np.datetime64("now")
    return newest([rows])


def as_readings(rows: Array, description: Description | None = None) -> Readings:
    hours = to_hours(rows["time"])
    about = vars(description or Description(name=""))
    return Readings(
        hours=hours,
        level=rows["value"].copy(),
        quality=rows["quality"].copy(),
        kept_hours=hours[rows["state"] == State.LEFT_FILES],
        **about,
    )


def newest(tables: Sequence[Array]) -> Array:
    """For each time, the row of the last table that has one."""
    rows = np.concatenate([NO_ROWS, *tables])
    if (np.diff(rows["time"]) > np.timedelta64(0)).all():
        return rows
    rows = rows[np.argsort(rows["time"], kind="stable")]
    is_last = np.r_[rows["time"][1:] != rows["time"][:-1], True]
    return rows[is_last]


def overlaid(*layers: Tables) -> Tables:
    """For each series and time, the row of the last layer that has one."""
    names = dict.fromkeys(name for layer in layers for name in layer)
    return {name: newest([layer[name] for layer in layers if name in layer]) for name in names}


def in_use(tables: Tables) -> Tables:
    """Without the superseded rows, and without the series that have no others."""
    current = {name: rows[rows["state"] != State.SUPERSEDED] for name, rows in tables.items()}
    return {name: rows for name, rows in current.items() if len(rows)}


def first_change(archived: Tables, rows: Tables) -> int | None:
    """The first hour at which some new `rows` make a difference to the readings in use."""
    hours = []
    for series, new in rows.items():
        old = np.r_[archived.get(series, NO_ROWS), np.zeros(1, ROW)]
        old = old[np.searchsorted(old["time"][:-1], new["time"])]
        is_same = (old["time"] == new["time"]) & (old["value"] == new["value"]) & (old["quality"] == new["quality"])
        is_same &= (old["state"] == State.SUPERSEDED) == (new["state"] == State.SUPERSEDED)
        hours += np.floor(to_hours(new["time"][~is_same][:1])).tolist()
    return int(min(hours)) if hours else None


def only_archived(tables: Tables) -> Array:
    """The times of the rows that the files no longer hold."""
    rows = np.concatenate([NO_ROWS, *tables.values()])
    return np.unique(rows["time"][rows["state"] == State.LEFT_FILES])


def overlap(first: Array, last: Array, spans: Sequence[tuple[float, float]]) -> Array:
    """Which of the stretches from `first` to `last` meet one of the `spans`. All include their ends."""
    starts, ends = np.array([(-np.inf, np.nan), *sorted(spans)]).T
    return np.fmax.accumulate(ends)[np.searchsorted(starts, last, side="right") - 1] >= first


def counted(times: Array, what: str = "reading") -> str:
    return Extent.of(times).text(what)
