"""Steps and drifts in one gauge's daily difference from its neighbours."""

from collections.abc import Sequence
from dataclasses import dataclass
from functools import cached_property

import numpy as np

from tidemend.quality.network.comparison import DAYS_PER_YEAR, LAND_M_A_YEAR, Comparison
from tidemend.quality.ramps import DRIFT_DEVIATIONS, LEAST_DEVIATION_M, best_ramp
from tidemend.records.arrays import Array
from tidemend.records.statistics import running_mean, running_median, typical_size

# Days with a difference on each side of a step: the least size in metres, and the significance, that they need.
# A wind can tilt the sea for ten days, and a wet season for a hundred.
_WINDOWS = {10: (0.15, 8.0), 30: (0.07, 6.5), 120: (0.0, 5.5)}
_LEAST_WINDOW_SHARE = 0.5  # near the record's ends
_ABRUPT_SHARE = 0.55  # of a step shows in the next shorter window too; a quarter to a third of a drift does
_STORM_DAYS, _STORM_DEVIATIONS = 11, 2.5  # single days are clipped to this much around their running median
_WANDER_M_A_YEAR = 0.01  # of the difference across a gap
_SAME_STEP_DAYS = 4

_MONTH_DAYS = 30
_LEAST_DRIFT_M_A_YEAR = 0.015  # land sinks or rises by several millimetres a year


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


class Difference:
    """That of one gauge, on the days that have one."""

    def __init__(self, comparison: Comparison, gauge: int) -> None:
        self.days = np.flatnonzero(np.isfinite(comparison.difference[:, gauge]))
        self._trend = comparison.trend[gauge]
        self._weights = 1 / comparison.variance[self.days, gauge]
        values = comparison.difference[self.days, gauge]
        usual = running_median(values, _STORM_DAYS, least=1)
        scatter = np.abs(values - usual) * np.sqrt(self._weights)
        bound = _STORM_DEVIATIONS * typical_size(scatter) / np.sqrt(self._weights)
        self._roughness = scatter / (np.mean(scatter) + 1e-9) if len(scatter) else scatter
        self.values = np.clip(values, usual - bound, usual + bound)
        self._weight_before = np.r_[0, np.cumsum(self._weights)]
        self._sum_before = np.r_[0, np.cumsum(self._weights * self.values)]

    def strongest_step(self, least: float, known: Sequence[Change]) -> Change | None:
        """The most significant of `least` metres or more, away from those `known`. Its `excess` may be under 1."""
        best, shorter = None, None
        places = np.arange(len(self.days))
        is_new = np.ones(len(places), bool)
        for step in known:
            is_new &= np.abs(places - np.searchsorted(self.days, step.stop)) > _SAME_STEP_DAYS
        for width, (size, deviation) in self._jumps.items():
            floor, needed = _WINDOWS[width]
            counts = is_new & (np.abs(size) >= max(least, floor))
            if shorter is not None:
                counts &= shorter * np.sign(size) >= _ABRUPT_SHARE * np.abs(size)
            excess = np.where(counts, np.abs(size) / deviation / needed, 0)
            place, shorter = int(np.argmax(excess)), size
            if excess[place] > (best.excess if best else 0):
                start, stop = self.days[place - 1 : place + 1]
                best = Change(start, stop, size[place], deviation[place], False, excess[place])
        return best

    def smallest_step(self) -> float:
        """The metres that a step needs in order to be found, on a usual day."""
        needs = [max(_WINDOWS[w][0], _WINDOWS[w][1] * np.nanmedian(d)) for w, (_, d) in self._jumps.items()]
        return min(needs, default=np.nan)

    def deviation_at(self, step: Change) -> float:
        """The metres that a step there shows by chance, in the most precise window; NaN if none reaches it."""
        place = min(int(np.searchsorted(self.days, step.stop)), len(self.days) - 1)
        return float(np.fmin.reduce([deviation[place] for _, deviation in self._jumps.values()], initial=np.nan))

    def size_of(self, change: Change, others: Sequence[Change] = ()) -> float:
        """What this difference shows of a change; NaN if it has too few days. No window reaches past `others`."""
        if change.is_gradual:
            shape = change.shape(max(change.stop, self.days.max(initial=0)) + 1)[self.days]
            shown = self.values + self._trend * self.days
            return float(np.polyfit(shape, shown, 1)[0]) if len(shape) and np.ptp(shape) > 1 / 2 else np.nan
        place = int(np.searchsorted(self.days, change.stop))
        bounds = np.r_[0, np.searchsorted(self.days, [other.stop for other in others]), len(self.days)].astype(int)
        first = max(place - max(_WINDOWS), bounds[bounds < place].max(initial=0))
        last = min(place + max(_WINDOWS), bounds[bounds > place].min(initial=len(self.days)))
        if min(place - first, last - place) < _SAME_STEP_DAYS:
            return np.nan
        return float(self._mean(place, last) - self._mean(first, place))

    def strongest_drift(self, least: float) -> Change | None:
        """The ramp that best explains the monthly means, beside a trend such as the land's; if it is significant."""
        if self._ramp is None:
            return None
        ramp, years = self._ramp, (self._ramp.stop - self._ramp.start) / DAYS_PER_YEAR
        is_drift = ramp.excess >= 1 and abs(ramp.size) >= max(least, _LEAST_DRIFT_M_A_YEAR * years)
        return ramp if is_drift else None

    def smallest_drift(self) -> float:
        return DRIFT_DEVIATIONS * self._ramp.deviation if self._ramp else np.nan

    def _mean(self, first: Array | int, stop: Array | int) -> Array:
        weight = self._weight_before[stop] - self._weight_before[first]
        return (self._sum_before[stop] - self._sum_before[first]) / np.where(weight > 0, weight, np.nan)

    @cached_property
    def _jumps(self) -> dict[int, tuple[Array, Array]]:
        """By window: the rise in the mean at each day, and the deviation that it has by chance."""
        jumps, places = {}, np.arange(len(self.days))
        gap_years = np.diff(self.days, prepend=self.days[:1]) / DAYS_PER_YEAR
        for width in (width for width in _WINDOWS if 4 * width <= len(places)):
            first, last = (places - width).clip(0), (places + width).clip(max=len(places))
            enough = np.minimum(places - first, last - places) >= _LEAST_WINDOW_SHARE * width
            size = np.where(enough, self._mean(places, last) - self._mean(first, places), np.nan)
            before, after = (
                np.diff(self._weight_before[[a, b]], axis=0)[0] for a, b in ((first, places), (places, last))
            )
            formal = np.sqrt(1 / np.where(enough, before, np.nan) + 1 / after)
            formal *= np.maximum(running_mean(self._roughness, 2 * max(width, _MONTH_DAYS)), 1)  # a restless spell
            # Days are far from independent, so the record's own jumps set the scale. A step spoils two windows of them.
            chance = np.abs(size / formal)[np.abs(places - np.nanargmax(np.abs(size / formal))) > width]
            deviation = np.maximum(formal * max(typical_size(chance), 1), LEAST_DEVIATION_M)
            jumps[width] = size, np.hypot(deviation, _WANDER_M_A_YEAR * gap_years)
        return jumps

    @cached_property
    def _ramp(self) -> Change | None:
        shown = self.values + self._trend * self.days
        ramp = best_ramp(self.days, shown, mean_days=_MONTH_DAYS, trend_a_day=LAND_M_A_YEAR / DAYS_PER_YEAR)
        return Change(ramp.start, ramp.stop, ramp.size, ramp.deviation, True, ramp.excess) if ramp else None
