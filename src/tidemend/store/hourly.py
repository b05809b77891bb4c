"""The root of a station's version: the hourly variables, and the attributes that describe them."""

import json
from dataclasses import asdict
from typing import Any

import numpy as np
import xarray as xr

from tidemend.records.arrays import Array
from tidemend.records.flags import Check, Flag, Route, flag_attributes, meanings
from tidemend.records.harmonized import LEVEL_DECIMALS
from tidemend.records.hours import iso, to_times
from tidemend.stages.station import Result
from tidemend.store.last_hours import last_hours
from tidemend.store.tide import tide_attribute


def hourly_dataset(result: Result) -> xr.Dataset:
    time_attributes = {"standard_name": "time", "long_name": "time, UTC", "axis": "T"}
    time = xr.Variable("time", to_times(result.record.hours), time_attributes)
    return xr.Dataset(_variables(result), {"time": time}, _attributes(result))


def _metres(values: Array, long_name: str, **more: str) -> xr.Variable:
    return xr.Variable("time", values, {"long_name": long_name, "units": "m", **more})


def _level(values: Array, long_name: str, **more: str) -> xr.Variable:
    return _metres(values, long_name, standard_name="water_surface_height_above_reference_datum", **more)


def _coded(values: Array, long_name: str, codes: dict[str, int], kind: str = "flag_values") -> xr.Variable:
    return xr.Variable("time", values, flag_attributes(long_name, codes, kind))


def _variables(result: Result) -> dict[str, xr.Variable]:
    checked, filled = result.checked, result.fills.filled
    sources = {"none": 0} | {
        "_".join(f"{number} {readings.name}".replace(",", "").split()): number
        for number, readings in enumerate(result.ingested.series, 1)
    }
    return {
        "raw": _level(np.asarray(result.record.raw), "hourly level from the best readings, rejected or not"),
        "observed": _level(checked.observed, "observed level; never a fill", ancillary_variables="flag"),
        "filled": _level(
            filled.level,
            "observed level, or else its reconstruction",
            ancillary_variables="flag fill_method lower upper",
        ),
        "lower": _metres(filled.lower, "lower end of the reconstruction's 95% interval"),
        "upper": _metres(filled.upper, "upper end of the reconstruction's 95% interval"),
        "tide": _metres(
            result.predicted,
            "harmonic prediction, on the present mean level",
        ),
        "fault_offset": _metres(
            np.round(result.record.fault_offset, LEVEL_DECIMALS),
            "what unresolved steps, drifts and clock errors seem to add to the level",
        ),
        "flag": _coded(result.flag, "quality flag", meanings(Flag)),
        "fill_method": _coded(filled.routes, "method of reconstruction", meanings(Route)),
        "source": _coded(checked.source, "source of the reading", sources),
        "regridded": _coded(
            checked.regridded.astype(np.uint8), "computed from readings at other times", {"no": 0, "yes": 1}
        ),
        "failed_checks": _coded(checked.failed_checks, "checks that the reading failed", meanings(Check), "flag_masks"),
    }


def _attributes(result: Result) -> dict[str, Any]:
    ingested, basis = result.ingested, result.checked.basis
    credits = [*(readings.credit for readings in ingested.series), *(driver.credit for driver in ingested.drivers)]
    position = {"latitude": ingested.station.latitude, "longitude": ingested.station.longitude}
    return {
        "title": ingested.station.name or ingested.id,
        "station": ingested.id,
        "datum": basis.datum,
        "datums": json.dumps(result.product_basis.datums),
        "time_zone": "UTC",
        "credit": "; ".join(dict.fromkeys(filter(None, credits))),
        "fit_for_trends": int(result.checked.fit_for_trends),
        "checks": json.dumps([asdict(scope) for scope in basis.scopes]),
        "neighbours": json.dumps([asdict(neighbour) for neighbour in basis.neighbours]),
        "findings": json.dumps([finding.model_dump() for finding in result.findings]),
        "expectations": json.dumps([asdict(verdict) for verdict in result.verdicts]),
        "prediction": tide_attribute(result.tide),
        "summary": json.dumps(_summary(result)),
        "last_hours": last_hours(result).model_dump_json(),
        **{name: degrees for name, degrees in position.items() if degrees is not None},
    }


def _summary(result: Result) -> dict[str, Any]:
    flag, gaps = result.checked.flag, result.fills.gaps
    observed = result.record.hours[~result.record.missing]
    completeness = len(observed) / len(flag)
    filled_gaps = int((gaps["route"] != Route.NONE.label).sum())
    about_gaps = f"{filled_gaps:,} of {len(gaps):,} gaps filled" if len(gaps) else "no gaps"
    return {
        "first_observation": iso(observed[0]),
        "last_observation": iso(observed[-1]),
        "observed_hours": len(observed),
        "suspect_hours": int((flag == Flag.SUSPECT).sum()),
        "rejected_hours": int((flag == Flag.BAD).sum()),
        "completeness": completeness,
        "reconstructed": float(np.mean(result.flag == Flag.RECONSTRUCTED)),
        "open_findings": sum(finding.is_open for finding in result.findings),
        "headline": f"{completeness:.1%} observed, {about_gaps}",
    }
