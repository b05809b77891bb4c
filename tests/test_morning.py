"""What the morning shows of failed runs and of silent or faulty gauges: on the page, by `status`, and in alerts."""

import json
import shutil
import threading
import time
from http.server import BaseHTTPRequestHandler, HTTPServer

import numpy as np
import pytest
from support import NO_FILL, PHONE, Watching, assert_it_fits_a_phone, station_entry, write_catalog
from typer.testing import CliRunner

from tidemend import synthetic
from tidemend.cli.main import app
from tidemend.errors import TidemendError
from tidemend.flows.turns import run_catalog
from tidemend.report.pages import report, write_index
from tidemend.store import silence
from tidemend.store.lapses import marked, note_schedule
from tidemend.store.versions import Entry
from tidemend.updates.decision import Request

NOW = int(time.time() / 3600)
HOURS = np.arange(NOW - 60 * 24, NOW)
LEVEL = synthetic.sea_level(HOURS).round(3)
STUCK = np.where(HOURS >= NOW - 18, LEVEL[-18], LEVEL)


class Network:
    def __init__(self, folder):
        self.folder, self.store, self.catalog = folder, folder / "store", folder / "catalog.yaml"

    def write(self, name, level=LEVEL, age=0):
        kept = NOW - age > HOURS
        return station_entry(self.folder / f"{name}.csv", HOURS[kept], level[kept], fill=NO_FILL)

    def run(self, *stations):
        return run_catalog(self.catalog, self.store, Watching(), Request(), stations=stations)

    def status(self):
        """Its exit status, and each entry by its id."""
        done = CliRunner().invoke(app, ["status", "--json", "--store", str(self.store)])
        return done.exit_code, {entry["id"]: entry for entry in json.loads(done.stdout)}

    def troubles(self):
        return {name: entry["troubles"] for name, entry in self.status()[1].items() if entry["troubles"]}

    def notify(self, *addresses):
        self.catalog.write_text(f"{self.catalog.read_text()}notify: {json.dumps(addresses)}\n")


@pytest.fixture(scope="module")
def yesterday(tmp_path_factory):
    """`quiet` was current 12 days ago. `closed` has never been."""
    network = Network(tmp_path_factory.mktemp("network"))
    ages = {"closed": 500, "good": 24, "lost": 24, "quiet": 12 * 24, "stuck": 24}
    write_catalog(network.folder, stations={name: network.write(name, age=age) for name, age in ages.items()})
    network.run()
    path = network.store / "versions" / "stations" / "quiet" / "outcome.json"
    path.write_text(json.dumps(json.loads(path.read_text()) | {"arrivals": [[NOW - 12 * 24, NOW - 12 * 24 - 1]]}))
    return network.folder


@pytest.fixture
def network(yesterday, tmp_path):
    return Network(shutil.copytree(yesterday, tmp_path / "network", symlinks=True))


@pytest.fixture
def inbox(monkeypatch, only_local):
    """The messages that a local server gets."""

    class Handler(BaseHTTPRequestHandler):
        def do_POST(self):
            message = json.loads(self.rfile.read(int(self.headers["Content-Length"])))
            server.messages += [] if server.is_down else [message["message"]]
            self.send_response(500 if server.is_down else 200)
            self.end_headers()

        def log_message(self, *_):
            pass

    with HTTPServer(("127.0.0.1", 0), Handler) as server:
        server.messages, server.is_down = [], False
        monkeypatch.setenv("ALERTS", f"json://keeper:hunter2@127.0.0.1:{server.server_port}")
        threading.Thread(target=server.serve_forever, args=[0.02], daemon=True).start()
        yield server
        server.shutdown()


def test_a_morning_with_a_failed_a_silent_and_a_stuck_gauge(network, page):
    network.write("good"), network.write("stuck", STUCK), (network.folder / "lost.csv").unlink()
    network.run()
    code, entries = network.status()
    assert code == 1
    assert {name: list(each) for name, each in network.troubles().items()} == {
        "lost": ["failed"],
        "quiet": ["silent"],
        "stuck": ["faulty"],
    }
    assert entries["good"]["last_day"] >= 23 / 24 and entries["stuck"]["last_day"] < 8 / 24
    assert (entries["quiet"]["last_week"], entries["closed"]["last_week"]) == (0, None)

    report(Entry(network.store, "stations", "quiet"))
    write_index(network.store)
    page.goto((network.store / "reports" / "index.html").as_uri())
    assert "1 failed, 1 silent, 1 faulty" in page.inner_text("#verdict")
    failed, silent, faulty = page.locator("#troubles li").all_inner_texts()
    assert "no file matches" in failed and "12 days old" in silent and "stuck: the gauge has failed since" in faulty
    assert "stuck: Gauge failure" in page.inner_text("#new + ul")
    assert page.locator("[data-id=stuck] .week .rejected").count() == 1

    def shown():
        return [row.get_attribute("data-id") for row in page.locator("#entries tbody tr:visible").all()]

    page.get_by_role("columnheader", name="Last week").click()
    assert shown() == ["quiet", "lost", "stuck", "good", "closed"]
    page.fill("#search", "SIL")
    assert shown() == ["quiet"]
    page.set_viewport_size(PHONE)
    page.wait_for_selector("#entries.stacked")
    assert_it_fits_a_phone(page)
    page.locator("#troubles").get_by_role("link", name="quiet").click()
    assert "the gauge is silent" in page.inner_text("#troubles")
    assert "No finding needs" not in page.inner_text("#verdict")


def test_a_run_that_fails_as_a_whole_fails_every_entry_and_a_mistyped_id_none(network, inbox):
    with pytest.raises(TidemendError, match="no"):
        network.run("good", "mistyped")
    assert list(network.troubles()) == ["quiet"]
    network.notify("${ALERTS}")
    network.catalog.write_text(network.catalog.read_text().replace("latitude", "lattitude", 1))
    with pytest.raises(TidemendError, match="unknown key"):
        network.run()
    assert len(network.troubles()) == 5
    assert "5 failed" in (network.store / "reports" / "index.html").read_text()
    assert inbox.messages[0].startswith("closed, good, lost, quiet, stuck failed: ")


def test_a_run_that_is_killed_or_does_not_start_shows_until_another_has_ended(network):
    with pytest.raises(KeyboardInterrupt), marked(network.store, "../catalog.yaml", ["good"]):
        assert "good" not in network.troubles()
        raise KeyboardInterrupt
    assert "was stopped" in network.troubles()["good"]["failed"]
    network.run()
    assert list(network.troubles()) == ["quiet"]


def test_a_planned_run_that_does_not_start_is_a_failure_after_half_an_hour(network, monkeypatch, page):
    present = time.time()
    note_schedule(network.store, "../catalog.yaml", [present / 3600 + 1, present / 3600 + 25])
    write_index(network.store)
    for hours, is_missed in ((1.4, False), (1.6, True)):
        page.clock.set_fixed_time(present + hours * 3600)
        page.goto((network.store / "reports" / "index.html").as_uri())
        assert page.is_visible("#stale") == is_missed
        with monkeypatch.context() as later:
            later.setattr(time, "time", lambda hours=hours: present + hours * 3600)
            assert ("did not start" in network.status()[1]["good"]["message"]) == is_missed


def test_an_alert_comes_when_something_starts_or_stops_being_wrong_and_on_no_night_between(network, inbox, capsys):
    network.notify("${ALERTS}", "${UNSET}")
    network.run(), network.run()
    assert [message.partition(":")[0] for message in inbox.messages] == ["quiet"]

    network.write("quiet"), network.write("stuck", STUCK)
    inbox.is_down = True
    network.run()
    said = capsys.readouterr().err
    assert "address 1 of `notify`: the service did not" in said and "UNSET is not set" in said
    inbox.is_down = False
    network.run(), network.run()
    [_, second] = inbox.messages
    assert second.startswith("stuck: the gauge has failed") and second.endswith("quiet is no longer silent")
    stored = b"".join(path.read_bytes() for path in network.store.rglob("*") if path.is_file())
    assert b"hunter2" not in stored + said.encode()


@pytest.mark.parametrize(
    ("waits", "delay", "patience"),
    [
        ([], 1, 48),
        ([], 1000, None),
        ([24, 24, 700, 24], 1, 50),
        ([168, 168], 2, 340),
        ([720], 1000, 3440),
        ([24], 9000, None),
    ],
)
def test_a_gauge_is_given_twice_as_long_as_its_readings_usually_take(waits, delay, patience):
    assert silence.patience([(came, came - delay) for came in np.cumsum([0, *waits])]) == patience
