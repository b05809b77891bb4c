"""A station as a reference series for its neighbours, after the first pass."""

from collections.abc import Callable
from dataclasses import dataclass

import numpy as np
import pandas as pd

from tidemend.quality.assessment import Assessment
from tidemend.quality.diagnosis import Diagnosis
from tidemend.quality.flagging import REJECTING, upheld
from tidemend.records.arrays import Array
from tidemend.records.flags import DOUBTING, fails
from tidemend.records.hours import HOURS_PER_DAY, realign
from tidemend.tides.fit import Tide

_LEAST_SHARE_OF_DAY = 0.7  # of the readings that its days usually have


@dataclass(frozen=True)
class Reference:
    """Hourly from `first_hour`, in metres, without the steps and clock errors that the station found in itself."""

    name: str
    first_hour: int
    level: Array  # NaN but in the sound hours
    surge: Array  # the level less the daily and faster tides, in those hours and in the doubtful ones
    has_reading: Array  # whatever the checks made of it
    earlier: Callable[[], "Reference"] | None = None  # gives the station as it is published, if this is only its end

    @staticmethod
    def of(name: str, found: Diagnosis) -> "Reference":
        harmonized = found.harmonized
        counting = upheld(found.failed, harmonized.accepted)
        level = harmonized.raw - found.fault_offset
        return _reference(
            name, harmonized.hours, level, found.tide, fails(counting, REJECTING), fails(counting, DOUBTING)
        )

    @staticmethod
    def of_assessment(name: str, assessment: Assessment, tide: Tide) -> "Reference":
        record = assessment.record
        return _reference(
            name, record.hours, record.readings - record.fault_offset, tide, record.missing, record.is_doubtful
        )

    def reaching_back(self, hour: float = -np.inf) -> "Reference":
        """With the settled years before its own, unless it already begins by that hour."""
        if self.earlier is None or self.first_hour <= hour:
            return self
        earlier = self.earlier()
        hours = np.arange(earlier.first_hour, self.first_hour)
        level, surge, has_reading = (
            np.r_[realign(getattr(earlier, name), earlier.first_hour, hours), getattr(self, name)]
            for name in ("level", "surge", "has_reading")
        )
        return Reference(self.name, self.first_hour - len(hours), level, surge, has_reading == 1)

    def surge_on(self, hours: Array) -> Array:
        return realign(self.surge, self.first_hour, hours)

    def daily_surge(self, hours: Array) -> Array:
        """The mean of the sound hours, for each 24 of `hours`; NaN for a day that has too few."""
        sound = realign(np.where(np.isfinite(self.level), self.surge, np.nan), self.first_hour, hours)
        days = pd.Series(sound).groupby(np.arange(len(hours)) // HOURS_PER_DAY)
        counts = days.count()
        return days.mean().where(counts >= _LEAST_SHARE_OF_DAY * counts[counts > 0].median()).to_numpy()


def _reference(
    name: str, hours: Array, level: Array, tide: Tide, is_bad: Array, is_doubtful: Array | bool
) -> Reference:
    surge = np.where(is_bad, np.nan, level - tide.daily_and_faster(hours))
    return Reference(name, int(hours[0]), np.where(is_bad | is_doubtful, np.nan, level), surge, np.isfinite(level))
