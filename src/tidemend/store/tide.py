"""A station's tide as an attribute of its hourly series, which so holds all that a tide table needs."""

import json
from collections.abc import Mapping
from typing import Any

import numpy as np
import xarray as xr

from tidemend.records.arrays import Array
from tidemend.records.findings import Finding, FindingKind
from tidemend.records.flags import is_doubtful
from tidemend.records.hours import to_hours
from tidemend.tides.fit import Tide
from tidemend.tides.station import StationTide, station_tide


def tide_attribute(its: StationTide) -> str:
    tide = its.tide
    constituents = {
        name: [round(amplitude, 9), round(phase, 6)]  # so that a tide which was read is written just as it was
        for name, amplitude, phase in zip(tide.names, tide.amplitude, tide.phase_degrees, strict=True)
    }
    return json.dumps(
        vars(its) | {"tide": {"mean": tide.mean, "constituents": constituents, "inferred": tide.inferred}}
    )


def tide_of(hourly: xr.Dataset) -> StationTide:
    """The stored one. A version from before it was stored gets that of its observations."""
    return stored_tide(hourly.attrs) if "prediction" in hourly.attrs else fitted_tide(hourly)


def stored_tide(attributes: Mapping[Any, Any]) -> StationTide:
    saved = json.loads(attributes["prediction"])
    constituents = saved["tide"]["constituents"]
    coefficients = np.array([size * np.exp(-1j * np.radians(phase)) for size, phase in constituents.values()], complex)
    mean, inferred = saved["tide"]["mean"], tuple(saved["tide"]["inferred"])
    tide = Tide(attributes["latitude"], mean, tuple(constituents), coefficients, inferred)
    return StationTide(**saved | {"tide": tide})


def fitted_tide(hourly: xr.Dataset) -> StationTide:
    """That of the observations in a station's hourly series, or in a part of it."""
    findings = [Finding(**item) for item in json.loads(hourly.attrs["findings"])]
    is_censored = any(finding.kind == FindingKind.CENSORED for finding in findings)
    hours, level = to_hours(hourly["time"].values), without_faults(hourly, "observed")
    return station_tide(hours, level, latitude=hourly.attrs["latitude"], is_censored=is_censored)


def without_faults(hourly: xr.Dataset, name: str) -> Array:
    """One of its levels, as a tide is fitted to it."""
    doubtful = is_doubtful(hourly["flag"].values, hourly["failed_checks"].values)
    return np.where(doubtful, np.nan, hourly[name].values - hourly["fault_offset"].values)
