"""NOAA's CO-OPS service: six-minute levels on the station's own zero, and hourly ones before 1996."""

import json
import math
from pathlib import Path
from urllib.parse import urlencode

import httpx
import numpy as np
import pandas as pd

from tidemend.catalog.feeds import NoaaSource
from tidemend.errors import TidemendError
from tidemend.records.archived import Description, as_rows
from tidemend.records.hours import HOURS_PER_DAY, hour_of, to_hours, to_time
from tidemend.sources.providers.noaa_json import CREDIT, is_level, level_verdict
from tidemend.sources.services.months import LEVEL
from tidemend.sources.services.shape import Asker, Gauge, Position, Span, as_json, host, position, understanding
from tidemend.sources.services.windows import Answer, TooMuch, Windowed
from tidemend.sources.web import Manners, Reply

_HOST = "https://api.tidesandcurrents.noaa.gov"
_SIX_MINUTES_FROM = hour_of("1996-01-01")
_HOURLY_WINDOW_HOURS = 360 * HOURS_PER_DAY  # a whole year has been refused


def _pause(reply: Reply, usual: float | None) -> float | None:
    return math.inf if reply.status == httpx.codes.FORBIDDEN else usual  # it has blocked this address


_MANNERS = Manners(seconds_apart=0.5, pause=_pause)


def _read_list(path: Path) -> dict[str, Gauge]:
    with understanding("NOAA's list of stations"):
        return {
            each["id"]: Gauge(
                ", ".join(filter(None, [each["name"], each.get("state")])),
                position(each["lat"], each["lng"]),
                {"kind": "noaa", "id": each["id"]},
            )
            for each in json.loads(path.read_bytes())["stations"]
        }


class Noaa(Windowed[NoaaSource]):
    VERIFIES = True

    def _stations(self, url: str | None) -> dict[str, Gauge]:
        base = host(url, "TIDEMEND_NOAA_URL", _HOST)
        return self.listed(f"{base}/mdapi/prod/webapi/stations.json?type=waterlevels", _read_list, _MANNERS)

    def locate(self, feed: NoaaSource) -> Position | None:
        gauge = self._stations(feed.url).get(str(feed.id))
        return gauge.position if gauge else None

    def gauges(self) -> list[Gauge]:
        return list(self._stations(None).values())

    def window_at(self, hour: float) -> Span:
        """No window reaches across the start of the six-minute levels."""
        length = self.WINDOW_HOURS if hour >= _SIX_MINUTES_FROM else _HOURLY_WINDOW_HOURS
        first = _SIX_MINUTES_FROM + (hour - _SIX_MINUTES_FROM) // length * length
        return first, first + length

    def ask(self, feed: NoaaSource, asker: Asker, span: Span) -> Answer:
        begin, end = (f"{pd.Timestamp(to_time(hour)):%Y%m%d %H:%M}" for hour in span)
        query = {
            "station": feed.id,
            "product": "water_level" if span[0] >= _SIX_MINUTES_FROM else "hourly_height",
            "begin_date": begin,
            "end_date": end,
            "datum": "STND",
            "units": "metric",
            "time_zone": "gmt",
            "format": "json",
            "application": "tidemend",
        }
        base = host(feed.url, "TIDEMEND_NOAA_URL", _HOST)
        reply = self.cache.web.get(f"{base}/api/prod/datagetter?{urlencode(query)}", _MANNERS)
        if b"Range Limit Exceeded" in reply.body:
            raise TooMuch(str(reply))
        content = as_json(reply)
        with understanding("NOAA's levels"):
            return _answer(content, feed)


def _answer(content: dict, feed: NoaaSource) -> Answer:
    about = Description(name=feed.origin, credit=CREDIT)
    if "error" in content:
        if "No data was found" in (message := content["error"]["message"]):
            return Answer({}, about)
        raise TidemendError(f"NOAA says: {message[:200]}")
    station, rows = content["metadata"], [row for row in content["data"] if row["v"]]
    if station["id"] != feed.id or not all(map(is_level, rows)):
        raise TidemendError(f"the reply does not hold the levels of station {feed.id}")
    hours = to_hours(pd.to_datetime([row["t"] for row in rows], format="ISO8601"))
    levels, verdicts = np.array([row["v"] for row in rows], float), np.array(list(map(level_verdict, rows)), int)
    is_kept = np.isfinite(levels) & (hours < _SIX_MINUTES_FROM if rows and "q" not in rows[0] else True)
    about = about.model_copy(update={"position": position(station["lat"], station["lon"])})
    return Answer({LEVEL: as_rows(hours[is_kept], levels[is_kept], verdicts[is_kept])}, about)
