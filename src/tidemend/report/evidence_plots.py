"""The plot that shows each kind of finding."""

from dataclasses import dataclass
from typing import Any

import pandas as pd

from tidemend.quality.timing import daily_timing
from tidemend.records.findings import Finding, FindingKind
from tidemend.records.hours import HOURS_PER_DAY, to_hours
from tidemend.report.figures import MUTED, OBSERVED, REJECTED, SUSPECT, embedded, figure
from tidemend.tides.fit import Tide

_DAYS_AROUND_A_STEP = 120
_AROUND_A_CLOCK_ERROR, _AROUND_AN_EVENT = pd.Timedelta(days=20), pd.Timedelta(days=2)
_LONGEST_WITH_TIDE = pd.Timedelta(days=20)  # in a longer span the tide would be a solid band
_TIDE_CLASSES = 15


@dataclass(frozen=True)
class Evidence:
    hourly: pd.DataFrame
    tide: Tide
    network_difference: pd.Series | None  # by day
    sensors: pd.DataFrame  # each source's hourly levels as read, under its place in the catalog; empty if there is one

    def plot(self, finding: Finding) -> str | None:
        """As the source of an <img>, or None for a kind that has nothing to show."""
        draw = {
            FindingKind.FAILURE: self._event,
            FindingKind.EXTREME: self._event,
            FindingKind.STEP: self._shift,
            FindingKind.DRIFT: self._shift,
            FindingKind.OFFSET: self._join,
            FindingKind.CLOCK: self._clock_error,
            FindingKind.CENSORED: self._censoring,
        }.get(finding.kind)
        if draw is None:
            return None
        start, end = (pd.Timestamp(time or finding.start).tz_localize(None) for time in (finding.start, finding.end))
        canvas, axes = figure(2.1, 1, 2 if finding.kind == FindingKind.CENSORED else 1)
        if (differences := self._from_other_sensors(finding.source, start, end)).empty:
            draw(axes, start, end)
        else:
            self._between_sensors(axes, differences, start, end)
        return embedded(canvas)

    def _from_other_sensors(self, source: int | None, start: pd.Timestamp, end: pd.Timestamp) -> pd.DataFrame:
        """Where another sensor has taken over, the station's hours show nothing of the fault."""
        if source not in self.sensors:
            return pd.DataFrame()
        margin = max(_AROUND_A_CLOCK_ERROR, (end - start) / 4)
        part = self.sensors[start - margin : end + margin]
        return part.drop(columns=source).rsub(part[source], axis=0).dropna(how="all", axis=1).dropna(how="all")

    @staticmethod
    def _between_sensors(ax: Any, differences: pd.DataFrame, start: pd.Timestamp, end: pd.Timestamp) -> None:
        for other, difference in differences.items():
            ax.plot(difference - difference.dropna().iloc[:HOURS_PER_DAY].median(), ".", label=f"source {other}", ms=2)
        ax.axvspan(start, end, facecolor=(SUSPECT, 0.1), edgecolor=SUSPECT)
        ax.legend(loc="upper left", markerscale=4)
        ax.set(ylabel="m", title="Its readings less those of each other sensor, hour by hour")

    def _event(self, ax: Any, start: pd.Timestamp, end: pd.Timestamp) -> None:
        margin = max(_AROUND_AN_EVENT, (end - start) / 4)
        part = self.hourly[start - margin : end + margin]
        is_rejected = part["observed"].isna()
        if end - start <= _LONGEST_WITH_TIDE:
            ax.plot(part["tide"], color=MUTED, linewidth=0.8)
            ax.plot(part["observed"], ".-", color=OBSERVED, markersize=2)
            ax.plot(part["raw"].where(is_rejected), ".-", color=REJECTED, markersize=2)
            ax.set(ylabel="m", title="The readings, rejected ones in red, and the predicted tide in grey")
        else:
            residual = part["raw"] - part["tide"]
            for colour, shown in ((OBSERVED, residual[~is_rejected]), (REJECTED, residual[is_rejected])):
                days = shown.resample("D")
                ax.fill_between(days.min().index, days.min(), days.max(), color=colour, step="post", linewidth=0.5)
            ax.set(ylabel="m", title="Each day's range of the level less the tide, rejected readings in red")
        ax.axvspan(start, end, color=SUSPECT, alpha=0.1, linewidth=0)

    def _shift(self, ax: Any, start: pd.Timestamp, end: pd.Timestamp) -> None:
        difference = self.network_difference
        if difference is None or not difference[:start].count() or not difference[start:].count():
            self._daily(ax, self._daily_residual(), start, end, "Daily mean of the level less the tide")
        else:
            self._daily(ax, difference.dropna(), start, end, "Daily mean of the level less what the neighbours predict")

    def _join(self, ax: Any, start: pd.Timestamp, end: pd.Timestamp) -> None:
        moment = end if start <= self.hourly.index[0] else start  # the end of its source that has other data beyond it
        self._daily(ax, self._daily_residual(), moment, moment, "Daily mean of the level less the tide, after the join")

    def _daily_residual(self) -> pd.Series:
        return (self.hourly["observed"] - self.hourly["tide"]).resample("D").mean().dropna()

    @staticmethod
    def _daily(ax: Any, values: pd.Series, start: pd.Timestamp, end: pd.Timestamp, title: str) -> None:
        first, last = values.index.searchsorted([start, end])
        margin = max(_DAYS_AROUND_A_STEP, (last - first) // 2)
        ax.plot(values.iloc[max(0, first - margin) : last + margin], ".", color=OBSERVED)
        for moment in {start, end}:
            ax.axvline(moment, color=SUSPECT)
        ax.set(ylabel="m", title=title)

    def _clock_error(self, ax: Any, start: pd.Timestamp, end: pd.Timestamp) -> None:
        margin = max(_AROUND_A_CLOCK_ERROR, (end - start) / 2)
        part = self.hourly[start - margin : end + margin]
        timing = daily_timing(part["observed"].to_numpy(), to_hours(part.index), self.tide)
        ax.plot(part.index[::HOURS_PER_DAY], timing.lag_minutes, ".", color=OBSERVED)
        ax.axvspan(start, end, color=SUSPECT, alpha=0.15, linewidth=0)
        ax.set(ylabel="minutes", title="How late the tide comes, day by day")

    def _censoring(self, axes: Any, start: pd.Timestamp, end: pd.Timestamp) -> None:
        part = self.hourly[start:end]
        missing = part["observed"].isna() * 100
        by_tide = missing.groupby(pd.cut(part["tide"], _TIDE_CLASSES), observed=True).mean()
        axes[0].plot([level.mid for level in by_tide.index], by_tide, "o-", color=OBSERVED)
        axes[0].set(xlabel="predicted tide (m)", ylabel="% missing", ylim=(0, 102))
        by_hour = missing.groupby(part.index.hour).mean()
        axes[1].bar(by_hour.index, by_hour, color=OBSERVED)
        axes[1].set(xlabel="hour, UTC", ylim=(0, 102))
