"""A few rows of a file, which stand for it while it does not change.

Files are merged by one routine, whether they come whole or as excerpts. So an excerpt has every row that this routine
would remark on: those that are repeated or dated in the future, and those that show where the long gaps are.
"""

import time
from collections.abc import Sequence
from dataclasses import dataclass

import numpy as np
import pandas as pd
from pydantic import BaseModel

from tidemend.records.archived import Description
from tidemend.records.arrays import Array
from tidemend.records.drivers import DriverReadings, Quantity
from tidemend.records.hours import SECONDS_PER_HOUR
from tidemend.records.readings import Readings
from tidemend.records.spans import clusters
from tidemend.sources.growth import Ending
from tidemend.sources.merging import STRAY_GAP_HOURS, FileRows, record_proper

Part = FileRows | DriverReadings
Span = tuple[float, float]  # the first and the last hour
_MOST_ROWS = 10_000  # a file that needs more is parsed instead
_SECOND = 1 / SECONDS_PER_HOUR


class Excerpt(BaseModel):
    """Of one series of a file."""

    quantity: Quantity | None = None  # none for levels
    description: Description
    hours: list[float]
    values: list[float]
    quality: list[int] = []
    lines: list[int] = []
    omitted: int = 0  # how many other rows there are
    counts: dict[str, int] = {}

    def as_part(self) -> Part:
        about, hours, values = self.description, np.array(self.hours), np.array(self.values)
        if self.quantity is None:
            readings = Readings(hours=hours, level=values, quality=np.array(self.quality, np.uint8), **vars(about))
            return FileRows(readings, np.array(self.lines, int), self.omitted, self.counts)
        return DriverReadings(
            about.name,
            {self.quantity: pd.Series(values, hours)},
            about.warnings,
            credit=about.credit,
            identity=about.identity,
            moved_hours={} if about.moved_hours is None else {self.quantity: about.moved_hours},
        )


class KnownFile(BaseModel):
    """A file as it was when it was last parsed."""

    digest: str
    spans: list[Span]  # of its rows
    excerpts: list[Excerpt]  # none if it must be parsed each time
    ending: Ending | None = None  # if it is long, so that new lines can be read without it


@dataclass(frozen=True)
class Survey:
    """What matters to the excerpts of the times of all a source's files together."""

    repeated: Array
    proper: Span  # readings outside it may be left out as strays, which depends on all the others

    @staticmethod
    def of(parts: Sequence[Part]) -> "Survey":
        levels = [part.readings.hours for part in parts if isinstance(part, FileRows)]
        if not levels:
            return Survey(np.zeros(0), (-np.inf, np.inf))
        hours = np.sort(np.concatenate(levels))
        return Survey(hours[1:][np.diff(hours) == 0], record_proper(hours))

    def may_have_strays(self, spans: Sequence[Span]) -> bool:
        return any(last < self.proper[0] or first > self.proper[1] for first, last in spans)

    def known_file(self, digest: str, parts: Sequence[Part], ending: Ending | None) -> KnownFile:
        spans = spans_of(parts)
        excerpts = [excerpt for part in parts for excerpt in self._excerpts(part)]
        is_enough = all(len(each.hours) <= _MOST_ROWS for each in excerpts) and not self.may_have_strays(spans)
        is_enough &= all(part.series for part in parts if isinstance(part, DriverReadings))
        return KnownFile(digest=digest, spans=spans, excerpts=excerpts if is_enough else [], ending=ending)

    def _excerpts(self, part: Part) -> list[Excerpt]:
        if isinstance(part, DriverReadings):
            return [_of_driver(part, quantity) for quantity in part.series]
        hours = part.readings.hours
        is_repeated = np.searchsorted(self.repeated, hours, "right") > np.searchsorted(self.repeated, hours)
        chosen = _is_at_an_edge(hours) | is_repeated | (hours > time.time() / SECONDS_PER_HOUR)
        readings = part.readings.part(chosen)
        excerpt = Excerpt(
            description=Description(**vars(readings)),
            hours=readings.hours.tolist(),
            values=readings.level.tolist(),
            quality=readings.quality.tolist(),
            lines=part.lines[chosen].tolist(),
            omitted=part.omitted + int((~chosen).sum()),
            counts=dict(part.counts),
        )
        return [excerpt]


def spans_of(parts: Sequence[Part]) -> list[Span]:
    """The stretches that their rows cover, with a second to spare for the rounding of times."""
    every: list[Array] = [np.zeros(0)]
    for part in parts:
        every += [part.readings.hours] if isinstance(part, FileRows) else [s.index.values for s in part.series.values()]
    stretches = clusters(np.sort(np.concatenate(every)), STRAY_GAP_HOURS)
    return [(hours[0] - _SECOND, hours[-1] + _SECOND) for hours in stretches]


def _of_driver(part: DriverReadings, quantity: Quantity) -> Excerpt:
    series = part.series[quantity]
    series = series[_is_at_an_edge(series.index.to_numpy(float))]
    description = Description(**vars(part) | {"moved_hours": part.moved_hours.get(quantity)})
    return Excerpt(quantity=quantity, description=description, hours=series.index.tolist(), values=series.tolist())


def _is_at_an_edge(hours: Array) -> Array:
    """The first two and the last two of each month. They have the long gaps and the spacing of them all."""
    order = np.argsort(hours, kind="stable")
    months = np.pad(hours[order] // (STRAY_GAP_HOURS / 2), 2, constant_values=np.nan)
    is_at_edge = np.zeros(len(hours), bool)
    is_at_edge[order] = months[:-4] != months[4:]
    return is_at_edge
