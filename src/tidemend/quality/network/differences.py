"""Steps and drifts in one gauge's daily difference from its neighbours."""

from collections.abc import Sequence
from dataclasses import dataclass
from functools import cached_property

import numpy as np

from tidemend.quality.limits import CLEAR, FAR, FEW, PLAIN
from tidemend.quality.network.comparison import LAND_M_A_YEAR, Regression
from tidemend.quality.places import Places, Reach, measure_places, reach_of
from tidemend.quality.ramps import best_ramp
from tidemend.records.arrays import Array
from tidemend.records.hours import DAYS_PER_YEAR, HOURS_PER_DAY, HOURS_PER_MONTH
from tidemend.records.spans import best_division
from tidemend.records.statistics import running_median, typical_size

_MONTH_DAYS = HOURS_PER_MONTH // HOURS_PER_DAY
SIDE_DAYS = 120  # on each side of a step: they measure it, and show who was there to witness it


@dataclass(frozen=True)
class Change:
    """Of a gauge's zero, by `size` metres: at once between the days `start` and `stop`, or gradually over them."""

    start: int
    stop: int
    size: float
    deviation: float
    is_gradual: bool
    excess: float = 0.0  # its significance, as a multiple of what it needs

    def shape(self, days: int) -> Array:
        """From 0 to 1, for each of a record's days."""
        index = np.arange(days)
        return np.interp(index, [self.start, self.stop], [0, 1]) if self.is_gradual else (index >= self.stop) * 1.0


class DailyDifference:
    """That of one gauge, on the days that have one."""

    def __init__(self, comparison: Regression, gauge: int) -> None:
        self.days = np.flatnonzero(np.isfinite(comparison.difference[:, gauge]))
        self._trend = comparison.trend[gauge]
        self._weights = 1 / comparison.variance[self.days, gauge]
        values = comparison.difference[self.days, gauge]
        usual = running_median(values, _MONTH_DAYS + 1, least=1)  # it follows a step, and no wind or failure
        bound = PLAIN * typical_size((values - usual) * np.sqrt(self._weights)) / np.sqrt(self._weights)
        self.values = np.clip(values, usual - bound, usual + bound)
        self._weight_before = np.r_[0, np.cumsum(self._weights)]
        self._sum_before = np.r_[0, np.cumsum(self._weights * self.values)]

    def strongest_step(self, least: float, known: Sequence[Change]) -> Change | None:
        """The most significant of `least` metres or more, away from those `known`. Its `excess` may be under 1."""
        if self._places is None:
            return None
        excess = self._places.excess(least)
        for step in known:
            excess[np.abs(np.arange(1, len(self.days)) - np.searchsorted(self.days, step.stop)) <= FEW] = 0
        best = int(np.argmax(excess))
        # The days beside a step show it nearly as well. It lies where it best divides the fortnights around it.
        near = slice(max(0, best - _MONTH_DAYS // 2), best + _MONTH_DAYS // 2)
        size, deviation = self._places.size[best], self._places.deviation[best]
        place = near.start + best_division(np.sign(size) * self.values[near])
        start, stop = self.days[place : place + 2]
        return Change(start, stop, size, deviation, False, excess[best]) if excess[best] else None

    def reach(self, least: float) -> Reach:
        return Reach() if self._places is None else reach_of(self._places, np.diff(self.days) * HOURS_PER_DAY, least)

    def deviation_at(self, step: Change) -> float:
        """The metres that a step there shows by chance; NaN if nothing shows it."""
        place = int(np.searchsorted(self.days, step.stop)) - 1
        if self._places is None or not 0 <= place < len(self.days) - 1:
            return np.nan
        return float(np.nan_to_num(self._places.deviation[place], posinf=np.nan))

    def size_of(self, change: Change, others: Sequence[Change] = ()) -> float:
        """What this difference shows of a change; NaN if it has too few days. No window reaches past `others`."""
        if change.is_gradual:
            shape = change.shape(max(change.stop, self.days.max(initial=0)) + 1)[self.days]
            shown = self.values + self._trend * self.days
            return float(np.polyfit(shape, shown, 1)[0]) if len(shape) and np.ptp(shape) > 1 / 2 else np.nan
        place = int(np.searchsorted(self.days, change.stop))
        bounds = np.r_[0, np.searchsorted(self.days, [other.stop for other in others]), len(self.days)].astype(int)
        first = max(place - SIDE_DAYS, bounds[bounds < place].max(initial=0))
        last = min(place + SIDE_DAYS, bounds[bounds > place].min(initial=len(self.days)))
        if min(place - first, last - place) < FEW:
            return np.nan
        return float(self._mean(place, last) - self._mean(first, place))

    def strongest_drift(self, least: float) -> Change | None:
        """The ramp that best explains the monthly means, beside a trend such as the land's; if it is significant."""
        if self._ramp is None:
            return None
        ramp, years = self._ramp, (self._ramp.stop - self._ramp.start) / DAYS_PER_YEAR
        is_drift = ramp.excess >= 1 and abs(ramp.size) >= max(least, CLEAR * LAND_M_A_YEAR * years)
        return ramp if is_drift else None

    def smallest_drift(self) -> float:
        return FAR * self._ramp.deviation if self._ramp else np.nan

    def _mean(self, first: Array | int, stop: Array | int) -> Array:
        weight = self._weight_before[stop] - self._weight_before[first]
        return (self._sum_before[stop] - self._sum_before[first]) / np.where(weight > 0, weight, np.nan)

    @cached_property
    def _places(self) -> Places | None:
        """The day of a step lies part of the way up it, as a filtered hour does."""
        if len(self.days) < _MONTH_DAYS:
            return None
        return measure_places(self.days * HOURS_PER_DAY, self.values, np.ones(len(self.days) - 1, bool))

    @cached_property
    def _ramp(self) -> Change | None:
        shown = self.values + self._trend * self.days
        ramp = best_ramp(self.days, shown, mean_days=_MONTH_DAYS, trend_a_day=LAND_M_A_YEAR / DAYS_PER_YEAR)
        return Change(ramp.start, ramp.stop, ramp.size, ramp.deviation, True, ramp.excess) if ramp else None
