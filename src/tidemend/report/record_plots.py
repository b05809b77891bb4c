"""Plots of the record itself: its gaps, its findings and its means."""

from typing import Any

import numpy as np
import pandas as pd
import xarray as xr

from tidemend.quality.timing import daily_timing
from tidemend.records.findings import Finding
from tidemend.records.flags import Flag
from tidemend.records.hours import HOURS_PER_DAY, to_hours
from tidemend.report.figures import FILLED, MUTED, OBSERVED, SUSPECT, embedded, figure
from tidemend.tides.fit import Tide

_CLOSE_UPS = 4
_LEAST_MARGIN_HOURS = 18  # shown on each side of a gap
_LONGEST_WITH_TIDE_HOURS = 240  # in a longer gap the tide would be a solid band
_MOST_POINTS = 400
_DAYS_AROUND_A_STEP, _DAYS_AROUND_A_CLOCK_ERROR = 120, 20


def close_ups(hourly: pd.DataFrame, gaps: pd.DataFrame) -> str | None:
    """The longest filled gap of each route, and the longest others. A long gap is shown de-tided, as daily means."""
    filled = gaps[gaps["route"] != "none"].sort_values("hours", ascending=False, kind="stable")
    chosen = (
        pd.concat([filled.drop_duplicates("route"), filled])
        .drop_duplicates("start")
        .head(_CLOSE_UPS)
        .sort_values("hours", ascending=False)
    )
    if chosen.empty:
        return None
    canvas, axes = figure(2.0 * len(chosen) + 0.3, len(chosen), squeeze=False)
    for ax, gap in zip(axes[:, 0], chosen.itertuples(), strict=True):
        margin = pd.Timedelta(hours=max(_LEAST_MARGIN_HOURS, gap.hours // 3))
        part = hourly[gap.start - margin : gap.start + pd.Timedelta(hours=gap.hours) + margin]
        levels = part[["observed", "lower", "upper"]].assign(
            fill=part["filled"].where(part["flag"] == Flag.RECONSTRUCTED)
        )
        detided = gap.hours > _LONGEST_WITH_TIDE_HOURS
        if detided:
            days_per_point = max(1, gap.hours // HOURS_PER_DAY // _MOST_POINTS)
            levels = levels.sub(part["tide"], axis=0).resample(f"{days_per_point}D").mean()
        ax.fill_between(
            levels.index, levels["lower"], levels["upper"], color=FILLED, alpha=0.25, linewidth=0, label="95% interval"
        )
        marker = "o" if gap.hours <= HOURS_PER_DAY else ""
        if marker:
            ax.vlines(levels.index, levels["lower"], levels["upper"], color=FILLED, alpha=0.4)
        ax.plot(levels["observed"], color=OBSERVED, marker=marker, label="observed")
        ax.plot(levels["fill"], color=FILLED, marker=marker, label="reconstructed")
        ax.set(
            title=f"{gap.hours:,} h from {gap.start:%Y-%m-%d %H:%M}, {gap.route.replace('_', ' ')}",
            ylabel="level less tide (m)" if detided else "level (m)",
        )
    canvas.legend(*axes[0, 0].get_legend_handles_labels(), loc="upper right", ncols=3)
    return embedded(canvas)


def evidence(finding: Finding, hourly: pd.DataFrame, tide: Tide) -> str | None:
    if finding.kind not in ("step", "offset", "clock", "censored"):
        return None
    start, end = (pd.Timestamp(time or finding.start).tz_localize(None) for time in (finding.start, finding.end))
    canvas, axes = figure(2.1, 1, 2 if finding.kind == "censored" else 1)
    if finding.kind == "censored":
        _censoring(axes, hourly)
    elif finding.kind == "clock":
        margin = max(pd.Timedelta(days=_DAYS_AROUND_A_CLOCK_ERROR), (end - start) / 2)
        part = hourly[start - margin : end + margin]
        timing = daily_timing(part["observed"].to_numpy(), to_hours(part.index), tide)
        axes.plot(part.index[::HOURS_PER_DAY], timing.lag_minutes, ".", color=OBSERVED)
        axes.axvspan(start, end, color=SUSPECT, alpha=0.15, linewidth=0)
        axes.set(ylabel="minutes", title="How late the tide comes, day by day")
    else:
        # A join lies at whichever end of its source has other data beyond it.
        moment = end if finding.kind == "offset" and start <= hourly.index[0] else start
        residual = (hourly["observed"] - hourly["tide"]).resample("D").mean().dropna()
        place = residual.index.searchsorted(moment)
        axes.plot(residual.iloc[max(0, place - _DAYS_AROUND_A_STEP) : place + _DAYS_AROUND_A_STEP], ".", color=OBSERVED)
        axes.axvline(moment, color=SUSPECT)
        axes.set(
            ylabel="m",
            title="Daily mean of the level less the tide" + (", after the join" if finding.kind == "offset" else ""),
        )
    return embedded(canvas)


def _censoring(axes: Any, hourly: pd.DataFrame) -> None:
    missing = hourly["observed"].isna() * 100
    by_tide = missing.groupby(pd.cut(hourly["tide"], 15), observed=True).mean()
    axes[0].plot([level.mid for level in by_tide.index], by_tide, "o-", color=OBSERVED)
    axes[0].set(xlabel="predicted tide (m)", ylabel="% missing", ylim=(0, 102))
    by_hour = missing.groupby(hourly.index.hour).mean()
    axes[1].bar(by_hour.index, by_hour, color=OBSERVED)
    axes[1].set(xlabel="hour, UTC", ylim=(0, 102))


def mean_levels(daily: xr.Dataset, monthly: xr.Dataset) -> str | None:
    if not np.isfinite(daily["mean"]).any():
        return None
    canvas, ax = figure(2.5)
    ax.plot(daily["day"], daily["mean"], color=MUTED, linewidth=0.5, label="daily")
    ax.plot(monthly["month"] + np.timedelta64(15, "D"), monthly["mean"], ".-", color=OBSERVED, label="monthly")
    ax.set(ylabel="mean sea level (m)")
    canvas.legend(loc="upper right", ncols=2)
    return embedded(canvas)
