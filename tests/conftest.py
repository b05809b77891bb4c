import gc
import os
import shutil
import socket
import sqlite3
import sys
import tarfile
import threading
import time
from contextlib import closing
from functools import partial
from pathlib import Path

import pytest
from fake_uhslc import FakeUhslc
from hypothesis import settings

from tidemend.runtime.server import prefect_server

settings.register_profile("seeded", derandomize=True, max_examples=40, deadline=None, database=None)
settings.load_profile("seeded")
os.environ.pop("PREFECT_API_URL", None)  # tests never write to a developer's own server
os.environ["PREFECT_PROFILES_PATH"] = os.devnull
for service in ("UHSLC", "IOC", "NOAA", "OPEN_METEO"):  # a test that forgets its own server reaches no real one
    os.environ[f"TIDEMEND_{service}_URL"] = "http://127.0.0.1:1"
if Path("/dev/shm").is_dir() and shutil.disk_usage("/dev/shm").free > 4e9:
    os.environ.setdefault("PYTEST_DEBUG_TEMPROOT", "/dev/shm")  # stores have many small files, and each is synced
PLAIN_ENVIRONMENT = dict(os.environ)


def pytest_sessionstart():
    gc.disable()


def pytest_collection_modifyitems(items):
    """Those that need Prefect go first. One process then starts its server, and the run ends with short tests."""
    items.sort(key=lambda item: "api" not in item.fixturenames)


def pytest_collection_finish():
    """Collections would walk the libraries' millions of lasting objects again and again."""
    gc.freeze()
    gc.enable()


@pytest.fixture(scope="session")
def shared():
    path = Path(__file__).resolve().parents[2] / "shared" / "data"
    if not path.is_dir():
        pytest.skip("the real records in ../shared are not here")
    return path


@pytest.fixture(scope="session", params=["synthetic", "Providence"])
def hurricane_year(request):
    """Hourly levels of 2012, the highest of them in the storm of 29 October."""
    import numpy as np
    import pandas as pd

    from tidemend import synthetic
    from tidemend.records.hours import hour_of, to_hours

    if request.param == "Providence":
        path = request.getfixturevalue("shared") / "providence" / "hourly.csv.gz"
        level = pd.read_csv(path, index_col="time").filter(like="2012-", axis=0)["level_mm"] / 1000
        return level.set_axis(pd.to_datetime(level.index).tz_localize(None))
    times = pd.date_range("2012-01-01", "2012-12-31 23:00", freq="h")
    hours = to_hours(times)
    surge = 1.6 * np.exp(-(((hours - hour_of("2012-10-29 22:00")) / 9) ** 2))
    return pd.Series(synthetic.sea_level(hours, latitude=41.807) + surge, times).round(3)


@pytest.fixture
def plain_environment(api, empty_database, tmp_path):
    """Without the Prefect server that other tests share. The one of `tmp_path` is spared its database's migrations."""
    (tmp_path / "store.prefect").mkdir()
    shutil.copy(empty_database, tmp_path / "store.prefect" / "prefect.db")
    return dict(PLAIN_ENVIRONMENT)


@pytest.fixture(scope="session")
def empty_database(tmp_path_factory):
    """Where `api` leaves a copy of its database, before any run."""
    return tmp_path_factory.mktemp("database") / "prefect.db"


@pytest.fixture(scope="session")
def api(tmp_path_factory, empty_database):
    """A real Prefect server. Nothing may import Prefect before this has set its address."""
    assert "prefect" not in sys.modules
    with (
        pytest.MonkeyPatch.context() as monkeypatch,
        prefect_server(tmp_path_factory.mktemp("server") / "store") as server,
    ):
        with (
            closing(sqlite3.connect(server.log.with_name("prefect.db"))) as live,
            closing(sqlite3.connect(empty_database)) as copy,
        ):
            live.backup(copy)
        yield server.url
        monkeypatch.setattr("tidemend.runtime.server._drain", lambda: None)  # killed runs' tasks never end


@pytest.fixture
def released(tmp_path):
    """A folder with the first release's store, and the catalog and inputs that made it."""
    with tarfile.open(Path(__file__).with_name("data") / "format_1.tar.xz") as archive:
        archive.extractall(tmp_path, filter="data")
    return tmp_path


@pytest.fixture(scope="session")
def store(tmp_path_factory):
    """The year 2018, with a spike, and gaps of 3 hours, 2 days in January, 10 days in March, and all of October."""
    from support import night, record, station_entry, with_gaps, write_catalog

    folder = tmp_path_factory.mktemp("outputs")
    hours, level = record(365)
    level = with_gaps(level + 2 * (hours == hours[50]), (7, 3), (218, 48), (1750, 240), (6500, 850))
    entry = station_entry(folder / "port.csv", hours, level, name="Port", datum="chart datum")
    entry["sources"][0]["credit"] = "synthetic"
    write_catalog(folder, stations={"port": entry})
    night(folder)
    return folder / "store"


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
        page.context.route(
            lambda url: url.startswith("http") and not url.startswith("http://127.0.0.1:"), lambda route: route.abort()
        )
        yield page
        browser.close()


@pytest.fixture
def only_local(monkeypatch):
    """The test fails if it looks for any host but this one."""

    def find_locally(host, *arguments, find=socket.getaddrinfo, **options):
        if host != "127.0.0.1":
            pytest.fail(f"it asked for {host}")
        return find(host, *arguments, **options)

    monkeypatch.setattr(socket, "getaddrinfo", find_locally)
    for name in [name for name in os.environ if name.lower().endswith("_proxy")]:
        monkeypatch.delenv(name)


@pytest.fixture
def pauses(monkeypatch):
    """The seconds that requests wait for their hosts. They pass at once."""
    waited = []
    monkeypatch.setattr("tidemend.sources.web.wait", waited.append)
    monkeypatch.setattr("tidemend.sources.web.monotonic", lambda: time.monotonic() + sum(waited))
    return waited


@pytest.fixture
def services(only_local, pauses, monkeypatch):
    from fake_services import FakeServices

    with FakeServices() as fake:
        for service in ("IOC", "NOAA", "OPEN_METEO"):
            monkeypatch.setenv(f"TIDEMEND_{service}_URL", fake.url)
        yield fake


@pytest.fixture
def uhslc(tmp_path, only_local, pauses):
    fake = FakeUhslc(tmp_path / "www")
    threading.Thread(target=partial(fake.server.serve_forever, 0.02), daemon=True).start()
    yield fake
    fake.server.shutdown()
    fake.server.server_close()
