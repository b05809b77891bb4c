"""The plot of one sensor against the others, for which only the readings around a finding are read."""

from dataclasses import dataclass
from pathlib import Path
from typing import Any

import numpy as np
import pandas as pd

from tidemend.records.hours import HOURS_PER_DAY, hour_of
from tidemend.report.figures import SUSPECT, embedded, figure
from tidemend.store.reading import content_digest, load_group
from tidemend.store.series import readings_within

_ARRAYS = ("level", "source")
_HOUR = pd.Timedelta(hours=1)
# Where a span has more readings than this, which is four months of three one-minute sensors, stretches stand for it.
_MOST_READINGS = 500_000
_STRETCHES = 13  # an odd number puts one in the middle, where the finding is

_Stretch = tuple[pd.Timestamp, pd.Timestamp]  # its first hour and its last


@dataclass(frozen=True)
class Window:
    """A version's readings in some stretches of time."""

    version: Path
    places: tuple[int, ...]  # in the catalog, of each series
    stretches: tuple[_Stretch, ...]

    def __getstate__(self) -> Any:
        """A plot's key is made of this, so it holds the readings' checksums in place of where they lie."""
        digests = [
            content_digest(self.version, "readings", only=_ARRAYS, between=_between(stretch))
            for stretch in self.stretches
        ]
        return self.places, digests

    def hourly_levels(self) -> pd.DataFrame:
        """Each source's medians of its levels as read, under its place in the catalog."""
        return pd.concat([self._medians(stretch) for stretch in self.stretches]).sort_index(axis=1)

    def _medians(self, stretch: _Stretch) -> pd.DataFrame:
        readings = load_group(self.version, "readings", only=_ARRAYS, between=_between(stretch))
        places = np.array(self.places)[readings["source"].values - 1]
        hours = pd.DatetimeIndex(readings["reading_time"].values).round("h")
        medians = pd.Series(readings["level"].values).groupby([hours, places]).median().unstack()
        return medians.loc[slice(*stretch)]


def _between(stretch: _Stretch) -> tuple[str, np.datetime64, np.datetime64]:
    first, last = stretch
    return "reading_time", (first - _HOUR).to_datetime64(), (last + _HOUR).to_datetime64()


@dataclass(frozen=True)
class Sensors:
    version: Path
    sources: list[dict[str, Any]]  # as the group `readings` describes them

    def window(self, start: pd.Timestamp, end: pd.Timestamp) -> Window:
        first, last = start.ceil("h"), end.floor("h")
        places = tuple(source["place"] for source in self.sources)
        count = sum(readings_within(source, hour_of(first), hour_of(last)) for source in self.sources)
        if count <= _MOST_READINGS:
            return Window(self.version, places, ((first, last),))
        length = ((last - first) * (_MOST_READINGS / count) / _STRETCHES).floor("h")
        starts = pd.date_range(first, last - length, periods=_STRETCHES).floor("h")
        return Window(self.version, places, tuple((moment, moment + length) for moment in starts))


def between_sensors(window: Window, source: int, start: pd.Timestamp, end: pd.Timestamp) -> str | None:
    """None if no other source has readings in the same hours."""
    levels = window.hourly_levels()
    if source not in levels:
        return None
    differences = levels.drop(columns=source).rsub(levels[source], axis=0).dropna(how="all", axis=1).dropna(how="all")
    if differences.empty:
        return None
    return _plot(differences, start, end, is_sampled=len(window.stretches) > 1)


def _plot(differences: pd.DataFrame, start: pd.Timestamp, end: pd.Timestamp, *, is_sampled: bool) -> str:
    canvas, ax = figure(2.1)
    for other, difference in differences.items():
        ax.plot(difference - difference.dropna().iloc[:HOURS_PER_DAY].median(), ".", label=f"source {other}", ms=2)
    ax.axvspan(start, end, facecolor=(SUSPECT, 0.1), edgecolor=SUSPECT)
    ax.legend(loc="upper left", markerscale=4)
    sampled = ", in evenly spaced stretches" if is_sampled else ""
    ax.set(ylabel="m", title=f"Its readings less those of each other sensor, hour by hour{sampled}")
    return embedded(canvas)
