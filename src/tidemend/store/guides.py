"""The group that holds what guided the fills besides the station's observations, so that a run sees what changed."""

import json

import numpy as np
import xarray as xr

from tidemend.records.harmonized import LEVEL_DECIMALS
from tidemend.records.record import Guide, GuideKind, Record
from tidemend.updates.published import SmallChanges

_WIND_PARTS = {"_east": 1, "_north": 1j}


def _parts(kind: GuideKind) -> dict[str, complex]:
    """What follows a driver's name in each of its rows, and that row's direction."""
    return _WIND_PARTS if kind == GuideKind.WIND else {"": 1}


def guides_group(record: Record, small_changes: SmallChanges) -> xr.Dataset:
    gauges = [guide for guide in record.guides if guide.kind == GuideKind.GAUGE]
    drivers = [guide for guide in record.guides if guide.kind != GuideKind.GAUGE]
    levels = {gauge.name: gauge.on(record.hours).round(LEVEL_DECIMALS) for gauge in gauges}
    values = {
        driver.name + suffix: (driver.on(record.hours) / direction).real
        for driver in drivers
        for suffix, direction in _parts(driver.kind).items()
    }
    dataset = xr.Dataset()
    for name, dimension, rows, dtype in (
        ("neighbour_level", "neighbour", levels, np.float64),
        ("driver_value", "driver", values, np.float32),
        ("unheeded", "series", small_changes, np.float32),
    ):
        dataset[name] = (dimension, "time"), np.array(list(rows.values()), dtype).reshape(-1, len(record.hours))
        dataset[dimension] = np.array(list(rows), str)
    about = [{"name": driver.name, "kind": driver.kind, "origin": driver.origin} for driver in drivers]
    return dataset.assign_attrs(drivers=json.dumps(about))


def stored_guides(group: xr.Dataset, first_hour: int) -> tuple[Guide, ...]:
    gauges = zip(group["neighbour"].values.tolist(), group["neighbour_level"].values, strict=True)
    guides = [Guide(name, GuideKind.GAUGE, first_hour, level) for name, level in gauges]
    for about in json.loads(group.attrs["drivers"]):
        name, kind = about["name"], GuideKind(about["kind"])
        rows = [
            group["driver_value"].sel(driver=name + suffix).values.astype(float) * direction
            for suffix, direction in _parts(kind).items()
        ]
        guides.append(Guide(name, kind, first_hour, np.sum(rows, axis=0), about["origin"]))
    return tuple(guides)


def stored_small_changes(group: xr.Dataset) -> SmallChanges:
    return dict(zip(group["series"].values.tolist(), group["unheeded"].values, strict=True))
