"""A record against its tide, and how far a sound gauge strays from it there."""

from dataclasses import dataclass
from functools import cached_property

import numpy as np
import pandas as pd

from tidemend.records.arrays import Array
from tidemend.records.hours import HOURS_PER_DAY
from tidemend.records.statistics import robust_deviation, running_median, typical_size

SLOW_HOURS = 73  # a median over three days passes no surge
_BACKGROUND_DAYS = 181  # longer than most failures, and shorter than an El Niño
_LEAST_DEVIATION_M = 0.005


@dataclass(frozen=True)
class Residual:
    """Every array is in metres on consecutive hours. Scales come from the `sound` hours, so no failure spoils them."""

    level: Array
    expected: Array  # by the tide, or by the neighbours too
    sound: Array

    @cached_property
    def anomaly(self) -> Array:
        """The residual less its usual value in that half year."""
        residual, index = self.level - self.expected, np.arange(len(self.level))
        daily = pd.Series(np.where(self.sound, residual, np.nan)).groupby(index // HOURS_PER_DAY).median().to_numpy()
        background = running_median(daily, _BACKGROUND_DAYS, least=1)
        known = np.flatnonzero(np.isfinite(background))
        return residual - np.interp(index / HOURS_PER_DAY, known + 1 / 2, background[known]) if len(known) else residual

    @cached_property
    def slow(self) -> Array:
        return running_median(self.anomaly, SLOW_HOURS, least=max(2, SLOW_HOURS // self.spacing // 3))

    @cached_property
    def spacing(self) -> int:
        """The usual hours between readings."""
        known = np.flatnonzero(np.isfinite(self.level))
        return int(np.median(np.diff(known))) if len(known) > 1 else 1

    @cached_property
    def deviation(self) -> float:
        return self.scale(typical_size(self.anomaly[self.sound]))

    @cached_property
    def slow_deviation(self) -> float:
        return self.scale(typical_size(self.slow[self.sound]))

    @cached_property
    def change_deviation(self) -> float:
        """Of the anomaly from one reading to the next."""
        return self.scale(robust_deviation(np.diff(self.anomaly[self.sound & np.isfinite(self.level)])))

    @staticmethod
    def scale(deviation: float) -> float:
        """A deviation that can be divided by; infinite if nothing showed it."""
        return max(deviation, _LEAST_DEVIATION_M) if np.isfinite(deviation) else np.inf
