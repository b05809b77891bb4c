"""Harmonize, validate and fill tide-gauge records; forecast wave-tank seas."""

from __future__ import annotations

import os
from importlib.metadata import version as _version
from pathlib import Path
from typing import TYPE_CHECKING

if TYPE_CHECKING:
    import xarray as xr

    from tidemend.waves.forecaster import Forecaster

__version__ = _version("tidemend")

# Prefect and Great Expectations report usage unless told otherwise before they are imported.
os.environ.setdefault("DO_NOT_TRACK", "1")
for _switch in (
    "PREFECT_SERVER_ANALYTICS_ENABLED",
    "PREFECT_CLOUD_ENABLE_ORCHESTRATION_TELEMETRY",
    "PREFECT_TELEMETRY_ENABLE_RESOURCE_METRICS",
    "GX_ANALYTICS_ENABLED",
):
    os.environ.setdefault(_switch, "false")


def open_station(
    store: str | Path, station: str, *, group: str | None = None, version: int | None = None
) -> xr.Dataset:
    """Load a station's hourly series, or one of its groups, from the current or a kept version."""
    from tidemend.store.versions import Entry

    return Entry(Path(store), "stations", station).open(group, version=version)


def open_forecaster(store: str | Path, run_id: str, *, version: int | None = None) -> Forecaster:
    """Load the forecaster that did best on a wave run's validation data."""
    from tidemend.store.versions import Entry
    from tidemend.store.wave_run import load_forecaster

    return load_forecaster(Entry(Path(store), "waves", run_id).path(version))
