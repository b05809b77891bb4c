"""Spans that a server had nothing for, or nothing final. "No data" proves nothing, so each is asked for again."""

from collections.abc import Callable

from pydantic import BaseModel

from tidemend.records.hours import HOURS_PER_DAY, HOURS_PER_YEAR
from tidemend.sources.services.shape import now


class Holes(BaseModel):
    """By the first hour of each: how often it has been asked for again in vain, and when it is next due."""

    waiting: dict[int, tuple[int, float]] = {}

    def add(self, first_hour: float) -> None:
        self.waiting.setdefault(int(first_hour), (0, now()))

    def close(self, first_hour: float) -> None:
        self.waiting.pop(int(first_hour), None)

    def keep_asking(self, first_hour: float) -> None:
        """For one that is sure to change, however long that takes."""
        self.waiting[int(first_hour)] = (0, now())

    def due(self) -> list[int]:
        """Those that have waited longest first. Of those that came together, the newest."""
        due = [first for first, (_, hour) in self.waiting.items() if hour <= now()]
        return sorted(due, key=lambda first: (self.waiting[first][1] // HOURS_PER_DAY, self.waiting[first][0], -first))

    def ask_again(self, due: list[int], ask: Callable[[int], bool]) -> None:
        """For one after another, until one brings nothing new. After each time a hole waits twice as long."""
        for first in (first for first in due if first in self.waiting):
            tries = self.waiting[first][0]
            self.waiting[first] = (tries + 1, now() + min(HOURS_PER_DAY * 2**tries, HOURS_PER_YEAR))
            if not ask(first):
                return
