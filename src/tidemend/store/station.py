"""A station's version as groups, and what a later run reads back from them."""

import json
from pathlib import Path

import numpy as np
import pandas as pd
import xarray as xr

from tidemend.harmonize.corrections import corrected
from tidemend.quality.diagnosis import Diagnosis
from tidemend.quality.network.choice import Neighbour
from tidemend.records.flags import is_doubtful
from tidemend.records.harmonized import LEVEL_DECIMALS
from tidemend.records.hours import SECONDS_PER_HOUR, to_hours, to_times
from tidemend.records.record import Filled, Record
from tidemend.stages.station import Result
from tidemend.store.analysis import analysis_groups
from tidemend.store.fill_model import load_trained, models_group, skill_group
from tidemend.store.fine import fine_group
from tidemend.store.guides import guides_group, stored_guides, stored_small_changes
from tidemend.store.hourly import hourly_dataset
from tidemend.store.reading import load_group, load_upgraded
from tidemend.store.readings import readings_group
from tidemend.updates.published import Published


def station_groups(result: Result) -> dict[str, xr.Dataset]:
    """By name; the root's is empty."""
    trained = result.fills.trained
    return {
        "": hourly_dataset(result),
        "readings": readings_group(result.ingested.series, result.checked).assign(_corrections(result)),
        "gaps": gaps_group(result.fills.gaps),
        "guides": guides_group(result.record, result.fills.small_changes),
        **_network(result.checked.diagnosis),
        **fine_group(result.checked.fine),
        "models": models_group(trained),
        **({"skill": skill_group(trained)} if trained else {}),
        **analysis_groups(result.analysis),
    }


def load_published(path: Path) -> Published:
    root, guides = load_group(path), load_upgraded(path, "guides")
    gaps = load_upgraded(path, "gaps").to_dataframe()
    hours = to_hours(root["time"].values).astype(int)
    record = Record(
        hours=hours,
        latitude=root.attrs["latitude"],
        observed=root["observed"].values,
        raw=root["raw"].values,
        is_doubtful=is_doubtful(root["flag"].values, root["failed_checks"].values),
        off_hour_level=guides["hints"].values,
        fault_offset=root["fault_offset"].values,
        guides=stored_guides(guides, int(hours[0])),
    )
    filled = Filled(*(root[name].values for name in ("filled", "lower", "upper", "fill_method")))
    gaps = gaps.assign(start=to_hours(gaps["start"]).astype(int)).set_index("start").rename(columns={"hours": "length"})
    chosen = tuple(Neighbour(**neighbour) for neighbour in json.loads(root.attrs.get("neighbours", "[]")))
    return Published(record, filled, gaps, load_trained(path), chosen, stored_small_changes(guides))


def _corrections(result: Result) -> dict[str, xr.Variable]:
    """What puts each reading on the station's datum and clock."""
    metres, seconds = [], []
    for as_read, offset in zip(result.ingested.series, result.checked.harmonized.offsets, strict=True):
        readings, places = corrected(as_read, result.ingested.station.numbered_corrections)
        metres.append(np.full(len(as_read.hours), offset))
        metres[-1][places] += readings.level - as_read.level[places]
        seconds.append(np.zeros(len(as_read.hours), np.int64))
        seconds[-1][places] = np.round((readings.hours - as_read.hours[places]) * SECONDS_PER_HOUR)
    about = "what its source's offset and the catalog's corrections add to"
    added = np.concatenate(metres).round(LEVEL_DECIMALS)
    return {
        "added": xr.Variable("reading", added, {"long_name": f"{about} the level", "units": "m"}),
        "added_seconds": xr.Variable("reading", np.concatenate(seconds), {"long_name": f"{about} the time, in s"}),
    }


def _network(found: Diagnosis) -> dict[str, xr.Dataset]:
    if found.network_difference is None:
        return {}
    daily = pd.Series(found.network_difference, to_times(found.harmonized.hours)).resample("D").mean()
    about = {"long_name": "daily mean level less what the neighbours predict", "units": "m"}
    difference = xr.Variable("day", daily.to_numpy().round(LEVEL_DECIMALS), about)
    return {"network": xr.Dataset({"difference": difference}, {"day": daily.index.to_numpy()})}


def gaps_group(gaps: pd.DataFrame) -> xr.Dataset:
    gaps = gaps.rename(columns={"length": "hours"})
    columns = {name: ("gap", gaps[name].to_numpy(str if name in ("route", "guides") else None)) for name in gaps}
    return xr.Dataset({"start": ("gap", to_times(gaps.index)), **columns})
