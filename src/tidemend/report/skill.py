"""Gather what a station's page says of the skill of its fills."""

from typing import Any

import numpy as np
import pandas as pd
import xarray as xr

from tidemend.fill.skill.measuring import EVERY_GUIDE, NO_GUIDE
from tidemend.report import skill_plots
from tidemend.report.plots import Plots


def skill_section(plots: Plots, skill: xr.Dataset, gaps: pd.DataFrame) -> dict[str, Any]:
    by_length = skill[["route", "hours", "coverage"]].to_dataframe().join(skill["rmse"].to_pandas())
    filled = gaps[gaps["route"] != "none"]
    return {
        "by_length": by_length.reset_index().to_dict("records"),
        "coverage": weighted_coverage(by_length["coverage"], filled["hours"].to_numpy()) if len(by_length) else None,
        "unvalidated": filled[~filled["validated"]]["hours"].agg(["size", "sum"]).to_dict(),
        "by_guide": _by_guide(skill),
        "scenarios": skill[["trained", "lstm_weight", "lstm_gain"]].to_dataframe().reset_index().to_dict("records"),
        "one_step": _one_step(skill) if "one_step_rmse" in skill else [],
        "plot": plots.draw(skill_plots.skill_by_length, skill),
        "curves": plots.draw(skill_plots.training_curves, skill),
    }


def weighted_coverage(by_length: pd.Series, gap_hours: np.ndarray) -> float:
    """Each tested length counts by the hours of the real gaps that it stands for; or all alike, if there are none."""
    tested = np.searchsorted(by_length.index, gap_hours).clip(max=len(by_length) - 1)
    return float(np.average(by_length, weights=np.bincount(tested, gap_hours, len(by_length)) if len(tested) else None))


def _by_guide(skill: xr.Dataset) -> dict[str, Any] | None:
    if not skill.sizes.get("left_out", 0) > 1:
        return None
    table = skill["rmse_without"].dropna("gap_hours").to_pandas()
    guides = [name for name in table if name not in (NO_GUIDE, EVERY_GUIDE)]
    titles = {NO_GUIDE: "With all"} | {name: f"Without {name}" for name in guides}
    titles |= {EVERY_GUIDE: "Without any"} if len(guides) > 1 else {}
    return {"titles": list(titles.values()), "rows": list(table[list(titles)].itertuples())}


def _one_step(skill: xr.Dataset) -> list[dict[str, Any]]:
    table = skill[["one_step_rmse", "one_step_mape", "one_step_r2"]].to_dataframe().reset_index()
    by_scenario = table.groupby([table["network"].str.partition("_hour")[0].rename("network"), "split"], sort=False)
    return by_scenario.mean(numeric_only=True).reset_index().to_dict("records")
