"""ERA5's air pressure and wind from Open-Meteo, at a station's position and for the span of its readings."""

import math
from urllib.parse import urlencode

import numpy as np
import pandas as pd

from tidemend.catalog.feeds import OpenMeteoDriver
from tidemend.errors import TidemendError
from tidemend.records.archived import Description, as_rows
from tidemend.records.hours import HOURS_PER_DAY, HOURS_PER_YEAR, hour_of, iso, to_hours
from tidemend.sources.services.shape import Asker, Span, as_json, host, understanding
from tidemend.sources.services.windows import Answer, Windowed
from tidemend.sources.web import Manners, Reply

_CREDIT = "Weather data by Open-Meteo.com, https://open-meteo.com/, from Copernicus' ERA5. CC BY 4.0"
_FREE_TERMS = ", and not for commercial use"
_VARIABLES = {"pressure": "pressure_msl", "wind_speed": "wind_speed_10m", "wind_from": "wind_direction_10m"}
_UNITS = {"pressure_msl": "hPa", "wind_speed_10m": "m/s"}
_FIRST_HOUR = hour_of("1940-01-01")
_POSITION_DECIMALS = 2  # its grid has a quarter of a degree, and it need not know more


def _pause(reply: Reply, usual: float | None) -> float | None:
    return math.inf if usual and ("Hourly" in reply.words or "Daily" in reply.words) else usual


# It allows a weight of 600 a minute, and of 5,000 an hour.
_FREE = Manners(at_once=1, seconds_apart=0.11, most_weight=4500, pause=_pause)
_PAID = Manners(at_once=1, pause=_pause)


def _place(asker: Asker) -> dict[str, float]:
    if not asker.position:
        raise TidemendError("the weather is fetched for the station's position: set its `longitude`")
    latitude, longitude = asker.position
    east = (longitude + 180) % 360 - 180
    return {"latitude": round(latitude, _POSITION_DECIMALS), "longitude": round(east, _POSITION_DECIMALS)}


class OpenMeteo(Windowed[OpenMeteoDriver]):
    OVERLAP_HOURS = 10 * HOURS_PER_DAY  # ERA5 is five or six days late
    WINDOW_HOURS = 3 * HOURS_PER_YEAR // HOURS_PER_DAY * HOURS_PER_DAY

    def cache_key(self, feed: OpenMeteoDriver, asker: Asker) -> str:
        return f"{feed.url} {feed.origin} {_place(asker)}"

    def wanted(self, feed: OpenMeteoDriver, asker: Asker) -> tuple[float, float]:
        assert asker.span
        since, until = super().wanted(feed, asker)
        return max(_FIRST_HOUR, since or -math.inf, asker.span[0]), min(until, asker.span[1])

    def ask(self, feed: OpenMeteoDriver, asker: Asker, span: Span) -> Answer:
        query = _place(asker) | {
            "start_date": iso(span[0])[:10],
            "end_date": iso(span[1])[:10],
            "hourly": ",".join(_VARIABLES.values()),
            "models": "era5",  # by default another model is mixed in from 2017
            "cell_selection": "sea",
            "wind_speed_unit": "ms",
            "timezone": "GMT",
        }
        own = f"https://{'customer-' * bool(feed.key)}archive-api.open-meteo.com"
        address = f"{host(feed.url, 'TIDEMEND_OPEN_METEO_URL', own)}/v1/archive?{urlencode(query)}"
        days = (span[1] - span[0]) / HOURS_PER_DAY + 2
        weight = max(1, len(_VARIABLES) / 10 * days / 14)  # as the service counts it
        headers = {"X-Api-Key": feed.key} if feed.key else {}
        content = as_json(self.cache.web.get(address, _PAID if feed.key else _FREE, headers=headers, weight=weight))
        tables = {}
        with understanding("Open-Meteo's weather"):
            if content["utc_offset_seconds"] or not content["hourly_units"].items() >= _UNITS.items():
                raise TidemendError("the reply has another time zone, or other units, than were asked for")
            hours = to_hours(pd.to_datetime(content["hourly"]["time"], format="ISO8601"))
            for quantity, variable in _VARIABLES.items():
                values = np.array(content["hourly"][variable], float)
                tables[quantity] = as_rows(hours[np.isfinite(values)], values[np.isfinite(values)])
            cell = f"{content['latitude']:.2f}, {content['longitude']:.2f}"
        credit = f"{_CREDIT}{_FREE_TERMS * (not feed.key)}. The grid's cell is at {cell}"
        return Answer(tables, Description(name=feed.origin, credit=credit))
