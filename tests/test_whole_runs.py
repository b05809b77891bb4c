"""Whole runs of the command, on real Prefect servers and Dask clusters, as processes that are raced and killed."""

import json
import os
import re
import shutil
import signal
import subprocess
import sys
from collections import Counter
from pathlib import Path

import pandas as pd
import psutil
import pytest
import xarray as xr
import yaml
from support import (
    NO_FILL,
    TINY,
    as_series,
    cli,
    command,
    have_ended,
    listed,
    record,
    start,
    station_entry,
    wait_for,
    with_gaps,
    workers_of,
    write_catalog,
)
from typer.testing import CliRunner

import tidemend
from tidemend.cli.main import app
from tidemend.store.versions import Entry

pytestmark = pytest.mark.slow

HOURS, TRUTH = record(500)
LEVEL = with_gaps(TRUTH, (1000, 48), (3000, 3), (6000, 800))


# The demo as it is, but for the lengths of its training and its forecasts. `make benchmark` runs that in full.
BRIEF_DEMO = f"""
from tidemend.cli import demo, main

demo.CATALOG = demo.CATALOG.replace("    drivers:", "    fill: {TINY}\\n    drivers:") + "    max_steps: 20"
demo.CATALOG = demo.CATALOG.replace("history_s: 60", "history_s: 20").replace("horizon_s: 30", "horizon_s: 10")
main.main()
"""


def test_the_demo_trains_every_scenario_and_prints_true_errors_without_logs(api, tmp_path):
    done = subprocess.run([sys.executable, "-c", BRIEF_DEMO, "demo"], cwd=tmp_path, capture_output=True, text=True)
    assert (done.returncode, done.stderr) == (0, "")
    errors = dict(re.findall(r"(interpolation|scenario_\d) +\d+ +(\d+)", done.stdout))
    assert errors.keys() == {"interpolation", "scenario_1", "scenario_2", "scenario_3"}
    assert max(map(int, errors.values())) < 120
    assert "synthetic" in done.stdout
    assert tidemend.open_station(tmp_path / "demo" / "store", "demo", group="skill")["trained"].all()
    assert "demo_cape, pressure, wind, discharge" in done.stdout
    report = (tmp_path / "demo" / "store" / "reports" / "stations" / "demo.html").read_text()
    assert "<th>Without demo_cape<th>Without pressure<th>Without wind<th>Without discharge<th>Without any" in report
    assert (tmp_path / "demo" / "store" / "reports" / "waves" / "demo_sea.html").exists()


def test_a_run_whose_workers_die_in_training_gives_what_reconstruct_gives(api, tmp_path):
    write_catalog(tmp_path, stations={"seeded": station_entry(tmp_path / "port.csv", HOURS, LEVEL)})
    running = {"state": {"type": {"any_": ["RUNNING"]}}, "name": {"like_": "train seeded"}}
    with start("run", "--catalog", "catalog.yaml", "--workers", 2, cwd=tmp_path) as process:
        wait_for(lambda: listed(api, "task_runs", task_runs=running))
        workers = workers_of(process)
        for worker in workers:  # all of them, since any may be the one that holds the task
            worker.kill()
        assert (len(workers), (tmp_path / "store" / "stations").exists()) == (2, False)
        output = process.communicate()[0]
    assert process.returncode == 0, output
    in_one_process = tidemend.reconstruct(as_series(HOURS, LEVEL), latitude=4, fill=TINY)
    xr.testing.assert_equal(tidemend.open_station(tmp_path / "store", "seeded"), in_one_process)


@pytest.fixture
def dask_address(api, tmp_path_factory):
    """A scheduler and a worker, started apart from tidemend as an operator would."""
    folder = tmp_path_factory.mktemp("dask")
    dask = str(Path(sys.executable).with_name("dask"))
    common = ["--host", "127.0.0.1", "--scheduler-file", str(folder / "at.json"), "--no-dashboard"]
    common += ["--dashboard-address", "127.0.0.1:0"]
    commands = [[dask, "scheduler", "--port", "0", *common], [dask, "worker", "--nthreads=1", *common]]
    with (folder / "log").open("w") as log:
        in_a_job = os.environ | {"SLURM_NTASKS": "4", "SLURM_JOB_NAME": "tides"}
        in_a_job["DASK_DISTRIBUTED__WORKER__PROFILE__ENABLED"] = "false"  # it only slows the tasks
        options = {"stdout": log, "stderr": log, "cwd": folder, "env": in_a_job, "process_group": 0}
        processes = [subprocess.Popen(each, **options) for each in commands]
    try:
        yield json.loads(wait_for(lambda: (folder / "at.json").exists() and (folder / "at.json").read_text()))[
            "address"
        ]
    finally:
        for process in reversed(processes):
            os.killpg(process.pid, signal.SIGKILL)
            process.wait()


def test_a_networks_night_on_an_operators_cluster_and_an_evaluation(api, dask_address, released, uhslc):
    store, catalog = released / "store", yaml.safe_load((released / "catalog.yaml").read_text())
    shutil.copy(released / "port_next_night.csv", released / "port.csv")
    Entry(store, "waves", "sea").report.unlink()
    uhslc.put("h057b", HOURS[:600], TRUTH[:600])
    stations, runs = catalog["stations"], catalog["wave_runs"]
    stations["near"]["name"] = "<b>Near</b> | [x](y)"
    stations["port"]["fill"] = TINY
    stations["stepped"]["max_age"] = "3 days"
    stations["absent"] = {"latitude": 1, "sources": [{"kind": "table", "path": "<i>nothing</i>*.csv"}]}
    stations["remote"] = {"sources": [{"kind": "uhslc", "id": 57}], "fill": NO_FILL}
    runs["sea_networks"] |= {"max_steps": 5, "models": ["LSTM"]}
    write_catalog(released, **catalog, uhslc_url=uhslc.url)

    done = cli("run", "--catalog", "catalog.yaml", "--dask-address", dask_address, cwd=released)
    assert done.returncode == 1
    assert re.findall(r"(?m)^(\w+) failed: (no file matches|the gauge is silent)", done.stderr) == [
        ("absent", "no file matches"),
        ("stepped", "the gauge is silent"),
    ]
    status = CliRunner().invoke(app, ["status", "--json", "--store", str(store)])
    assert status.exit_code == 1
    assert {entry["id"]: (entry["outcome"], entry["version"]) for entry in json.loads(status.stdout)} == {
        "absent": ("failed", None),
        "near": ("published", 2),
        "port": ("published", 2),
        "remote": ("published", 1),
        "stepped": ("failed", 2),
        "sea": ("current", 1),
        "sea_networks": ("published", 2),
    }
    assert Entry(store, "waves", "sea").report.exists()
    assert "<b>Near" not in (store / "reports" / "index.html").read_text()
    assert tidemend.open_forecaster(store, "sea_networks").model == "LSTM"
    assert "current, pinned" in command("versions", "near", "--store", store, "--restore", 1, "--pin", 1)

    [flow_run] = listed(api, "flow_runs", sort="START_TIME_DESC", limit=1)
    assert flow_run["state_type"] == "FAILED"
    of_run = {"id": {"any_": [flow_run["id"]]}}
    stages = [f"{stage} port" for stage in "ingest harmonize validate route fill check publish report".split()]  # noqa: SIM905
    wait_for(lambda: {*stages, "report near"} <= {task["name"] for task in listed(api, "task_runs", flow_runs=of_run)})
    assert Counter(task["name"] for task in listed(api, "task_runs", flow_runs=of_run))["ingest near"] == 1
    artifacts = {artifact["key"]: artifact["data"] for artifact in listed(api, "artifacts", flow_runs=of_run)}
    assert "<i>" not in artifacts["summary"]
    assert re.search(
        r"\[stepped\]\(/reports/stations/stepped.html#finding-(\w{5})\) \| \1 \| step ", artifacts["findings"]
    )

    entry = station_entry(released / "whole.csv", HOURS[:7200], TRUTH[:7200], fill={"method": "paper", **TINY})
    write_catalog(released, stations={"whole": entry})
    options = ("--catalog", "catalog.yaml", "--trials", 2, "--method", "paper_2", "--dask-address", dask_address)
    done = cli("evaluate", "whole", *options, cwd=released)
    assert re.search(r"24 +30 +tide_plus_residual +0\.0\d\d ± 0\.0", done.stdout), done.stdout + done.stderr
    scores = pd.read_csv(store / "evaluations" / "whole" / "injected_gaps.csv", index_col=["gap_hours", "method"])
    assert set(scores.index.unique("method")) == {"paper_2", "straight_line", "tide", "tide_plus_residual"}
    assert scores.loc[(24, "straight_line"), "rmse_mean"] > 0.1
    assert (scores.loc[24, "rmse_std"] > 0).all()
    assert pd.read_csv(store / "evaluations" / "whole" / "growing_gap.csv")["gap_days"].tolist() == [1, 7, 14, 28, 84]


def test_a_killed_backfill_leaves_no_process_and_two_runs_at_once_finish_it(api, tmp_path, plain_environment):
    names = ["a", "b"]
    stations = {name: station_entry(tmp_path / f"{name}.csv", HOURS[:600], LEVEL[:600]) for name in names}
    write_catalog(tmp_path, stations=stations)
    options = ("--catalog", "catalog.yaml", "--workers", 1)
    with start("backfill", *options, cwd=tmp_path, env=plain_environment) as process:
        wait_for((tmp_path / "store" / "stations" / "a.zarr").exists)
        descendants = psutil.Process(process.pid).children(recursive=True)
        process.send_signal(signal.SIGKILL)
        wait_for(lambda: have_ended(descendants), 60)

    with (
        start("backfill", *options, cwd=tmp_path) as one,
        start("run", *options, cwd=tmp_path) as other,
    ):
        outputs = one.communicate()[0], other.communicate()[0]
    assert (one.returncode, other.returncode) == (0, 0), outputs
    versions = [tidemend.open_station(tmp_path / "store", name).attrs["version"] for name in names]
    assert versions[0] == 1  # the backfill resumed
    assert max(versions) <= 2  # the plain run may have got there first
