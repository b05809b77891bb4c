"""What a station's page says of its return levels, and their plot."""

from collections.abc import Mapping
from typing import Any

import numpy as np
import pandas as pd
import xarray as xr

from tidemend.report.figures import FILLED, MUTED, OBSERVED, REJECTED, SUSPECT, embedded, figure
from tidemend.report.plots import Plots


def return_levels_section(plots: Plots, groups: Mapping[str, xr.Dataset], name: str) -> dict[str, Any]:
    """For the group of that `name`. Versions of format 3 have only `extremes`, without its method."""
    group, is_high = groups[name], name == "extremes"
    section = {"name": "high" if is_high else "low", "about": group.attrs}
    if group.attrs["withheld"]:
        return section
    levels, years = group.drop_dims("year").to_dataframe(), group.drop_dims("return_period").to_dataframe()
    known_years = years.reindex(columns=["known_peak"]).dropna().index
    years = years[years["adjusted_maximum" if is_high else "adjusted_minimum"].notna()]
    if "peaks" in groups:
        peaks = groups["peaks"].to_dataframe().query(f"is_high == {is_high}")
    else:
        peaks = years.rename(columns={"adjusted_maximum": "adjusted_level", "maximum_time": "peak_time"})
        peaks = peaks.assign(is_doubted=False, is_known=False)
    return section | {
        "levels": levels.reset_index().to_dict("records"),
        "design_years": sorted(levels.columns.str.extract(r"level_(\d+)", expand=False).dropna()),
        "has_doubted": bool(peaks["is_doubted"].any()),
        "special_peaks": peaks[peaks["is_doubted"] | peaks["is_known"]].to_dict("records"),
        "years_with_gaps": years.index[years["may_lie_in_gap"]].tolist(),
        "years_of_unused_peaks": known_years.difference(peaks["peak_time"][peaks["is_known"]].dt.year).tolist(),
        "plot": plots.draw(_plot, levels, _with_periods(peaks, group.attrs, is_high=is_high)),
    }


def _with_periods(peaks: pd.DataFrame, about: Mapping[Any, Any], *, is_high: bool) -> pd.DataFrame:
    """With the return `period` that each one's rank implies. The greatest was that of the historic years too."""
    rank = peaks["adjusted_level"].rank(method="first", ascending=not is_high)
    years = about.get("observed_years", len(peaks) + 1) + (rank == 1) * about.get("historic_years", 0)
    chance = -np.expm1(-rank / years) if "threshold" in about else rank / years
    return peaks.assign(period=1 / chance)


def _plot(levels: pd.DataFrame, peaks: pd.DataFrame) -> str:
    canvas, ax = figure(3)
    periods = levels.index
    ax.fill_between(periods, levels["lower"], levels["upper"], color=FILLED, alpha=0.2, lw=0, label="95% interval")
    ax.plot(periods, levels["level"], color=FILLED, label="return level")
    if peaks["is_doubted"].any():
        ax.plot(periods, levels["level_without_doubted"], "--", color=MUTED, label="without the doubted")
    for chosen, marker, colour, label in (
        (~peaks["is_doubted"] & ~peaks["is_known"], "o", OBSERVED, "measured peaks"),
        (peaks["is_doubted"], "s", SUSPECT, "doubted"),
        (peaks["is_known"], "^", REJECTED, "known"),
    ):
        if chosen.any():
            ax.plot(peaks["period"][chosen], peaks["adjusted_level"][chosen], marker, color=colour, label=label)
    ax.set(xscale="log", xlabel="return period (years)", ylabel="level (m)")
    ticks = [1, *periods.difference([25])]  # it would touch 20
    ax.set_xticks(ticks, map(str, ticks))
    ax.set_xticks([], minor=True)
    canvas.legend(loc="upper right", ncols=6)
    return embedded(canvas)
