"""What goes wrong around a run: its workers, its signals, its disk and its environment. All are real processes."""

import json
import os
import re
import resource
import signal
import subprocess
import sys
from collections import namedtuple
from contextlib import suppress

import psutil
import pytest
from support import (
    ENDLESS,
    NO_FILL,
    cli,
    free_port,
    have_ended,
    listed,
    night,
    outcome,
    record,
    server_of,
    start,
    station_entry,
    wait_for,
    with_gaps,
    workers_of,
    write_catalog,
)

import tidemend
from tidemend.errors import TidemendError
from tidemend.runtime import environment
from tidemend.runtime.server import Server
from tidemend.runtime.server_loss import stops_without
from tidemend.store.outcomes import Outcome, record_outcome
from tidemend.store.versions import Entry

HOURS, TRUTH = record(200)
LEVEL = with_gaps(TRUTH, (1000, 48))


def write_absent_and_endless(folder):
    """A catalog whose first station fails at once, and whose second trains for ever."""
    stations = {
        "absent": {"latitude": 1, "sources": [{"kind": "table", "path": "nothing.csv"}]},
        "endless": station_entry(folder / "port.csv", HOURS, LEVEL, fill=ENDLESS),
    }
    write_catalog(folder, stations=stations)


@pytest.mark.slow
def test_ctrl_c_ends_a_run_quietly_and_a_failure_was_told_before(api, tmp_path):
    write_absent_and_endless(tmp_path)
    training = {"state": {"type": {"any_": ["RUNNING"]}}, "name": {"like_": "train endless"}}
    with start("run", "--catalog", "catalog.yaml", "--workers", 1, cwd=tmp_path) as process:
        assert process.stdout.readline().startswith("absent: failed: no file matches")
        [task] = wait_for(lambda: listed(api, "task_runs", task_runs=training))
        descendants = psutil.Process(process.pid).children(recursive=True)
        os.killpg(process.pid, signal.SIGINT)
        output = process.communicate(timeout=60)[0]
        wait_for(lambda: have_ended(descendants), 60)
    assert (process.returncode, output.splitlines()[1:]) == (130, []), output
    assert output.startswith("Stopped")
    assert listed(api, "flow_runs", flow_runs={"id": {"any_": [task["flow_run_id"]]}})[0]["state_type"] == "CANCELLED"


@pytest.mark.slow
def test_workers_that_die_one_after_another_fail_the_entry_with_the_cause(api, tmp_path):
    write_catalog(tmp_path, stations={"doomed": station_entry(tmp_path / "port.csv", HOURS, LEVEL, fill=ENDLESS)})
    with start("run", "--catalog", "catalog.yaml", "--workers", 1, cwd=tmp_path) as process:

        def kill_those_at_work():
            for worker in workers_of(process):
                with suppress(psutil.Error):
                    if worker.cpu_times().user > 0.7:
                        worker.kill()
            return process.poll() is not None

        wait_for(kill_those_at_work)
        assert "doomed failed: one Dask worker after another died" in process.stdout.read()
    assert process.returncode == 1


@pytest.mark.slow
@pytest.mark.parametrize("command", ["run", "serve"])
def test_a_command_whose_server_dies_ends_with_that_cause_alone(tmp_path, plain_environment, command):
    """At the first line, `serve` is yet to register its deployments, and `run` has an entry still to do."""
    write_absent_and_endless(tmp_path)
    options = ["--catalog", "catalog.yaml", "--workers", 1, *(["--port", free_port()] if command == "serve" else [])]
    with start(command, *options, cwd=tmp_path, env=plain_environment) as process:
        process.stdout.readline()
        server_of(process).kill()
        output = process.communicate(timeout=60)[0]
    assert (process.returncode, "Traceback" in output) == (1, False), output
    assert "Error: the Prefect server has died" in output


def test_an_error_is_put_down_to_anothers_server_only_if_that_has_gone(uhslc):
    with pytest.raises(RuntimeError, match="its own"), stops_without(Server(uhslc.url)):
        raise RuntimeError("its own")
    gone = Server(f"http://127.0.0.1:{free_port()}/api")
    with pytest.raises(TidemendError, match=f"lost the Prefect server at {gone.url}"), stops_without(gone):
        raise RuntimeError("Failed to reach API")


CLUSTERS = """
from distributed import LocalCluster
from tidemend.errors import TidemendError
from tidemend.tasks import executor as cluster
import time

cluster._WORKER_SECONDS = cluster._FIRST_WORKER_SECONDS = cluster._POLL_SECONDS = 0.5

def attempt(address):
    with cluster.dask_cluster(workers=1, address=address) as workers:
        try:
            waiting = workers.submit("a while", time.sleep, 5)
            theirs.scale(0)
            waiting.result()
        except TidemendError as error:
            print(error)

options = {"processes": False, "protocol": "tcp", "host": "127.0.0.1", "dashboard_address": "127.0.0.1:0"}
for count, threads in ((0, 1), (1, 2), (1, 1)):
    with LocalCluster(n_workers=count, threads_per_worker=threads, **options) as theirs:
        attempt(theirs.scheduler_address)

class SlowToSend:
    def __reduce__(self):
        time.sleep(2 * cluster._POLL_SECONDS)
        return str, ("arrived",)

with LocalCluster(n_workers=1, threads_per_worker=1, **options) as theirs:
    with cluster.dask_cluster(workers=1, address=theirs.scheduler_address) as workers:
        print(workers.compute(SlowToSend).result())
"""


@pytest.mark.slow
def test_a_cluster_without_workers_or_with_threads_is_refused_and_a_slow_link_is_waited_for(api):
    done = subprocess.run([sys.executable, "-c", CLUSTERS], capture_output=True, text=True, timeout=300)
    assert done.returncode == 0, done.stderr
    empty, threaded, lost, slow = done.stdout.splitlines()
    assert ("has no workers" in empty, "--nthreads 1" in threaded, "none came back" in lost) == (True,) * 3
    assert slow == "arrived"


@pytest.mark.slow
def test_a_backfill_by_country_and_number_needs_no_catalog(api, tmp_path, uhslc):
    hours, level = HOURS[:300], TRUTH[:300]
    uhslc.put("h057b", hours[:200], level[:200])
    uhslc.put("h057", hours, level, quality=[4] * 200 + [3] * 100)
    uhslc.put_csv("h101b", hours, level + 1)
    for number in range(102, 108):
        uhslc.put(f"h{number}b", hours, level + number / 100)
    environment = os.environ | {"TIDEMEND_UHSLC_URL": uhslc.url}
    environment |= {"ALL_PROXY": f"socks5://127.0.0.1:{uhslc.server.server_port}", "NO_PROXY": "127.0.0.1"}
    numbers = [f"--uhslc-id={number}" for number in range(101, 108)]
    done = cli("backfill", "--country", "congo", *numbers, "--workers", 2, cwd=tmp_path, env=environment)
    assert (done.returncode, len(list((tmp_path / "store" / "stations").iterdir()))) == (0, 8), done.stderr
    assert re.search(r"(?m)^7 of 8 done, about \d+ min left$", done.stdout)
    by_country, by_number = (tidemend.open_station(tmp_path / "store", f"uhslc_{n}") for n in ("057", "101"))
    assert by_country["flag"].values.tolist() == [1] * 200 + [2] * 100
    assert (by_number["observed"] - by_country["observed"]).values == pytest.approx(1, abs=1e-6)


def test_a_silent_station_does_not_hold_up_a_backfill(tmp_path):
    entry = station_entry(tmp_path / "port.csv", HOURS[:99], TRUTH[:99], max_age="1 day")
    write_catalog(tmp_path, stations={"port": entry})
    assert outcome(tmp_path, retrain=True).message.startswith("the gauge is silent")
    assert not list((tmp_path / "store" / "backfills").glob("[!.]*"))


def full_disk():
    signal.signal(signal.SIGXFSZ, signal.SIG_IGN)
    resource.setrlimit(resource.RLIMIT_FSIZE, (0, 0))


@pytest.mark.slow
def test_a_full_disk_is_named_and_leaves_neither_an_old_outcome_nor_an_empty_export(tmp_path):
    write_catalog(
        tmp_path, stations={"port": station_entry(tmp_path / "port.csv", HOURS[:99], TRUTH[:99], fill=NO_FILL)}
    )
    night(tmp_path)
    record_outcome(Entry(tmp_path / "store", "stations", "port"), Outcome(kind="stations", id="port", result="current"))
    (tmp_path / "old.csv").write_text("an earlier export")
    for arguments in ("run --catalog catalog.yaml", "export port -o old.csv", "export port -o new.nc"):
        done = cli(*arguments.split(), cwd=tmp_path, preexec_fn=full_disk)
        assert done.stderr.startswith("Error: could not write"), done.stderr
    assert sorted(path.name for path in tmp_path.iterdir()) == ["catalog.yaml", "old.csv", "port.csv", "store"]
    assert (tmp_path / "old.csv").read_text() == "an earlier export"
    status = cli("status", "--json", cwd=tmp_path)
    assert (status.returncode, json.loads(status.stdout)[0]["outcome"]) == (1, "unfinished")


def test_a_proxy_of_an_unknown_kind_is_named(monkeypatch):
    monkeypatch.setenv("all_proxy", "socks4://127.0.0.1:1")
    with pytest.raises(TidemendError, match="ALL_PROXY"):
        environment.check_proxies()


def test_a_password_is_found_wherever_prefect_looks(tmp_path, monkeypatch):
    (tmp_path / ".env").write_text("PREFECT_SERVER_API_AUTH_STRING=keeper:neap")
    monkeypatch.chdir(tmp_path)
    monkeypatch.setenv("PREFECT_HOME", str(tmp_path))
    assert environment.configured()[1] == "keeper:neap"


def test_prefects_database_stays_off_a_networks_disk(tmp_path, monkeypatch):
    mount = namedtuple("mount", "mountpoint fstype")
    monkeypatch.setattr(
        psutil, "disk_partitions", lambda all: [mount("/", "ext4"), mount(str(tmp_path / "nas"), "nfs4")]
    )
    monkeypatch.setattr("tempfile.tempdir", str(tmp_path))
    assert environment.state_folder(tmp_path / "store") == tmp_path / "store.prefect"
    assert not environment.state_folder(tmp_path / "nas" / "store").is_relative_to(tmp_path / "nas")


@pytest.mark.slow
def test_the_server_of_prefects_profile_is_used(api, tmp_path, plain_environment):
    (tmp_path / "profiles.toml").write_text(f'active = "team"\n[profiles.team]\nPREFECT_API_URL = "{api}"\n')
    script = (
        "from pathlib import Path; from tidemend.runtime.server import prefect_server\n"
        "with prefect_server(Path('store')) as server:\n"
        "    import prefect; print(server.process, prefect.get_client().api_url)"
    )
    profiled = plain_environment | {"PREFECT_PROFILES_PATH": str(tmp_path / "profiles.toml")}
    done = subprocess.run([sys.executable, "-c", script], env=profiled, cwd=tmp_path, capture_output=True, text=True)
    assert done.stdout.split() == ["None", f"{api}/"]
