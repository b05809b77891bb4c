"""Fetch from a service that answers for a span of time: what is new, then the past, and then its holes."""

import math
from contextlib import suppress
from dataclasses import dataclass
from itertools import pairwise
from pathlib import Path
from typing import ClassVar, TypeVar

import numpy as np
from filelock import FileLock
from pydantic import BaseModel

from tidemend.catalog.feeds import Served
from tidemend.disk import write_atomically
from tidemend.environment import masked
from tidemend.errors import TidemendError
from tidemend.records.archived import Description, Tables
from tidemend.records.arrays import Array
from tidemend.records.hours import HOURS_PER_DAY, HOURS_PER_YEAR, hour_of, iso, to_hours
from tidemend.records.readings import Quality
from tidemend.sources.files import digest
from tidemend.sources.services.holes import Holes
from tidemend.sources.services.months import Months
from tidemend.sources.services.shape import Asker, Fetched, Service, Span, now

S = TypeVar("S", bound=Served)
_LEAST_HOLE_HOURS, _HOLE_SPACINGS = 3, 3
_SHORTEST_HOURS = 6  # of a span that is asked for in halves


class TooMuch(TidemendError):
    """The server wants to be asked for less at a time."""


@dataclass(frozen=True)
class Answer:
    tables: Tables  # with no row for a null
    about: Description


class _Ledger(BaseModel):
    """Everything from `first` to `last` has been asked for. It is written after each request."""

    first: float
    last: float
    asked_for_last: float = 0  # when that was
    wanted_from: float
    holes: Holes = Holes()
    files: dict[str, str] = {}  # the SHA-256 of each


class Windowed(Service[S]):
    OVERLAP_HOURS: ClassVar[float] = 2 * HOURS_PER_DAY  # for late and revised values
    WINDOW_HOURS: ClassVar[float] = 30 * HOURS_PER_DAY  # the most that is asked for at once
    VERIFIES: ClassVar[bool] = False  # whether its provisional values become final

    def ask(self, feed: S, asker: Asker, span: Span) -> Answer:
        """Raises TidemendError unless the reply is whole. It may have rows outside the span."""
        raise NotImplementedError

    def window_at(self, hour: float) -> Span:
        first = hour // self.WINDOW_HOURS * self.WINDOW_HOURS
        return first, first + self.WINDOW_HOURS

    def wanted(self, feed: S, asker: Asker) -> tuple[float | None, float]:
        """The first hour, or None for a year before the first fetch; and the last."""
        return hour_of(feed.since) if feed.since else None, min(now(), hour_of(feed.until) if feed.until else math.inf)

    def cache_key(self, feed: S, asker: Asker) -> str:
        return f"{feed.url} {feed.origin} {feed.way_of_reading}"

    def fetch(self, feed: S, asker: Asker) -> Fetched:
        months = Months(self.cache.folder_for(self.cache_key(feed, asker)))
        if asker.is_offline:
            return Fetched(months.paths)
        months.folder.mkdir(parents=True, exist_ok=True)
        with FileLock(months.folder / ".fetch.lock"):
            try:
                _Fetch(self, feed, asker, months).run()
            except TidemendError as error:
                return Fetched(months.paths, (masked(f"stale: could not fetch {feed.name or feed.origin}: {error}"),))
        return Fetched(months.paths)


class _Fetch:
    """Of one source in one run."""

    def __init__(self, service: Windowed, feed: Served, asker: Asker, months: Months) -> None:
        self.service, self.feed, self.asker, self.months = service, feed, asker, months
        first, self.last = service.wanted(feed, asker)
        self.path = months.folder / "ledger.json"
        self.ledger = _loaded(self.path) or _Ledger(
            first=self.last, last=self.last, wanted_from=self.last - HOURS_PER_YEAR
        )
        self.first = self.ledger.wanted_from = self.ledger.wanted_from if first is None else first

    def run(self) -> None:
        ledger = self.ledger
        digests = {path.name: digest(path) for path in self.months.paths}
        for lost in self.months.drop_damaged(
            name for name, known in ledger.files.items() if digests.get(name) != known
        ):
            for window in self._windows(lost):
                ledger.holes.add(window[0])
        ledger.files, due = {path.name: digests[path.name] for path in self.months.paths}, ledger.holes.due()
        newer, older = self._newer(), self._pieces((self.first, ledger.first))[::-1]
        for number, span in enumerate([*newer, *older]):
            said = f"fetching {self.feed.name or self.feed.origin}, {iso(span[0])[:10]}"
            self.asker.tell(said, number / len([*newer, *older]))
            self._ask(span)
            if span[1] >= ledger.last:
                ledger.last, ledger.asked_for_last = span[1], now()
            ledger.first = min(ledger.first, span[0])
            self._note_holes(span)
        ledger.holes.ask_again(due, self._fill_hole)

    def _newer(self) -> list[Span]:
        """None on a first fetch, which goes back from the end, or if the end was long past when it was asked for."""
        ledger, overlap = self.ledger, self.service.OVERLAP_HOURS
        is_over = self.last <= ledger.last and ledger.asked_for_last - self.last > overlap
        if ledger.first == ledger.last or is_over:
            return []
        span = max(ledger.first, min(ledger.last, ledger.asked_for_last - overlap)), self.last
        return [span] if 0 < span[1] - span[0] <= self.service.WINDOW_HOURS else self._pieces(span)

    def _windows(self, span: Span) -> list[Span]:
        windows, hour = [], span[0]
        while hour < span[1]:
            windows.append(self.service.window_at(hour))
            hour = windows[-1][1]
        return windows

    def _pieces(self, span: Span) -> list[Span]:
        return [(max(first, span[0]), min(last, span[1])) for first, last in self._windows(span)]

    def _ask(self, span: Span) -> bool:
        """Whether it has brought anything new."""
        try:
            answer = self.service.ask(self.feed, self.asker, span)
        except TooMuch:
            if span[1] - span[0] < _SHORTEST_HOURS:
                raise
            return any([self._ask(half) for half in pairwise([span[0], sum(span) / 2, span[1]])])  # noqa: C419 (both)
        tables = {series: rows[_is_within(rows, span)] for series, rows in answer.tables.items()}
        return self.months.add(tables, answer.about)

    def _fill_hole(self, first_hour: int) -> bool:
        window = self.service.window_at(first_hour)
        wanting = self._wanting(window)
        is_new = bool(wanting and self._ask(wanting))
        self._note_holes(window)
        return is_new

    def _note_holes(self, span: Span) -> None:
        """In the windows that a span touches. Then write the ledger."""
        holes = self.ledger.holes
        for window in self._windows(span):
            if not self._wanting(window):
                holes.close(window[0])
            elif any(len(self._unverified(rows)) for rows in self.months.within(window)):
                holes.keep_asking(window[0])
            else:
                holes.add(window[0])
        first, last = (iso(hour)[:7] for hour in span)
        self.ledger.files |= {path.name: digest(path) for path in self.months.paths if first <= path.name[:7] <= last}
        write_atomically(self.path, self.ledger.model_dump_json())

    def _wanting(self, window: Span) -> Span | None:
        """From the first to the last of its gaps and unverified values, but for those that the overlap will cover."""
        first = max(window[0], self.first, self.ledger.first)
        last = min(window[1], self.last, self.ledger.asked_for_last - self.service.OVERLAP_HOURS)
        if last - first <= _LEAST_HOLE_HOURS:
            return None
        if not (every := self.months.within((first, last))):
            return first, last
        edges: list[float] = []
        for rows in every:
            hours = np.r_[first, to_hours(rows["time"]), last]
            widest = max(_LEAST_HOLE_HOURS, _HOLE_SPACINGS * np.median(np.diff(hours)) if len(rows) > 2 else 0)
            gaps = np.flatnonzero(np.diff(hours) > widest)
            edges += [*hours[gaps], *hours[gaps + 1], *self._unverified(rows)]
        return (min(edges), max(edges)) if edges else None

    def _unverified(self, rows: Array) -> Array:
        is_unverified = np.isin(rows["quality"], [Quality.PROVISIONAL, Quality.DOUBTFUL]) & self.service.VERIFIES
        return to_hours(rows["time"][is_unverified])


def _loaded(path: Path) -> _Ledger | None:
    with suppress(OSError, ValueError):
        return _Ledger.model_validate_json(path.read_bytes())
    return None


def _is_within(rows: Array, span: Span) -> Array:
    """Whole days are asked for of some services, and a row on a span's end is in both."""
    hours = to_hours(rows["time"])
    return (hours >= math.floor(span[0])) & (hours <= math.ceil(span[1]))
