"""Gather what a station's page says of its means, trend, datums and extremes."""

from pathlib import Path
from typing import Any

import numpy as np
import pandas as pd
import xarray as xr

from tidemend.products.datums import DATUMS
from tidemend.report.figures import MUTED, OBSERVED, embedded, figure
from tidemend.report.plots import Plots
from tidemend.report.return_levels import return_levels_section
from tidemend.store.reading import has_group, load_group

_LARGEST_SURGES = 5
_MOST_DAYS_DRAWN = 4000  # more would hide the months


def products_section(plots: Plots, path: Path) -> dict[str, Any]:
    daily, monthly, datums = (load_group(path, name) for name in ("daily", "monthly", "datums"))
    annual = load_group(path, "annual") if has_group(path, "annual") else None  # older versions lack these four
    counts = {"days": int(daily["mean"].count()), "months": int(monthly["mean"].count()), "of": monthly.sizes["month"]}
    return {
        "means": counts | monthly.attrs,
        "means_plot": _means_plot(plots, daily, monthly, annual),
        "datums": [row | {"meaning": DATUMS[row["datum"]]} for row in _rows(datums)],
        "epoch": datums.attrs,
        "long_term": None if annual is None else _long_term(plots, path, annual),
    }


def _rows(dataset: xr.Dataset) -> list[dict[Any, Any]]:
    return dataset.to_dataframe().reset_index().to_dict("records")


def _long_term(plots: Plots, path: Path, annual: xr.Dataset) -> dict[str, Any]:
    trend, turns = load_group(path, "trend"), load_group(path, "high_low")
    groups = {name: load_group(path, name) for name in ("extremes", "low_extremes", "peaks") if has_group(path, name)}
    by_year = [group.drop_dims("return_period") for group in groups.values() if "year" in group.dims]
    highs = turns.to_dataframe().query("is_high")
    return {
        "annual": annual.attrs,
        "years": _rows(xr.merge([annual, *by_year], join="outer", compat="override", combine_attrs="drop")),
        "trend": trend.attrs | {name: float(value) for name, value in trend.items()},
        "sides": [
            return_levels_section(plots, groups, name) for name in ("extremes", "low_extremes") if name in groups
        ],
        "turns": turns.attrs | {"count": turns.sizes["turn"]},
        "surges": highs.nlargest(_LARGEST_SURGES, "skew_surge").to_dict("records"),
    }


def _means_plot(plots: Plots, daily: xr.Dataset, monthly: xr.Dataset, annual: xr.Dataset | None) -> str | None:
    if not daily["mean"].count():
        return None
    days = daily["mean"].to_series() if daily.sizes["day"] <= _MOST_DAYS_DRAWN else None
    years = annual["mean"].to_series() if annual is not None and annual["mean"].count() else None
    return plots.draw(_mean_levels, days, monthly["mean"].to_series(), years)


def _mean_levels(days: pd.Series | None, months: pd.Series, years: pd.Series | None) -> str:
    canvas, ax = figure(2.5)
    if days is not None:
        ax.plot(days, color=MUTED, linewidth=0.5, label="daily")
    ax.plot(months.shift(15, "D"), ".-", color=OBSERVED, markersize=2, linewidth=0.8, label="monthly")
    if years is not None:
        middles = np.array([f"{year}-07-02" for year in years.index], "datetime64[D]")
        ax.plot(middles, years, "o", color="black", label="annual")
    ax.set(ylabel="mean sea level (m)")
    canvas.legend(loc="upper right", ncols=3)
    return embedded(canvas)
