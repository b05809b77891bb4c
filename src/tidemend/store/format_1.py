"""Read a version of store format 1, which has no checksums, and bring its groups to the shape of format 3."""

import json
from pathlib import Path
from typing import Any

import numpy as np
import xarray as xr

from tidemend.records.readings import Quality, uniform_quality
from tidemend.sources.uhslc.parts import FAST_DELIVERY
from tidemend.store.checksums import Damaged
from tidemend.updates.provenance import Provenance

# Zarr leaves out a chunk that has only empty values, which these arrays never do.
_NEVER_EMPTY = ("time", "flag", "tide", "elevation", "readings/*", "models/*")
_NEVER_ALL_EMPTY = ("raw", "observed", "filled")
_PROVISIONAL = ", provisional"


def load_group(version: Path, group: str | None) -> xr.Dataset:
    """Raises Damaged for as much as can be seen without checksums."""
    try:
        dataset = xr.open_zarr(version, group=group, chunks=None, zarr_format=2, consolidated=not group).load()
    except MemoryError:
        raise
    except Exception as error:  # each codec has errors of its own
        _check_chunks(version)
        raise Damaged(version, f"{group or 'its root'} cannot be read ({error})") from error
    _check_chunks(version)  # afterwards, so that a version that is pruned meanwhile is noticed too
    return dataset


def _check_chunks(version: Path) -> None:
    """Raise Damaged if a chunk is lost that must have been written."""
    if not version.exists():
        raise Damaged(version, "it is gone")
    for folder in _arrays(version, _NEVER_EMPTY):
        try:
            about = json.loads((folder / ".zarray").read_bytes())
            chunks_by_axis = np.ceil(np.divide(about["shape"], about["chunks"]))
        except (OSError, ValueError) as error:
            raise Damaged(version, f"{folder.relative_to(version)}/.zarray cannot be read") from error
        if len(list(folder.glob("[0-9]*"))) < chunks_by_axis.prod():
            raise Damaged(version, f"a chunk of {folder.relative_to(version)} is lost")
    for folder in _arrays(version, _NEVER_ALL_EMPTY):
        if not any(folder.glob("[0-9]*")):
            raise Damaged(version, f"a chunk of {folder.name} is lost")


def upgraded(name: str, group: xr.Dataset, root: dict[str, Any]) -> xr.Dataset:
    """`root` has the version's attributes."""
    if name == "gaps":  # it called every fill validated, tested or not
        count = group.sizes["gap"]
        return group.assign(validated=("gap", np.zeros(count, bool)), guides=("gap", np.full(count, "")))
    if name == "guides":
        unheeded = np.zeros((0, group.sizes["time"]))
        return group.assign(unheeded=(("series", "time"), unheeded)).assign_attrs(drivers="[]")
    fill = json.loads(group.attrs["layout"]).get("fill") if name == "models" else None
    if fill:  # it cannot fill again
        guides = [{"name": neighbour} for neighbour in fill["neighbours"]]
        return xr.Dataset(attrs={"layout": json.dumps({"fill": {"guides": guides}})})
    if name == "readings":
        entry = Provenance.of(root).settings[root["station"]]
        return _readings(group, entry["sources"])
    return group


def _readings(group: xr.Dataset, sources: list[dict[str, Any]]) -> xr.Dataset:
    """It gives a series' tier only in its name, and its place in the catalog only by the order."""
    about, place = json.loads(group.attrs["sources"]), 0
    for number, series in enumerate(about):
        has_spare_series = len(about) - number > len(sources) - place
        kinds_to_come = [source["kind"] for source in sources[max(0, place - 1) :]]
        is_tier = FAST_DELIVERY in series["name"] or series["name"].endswith(_PROVISIONAL)
        continues = has_spare_series and kinds_to_come[0] == "uhslc" and (is_tier or "uhslc" not in kinds_to_come[1:])
        place = series["place"] = min(len(sources), place + (not place or not continues))
    quality = uniform_quality(group.sizes["reading"])
    provisional = [number for number, series in enumerate(about, 1) if series["name"].endswith(_PROVISIONAL)]
    quality[np.isin(group["source"].values, provisional)] = Quality.PROVISIONAL
    group = group.assign(quality=("reading", quality), kept=("reading", np.zeros(len(quality), bool)))
    return group.assign_attrs(sources=json.dumps(about))


def _arrays(version: Path, patterns: tuple[str, ...]) -> list[Path]:
    return [folder for pattern in patterns for folder in version.glob(pattern) if folder.is_dir()]
