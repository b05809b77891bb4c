"""The group that holds what a night needs, besides the hourly variables, to go on from a version."""

import json
from collections.abc import Mapping
from functools import partial
from pathlib import Path
from typing import Any

import numpy as np
import xarray as xr
from pydantic import TypeAdapter

from tidemend.quality.assessment import Assessment, Basis
from tidemend.records.findings import Finding
from tidemend.records.flags import Flag, is_doubtful
from tidemend.records.harmonized import LEVEL_DECIMALS
from tidemend.records.hours import to_hours, to_time, to_times
from tidemend.records.product_basis import ProductBasis
from tidemend.records.record import Record
from tidemend.records.standing import Standing
from tidemend.stages.night import series_signature
from tidemend.stages.station import Result
from tidemend.store.checksums import Damaged
from tidemend.store.reading import has_group, load_group, read_attributes
from tidemend.store.tide import stored_tide
from tidemend.updates.published import Earlier

_BASIS, _PRODUCTS = TypeAdapter(Basis), TypeAdapter(ProductBasis)
_OF_THE_ROOT = ("time", "raw", "observed", "flag", "failed_checks", "source", "regridded", "fault_offset")


def settled_group(result: Result, sources: str) -> xr.Dataset:
    """`sources` describes the series, as the group of readings does."""
    checked, record = result.checked, result.record
    hints = np.round(record.off_hour_level, LEVEL_DECIMALS)
    arrays = vars(checked.standing) | {"step_uncertainty": record.step_uncertainty, "hints": hints}
    for number, standing in enumerate(checked.standing_by_series, 1):
        if standing.failed.any():
            arrays |= {f"offset_{number}": standing.offset, f"failed_{number}": standing.failed}
    about = {
        "basis": _BASIS.dump_json(checked.basis).decode(),
        "products": _PRODUCTS.dump_json(result.product_basis).decode(),
        "series": series_signature(result.ingested.series),
        "sources": sources,
        "last_hour": int(record.hours[-1]),
    }
    variables = {name: ("time", np.broadcast_to(values, record.hours.shape)) for name, values in arrays.items()}
    return xr.Dataset(variables, {"time": to_times(record.hours)}, about)


def load_earlier(path: Path) -> Earlier | None:
    """None for a version that has no such group."""
    if not has_group(path, "settled"):
        return None
    root, about = read_attributes(path), load_group(path, "settled", only="nothing").attrs
    return Earlier(
        version=root["version"],
        basis=_BASIS.validate_json(about["basis"]),
        products=_PRODUCTS.validate_json(about["products"]),
        last_hour=about["last_hour"],
        findings=_findings(root),
        tide=stored_tide(root),
        series=about["series"],
        sources=json.loads(about["sources"]),
        load=partial(_unless_damaged, path),
    )


def _unless_damaged(path: Path, first_hour: int) -> Assessment | None:
    try:
        return load_assessment(path, first_hour)
    except Damaged:
        return None


def load_assessment(path: Path, first_hour: int | None = None) -> Assessment:
    """From that hour on, or whole. Its record has no guides."""
    between = None if first_hour is None else ("time", to_time(first_hour), None)
    root, own = load_group(path, only=_OF_THE_ROOT, between=between), load_group(path, "settled", between=between)
    basis, raw = _BASIS.validate_json(own.attrs["basis"]), root["raw"].values
    unfilled = np.where(np.isnan(raw), Flag.MISSING, Flag.BAD).astype(np.uint8)
    flag = np.where(root["flag"].values == Flag.RECONSTRUCTED, unfilled, root["flag"].values)
    record = Record(
        hours=to_hours(root["time"].values).astype(int),
        latitude=root.attrs["latitude"],
        observed=root["observed"].values,
        raw=raw,
        is_doubtful=is_doubtful(flag, root["failed_checks"].values),
        off_hour_level=own["hints"].values,
        fault_offset=root["fault_offset"].values,
        step_uncertainty=own["step_uncertainty"].values,
        censored=bool(basis.biases),
    )
    none = Standing.none(len(raw))
    by_series = (
        Standing(own[f"offset_{number}"].values, none.lag_minutes, own[f"failed_{number}"].values)
        if f"failed_{number}" in own
        else none
        for number in range(1, len(basis.offsets) + 1)
    )
    return Assessment(
        basis=basis,
        record=record,
        flag=flag,
        failed_checks=root["failed_checks"].values,
        source=root["source"].values,
        regridded=root["regridded"].values.astype(bool),
        standing=Standing(own["offset"].values, own["lag_minutes"].values, own["failed"].values),
        standing_by_series=tuple(by_series),
        findings=_findings(root.attrs),
    )


def _findings(root: Mapping[Any, Any]) -> tuple[Finding, ...]:
    return tuple(Finding(**item) for item in json.loads(root["findings"]))
