"""Gather what a station's page says of its means, trend, datums and extremes."""

from pathlib import Path
from typing import Any

import numpy as np
import xarray as xr

from tidemend.products.datums import DATUMS
from tidemend.report.figures import MUTED, OBSERVED, embedded, figure
from tidemend.report.return_levels import return_levels_section
from tidemend.store.reading import has_group, load_group

_LARGEST_SURGES = 5
_MOST_DAYS_DRAWN = 4000  # more would hide the months


def products_section(path: Path) -> dict[str, Any]:
    daily, monthly, datums = (load_group(path, name) for name in ("daily", "monthly", "datums"))
    annual = load_group(path, "annual") if has_group(path, "annual") else None  # older versions lack these four
    counts = {"days": int(daily["mean"].count()), "months": int(monthly["mean"].count()), "of": monthly.sizes["month"]}
    return {
        "means": counts | monthly.attrs,
        "means_plot": _mean_levels(daily, monthly, annual),
        "datums": [row | {"meaning": DATUMS[row["datum"]]} for row in _rows(datums)],
        "epoch": datums.attrs,
        "long_term": None if annual is None else _long_term(path, annual),
    }


def _rows(dataset: xr.Dataset) -> list[dict[Any, Any]]:
    return dataset.to_dataframe().reset_index().to_dict("records")


def _long_term(path: Path, annual: xr.Dataset) -> dict[str, Any]:
    trend, turns = load_group(path, "trend"), load_group(path, "high_low")
    groups = {name: load_group(path, name) for name in ("extremes", "low_extremes", "peaks") if has_group(path, name)}
    by_year = [group.drop_dims("return_period") for group in groups.values() if "year" in group.dims]
    highs = turns.to_dataframe().query("is_high")
    return {
        "annual": annual.attrs,
        "years": _rows(xr.merge([annual, *by_year], join="outer", compat="override", combine_attrs="drop")),
        "trend": trend.attrs | {name: float(value) for name, value in trend.items()},
        "sides": [return_levels_section(groups, name) for name in ("extremes", "low_extremes") if name in groups],
        "turns": turns.attrs | {"count": turns.sizes["turn"]},
        "surges": highs.nlargest(_LARGEST_SURGES, "skew_surge").to_dict("records"),
    }


def _mean_levels(daily: xr.Dataset, monthly: xr.Dataset, annual: xr.Dataset | None) -> str | None:
    if not np.isfinite(daily["mean"]).any():
        return None
    canvas, ax = figure(2.5)
    months = monthly["month"] + np.timedelta64(15, "D"), monthly["mean"]
    if daily.sizes["day"] <= _MOST_DAYS_DRAWN:
        ax.plot(daily["day"], daily["mean"], color=MUTED, linewidth=0.5, label="daily")
    ax.plot(*months, ".-", color=OBSERVED, markersize=2, linewidth=0.8, label="monthly")
    if annual is not None and annual["mean"].count():
        middles = np.array([f"{year}-07-02" for year in annual["year"].values], "datetime64[D]")
        ax.plot(middles, annual["mean"], "o", color="black", label="annual")
    ax.set(ylabel="mean sea level (m)")
    canvas.legend(loc="upper right", ncols=3)
    return embedded(canvas)
