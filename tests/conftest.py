import json
import os
import shutil
import subprocess
import sys
import threading
from contextlib import suppress
from functools import partial
from http.server import SimpleHTTPRequestHandler, ThreadingHTTPServer
from pathlib import Path
from types import SimpleNamespace

import pandas as pd
import pytest
import xarray as xr
from hypothesis import settings
from support import cli, wait_for

from tidemend.flows.server import prefect_server
from tidemend.series import hour_of, to_times

settings.register_profile("seeded", derandomize=True, max_examples=40, deadline=None, database=None)
settings.load_profile("seeded")
os.environ.pop("PREFECT_API_URL", None)  # tests never write to a developer's own server
PLAIN_ENVIRONMENT = dict(os.environ)


@pytest.fixture(scope="session")
def shared():
    path = Path(__file__).resolve().parents[2] / "shared" / "data"
    if not path.is_dir():
        pytest.skip("the real records in ../shared are not here")
    return path


@pytest.fixture
def plain_environment():
    """Without the Prefect server that other tests share."""
    return dict(PLAIN_ENVIRONMENT)


@pytest.fixture(scope="session")
def api(tmp_path_factory):
    """A real Prefect server. Nothing may import Prefect before this has set its address."""
    assert "prefect" not in sys.modules
    with prefect_server(tmp_path_factory.mktemp("server") / "store") as url:
        yield url


@pytest.fixture(scope="session")
def dask_address(api, tmp_path_factory):
    """A scheduler and two workers, started apart from tidemend as an operator would."""
    folder = tmp_path_factory.mktemp("dask")
    dask = [str(Path(sys.executable).with_name("dask"))]
    common = ["--host", "127.0.0.1", "--scheduler-file", str(folder / "at.json"), "--no-dashboard"]
    common += ["--dashboard-address", "127.0.0.1:0"]
    commands = [
        [*dask, "scheduler", "--port", "0", *common],
        [*dask, "worker", "--nworkers=2", "--nthreads=1", *common],
    ]
    with (folder / "log").open("w") as log:
        processes = [subprocess.Popen(command, stdout=log, stderr=log, cwd=folder) for command in commands]
    try:
        text = wait_for(lambda: (folder / "at.json").exists() and (folder / "at.json").read_text())
        yield json.loads(text)["address"]
    finally:
        for process in reversed(processes):
            process.terminate()
            process.wait()


@pytest.fixture
def run(dask_address, tmp_path):
    """Run the flow on tmp_path's catalog, and return the outcomes by id."""
    from tidemend.flows.pipeline import EntriesFailed, pipeline
    from tidemend.flows.progress import listener

    def run(**parameters):
        outcomes = {}
        listener.set(lambda label, doing, share, outcome: outcomes.update({label: outcome} if outcome else {}))
        defaults = {
            "catalog": str(tmp_path / "catalog.yaml"),
            "store": str(tmp_path / "store"),
            "dask_address": dask_address,
        }
        with suppress(EntriesFailed):
            pipeline(**defaults | parameters)
        return outcomes

    return run


@pytest.fixture(scope="session")
def demo(tmp_path_factory):
    """The demo as a new user runs it, with a Prefect server of its own."""
    folder = tmp_path_factory.mktemp("demo")
    done = cli("demo", cwd=folder, env=PLAIN_ENVIRONMENT)
    assert done.returncode == 0, done.stdout + done.stderr
    return SimpleNamespace(
        folder=folder / "demo", store=folder / "demo" / "store", output=done.stdout, errors=done.stderr
    )


@pytest.fixture
def page():
    from playwright.sync_api import sync_playwright

    chromium = shutil.which("chromium") or shutil.which("chromium-browser") or shutil.which("google-chrome")
    if not chromium:
        pytest.skip("no Chromium on the PATH")
    with sync_playwright() as playwright:
        browser = playwright.chromium.launch(executable_path=chromium)
        page = browser.new_page(viewport={"width": 1280, "height": 1000})
        # Whatever a page asks of another host is refused here.
        page.route(
            lambda url: url.startswith("http") and not url.startswith("http://127.0.0.1:"), lambda route: route.abort()
        )
        yield page
        browser.close()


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
        about |= {"rq_versions": {"a": {}, "b": {}}, "fd_span": {"oldest": "2018-01-01"}}
        feature = {"geometry": {"coordinates": [350.5, 4.0]}, "properties": about}
        self.file("data/meta.geojson").write_text(json.dumps({"features": [feature]}))

    def file(self, path):
        (self.root / path).parent.mkdir(parents=True, exist_ok=True)
        return self.root / path

    def put(self, name, hours, level, last_research_hour=None, file_format="NETCDF4"):
        tier = "fast" if name[-1].isdigit() else "rqds/atlantic"
        days = ((hours - hour_of("1800-01-01")) / 24).round(6)
        dataset = xr.Dataset(
            {"sea_level": (("record_id", "time"), [level * 1000], {"units": "millimeters"})},
            {"time": ("time", days, {"units": "days since 1800-01-01 00:00:00"})},
        )
        if last_research_hour:
            dataset["last_rq_date"] = ("record_id", [(last_research_hour - hour_of("1800-01-01")) / 24])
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


@pytest.fixture
def uhslc(tmp_path):
    fake = FakeUhslc(tmp_path / "www")
    threading.Thread(target=partial(fake.server.serve_forever, 0.02), daemon=True).start()
    yield fake
    fake.server.shutdown()
    fake.server.server_close()
