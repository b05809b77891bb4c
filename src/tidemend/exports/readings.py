"""A station's readings with their verdicts, as the catalog has corrected them."""

import json
from pathlib import Path

import numpy as np
import xarray as xr

from tidemend.errors import TidemendError
from tidemend.records.harmonized import LEVEL_DECIMALS
from tidemend.store.reading import load_group


def judged_readings(path: Path) -> xr.Dataset:
    """In time order. Sensors that read at the same moment each have a row."""
    group = load_group(path, "readings")
    if "added" not in group:
        raise TidemendError("this version was made before tidemend gave verdicts on readings. Run the station again")
    level = (group["level"] + group["added"]).values.round(LEVEL_DECIMALS)
    time = group["reading_time"].values + group["added_seconds"].values * np.timedelta64(1, "s")
    about = {"long_name": "reading, with its source's offset and the catalog's corrections", "units": "m"}
    group["source"].attrs = {"long_name": "its series, by the number in `sources`", "units": "1"}
    names = ["flag", "failed_checks", "source", "quality", "added", "added_seconds"]
    readings = xr.Dataset({"level": ("reading", level, about), **group[names]}).rename_dims(reading="time")
    sources = (f"{number} {source['name']}" for number, source in enumerate(json.loads(group.attrs["sources"]), 1))
    in_order = np.argsort(time, kind="stable")
    return readings.isel(time=in_order).assign_coords(time=time[in_order]).assign_attrs(sources=" / ".join(sources))
