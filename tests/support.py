"""Builders that several test files share."""

import subprocess
import sys
import time
from pathlib import Path

import numpy as np
import pandas as pd
import yaml

from tidemend import synthetic
from tidemend.catalog import Station
from tidemend.harmonize.station import check, harmonize
from tidemend.readings import Readings
from tidemend.series import hour_of, to_times

TIDEMEND = str(Path(sys.executable).with_name("tidemend"))
START = int(hour_of("2018-01-01"))
TINY = {f"scenario_{n}": {"units": 4, "max_steps": 3, "batch_size": 2} for n in (1, 2, 3)}


def record(days, seed=0):
    """Hours and true levels."""
    hours = START + np.arange(round(days * 24))
    return hours, synthetic.sea_level(hours, seed=seed).round(3)


def with_gaps(level, *gaps):
    level = level.copy()
    for start, hours in gaps:
        level[start : start + hours] = np.nan
    return level


def readings(hours, level, **about):
    known = np.isfinite(level)
    return Readings(f"gauge {about.get('source', 1)}", hours[known].astype(float), level[known], **about)


def checked(*series, sources=None, **settings):
    sources = [{"kind": "table", "path": "unused", **extra} for extra in sources or [{}] * len(series)]
    station = Station(latitude=4, sources=sources, **settings)
    return check(station, series, harmonize(station, series))


def found(result, kind):
    return [finding for finding in result.findings if finding.kind == kind]


def write_table(path, hours, level):
    """Write the levels, and return their catalog source."""
    pd.Series(level, pd.Index(to_times(hours), name="time"), name="level").dropna().to_csv(path)
    return {"kind": "table", "path": path.name, "units": "m", "timezone": "UTC"}


def station_entry(path, hours, level, **settings):
    return {"latitude": 4, "sources": [write_table(path, hours, level)], "fill": TINY, **settings}


def write_catalog(folder, **catalog):
    (folder / "catalog.yaml").write_text(yaml.safe_dump(catalog))
    return folder / "catalog.yaml"


def cli(*arguments, **options):
    return subprocess.run([TIDEMEND, *map(str, arguments)], capture_output=True, text=True, timeout=600, **options)


def wait_for(condition, seconds=180):
    deadline = time.monotonic() + seconds
    while not (value := condition()):
        assert time.monotonic() < deadline, "timed out"
        time.sleep(0.1)
    return value
