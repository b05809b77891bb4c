"""Builders that several test files share."""

import io
import subprocess
import sys
import time
import uuid
from pathlib import Path

import numpy as np
import pandas as pd
import yaml
from typer.testing import CliRunner

from tidemend import synthetic
from tidemend.catalog.entries import Station
from tidemend.catalog.loading import load_catalog
from tidemend.cli.main import app
from tidemend.harmonize.station import harmonize_readings
from tidemend.quality.diagnosis import diagnose
from tidemend.quality.station import check_station
from tidemend.records.hours import hour_of, to_times
from tidemend.records.readings import Readings, uniform_quality
from tidemend.sources.download import Cache
from tidemend.sources.uhslc.archive import Archive
from tidemend.stages.local import prepare_neighbourhood
from tidemend.stages.network import Network
from tidemend.stages.station import run_stages
from tidemend.store.publishing import open_job
from tidemend.store.versions import Entry
from tidemend.updates.decision import Request

DATA = Path(__file__).with_name("data")
TIDEMEND = str(Path(sys.executable).with_name("tidemend"))
START = int(hour_of("2018-01-01"))
TINY = {f"scenario_{n}": {"units": 4, "max_steps": 3, "batch_size": 2} for n in (1, 2, 3)}
NO_FILL = {"method": "none"}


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


def night(folder, station="port", backfill=None, **request):
    """Take a station of the folder's catalog into its store without Prefect. None means that it was current."""
    catalog = load_catalog(folder / "catalog.yaml")
    archive = Archive(catalog.uhslc_url, Cache(folder / "store" / "cache"))
    files = Network(catalog, folder, archive).neighbourhood(station)
    provenance = files.provenance.model_copy(update={"backfill": backfill})
    job = open_job(Entry(folder / "store", "stations", station), provenance, run=uuid.uuid4().hex, keep_versions=5)
    if job is None:
        return None
    prepared = prepare_neighbourhood(files)
    occasion = job.occasion(Request(retrain=bool(backfill), **request), prepared.warnings)
    result = run_stages(prepared.validated, prepared.witnesses, occasion)
    job.publish_station(result)
    return result


def command(*arguments):
    """What a command prints, run in this process."""
    done = CliRunner().invoke(app, list(map(str, arguments)), catch_exceptions=False)
    assert done.exit_code == 0, done.output
    return done.stdout


def table(text):
    return pd.read_csv(io.StringIO(text), comment="#")


def cli(*arguments, **options):
    """Run a command as a process."""
    return subprocess.run([TIDEMEND, *map(str, arguments)], capture_output=True, text=True, timeout=600, **options)


def wait_for(condition, seconds=180):
    deadline = time.monotonic() + seconds
    while not (value := condition()):
        assert time.monotonic() < deadline, "timed out"
        time.sleep(0.1)
    return value
