"""`tidemend serve`, with its own server, a password, a browser, and processes that are killed."""

import json
import os
import signal
import sqlite3
from contextlib import closing, contextmanager

import httpx
import psutil
import pytest
from support import (
    ENDLESS,
    have_ended,
    listed,
    posted,
    record,
    served,
    server_of,
    station_entry,
    wait_for,
    with_gaps,
    write_catalog,
)
from websockets.exceptions import InvalidStatus
from websockets.sync.client import connect

import tidemend

pytestmark = pytest.mark.slow

HOURS, TRUTH = record(200)
LEVEL = with_gaps(TRUTH, (1000, 48))
PASSWORD = ("keeper", "low water")
TEAMS_PROFILE = (
    'active = "team"\n[profiles.team]\nPREFECT_API_DATABASE_CONNECTION_URL = "sqlite+aiosqlite:///{}/team.db"'
)


@contextmanager
def writing_to_database(folder):
    """Within it, the server's own writes find the database locked."""
    with closing(sqlite3.connect(folder / "store.prefect" / "prefect.db", timeout=60)) as database, database:
        database.execute("BEGIN IMMEDIATE")
        yield database


def test_its_pages_start_a_backfill_on_a_busy_database_and_other_sites_nothing(tmp_path, plain_environment, page):
    write_catalog(tmp_path, stations={"port": station_entry(tmp_path / "port.csv", HOURS[:1200], LEVEL[:1200])})
    with served(tmp_path, plain_environment) as (process, origin, deployments):
        api, nightly = f"{origin}/api", deployments["nightly"]
        assert deployments.keys() == {"nightly", "backfill", "on-demand", "evaluation"}
        assert nightly["schedules"][0]["schedule"]["cron"] == "7 3 29 2 *"
        schemas = [deployment["parameter_openapi_schema"]["properties"] for deployment in deployments.values()]
        assert all(field["description"] for schema in schemas for field in schema.values())

        stream = f"{api.replace('http', 'ws')}/events/out"
        for foreign in ("http://elsewhere.test", "http://127.0.0.1:1", "null"):
            for action in ("create_flow_run", "pause_deployment"):
                answer = httpx.post(f"{api}/deployments/{nightly['id']}/{action}", json={}, headers={"Origin": foreign})
                assert answer.status_code == 403
            with pytest.raises(InvalidStatus, match="403"):
                connect(stream, origin=foreign, subprotocols=["prefect"], proxy=None)
        with connect(stream, origin=origin, subprotocols=["prefect"], proxy=None) as own:
            assert own.subprotocol == "prefect"

        page.set_default_timeout(90_000)
        page.goto(f"{origin}/deployments/deployment/{deployments['backfill']['id']}")
        page.get_by_role("button", name="Run", exact=True).first.click()
        with page.expect_response("**/create_flow_run") as started, writing_to_database(tmp_path):
            page.get_by_text("Quick run").first.click()
            page.wait_for_timeout(2000)
        assert started.value.status == 201
        assert process.stdout.readline().endswith(" completed\n")
        assert json.loads(tidemend.open_station(tmp_path / "store", "port").attrs["provenance"])["backfill"]

        [run] = listed(api, "flow_runs", flow_runs={"state": {"type": {"any_": ["COMPLETED"]}}})
        page.goto(f"{origin}/runs/flow-run/{run['id']}")
        page.get_by_text("Artifacts", exact=True).locator("visible=true").first.click()
        page.get_by_text("summary", exact=True).first.click()
        with page.expect_popup() as opened:
            page.get_by_role("link", name="port", exact=True).click()
        assert "observed" in opened.value.inner_text("#verdict")
        opened.value.get_by_role("link", name="Network").click()
        assert opened.value.wait_for_selector("h1:text('The network at a glance')")
        assert httpx.get(f"{origin}/reports/%2e%2e/stations/port.zarr/.zattrs").status_code == 404

        os.killpg(process.pid, signal.SIGINT)
        assert (process.communicate(timeout=60)[0], process.returncode) == ("", 0)


def test_with_a_password_through_a_failure_an_overlap_and_two_deaths(tmp_path, plain_environment):
    write_catalog(tmp_path, stations={"endless": station_entry(tmp_path / "port.csv", HOURS, LEVEL, fill=ENDLESS)})
    (tmp_path / "prefect.toml").write_text(f'server.api.auth_string = "{":".join(PASSWORD)}"')
    (tmp_path / "profiles.toml").write_text(TEAMS_PROFILE.format(tmp_path))
    environment = plain_environment | {"PREFECT_PROFILES_PATH": str(tmp_path / "profiles.toml")}

    def post(path, **body):
        return posted(f"{origin}/api/{path}", PASSWORD, **body)

    def launch(name, state=None, **parameters):
        return post(f"deployments/{deployments[name]['id']}/create_flow_run", parameters=parameters, state=state)["id"]

    def state_of(run_id):
        return [run["state_type"] for run in post("flow_runs/filter", flow_runs={"id": {"any_": [run_id]}})]

    with served(tmp_path, environment, PASSWORD) as (process, origin, deployments):
        assert not (tmp_path / "team.db").exists()
        assert httpx.post(f"{origin}/api/deployments/filter").status_code == 401
        (tmp_path / "store" / "reports" / "index.html").write_text("the network")
        answers = [httpx.get(f"{origin}/reports/", auth=auth).status_code for auth in (None, ("keeper", "?"), PASSWORD)]
        assert answers == [401, 401, 200]
        old = launch("on-demand", stations=["old"], state={"type": "PENDING"})
        with writing_to_database(tmp_path) as database:
            aged = "state_type = 'COMPLETED', end_time = '2020-01-01 00:00:00.000000'"  # no request can backdate a run
            database.execute(f"UPDATE flow_run SET {aged} WHERE id = ?", [old])
        first = launch("nightly")
        launch("on-demand", stations=["mistyped"])
        assert (
            "failed: Flow run encountered an exception: TidemendError: the catalog has no" in process.stdout.readline()
        )
        wait_for(lambda: not state_of(old), 30)
        wait_for(lambda: post("task_runs/filter", task_runs={"name": {"like_": "hide gaps endless"}}))
        launch("nightly")
        assert process.stdout.readline().endswith(" completed\n")
        assert "another nightly run" in post("artifacts/filter", artifacts={"key": {"any_": ["summary"]}})[0]["data"]

        descendants = psutil.Process(process.pid).children(recursive=True)
        process.kill()
        wait_for(lambda: have_ended(descendants), 60)

    environment = plain_environment | {"PREFECT_SERVER_API_AUTH_STRING": ":".join(PASSWORD)}
    (tmp_path / "prefect.toml").unlink()
    with served(tmp_path, environment, PASSWORD) as (process, origin, deployments):
        assert httpx.get(f"{origin}/reports/").status_code == 401
        wait_for(lambda: state_of(first) == ["CRASHED"], 30)
        server_of(process).kill()
        output = process.communicate(timeout=60)[0]
        assert (process.returncode, "Traceback" in output) == (1, False), output
        assert "the Prefect server has died" in output
