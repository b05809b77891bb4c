"""The IOC's Sea Level Station Monitoring Facility: raw readings of the world's real-time gauges."""

import json
import math
from dataclasses import dataclass
from pathlib import Path
from typing import Any
from urllib.parse import urlencode

import numpy as np
import pandas as pd

from tidemend.catalog.feeds import IocSource
from tidemend.errors import TidemendError
from tidemend.records.archived import Description, as_rows
from tidemend.records.hours import HOURS_PER_DAY, hour_of, iso, to_hours
from tidemend.records.readings import Quality
from tidemend.sources.services.months import LEVEL
from tidemend.sources.services.shape import Asker, Gauge, Position, Span, as_json, host, position, understanding
from tidemend.sources.services.windows import Answer, TooMuch, Windowed
from tidemend.sources.web import Manners

CREDIT = (
    "VLIZ and IOC, Sea Level Station Monitoring Facility, doi:10.14284/482. Not for commercial use, "
    "and not meant for long-term mean sea level"
)
_VERSION_1, _VERSION_2 = "https://www.ioc-sealevelmonitoring.org", "https://api.ioc-sealevelmonitoring.org"
_MANNERS = Manners(at_once=4, seconds_apart=0.2)  # it allows five at once
_MOST_VALUES, _MISSING = 150_000, -999
# Those that measure the level, with the ones that the facility prefers first. A deep-sea buoy's are left out.
_SENSORS = "rad ra2 ra3 prs pr1 pr2 pr3 ras flt enc enb en2 bub bub1 aqu ecs ec2 wls pwl bwl stp".split()  # noqa: SIM905
_NO_LEVELS = ("bat", "atm", "sw1", "sw2")


@dataclass(frozen=True)
class _Listed:
    name: str
    position: Position | None
    last_hours: dict[str, float]  # by sensor: of its last reading


def _read_list(path: Path) -> dict[str, _Listed]:
    """By code. The list has a row for each sensor, and some twice."""
    listed: dict[str, _Listed] = {}
    with understanding("the IOC's list of stations"):
        for row in json.loads(path.read_bytes().decode("utf-8", "replace")):
            name = ", ".join(filter(None, [row.get("Location"), row.get("country")]))
            station = listed.setdefault(row["Code"].lower(), _Listed(name, position(row["Lat"], row["Lon"]), {}))
            last = pd.to_datetime(row.get("lasttime") or "", errors="coerce", format="ISO8601")
            known = station.last_hours.get(row["sensor"], -math.inf)
            station.last_hours[row["sensor"]] = max(known, -math.inf if pd.isna(last) else hour_of(last))
    if not listed:
        raise TidemendError("the IOC's list of stations is empty")
    return listed


class Ioc(Windowed[IocSource]):
    WINDOW_HOURS = 25 * HOURS_PER_DAY  # it allows 30, and 150,000 values

    def _stations(self, url: str | None) -> dict[str, _Listed]:
        address = f"{host(url, 'TIDEMEND_IOC_URL', _VERSION_1)}/service.php?query=stationlist&showall=all"
        return self.listed(address, _read_list, _MANNERS)

    def _station(self, feed: IocSource) -> _Listed:
        if not (listed := self._stations(feed.url).get(str(feed.code).lower())):
            raise TidemendError(f"the IOC's list has no station with the code {feed.code}")
        return listed

    def sensors(self, feed: IocSource) -> list[str]:
        """Those of its station that measure the level, and have worked since the time that it asks for."""
        last_hours, since = self._station(feed).last_hours, hour_of(feed.since) if feed.since else -math.inf
        return [sensor for sensor in _SENSORS if sensor in last_hours and last_hours[sensor] >= since]

    def locate(self, feed: IocSource) -> Position | None:
        return self._station(feed).position

    def gauges(self) -> list[Gauge]:
        found = []
        for code, station in self._stations(None).items():
            if sensors := [sensor for sensor in _SENSORS if sensor in station.last_hours]:
                last = max(station.last_hours[sensor] for sensor in sensors)
                remark = f"{', '.join(sensors)}; last read {iso(last)[:10] if math.isfinite(last) else 'never'}"
                found.append(Gauge(station.name, station.position, {"kind": "ioc", "code": code}, remark))
        return found

    def ask(self, feed: IocSource, asker: Asker, span: Span) -> Answer:
        if feed.sensor in _NO_LEVELS:
            raise TidemendError(f"the sensor {feed.sensor} measures no level")
        query = {"timestart": iso(span[0])[:-1], "timestop": iso(span[1])[:-1], "includesensors[]": feed.sensor}
        code = str(feed.code).lower()
        if feed.key:
            base = host(feed.url, "TIDEMEND_IOC_URL", _VERSION_2)
            address = f"{base}/v2/stations/{code}/data?{urlencode(query | {'limit': _MOST_VALUES})}"
        else:
            base = host(feed.url, "TIDEMEND_IOC_URL", _VERSION_1)
            address = f"{base}/service.php?{urlencode({'query': 'data', 'code': code, 'format': 'json'} | query)}"
        headers = {"Accept": "application/json"} | ({"X-API-KEY": feed.key} if feed.key else {})
        rows = as_json(self.cache.web.get(address, _MANNERS, headers=headers))
        with understanding("the IOC's readings"):
            tables = {LEVEL: _readings(rows, str(feed.sensor))}
        return Answer(tables, Description(name=feed.origin, credit=CREDIT, position=self._position(feed)))

    def _position(self, feed: IocSource) -> Position | None:
        try:
            return self.locate(feed)
        except TidemendError:  # the readings can do without the list
            return None


def _readings(rows: list[dict[str, Any]], sensor: str) -> np.ndarray:
    if not isinstance(rows, list):
        raise TypeError
    if rows and "error" in rows[0]:
        raise TidemendError(f"the IOC says: {str(rows[0]['error'])[:200]}")
    if len(rows) >= _MOST_VALUES:  # it may have been cut
        raise TooMuch(f"it has over {_MOST_VALUES:,} values in a few hours")
    if not rows:
        return as_rows(np.zeros(0), np.zeros(0))
    # Version 2 has had both sets of names.
    names = {"observation": "slevel", "observation_time": "stime", "sensor_type": "sensor"}
    table = pd.DataFrame(rows).rename(columns=names)
    level = pd.to_numeric(table["slevel"], errors="coerce").to_numpy(float)
    times = pd.to_datetime(table["stime"].str.strip(), format="ISO8601", utc=True).dt.tz_localize(None)
    is_kept = np.isfinite(level) & (level != _MISSING) & (table["sensor"] == sensor) & times.notna()
    return as_rows(to_hours(times[is_kept]), level[is_kept], Quality.PROVISIONAL)
