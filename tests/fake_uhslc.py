"""A stand-in for UHSLC's server, on loopback."""

import json
import os
from functools import partial
from http.server import SimpleHTTPRequestHandler, ThreadingHTTPServer

import numpy as np
import pandas as pd
import xarray as xr

from tidemend.records.hours import hour_of, to_times


class FakeUhslc:
    """A local server laid out like UHSLC's. `fault` may answer a request in its place."""

    def __init__(self, root):
        self.root, self.fault, self.answers = root, None, []
        fake = self

        class Handler(SimpleHTTPRequestHandler):
            def do_GET(self):
                if not (fake.fault and fake.fault(self)):
                    super().do_GET()

            def log_request(self, code="-", size="-"):
                fake.answers.append((self.path, int(code)))

            def log_error(self, *arguments):
                pass

        self.server = ThreadingHTTPServer(("127.0.0.1", 0), partial(Handler, directory=root))
        self.url = f"http://127.0.0.1:{self.server.server_port}"
        about = {"name": "Testport", "uhslc_id": 57, "country": "Congo (the)", "rq_basin": "atlantic", "unforeseen": 1}
        versions = {"a": {"end": "1990-01-01"}, "b": {"end": "2018-01-01"}, "c": {"end": "2001-01-01"}}
        about |= {"rq_versions": versions, "fd_span": {"oldest": "2018-01-01"}}
        features = [
            {"geometry": {"coordinates": [350.5, 4.0]}, "properties": about | other}
            for other in [{}, *({"uhslc_id": n, "country": "Eightland", "fd_span": {}} for n in range(101, 109))]
        ]
        features += [
            {"geometry": geometry, "properties": about | {"uhslc_id": number, "country": "Nowhere"}}
            for number, geometry in {998: None, 999: {"coordinates": [None, None]}}.items()
        ]
        self.file("data/meta.geojson").write_text(json.dumps({"features": features}))

    def file(self, path):
        (self.root / path).parent.mkdir(parents=True, exist_ok=True)
        return self.root / path

    def put(self, name, hours, level, last_research_hour=None, file_format="NETCDF4", **fields):
        tier = "fast" if name[-1].isdigit() else "rqds/atlantic"
        days = ((hours - hour_of("1800-01-01")) / 24).round(6)
        dataset = xr.Dataset(
            {"sea_level": (("record_id", "time"), [level * 1000], {"units": "millimeters"})},
            {"time": ("time", days, {"units": "days since 1800-01-01 00:00:00"})},
        )
        if last_research_hour:
            dataset["last_rq_date"] = ("record_id", [(last_research_hour - hour_of("1800-01-01")) / 24])
        for key, value in fields.items():
            dataset[key] = (("record_id", "time")[: 1 + np.ndim(value)], [value])
        path = self.file(f"data/netcdf/{tier}/hourly/{name}.nc")
        later = path.stat().st_mtime + 10 if path.exists() else None
        dataset.to_netcdf(path, format=file_format, encoding={"sea_level": {"dtype": "int16", "_FillValue": -32767}})
        os.utime(path, later and (later, later))
        return path

    def put_csv(self, name, hours, level):
        times = pd.DatetimeIndex(to_times(hours))
        table = pd.DataFrame(
            [times.year, times.month, times.day, times.hour, pd.Series(level * 1000).round().fillna(-32767)]
        )
        path = self.file(f"data/csv/{'fast' if name[-1].isdigit() else 'rqds/atlantic'}/hourly/{name}.csv")
        table.T.astype(int).to_csv(path, header=False, index=False)
        return path
