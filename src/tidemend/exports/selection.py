"""One product of a station's version, over a span."""

from dataclasses import dataclass
from pathlib import Path
from typing import Any, Literal

import numpy as np
import pandas as pd
import xarray as xr

from tidemend.errors import TidemendError
from tidemend.products.harmonic_check import compare
from tidemend.products.means import MOST_MISSING_DAYS, mean_levels, usable_level
from tidemend.records.censoring import Bias
from tidemend.records.flags import Flag, Route
from tidemend.records.hours import to_hours
from tidemend.store.analysis import comparison_group, means_groups
from tidemend.store.packing import load_tide
from tidemend.store.reading import load_gaps, load_group

Product = Literal["hourly", "daily", "monthly", "psmsl", "constituents"]
_ABOUT = (
    *("station", "title", "version", "datum", "time_zone", "credit", "fit_for_trends"),
    *("latitude", "longitude", "history"),
)


_OF_EACH_GAP = {
    "lstm_weight": "weight of the LSTM in the reconstruction; at 0 it is the Gaussian estimate alone",
    "validated": "1 if gaps as long, with the same guides, were tested and their intervals held",
}


@dataclass(frozen=True)
class Selection:
    product: Product
    start: np.datetime64 | None = None
    end: np.datetime64 | None = None  # not included
    observed_only: bool = False


def select(path: Path, wanted: Selection) -> xr.Dataset:
    """The product from one version, with the attributes that every export carries."""
    root, gaps = load_group(path), load_gaps(path)
    if wanted.product == "constituents":
        dataset = _constituents(_within(root, wanted), wanted)
    else:
        dataset = _within(
            _hourly(root, gaps, wanted) if wanted.product == "hourly" else _means(path, root, wanted), wanted
        )
    about = {name: root.attrs[name] for name in _ABOUT if name in root.attrs}
    validated = bool((gaps["validated"] | (gaps["route"] == Route.NONE.label)).all())
    return dataset.assign_attrs(about, fills_validated=int(validated), credit=about["credit"] or "not stated")


def _within(dataset: xr.Dataset, wanted: Selection) -> xr.Dataset:
    time = dataset["time"].values
    keep = np.ones(len(time), bool)
    if wanted.start is not None:
        keep &= time >= wanted.start
    if wanted.end is not None:
        keep &= time < wanted.end
    if not keep.any():
        first, last = np.datetime_as_string(time[[0, -1]], "D")
        raise TidemendError(f"the span holds nothing: the record runs from {first} to {last}")
    return dataset.isel(time=keep)


def _hourly(root: xr.Dataset, gaps: pd.DataFrame, wanted: Selection) -> xr.Dataset:
    dataset = root[["filled", "flag", "fill_method", "lower", "upper"]].rename(filled="level").drop_attrs(deep=False)
    made = root["flag"].values == Flag.RECONSTRUCTED
    for column, meaning in _OF_EACH_GAP.items():
        values = np.full(len(made), np.nan)
        values[root["observed"].isnull().values] = gaps[column].repeat(gaps["hours"])
        dataset[column] = "time", np.where(made, values.round(2), np.nan), {"long_name": meaning, "units": "1"}
    if wanted.observed_only:
        empty: dict[Any, Any] = {
            "flag": np.where(np.isfinite(root["raw"].values), Flag.BAD, Flag.MISSING),
            "fill_method": Route.NONE,
        }
        for name, variable in dataset.items():
            dataset[name] = variable.copy(data=np.where(made, empty.get(name, np.nan), variable).astype(variable.dtype))
    return dataset


def _means(path: Path, root: xr.Dataset, wanted: Selection) -> xr.Dataset:
    group, dimension = ("daily", "day") if wanted.product == "daily" else ("monthly", "month")
    dataset = load_group(path, group)
    # PSMSL takes no predicted values, whatever the catalog allows.
    if (wanted.observed_only or wanted.product == "psmsl") and not dataset.attrs["withheld"]:
        hours, is_observed = to_hours(root["time"]).astype(int), root["observed"].notnull().values
        level = usable_level(root["filled"].values, root["flag"].values, root["failed_checks"].values, fills_up_to=0)
        dataset = means_groups(
            mean_levels(hours, level, is_observed, load_tide(path), fills_up_to=0, biases=Bias.NONE)
        )[group]
    if wanted.product == "psmsl":
        rule = f"PSMSL: at most {MOST_MISSING_DAYS['PSMSL']} days missing"
        dataset = dataset[["mean_psmsl", "missing_days"]].rename(mean_psmsl="mean").assign_attrs(completeness_rule=rule)
    return dataset.drop_vars("mean_psmsl", errors="ignore").rename({dimension: "time"})


def _constituents(root: xr.Dataset, wanted: Selection) -> xr.Dataset:
    observed, filled = ((root[name] - root["fault_offset"]).values for name in ("observed", "filled"))
    comparison = compare(to_hours(root["time"]), observed, filled, latitude=root.attrs["latitude"])
    harmonics = comparison_group(comparison, ["observed", "filled"])
    names = ["frequency", "amplitude", "amplitude_ci", "phase", "phase_ci", "significant"]
    dataset = harmonics[names].sel(series="observed", drop=True)
    if not wanted.observed_only:
        of_filled = harmonics.sel(series="filled", drop=True)
        dataset = dataset.assign(filled_amplitude=of_filled["amplitude"], filled_phase=of_filled["phase"])
    span = " to ".join(np.datetime_as_string(root["time"].values[[0, -1]], "m"))
    return dataset.sortby(-dataset["amplitude"]).drop_attrs(deep=False).assign_attrs(analysed=span)
