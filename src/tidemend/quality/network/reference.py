"""A station as a reference series for its neighbours, after the first pass."""

from dataclasses import dataclass

import numpy as np
import pandas as pd

from tidemend.quality.diagnosis import Diagnosis
from tidemend.quality.flagging import REJECTING, upheld
from tidemend.records.arrays import Array
from tidemend.records.flags import DOUBTING, fails
from tidemend.records.hours import HOURS_PER_DAY, realign

_LEAST_SHARE_OF_DAY = 0.7  # of the readings that its days usually have


@dataclass(frozen=True)
class Reference:
    """Hourly from `first_hour`, in metres, without the steps and clock errors that the station found in itself."""

    name: str
    first_hour: int
    level: Array  # NaN but in the sound hours
    surge: Array  # the level less the daily and faster tides, in those hours and in the doubtful ones
    has_reading: Array  # whatever the checks made of it

    @staticmethod
    def of(name: str, found: Diagnosis) -> "Reference":
        harmonized, tide = found.harmonized, found.tide
        counting = upheld(found.failed, harmonized.accepted)
        is_observed, is_sound = ~fails(counting, REJECTING), ~fails(counting, REJECTING | DOUBTING)
        level = harmonized.raw - found.fault_offset
        surge = np.where(is_observed, level - tide.daily_and_faster(harmonized.hours), np.nan)
        return Reference(name, int(harmonized.hours[0]), np.where(is_sound, level, np.nan), surge, np.isfinite(level))

    def surge_on(self, hours: Array) -> Array:
        return realign(self.surge, self.first_hour, hours)

    def daily_surge(self, hours: Array) -> Array:
        """The mean of the sound hours, for each 24 of `hours`; NaN for a day that has too few."""
        sound = realign(np.where(np.isfinite(self.level), self.surge, np.nan), self.first_hour, hours)
        days = pd.Series(sound).groupby(np.arange(len(hours)) // HOURS_PER_DAY)
        counts = days.count()
        return days.mean().where(counts >= _LEAST_SHARE_OF_DAY * counts[counts > 0].median()).to_numpy()
