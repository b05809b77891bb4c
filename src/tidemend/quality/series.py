"""What every check is given."""

from collections.abc import Callable
from dataclasses import dataclass, field, replace
from functools import cached_property
from typing import Any, TypeVar

import numpy as np
import pandas as pd

from tidemend.quality.limits import rare_size
from tidemend.records.arrays import Array
from tidemend.records.events import Event
from tidemend.records.flags import Check
from tidemend.records.hours import HOURS_PER_DAY
from tidemend.records.spans import nearest_index
from tidemend.records.statistics import running_median, typical_size

T = TypeVar("T")
_RARE_PERCENT = 1
_LEAST_RANGE_M = 1  # a tsunami needs no tide


@dataclass(frozen=True)
class Series:
    """Readings, or hourly values. The arrays have an element for each, and no NaN. Levels are in metres."""

    hours: Array  # sorted and distinct
    level: Array
    expected: Array  # by the tide
    is_sound: Array  # as far as is known. These are the station's experience, which the limits come from
    is_smooth: Array  # dense readings show that the level came there without a jump
    # Shared with its parts and copies: for each measure, the readings that it was last given, and its result.
    _measures: dict[object, tuple[list[Array], Any]] = field(default_factory=dict, repr=False)

    @staticmethod
    def of(hours: Array, level: Array, expected: Array, *, is_sound: Array | bool = True) -> "Series":
        """From arrays that may have NaN."""
        columns = hours, level, expected, np.broadcast_to(is_sound, hours.shape), np.zeros(len(hours), bool)
        is_known = np.isfinite(level - expected)
        return Series(*(column[is_known] for column in columns))

    def part(self, chosen: Array) -> "Series":
        """Some of the readings, by a mask or by indices."""
        if chosen.dtype == bool and chosen.all():
            return self  # with all that has been worked out
        names = ("hours", "level", "expected", "is_sound", "is_smooth")
        return replace(self, **{name: getattr(self, name)[chosen] for name in names})

    def __len__(self) -> int:
        return len(self.hours)

    def measured(self, measure: Callable[["Series"], T]) -> T:
        """What a function of the hours, levels and tide gives. Checks that ask about the same readings share it."""
        readings = [self.hours, self.level, self.expected]
        if measure in self._measures:
            last_given, result = self._measures[measure]
            if all(map(np.array_equal, readings, last_given)):
                return result
        result = measure(self)
        self._measures[measure] = readings, result
        return result

    @cached_property
    def residual(self) -> Array:
        return self.level - self.expected

    @cached_property
    def spacing(self) -> float:
        """The usual hours between two readings."""
        return float(np.median(np.diff(self.hours))) if len(self) > 1 else 1.0

    @cached_property
    def highest_usual_residual(self) -> float:
        return float(np.percentile(self.residual, 100 - _RARE_PERCENT))

    @cached_property
    def rare_change(self) -> float:
        """Of the residual, from one reading to the next."""
        return rare_size(np.diff(self.residual[self.is_sound]), self.spacing)

    @cached_property
    def usual_hourly_change(self) -> float:
        """Of the residual, from one hour to the next."""
        return typical_size(np.diff(self.spots.residual))

    @cached_property
    def beyond_any_sea(self) -> float:
        """The metres that no sea moves here between two readings: twice its whole usual range."""
        low, high = np.percentile(self.level, [_RARE_PERCENT, 100 - _RARE_PERCENT])
        return 2 * max(float(high - low), _LEAST_RANGE_M)

    @cached_property
    def spot_places(self) -> Array:
        """The index of the reading that is nearest to each whole hour."""
        return pd.unique(nearest_index(self.hours, pd.unique(np.round(self.hours))))

    @cached_property
    def spots(self) -> "Series":
        return self.part(self.spot_places)

    @cached_property
    def grid(self) -> Array:
        """Every hour from the first to the last, if these are hourly values."""
        return np.arange(self.hours[0], self.hours[-1] + 1)

    @cached_property
    def grid_places(self) -> Array:
        return (self.hours - self.hours[0]).astype(int)

    def on_grid(self, values: Array) -> Array:
        """With NaN in the gaps."""
        spread = np.full(len(self.grid), np.nan)
        spread[self.grid_places] = values
        return spread

    def anomaly(self, background_hours: int) -> Array:
        """The residual of hourly values, less its median in the sound days of so many hours around each."""
        day = self.grid_places // HOURS_PER_DAY
        daily = pd.Series(np.where(self.is_sound, self.residual, np.nan)).groupby(day).median().dropna()
        # The window counts days that have values, so that it reaches across an outage.
        background = running_median(daily.to_numpy(), background_hours // HOURS_PER_DAY, least=1)
        return self.residual - np.interp(day, daily.index, background) if len(daily) else self.residual

    def event(self, first: int, last: int, bits: Check, symptom: str, evidence: str) -> Event:
        """One that covers these two readings, and those between them."""
        following = self.hours[last + 1] if last + 1 < len(self) else np.inf
        stop = min(following, self.hours[last] + min(self.spacing, 1))
        return Event(float(self.hours[first]), float(stop), bits, symptom, evidence)

    def scattered_event(self, at: Array, bits: Check, symptom: str, evidence: str) -> Event:
        """One that covers the readings with these sorted indices, and no others."""
        return replace(self.event(at[0], at[-1], bits, symptom, evidence), only=self.hours[at])
