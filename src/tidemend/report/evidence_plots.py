"""The plot that shows each kind of finding. Each is drawn from only the values that it shows."""

from dataclasses import dataclass
from functools import cached_property

import pandas as pd

from tidemend.quality.timing import daily_timing
from tidemend.records.findings import Finding, FindingKind
from tidemend.records.hours import HOURS_PER_DAY, to_hours
from tidemend.report.figures import MUTED, OBSERVED, REJECTED, SUSPECT, embedded, figure
from tidemend.report.plots import Plots
from tidemend.report.sensor_plots import Sensors, between_sensors
from tidemend.tides.fit import Tide

_DAYS_AROUND_A_STEP = 120
_AROUND_A_CLOCK_ERROR, _AROUND_AN_EVENT = pd.Timedelta(days=20), pd.Timedelta(days=2)
_LONGEST_WITH_TIDE = pd.Timedelta(days=20)  # in a longer span the tide would be a solid band
_TIDE_CLASSES = 15
_HEIGHT = 2.1


@dataclass(frozen=True)
class Evidence:
    plots: Plots
    hourly: pd.DataFrame
    tide: Tide
    network_difference: pd.Series | None  # by day
    sensors: Sensors | None

    def plot(self, finding: Finding) -> str | None:
        """As the source of an <img>, or None for a kind that has nothing to show."""
        show = {
            FindingKind.FAILURE: self._event,
            FindingKind.EXTREME: self._event,
            FindingKind.STEP: self._shift,
            FindingKind.DRIFT: self._shift,
            FindingKind.OFFSET: self._join,
            FindingKind.CLOCK: self._clock_error,
            FindingKind.CENSORED: self._censoring,
        }.get(finding.kind)
        if show is None:
            return None
        start, end = (pd.Timestamp(time or finding.start).tz_localize(None) for time in (finding.start, finding.end))
        return self._from_other_sensors(finding.source, start, end) or show(start, end)

    def _from_other_sensors(self, source: int | None, start: pd.Timestamp, end: pd.Timestamp) -> str | None:
        """Where another sensor has taken over, the station's hours show nothing of the fault."""
        if not source or not self.sensors:
            return None
        margin = max(_AROUND_A_CLOCK_ERROR, (end - start) / 4)
        return self.plots.draw(between_sensors, self.sensors.window(start - margin, end + margin), source, start, end)

    def _event(self, start: pd.Timestamp, end: pd.Timestamp) -> str | None:
        margin = max(_AROUND_AN_EVENT, (end - start) / 4)
        part = self.hourly[start - margin : end + margin]
        return self.plots.draw(_event_plot, part[["raw", "observed", "tide"]], start, end)

    def _shift(self, start: pd.Timestamp, end: pd.Timestamp) -> str | None:
        difference = self.network_difference
        if difference is None or not difference[:start].count() or not difference[start:].count():
            return self._daily(self._daily_residual, start, end, "Daily mean of the level less the tide")
        return self._daily(difference.dropna(), start, end, "Daily mean of the level less what the neighbours predict")

    def _join(self, start: pd.Timestamp, end: pd.Timestamp) -> str | None:
        moment = end if start <= self.hourly.index[0] else start  # the end of its source that has other data beyond it
        title = "Daily mean of the level less the tide, after the join"
        return self._daily(self._daily_residual, moment, moment, title)

    @cached_property
    def _daily_residual(self) -> pd.Series:
        return (self.hourly["observed"] - self.hourly["tide"]).resample("D").mean().dropna()

    def _daily(self, values: pd.Series, start: pd.Timestamp, end: pd.Timestamp, title: str) -> str | None:
        first, last = values.index.searchsorted([start, end])
        margin = max(_DAYS_AROUND_A_STEP, (last - first) // 2)
        return self.plots.draw(_daily_plot, values.iloc[max(0, first - margin) : last + margin], start, end, title)

    def _clock_error(self, start: pd.Timestamp, end: pd.Timestamp) -> str | None:
        margin = max(_AROUND_A_CLOCK_ERROR, (end - start) / 2)
        observed = self.hourly["observed"][start - margin : end + margin]
        return self.plots.draw(_timing_plot, observed, self.tide, start, end)

    def _censoring(self, start: pd.Timestamp, end: pd.Timestamp) -> str | None:
        return self.plots.draw(_censoring_plot, self.hourly[start:end][["observed", "tide"]])


def _event_plot(part: pd.DataFrame, start: pd.Timestamp, end: pd.Timestamp) -> str:
    canvas, ax = figure(_HEIGHT)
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
    return embedded(canvas)


def _daily_plot(values: pd.Series, start: pd.Timestamp, end: pd.Timestamp, title: str) -> str:
    canvas, ax = figure(_HEIGHT)
    ax.plot(values, ".", color=OBSERVED)
    for moment in sorted({start, end}):
        ax.axvline(moment, color=SUSPECT)
    ax.set(ylabel="m", title=title)
    return embedded(canvas)


def _timing_plot(observed: pd.Series, tide: Tide, start: pd.Timestamp, end: pd.Timestamp) -> str:
    canvas, ax = figure(_HEIGHT)
    timing = daily_timing(observed.to_numpy(), to_hours(observed.index), tide)
    ax.plot(observed.index[::HOURS_PER_DAY], timing.lag_minutes, ".", color=OBSERVED)
    ax.axvspan(start, end, color=SUSPECT, alpha=0.15, linewidth=0)
    ax.set(ylabel="minutes", title="How late the tide comes, day by day")
    return embedded(canvas)


def _censoring_plot(part: pd.DataFrame) -> str:
    canvas, axes = figure(_HEIGHT, 1, 2)
    missing = part["observed"].isna() * 100
    by_tide = missing.groupby(pd.cut(part["tide"], _TIDE_CLASSES), observed=True).mean()
    axes[0].plot([level.mid for level in by_tide.index], by_tide, "o-", color=OBSERVED)
    axes[0].set(xlabel="predicted tide (m)", ylabel="% missing", ylim=(0, 102))
    by_hour = missing.groupby(part.index.hour).mean()
    axes[1].bar(by_hour.index, by_hour, color=OBSERVED)
    axes[1].set(xlabel="hour, UTC", ylim=(0, 102))
    return embedded(canvas)
