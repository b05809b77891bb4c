"""A station's series, means and constituents as CSV or CF NetCDF."""

import io
import json
from dataclasses import dataclass
from pathlib import Path
from typing import Any, Literal

import numpy as np
import pandas as pd
import xarray as xr

from tidemend.analysis import means, product_level
from tidemend.errors import TidemendError
from tidemend.fill.routing import ROUTES
from tidemend.quality.checks import BAD, MISSING, RECONSTRUCTED
from tidemend.series import to_hours
from tidemend.store.analysis import comparison_group, means_group
from tidemend.store.packing import unpack, unpack_tide
from tidemend.store.versions import load_group
from tidemend.tides.comparison import compare

Product = Literal["hourly", "daily", "monthly", "psmsl", "constituents"]
_ABOUT = ("station", "title", "version", "datum", "time_zone", "credit", "fit_for_trends")


@dataclass(frozen=True)
class Selection:
    product: Product
    start: np.datetime64 | None = None
    end: np.datetime64 | None = None  # not included
    observed_only: bool = False


def select(path: Path, wanted: Selection) -> xr.Dataset:
    """The product from one version, with the attributes that every export carries."""
    root = load_group(path)
    if wanted.product == "constituents":
        dataset = _constituents(_within(root, wanted), wanted)
    else:
        dataset = _within(_hourly(root, wanted) if wanted.product == "hourly" else _means(path, root, wanted), wanted)
    findings = json.loads(root.attrs["findings"])
    about = {name: root.attrs[name] for name in (*_ABOUT, "latitude", "longitude", "history") if name in root.attrs}
    validated = int(not any(finding["kind"] == "censored" for finding in findings))
    return dataset.assign_attrs(about, fills_validated=validated, credit=about["credit"] or "not stated")


def _within(dataset: xr.Dataset, wanted: Selection) -> xr.Dataset:
    time = dataset["time"].values
    keep = (time >= (wanted.start or time[0])) & (True if wanted.end is None else time < wanted.end)
    if not keep.any():
        raise TidemendError(f"the span holds nothing: the record runs from {str(time[0])[:10]} to {str(time[-1])[:10]}")
    return dataset.isel(time=keep)


def _hourly(root: xr.Dataset, wanted: Selection) -> xr.Dataset:
    dataset = root[["filled", "flag", "fill_method", "lower", "upper"]].rename(filled="level").drop_attrs(deep=False)
    if wanted.observed_only:
        made = root["flag"].values == RECONSTRUCTED
        empty: dict[str, Any] = {"flag": np.where(np.isfinite(root["raw"].values), BAD, MISSING), "fill_method": 0}
        for name in dataset:
            dataset[name] = dataset[name].copy(
                data=np.where(made, empty.get(str(name), np.nan), dataset[name]).astype(dataset[name].dtype)
            )
    return dataset


def _means(path: Path, root: xr.Dataset, wanted: Selection) -> xr.Dataset:
    daily = wanted.product == "daily"
    dataset = load_group(path, "daily" if daily else "monthly")
    # PSMSL takes no predicted values, whatever the catalog allows.
    if (wanted.observed_only or wanted.product == "psmsl") and not dataset.attrs["withheld"]:
        observed, tide = root["observed"].notnull().values, unpack_tide(unpack(load_group(path, "models"))["tide"])
        level = product_level(root["filled"].values, observed, root["failed_checks"].values, fills_up_to=0)
        tables = means(to_hours(root["time"]).astype(int), level, observed, tide, censored=False, long_fills=False)
        dataset = means_group(tables[not daily], fills_up_to=0, censored=False)
    if wanted.product == "psmsl":
        dataset = (
            dataset[["mean_psmsl", "missing_days"]]
            .rename(mean_psmsl="mean")
            .assign_attrs(completeness_rule="PSMSL: at most 15 days missing")
        )
    return dataset.drop_vars("mean_psmsl", errors="ignore").rename({"day" if daily else "month": "time"})


def _constituents(root: xr.Dataset, wanted: Selection) -> xr.Dataset:
    observed, filled = ((root[name] - root["fault_offset"]).values for name in ("observed", "filled"))
    harmonics = comparison_group(
        compare(to_hours(root["time"]), observed, filled, latitude=root.attrs["latitude"]), ["observed", "filled"]
    )
    names = ["amplitude", "amplitude_ci", "phase", "phase_ci", "significant"]
    dataset = harmonics[["frequency", *names]].sel(series="observed", drop=True)
    if not wanted.observed_only:
        dataset = dataset.assign(
            {f"filled_{name}": harmonics[name].sel(series="filled", drop=True) for name in ("amplitude", "phase")}
        )
    span = f"{str(root['time'].values[0])[:16]} to {str(root['time'].values[-1])[:16]}"
    return dataset.sortby(-dataset["amplitude"]).drop_attrs(deep=False).assign_attrs(analysed=span)


def as_text(value: object) -> str:
    """On one line, and not a formula to a spreadsheet, wherever that splits it."""
    parts = " ".join(str(value).split()).replace(",", ",\0").replace(";", ";\0").split("\0")
    return "".join(f"'{part}" if part.lstrip(' "').startswith(("=", "+", "@", "-")) else part for part in parts)


def with_header(table: pd.DataFrame, about: dict[Any, Any]) -> str:
    """CSV under comment lines that say what it is."""
    text = io.StringIO()
    text.writelines(
        f"# {name}: {as_text(value) if isinstance(value, str) else value}\n"
        for name, value in about.items()
        if value != ""
    )
    table.to_csv(text, index=False, date_format="%Y-%m-%dT%H:%M:%SZ", lineterminator="\n")
    return text.getvalue()


def to_csv(dataset: xr.Dataset, product: Product) -> str:
    table, about = dataset.to_dataframe().round(7).reset_index(), dataset.attrs | {"units": "m"}
    if product == "hourly":
        table["fill_method"] = np.array(ROUTES)[table["fill_method"]]
        about["flag"] = "1 good / 2 probably good / 3 suspect / 4 bad / 8 reconstructed / 9 missing"
    elif product == "psmsl":
        columns = {
            "year": table["time"].dt.year,
            "month": table["time"].dt.month,
            "mean_mm": (table["mean"] * 1000).round().fillna(-99999).astype(int),
        }
        table, about = (
            pd.DataFrame(columns).assign(missing_days=table["missing_days"]),
            about | {"units": "mm", "no_mean": -99999},
        )
    return with_header(table, about)


def to_netcdf(dataset: xr.Dataset, path: Path) -> None:
    dataset = dataset.drop_encoding().copy(deep=True).assign_attrs(Conventions="CF-1.8")
    encoding: dict[Any, dict[str, Any]] = {}
    for name in list(dataset.data_vars):
        if dataset[name].dtype.kind in "biu":  # CF 1.8 knows no unsigned or 64-bit integers
            dataset[name] = dataset[name].astype(np.int32)
        if "flag_values" in dataset[name].attrs:
            dataset[name].attrs["flag_values"] = np.array(dataset[name].attrs["flag_values"], np.int32)
        encoding[name] = {"zlib": True}
    if "time" in dataset.dims:
        dataset["time"].attrs = {"standard_name": "time", "long_name": "time, UTC", "axis": "T"}
        encoding["time"] = {
            "units": "hours since 1970-01-01 00:00:00",
            "calendar": "standard",
            "dtype": "float64",
            "_FillValue": None,
        }
    else:
        dataset = dataset.assign_coords(
            name=("constituent", dataset["constituent"].values, {"long_name": "constituent"})
        ).drop_vars("constituent")
    for name, units in (("latitude", "degrees_north"), ("longitude", "degrees_east")):
        if name in dataset.attrs:
            dataset = dataset.assign_coords({name: ((), dataset.attrs[name], {"standard_name": name, "units": units})})
            encoding[name] = {"_FillValue": None}
    dataset.attrs = {
        name: np.int32(value) if isinstance(value, int) else value
        for name, value in dataset.attrs.items()
        if value != ""
    }
    dataset.to_netcdf(path, engine="netcdf4", encoding=encoding)
