"""A table's files on a web server: one that grows or rolls, or one for each year, month or day."""

from contextlib import suppress
from functools import partial
from pathlib import Path

import numpy as np
from filelock import FileLock

from tidemend.catalog.feeds import TableSource
from tidemend.disk import write_atomically
from tidemend.errors import TidemendError
from tidemend.records.hours import HOURS_PER_DAY, HOURS_PER_WEEK, SECONDS_PER_HOUR, hour_of, to_hours, to_time
from tidemend.sources.download import NotFound
from tidemend.sources.files import read_file
from tidemend.sources.formats import read_levels
from tidemend.sources.services.holes import Holes
from tidemend.sources.services.shape import Asker, Fetched, Service, now

# By NumPy's unit of a file's period: how long after that it may still change.
_SETTLING_HOURS = {"D": HOURS_PER_DAY / 2, "M": 3 * HOURS_PER_DAY, "Y": HOURS_PER_WEEK}
_MOST_FAILURES = 3  # of a source's files in a run. The others then wait for the next


def _check(feed: TableSource, path: Path) -> None:
    read_levels(read_file(path), feed)


class FilesByUrl(Service[TableSource]):
    def fetch(self, feed: TableSource, asker: Asker) -> Fetched:
        if not feed.since or "{year}" not in str(feed.url):
            download = self.cache.fetch(str(feed.url), partial(_check, feed))
            return Fetched((download.path,), tuple(filter(None, [download.stale])))
        ledger = self.cache.folder_for(str(feed.url)) / "holes.json"
        ledger.parent.mkdir(parents=True, exist_ok=True)
        with FileLock(ledger.with_name(".fetch.lock")):
            return _Periods(self, feed, asker, ledger).fetched()


class _Periods:
    def __init__(self, service: FilesByUrl, feed: TableSource, asker: Asker, ledger: Path) -> None:
        self.cache, self.feed, self.asker, self.ledger = service.cache, feed, asker, ledger
        self.holes, self.warnings = Holes(), list[str]()
        with suppress(OSError, ValueError):
            self.holes = Holes.model_validate_json(ledger.read_bytes())
        self.unit = "D" if "{day}" in str(feed.url) else "M" if "{month}" in str(feed.url) else "Y"
        last = min(now(), hour_of(feed.until) - 1 / SECONDS_PER_HOUR) if feed.until else now()
        first_period, last_period = (to_time(hour).astype(f"M8[{self.unit}]") for hour in (hour_of(feed.since), last))
        self.periods = {int(to_hours(period)): period for period in np.arange(first_period, last_period + 1)}

    def fetched(self) -> Fetched:
        due = [first for first in self.holes.due() if first in self.periods]
        others = [first for first in reversed(self.periods) if first not in self.holes.waiting]
        for number, first in enumerate(others):
            if len(self.warnings) < _MOST_FAILURES:
                self.asker.tell(f"fetching {self.feed.name or 'files'}, {self.periods[first]}", number / len(others))
                self._fetch(first)
        if not self.warnings:
            self.holes.ask_again(due, self._fetch)
        write_atomically(self.ledger, self.holes.model_dump_json())
        paths = tuple(path for first in self.periods if (path := self.cache.path(self._url(first))).exists())
        return Fetched(paths, tuple(self.warnings))

    def _url(self, first: int) -> str:
        url = str(self.feed.url)
        for word, digits in zip(("year", "month", "day"), str(self.periods[first]).split("-"), strict=False):
            url = url.replace(f"{{{word}}}", digits)
        return url

    def _fetch(self, first: int) -> bool:
        """Whether the server has that file. It is not asked for one that was whole when it was fetched."""
        settled = float(to_hours(self.periods[first] + 1)) + _SETTLING_HOURS[self.unit]
        try:
            download = self.cache.fetch(self._url(first), partial(_check, self.feed), unless_since=settled)
        except NotFound:
            if now() > settled:
                self.holes.add(first)
            return False
        except TidemendError as error:
            self.warnings.append(f"stale: {error}")
            return False
        self.holes.close(first)
        if download.stale and not (download.is_withdrawn and now() > settled):
            self.warnings.append(download.stale)
        elif download.stale:  # the server keeps only its latest files
            self.holes.add(first)
        return not download.stale
