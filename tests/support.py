"""Builders that several test files share."""

import io
import os
import signal
import socket
import subprocess
import sys
import time
from contextlib import contextmanager, suppress
from pathlib import Path

import httpx
import numpy as np
import pandas as pd
import psutil
import yaml
from typer.testing import CliRunner

from tidemend import synthetic
from tidemend.catalog.entries import Station
from tidemend.catalog.loading import load_catalog
from tidemend.cli.main import app
from tidemend.errors import TidemendError
from tidemend.flows.run import Run
from tidemend.flows.turns import run_catalog
from tidemend.harmonize.station import harmonize_readings
from tidemend.quality.diagnosis import diagnose
from tidemend.quality.station import check_station
from tidemend.records.hours import hour_of, to_times
from tidemend.records.readings import Readings, uniform_quality
from tidemend.report.pages import report
from tidemend.stages import station as stages
from tidemend.stages.executor import Inline
from tidemend.stages.sequence import train_model
from tidemend.store.ingesting import read_archive
from tidemend.updates.decision import Request

DATA = Path(__file__).with_name("data")
TIDEMEND = str(Path(sys.executable).with_name("tidemend"))
START = int(hour_of("2018-01-01"))
TINY = {f"scenario_{n}": {"units": 4, "max_steps": 3, "batch_size": 2} for n in (1, 2, 3)}
ENDLESS = {"scenario_1": {"max_steps": 10**6, "max_epochs": 10**6, "patience": 10**6}}
NO_FILL = {"method": "none"}
GAUSSIAN = {"interpolation_below": "100 days", "scenario_1_up_to": "100 days", "scenario_2_up_to": "100 days"}


def record(days, seed=0):
    """Hours and true levels."""
    hours = START + np.arange(round(days * 24))
    return hours, synthetic.sea_level(hours, seed=seed).round(3)


def with_gaps(level, *gaps):
    level = level.copy()
    for start, length in gaps:
        level[start : start + length] = np.nan
    return level


def as_series(hours, level):
    return pd.Series(level, pd.Index(to_times(hours), name="time"), name="level")


def readings(hours, level, **about):
    known = np.isfinite(level)
    name = f"gauge {about.get('source', 1)}"
    return Readings(name, hours[known].astype(float), level[known], uniform_quality(known.sum()), **about)


def checked(*series, sources=None, witnesses=(), offset_hours=0, **settings):
    sources = [{"kind": "table", "path": "unused", **extra} for extra in sources or [{}] * len(series)]
    station = Station(latitude=4, sources=sources, **settings)
    diagnosis = diagnose(harmonize_readings(station, series), station.checks, latitude=4, offset_hours=offset_hours)
    return check_station(diagnosis, station.checks, witnesses=witnesses)


def verdicts(result, *series):
    """The flag of each reading, for each series."""
    return [result.verdicts(number, len(each.hours))[0] for number, each in enumerate(series)]


def waiting(result):
    return [finding for finding in result.findings if finding.is_open]


def found(result, kind):
    return [finding for finding in result.findings if finding.kind == kind]


def write_table(path, hours, level):
    """Write the levels, and return their catalog source."""
    as_series(hours, level).dropna().to_csv(path)
    return {"kind": "table", "path": path.name, "units": "m", "timezone": "UTC"}


def station_entry(path, hours, level, **settings):
    return {"latitude": 4, "sources": [write_table(path, hours, level)], "fill": TINY, **settings}


def write_catalog(folder, **catalog):
    (folder / "catalog.yaml").write_text(yaml.safe_dump(catalog))
    return folder / "catalog.yaml"


class Watching(Inline):
    """It keeps what the stages gave. Drawing a report takes a second, so that stage runs only if it is wanted."""

    def __init__(self, *, draws=False):
        self.draws, self.results = draws, {}

    def call(self, label, function, /, *arguments):
        if function is not report or self.draws:
            self.results[function, label] = function(*arguments)
        return self.results.get((function, label))


def outcome(folder, station="port", executor=None, span=None, **request):
    """Run one station of the folder's catalog inline, into the folder's store."""
    request = Request(span=span, **request)
    return run_catalog(folder / "catalog.yaml", folder / "store", executor or Watching(), request, stations=[station])[
        0
    ]


def night(folder, station="port", draws=False, **request):
    """As `outcome`, but gives what was published, or None if the station was current. A failure is raised."""
    executor = Watching(draws=draws)
    ended = outcome(folder, station, executor, **request)
    if ended.result == "failed":
        raise TidemendError(ended.message)
    return executor.results.get((stages.check, station))


def ingested(folder, station="port", **request):
    """The first stage alone, and what it gives the others."""
    run = Run(load_catalog(folder / "catalog.yaml"), folder, folder / "store", Inline())
    run.requests[station] = Request(**request)
    archived = run.archived(station)
    if archived.problem:
        raise TidemendError(archived.problem)
    return read_archive(archived)


def train(holdout):
    inline = Inline()
    return train_model(inline, "test", inline.compute(lambda: holdout)).result()


def command(*arguments, **options):
    """What a command prints, run in this process."""
    done = CliRunner().invoke(app, list(map(str, arguments)), catch_exceptions=False, **options)
    assert done.exit_code == 0, done.output
    return done.stdout


def refusal(*arguments):
    """The error of a command that must fail, or else what it prints."""
    done = CliRunner().invoke(app, list(map(str, arguments)))
    assert isinstance(done.exception, TidemendError | SystemExit), done.output
    return str(done.exception) if isinstance(done.exception, TidemendError) else done.output


def table(text):
    return pd.read_csv(io.StringIO(text), comment="#")


def cli(*arguments, **options):
    """Run a command as a process."""
    return subprocess.run([TIDEMEND, *map(str, arguments)], capture_output=True, text=True, **options)


@contextmanager
def start(*arguments, env=os.environ, **options):
    """Start a command as a terminal would: in a process group of its own, which Ctrl-C reaches as a whole.

    The group is killed at the end. If the test has failed, what the command said and where it stood are shown.
    """
    options |= {"stdout": subprocess.PIPE, "stderr": subprocess.STDOUT, "text": True, "process_group": 0}
    command = [TIDEMEND, *map(str, arguments)]
    with subprocess.Popen(command, env=env | {"PYTHONFAULTHANDLER": "1"}, **options) as process:
        try:
            yield process
        except BaseException:
            _signal_group(process, signal.SIGABRT)  # on which Python prints its threads' stacks
            with suppress(subprocess.TimeoutExpired, ValueError):  # the test may have read it to its end
                print(process.communicate(timeout=10)[0])
            raise
        finally:
            _signal_group(process, signal.SIGKILL)


def _signal_group(process, number):
    with suppress(ProcessLookupError):
        os.killpg(process.pid, number)


def free_port():
    with socket.create_server(("127.0.0.1", 0)) as probe:
        return probe.getsockname()[1]


def workers_of(process):
    """Its Dask workers: the descendants that are connected, and have none of their own."""
    workers = []
    for child in psutil.Process(process.pid).children(recursive=True):
        with suppress(psutil.Error):
            if "forkserver" in " ".join(child.cmdline()) and child.net_connections() and not child.children():
                workers.append(child)
    return workers


def server_of(process):
    """Its own Prefect server. It has other children too, some only for a moment, as when Prefect runs git."""
    for child in psutil.Process(process.pid).children():
        with suppress(psutil.Error):
            if "tidemend.runtime.server_process" in child.cmdline():
                return child
    raise AssertionError("it has no server")


def have_ended(processes):
    def has_ended(process):
        with suppress(psutil.NoSuchProcess):
            return process.status() == psutil.STATUS_ZOMBIE
        return True

    return all(map(has_ended, processes))


def posted(url, auth=None, **body):
    answer = httpx.post(url, json=body, timeout=60, auth=auth, verify=False)  # plain HTTP needs no certificates loaded
    return answer.raise_for_status().json()


def listed(api, what, auth=None, **query):
    return posted(f"{api}/{what}/filter", auth, **query)


def wait_for(condition, seconds=180):
    deadline = time.monotonic() + seconds
    while not (value := condition()):
        assert time.monotonic() < deadline, "timed out"
        time.sleep(0.25)
    return value


PHONE = {"width": 390, "height": 800}


def assert_it_fits_a_phone(page):
    assert page.evaluate("document.documentElement.scrollWidth") <= PHONE["width"]
    cut = "[...document.querySelectorAll('td, th, .plot, pre')].filter(part => part.scrollWidth > part.clientWidth + 1)"
    assert page.evaluate(f"{cut}.map(part => part.outerHTML.slice(0, 100))") == []


def station_with_faults(folder, days=200, **request):
    """Publish `port`, which is stuck for 30 hours from 2018-02-11 16:00 and rises by 0.4 m on 2018-05-06."""
    hours, level = record(200)
    level = level + 0.4 * (hours >= hours[3000])
    level[1000:1030] = level[1000]
    entry = station_entry(folder / "port.csv", hours[: days * 24], level[: days * 24], fill=NO_FILL)
    write_catalog(folder, stations={"port": entry})
    return night(folder, **request)


@contextmanager
def served(folder, environment, auth=None, cron="7 3 29 2 *"):
    """`tidemend serve`: the process, its address, and its deployments by name."""
    port = free_port()
    arguments = ("serve", "--catalog", "catalog.yaml", "--port", port, "--cron", cron, "--workers", 1)
    environment = environment | {"PREFECT_RUNNER_POLL_FREQUENCY": "1"}
    with start(*arguments, cwd=folder, env=environment) as process:
        assert "Serving" in process.stdout.readline()
        process.stdout.readline()
        origin = f"http://127.0.0.1:{port}"
        wait_for(lambda: len(listed(f"{origin}/api", "deployments", auth)) == 4)
        yield process, origin, {each["name"]: each for each in listed(f"{origin}/api", "deployments", auth)}
