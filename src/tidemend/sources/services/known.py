"""The services, by the `kind` that a catalog gives them. A further one is a module beside this, and a line here."""

from contextlib import suppress
from typing import Any

from tidemend.catalog.entries import Station
from tidemend.catalog.feeds import Feed
from tidemend.errors import TidemendError
from tidemend.sources.download import Cache
from tidemend.sources.services.erddap import Erddap
from tidemend.sources.services.files_by_url import FilesByUrl
from tidemend.sources.services.ioc import Ioc
from tidemend.sources.services.noaa import Noaa
from tidemend.sources.services.open_meteo import OpenMeteo
from tidemend.sources.services.shape import Position, Service
from tidemend.sources.uhslc.server import Uhslc


class Services:
    """Those of one run. They share a cache, and so the limits of each host."""

    def __init__(self, cache: Cache, uhslc_url: str) -> None:
        self.uhslc, self.ioc = Uhslc(uhslc_url, cache), Ioc(cache)
        self.by_kind: dict[str, Service[Any]] = {
            "uhslc": self.uhslc,
            "ioc": self.ioc,
            "noaa": Noaa(cache),
            "erddap": Erddap(cache),
            "table": FilesByUrl(cache),
            "open_meteo": OpenMeteo(cache),
        }

    def of(self, feed: Feed) -> Service[Any]:
        return self.by_kind[feed.kind]

    def position_of(self, station: Station) -> Position | None:
        """The catalog's, or else the first that one of its services gives."""
        if station.position:
            return station.position
        for source in (source for source in station.sources if source.is_fetched):
            with suppress(TidemendError, OSError):  # its own turn will tell of that
                if found := self.of(source).locate(source):
                    return found
        return None
