"""The command, as real processes that are raced, killed and served."""

import json
import signal
import socket
import subprocess
from contextlib import suppress

import httpx
import psutil
import pytest
import xarray as xr
from support import TIDEMEND, cli, record, station_entry, wait_for, with_gaps, write_catalog, write_table

import tidemend

HOURS, TRUTH = record(500)
LEVEL = with_gaps(TRUTH, (1000, 48), (3000, 3), (6000, 2200))


def start(*arguments, **options):
    return subprocess.Popen(
        [TIDEMEND, *map(str, arguments)], stdout=subprocess.PIPE, stderr=subprocess.STDOUT, text=True, **options
    )


def running_tasks(api):
    query = {"task_runs": {"state": {"type": {"any_": ["RUNNING"]}}}}
    return {task["name"] for task in httpx.post(f"{api}/task_runs/filter", json=query, timeout=60).json()}


def test_values_depend_on_neither_the_workers_nor_the_death_of_one(api, tmp_path):
    write_catalog(tmp_path, stations={"seeded": station_entry(tmp_path / "port.csv", HOURS, LEVEL)})
    with start("run", "--catalog", "catalog.yaml", "--store", "two", "--workers", 2, cwd=tmp_path) as process:
        wait_for(lambda: any(name.startswith("train seeded") for name in running_tasks(api)))
        descendants = psutil.Process(process.pid).children(recursive=True)
        next(child for child in descendants if child.net_connections() and not child.children()).kill()
        assert process.wait() == 0, process.stdout.read()
    assert cli("run", "--catalog", "catalog.yaml", "--store", "one", "--workers", 1, cwd=tmp_path).returncode == 0
    for group in (None, "models", "skill"):
        xr.testing.assert_equal(
            *(tidemend.open_station(tmp_path / store, "seeded", group=group) for store in ("one", "two"))
        )
    assert tidemend.open_station(tmp_path / "one", "seeded", group="skill").sizes["network"] == 26


def test_a_killed_backfill_leaves_no_process_and_two_runs_at_once_finish_it(tmp_path, plain_environment):
    names = ["a", "b", "c"]
    stations = {name: station_entry(tmp_path / f"{name}.csv", HOURS[:1200], LEVEL[:1200]) for name in names}
    write_catalog(tmp_path, stations=stations)
    command = ("backfill", "--catalog", "catalog.yaml", "--workers", 1)
    with start(*command, cwd=tmp_path, env=plain_environment) as process:
        wait_for((tmp_path / "store" / "stations" / "a.zarr").exists)
        descendants = psutil.Process(process.pid).children(recursive=True)
        process.send_signal(signal.SIGKILL)

    def has_ended(child):
        with suppress(psutil.NoSuchProcess):
            return child.status() == psutil.STATUS_ZOMBIE
        return True

    wait_for(lambda: all(map(has_ended, descendants)), 60)
    with (
        start(*command, cwd=tmp_path, env=plain_environment) as one,
        start("run", *command[1:], cwd=tmp_path, env=plain_environment) as other,
    ):
        outputs = one.communicate()[0], other.communicate()[0]
    assert (one.returncode, other.returncode) == (0, 0), outputs
    versions = [tidemend.open_station(tmp_path / "store", name).attrs["version"] for name in names]
    assert versions[0] == 1  # the backfill resumed
    assert max(versions) <= 2  # the plain run may have got there first


def test_fill_needs_no_catalog(api, tmp_path):
    write_table(tmp_path / "My Port.csv", HOURS[:1200], LEVEL[:1200])
    done = cli(
        "fill", "My Port.csv", "--latitude", 4, "--units", "m", "--timezone", "UTC", "--workers", 1, cwd=tmp_path
    )
    assert done.returncode == 0, done.stderr
    assert tidemend.open_station(tmp_path / "store", "my_port")["filled"].notnull().all()


@pytest.fixture
def served(tmp_path, plain_environment):
    write_catalog(tmp_path, stations={"port": station_entry(tmp_path / "port.csv", HOURS[:1200], LEVEL[:1200])})
    with socket.create_server(("127.0.0.1", 0)) as probe:
        port = probe.getsockname()[1]
    arguments = ("serve", "--catalog", "catalog.yaml", "--port", port, "--cron", "7 3 29 2 *", "--workers", 1)
    with start(*arguments, cwd=tmp_path, env=plain_environment) as process:
        try:
            assert "Serving" in process.stdout.readline()
            yield f"http://127.0.0.1:{port}"
        finally:
            process.terminate()
            process.communicate(timeout=60)


def test_a_backfill_can_be_started_from_the_ui(served, page, tmp_path):
    def listed(what, **query):
        return httpx.post(f"{served}/api/{what}/filter", json=query, timeout=60).json()

    wait_for(lambda: len(listed("deployments")) == 4)
    deployments = {deployment["name"]: deployment for deployment in listed("deployments")}
    assert deployments.keys() == {"nightly", "backfill", "on-demand", "evaluation"}
    assert deployments["nightly"]["schedules"][0]["schedule"]["cron"] == "7 3 29 2 *"
    assert all(
        field["description"]
        for d in deployments.values()
        for field in d["parameter_openapi_schema"]["properties"].values()
    )
    foreign = httpx.get(f"{served}/api/health", headers={"Origin": "http://elsewhere.test"})
    assert "access-control-allow-origin" not in foreign.headers

    page.set_default_timeout(90_000)
    page.goto(f"{served}/deployments/deployment/{deployments['backfill']['id']}")
    page.get_by_role("button", name="Run", exact=True).first.click()
    page.get_by_text("Quick run").first.click()
    of_backfill = {"id": {"any_": [deployments["backfill"]["id"]]}}
    [flow_run] = wait_for(lambda: [run for run in listed("flow_runs", deployments=of_backfill) if run["end_time"]])
    assert flow_run["state_type"] == "COMPLETED", flow_run["state"]
    assert json.loads(tidemend.open_station(tmp_path / "store", "port").attrs["provenance"])["backfill"]
