"""The one shape of every service: give what is new, say where a gauge is, and list the gauges."""

import json
import os
import time
from collections.abc import Callable, Iterator
from contextlib import contextmanager
from dataclasses import dataclass
from pathlib import Path
from typing import Any, Generic, TypeVar

import httpx

from tidemend.catalog.feeds import Feed
from tidemend.errors import TidemendError
from tidemend.records.hours import HOURS_PER_WEEK, SECONDS_PER_HOUR
from tidemend.sources.download import Cache
from tidemend.sources.web import Manners, Reply

T = TypeVar("T")
F = TypeVar("F", bound=Feed)
Position = tuple[float, float]  # latitude, longitude
Span = tuple[float, float]  # in hours


@dataclass(frozen=True)
class Asker:
    """What a service is told of the station that it fetches for."""

    position: Position | None = None
    span: Span | None = None  # of its readings
    tell: Callable[[str, float], None] = lambda doing, share: None
    is_offline: bool = False  # it wants only what the cache has


@dataclass(frozen=True)
class Fetched:
    """All of a source's files in the cache, in the order of their times."""

    paths: tuple[Path, ...] = ()
    warnings: tuple[str, ...] = ()


@dataclass(frozen=True)
class Gauge:
    """One that a service lists."""

    name: str
    position: Position | None
    entry: dict[str, Any]  # its source in a catalog
    remark: str = ""


class Service(Generic[F]):
    """One serves all the stations of a run, from several threads."""

    def __init__(self, cache: Cache) -> None:
        self.cache = cache
        self._lists: dict[str, Any] = {}  # by address: what was read, or the error

    def listed(self, address: str, read: Callable[[Path], T], manners: Manners) -> T:
        """A list of stations, or other metadata. It is read once in a run, and fetched at most once a week."""
        if address not in self._lists:
            try:
                download = self.cache.fetch(address, read, manners, unless_since=now() - HOURS_PER_WEEK)
                self._lists[address] = read(download.path)
            except TidemendError as error:
                self._lists[address] = error
        if isinstance(found := self._lists[address], TidemendError):
            raise TidemendError(str(found))
        return found

    def fetch(self, feed: F, asker: Asker) -> Fetched:
        """A failure costs nothing that is in the cache, and is told as a warning. It may raise if there is nothing."""
        raise NotImplementedError

    def locate(self, feed: F) -> Position | None:
        return None

    def gauges(self) -> list[Gauge]:
        return []


def now() -> float:
    return time.time() / SECONDS_PER_HOUR


def host(given: str | None, variable: str, own: str) -> str:
    """The scheme and host to ask: the catalog's, the environment's, or the service's own."""
    return (given or os.environ.get(variable) or own).rstrip("/")


def position(latitude: Any, longitude: Any) -> Position | None:
    if latitude in (None, "") or longitude in (None, ""):
        return None
    north, east = float(latitude), round((float(longitude) + 180) % 360 - 180, 6)
    return (north, east) if abs(north) <= 90 and abs(east) <= 180 else None


@contextmanager
def understanding(what: str) -> Iterator[None]:
    """Within it, a reply of another shape than the service documents is a TidemendError."""
    try:
        yield
    except (ValueError, LookupError, TypeError, AttributeError, OverflowError, RecursionError) as error:
        raise TidemendError(f"the reply is cut off, or is not {what} ({type(error).__name__})") from None


def as_json(reply: Reply) -> Any:
    if reply.status != httpx.codes.OK:
        raise TidemendError(str(reply))
    try:
        return json.loads(reply.body.decode("utf-8", "replace"))
    except (ValueError, RecursionError):
        raise TidemendError(f"the reply is cut off, or is no JSON ({reply})") from None
