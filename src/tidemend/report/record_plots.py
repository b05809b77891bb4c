"""Close-ups of a record's gaps."""

import pandas as pd

from tidemend.records.flags import Flag
from tidemend.records.hours import HOURS_PER_DAY
from tidemend.report.figures import FILLED, OBSERVED, embedded, figure
from tidemend.report.plots import Plots

_CLOSE_UPS = 4
_LEAST_MARGIN_HOURS = 18  # shown on each side of a gap
_LONGEST_WITH_TIDE_HOURS = 240  # in a longer gap the tide would be a solid band
_MOST_POINTS = 400


def close_ups(plots: Plots, hourly: pd.DataFrame, gaps: pd.DataFrame) -> str | None:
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
    shown = []
    for start, hours, filled_by in zip(chosen["start"], chosen["hours"], chosen["filled_by"], strict=True):
        margin = pd.Timedelta(hours=max(_LEAST_MARGIN_HOURS, hours // 3))
        part = hourly[start - margin : start + pd.Timedelta(hours=hours) + margin]
        title = f"{hours:,} h from {start:%Y-%m-%d %H:%M}, {filled_by}"
        shown.append((title, hours, part[["observed", "filled", "lower", "upper", "tide", "flag"]]))
    return plots.draw(_plot, shown)


def _plot(gaps: list[tuple[str, int, pd.DataFrame]]) -> str:
    """Each gap has its title, its length in hours, and the hours to show."""
    canvas, axes = figure(2.0 * len(gaps) + 0.3, len(gaps), squeeze=False)
    for ax, (title, hours, part) in zip(axes[:, 0], gaps, strict=True):
        levels = part[["observed", "lower", "upper"]].assign(
            fill=part["filled"].where(part["flag"] == Flag.RECONSTRUCTED)
        )
        detided = hours > _LONGEST_WITH_TIDE_HOURS
        if detided:
            days_per_point = max(1, hours // HOURS_PER_DAY // _MOST_POINTS)
            levels = levels.sub(part["tide"], axis=0).resample(f"{days_per_point}D").mean()
        ax.fill_between(
            levels.index, levels["lower"], levels["upper"], color=FILLED, alpha=0.25, linewidth=0, label="95% interval"
        )
        marker = "o" if hours <= HOURS_PER_DAY else ""
        if marker:
            ax.vlines(levels.index, levels["lower"], levels["upper"], color=FILLED, alpha=0.4)
        ax.plot(levels["observed"], color=OBSERVED, marker=marker, label="observed")
        ax.plot(levels["fill"], color=FILLED, marker=marker, label="reconstructed")
        ax.set(title=title, ylabel="level less tide (m)" if detided else "level (m)")
    canvas.legend(*axes[0, 0].get_legend_handles_labels(), loc="upper right", ncols=3)
    return embedded(canvas)
