"""One local server that acts out the IOC, NOAA, an ERDDAP, Open-Meteo and a port's own files."""

import json
import re
import threading
import time
from dataclasses import dataclass
from http.server import BaseHTTPRequestHandler, ThreadingHTTPServer
from urllib.parse import parse_qsl, unquote

import numpy as np

from tidemend import synthetic
from tidemend.records.hours import hour_of, to_times

KEY = "s3cret/+key"
NOW = int(time.time() / 3600)
NO_DATA = {"error": {"message": "No data was found. This product may not be offered at this station."}}
NO_ROWS = 'Error {\n    code=404;\n    message="Not Found: Your query produced no matching results. (nRows = 0)";\n}\n'
ZEROS = {"rad": 0, "prs": 1.5, "flt": -0.7, "bat": 12}
INFO = """\
Row Type,Variable Name,Attribute Name,Data Type,Value
attribute,NC_GLOBAL,institution,String,Port Autonome d'Écosse
attribute,NC_GLOBAL,license,String,"Free to use,\\nif you cite us."
variable,time,,double,
variable,station_id,,String,
variable,latitude,,double,
attribute,latitude,actual_range,double,"4.0, 5.0"
variable,longitude,,double,
variable,sea_level,,float,
attribute,sea_level,units,String,millimeters
variable,sea_level_qc_tests,,String,
variable,sea_level_qc_agg,,int,
"""


def pressure(hours):
    return 1013 + 6 * np.sin(hours / 41) + 4 * np.sin(hours / 17.3)


def sea(hours, sensor="rad"):
    """The same for the same time in every request."""
    noise = 0.004 * np.sin((np.round(hours * 60) % 9973) ** 2 * (1 + abs(ZEROS[sensor])))
    return (synthetic.tide().predict(hours) - (pressure(hours) - 1013) / 100 + noise + ZEROS[sensor]).round(3)


def stamps(hours, separator=" ", unit="s"):
    return [text.replace("T", separator) for text in np.datetime_as_string(to_times(hours), unit)]


@dataclass
class Asked:
    path: str
    query: str
    headers: dict

    @property
    def values(self):
        return dict(parse_qsl(self.query))


class FakeServices:
    """`fault` may answer a request in its place, with a status, a body and perhaps headers."""

    def __init__(self):
        self.fault, self.asked, self.files = None, [], {}
        self.end, self.verified_until, self.holes, self.minutes = NOW, NOW - 500, [], 10
        self.sensors = ["bat", "prs", "rad", "prs"]
        self.busy = self.most_at_once = 0
        fake, lock = self, threading.Lock()

        class Handler(BaseHTTPRequestHandler):
            def do_GET(self):
                path, _, query = self.path.partition("?")
                asked = Asked(path, query, {name.lower(): value for name, value in self.headers.items()})
                with lock:
                    fake.asked.append(asked)
                    fake.busy += 1
                    fake.most_at_once = max(fake.most_at_once, fake.busy)
                status, body, *headers = (fake.fault and fake.fault(asked)) or fake.answer(asked)
                body = body if isinstance(body, str | bytes) else json.dumps(body)
                body = body.encode("latin-1") if isinstance(body, str) else body
                with lock:
                    fake.busy -= 1
                self.send_response(status)
                for name, value in ({"Content-Length": len(body)} | dict(*headers)).items():
                    self.send_header(name, value)
                self.end_headers()
                self.wfile.write(body)

            def log_message(self, *_):
                pass

        self.server = ThreadingHTTPServer(("127.0.0.1", 0), Handler)
        self.url = f"http://127.0.0.1:{self.server.server_port}"

    def __enter__(self):
        threading.Thread(target=self.server.serve_forever, args=[0.02], daemon=True).start()
        return self

    def __exit__(self, *_):
        self.server.shutdown()
        self.server.server_close()

    def hours(self, first, last, minutes):
        """Those that have a reading. Both ends are included."""
        steps = np.arange(np.ceil(first * 60 / minutes - 1e-6), min(last, self.end) * 60 / minutes + 1e-6)
        hours = steps * minutes / 60
        for start, stop in self.holes:
            hours = hours[(hours < start) | (hours >= stop)]
        return hours

    def answer(self, asked):
        routes = {
            "/service.php": self.ioc,
            "/v2/stations/": self.ioc,
            "/api/prod/datagetter": self.noaa,
            "/mdapi/": lambda _: (200, {"stations": [{"id": "8454000", "name": "Pier", "lat": 4.001, "lng": 9.6}]}),
            "/erddap/info/gauges/": lambda _: (200, INFO),
            "/erddap/tabledap/gauges.csv": self.erddap,
            "/v1/archive": self.open_meteo,
        }
        if asked.path in self.files:
            return 200, self.files[asked.path]
        return next((route(asked) for start, route in routes.items() if asked.path.startswith(start)), (404, "No"))

    def ioc(self, asked):
        values, is_version_2 = asked.values, asked.path.startswith("/v2")
        if values.get("query") == "stationlist":
            about = {"Code": "ABCD", "Location": "Wouri", "Lat": 4, "Lon": 9.6, "lasttime": stamps([NOW])[0] + ".000"}
            others = [about | {"Code": "null", "Lat": None, "Lon": None, "sensor": "rad"}]
            others += [about | {"sensor": "enc", "lasttime": "2011-01-01 00:00:00.000"}]
            return 200, [about | {"sensor": sensor} for sensor in self.sensors] + others
        if is_version_2 and asked.headers.get("x-api-key") != KEY:
            return 403, {"message": f"The key {asked.headers.get('x-api-key')} is not valid"}
        if values.get("code", "abcd") != "abcd":
            return 200, [{"error": f"code '{values['code']}' not found"}]
        first, last, sensor = hour_of(values["timestart"]), hour_of(values["timestop"]), values["includesensors[]"]
        hours = self.hours(first, min(last, first + 720), self.minutes)[
            : int(values.get("limit", 10 if is_version_2 else 150_000))
        ]
        names = ("observation", "observation_time", "sensor_type") if is_version_2 else ("slevel", "stime", "sensor")
        rows = [
            (level, f"{stamp} ", sensor)
            for level, stamp in zip(sea(hours, sensor).tolist(), stamps(hours), strict=True)
        ]
        rows += [(-999, stamps([first + 0.01])[0], sensor)] * bool(rows)
        return 200, [dict(zip(names, row, strict=True)) for row in rows]

    def noaa(self, asked):
        values, is_hourly = asked.values, asked.values["product"] == "hourly_height"
        assert (values["datum"], values["units"], values["time_zone"]) == ("STND", "metric", "gmt")
        first, last = hour_of(values["begin_date"]), hour_of(values["end_date"])
        if last - first > 24 * (364 if is_hourly else 31):
            return 400, {"error": {"message": "Range Limit Exceeded: The size limit for this product is 31 days"}}
        hours = self.hours(first if is_hourly else max(first, hour_of("1996-01-01")), last, 60 if is_hourly else 6)
        rows = []
        for hour, stamp, level in zip(hours, stamps(hours, unit="m"), sea(hours), strict=True):
            is_verified = hour < self.verified_until
            # The first flag marks a verified level as inferred, and of a preliminary one counts outlying samples.
            flags = f"{int(hour % 500 == 0)},0" + ",0,0" * (not is_hourly)
            row = {"t": stamp, "v": f"{level + 0.02 * (not is_verified):.3f}" * int(hour % 500 != 1), "f": flags}
            rows.append(row if is_hourly else row | {"q": "v" if is_verified else "p"})
        about = {"id": values["station"], "name": "Pier", "lat": "4.0010", "lon": "9.6000"}
        return 200, {"metadata": about, "data": rows} if rows else NO_DATA

    def erddap(self, asked):
        variables, *conditions = unquote(asked.query).split("&")
        first, last = (hour_of(each[6:]) for each in conditions if re.match("time[<>]=", each))
        hours = self.hours(first, last, 60)
        stations = [0] if 'station_id="W 1"' in conditions else [0, 1]
        rows = [
            {
                "time": f"{stamp}Z",
                "sea_level": "NaN" if hour % 500 == 1 else round(1000 * level) + 300 * station,
                "sea_level_qc_agg": {2: 2, 3: 3, 4: 4}.get(hour % 500, 1),
                "latitude": 4.0 + station,
                "longitude": 350.5,
            }
            for hour, stamp, level in zip(hours, stamps(hours - hours % 2 / 3600, "T"), sea(hours), strict=True)
            for station in stations
        ]
        lines = [",".join(str(row[name]) for name in variables.split(",")) for row in rows]
        return (200, "\n".join([variables, "UTC,millimeters", *lines, ""])) if rows else (404, NO_ROWS)

    def open_meteo(self, asked):
        values = asked.values
        assert (values["models"], values["cell_selection"], values["timezone"]) == ("era5", "sea", "GMT")
        hours = np.arange(hour_of(values["start_date"]), hour_of(values["end_date"]) + 24)
        if hours[0] < hour_of("1940-01-01") or hours[-1] > time.time() / 3600 + 24:
            return 400, {"error": True, "reason": "Parameter 'end_date' is out of allowed range"}
        is_known = np.isin(hours, self.hours(hours[0], self.end - 5 * 24, 60))
        series = {
            "pressure_msl": pressure(hours),
            "wind_speed_10m": 6 + 3 * np.sin(hours / 29) + np.sin(hours / 3.1),
            "wind_direction_10m": hours * 2.3 % 360,
        }
        hourly = {name: np.where(is_known, each.round(1), None).tolist() for name, each in series.items()}
        units = {"pressure_msl": "hPa", "wind_speed_10m": "m/s" if values.get("wind_speed_unit") == "ms" else "km/h"}
        about = {"latitude": 4.0, "longitude": 9.5, "utc_offset_seconds": 0, "hourly_units": units}
        return 200, about | {"hourly": {"time": stamps(hours, "T", "m"), **hourly}}
