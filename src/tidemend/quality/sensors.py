"""Judge the sensors of one station by each other.

Two sensors side by side see the same sea, so their difference shows steps, drifts and failures that neither record
shows alone. Each is blamed on the sensor that also shows it against a third sensor, or against the tide.
"""

from collections.abc import Iterator, Sequence
from dataclasses import dataclass, field, replace
from itertools import combinations

import numpy as np
import pandas as pd

from tidemend.catalog.checks import Checks
from tidemend.quality.changes import find_changes
from tidemend.quality.limits import CERTAIN_LOG_ODDS, PLAIN, rare_size
from tidemend.quality.ramps import LEAST_DEVIATION_M, best_ramp
from tidemend.quality.shifts import Drift, Step
from tidemend.records.arrays import Array
from tidemend.records.events import Event, Leap
from tidemend.records.flags import Check
from tidemend.records.hours import HOURS_PER_DAY, HOURS_PER_WEEK, HOURS_PER_YEAR
from tidemend.records.spans import grown
from tidemend.records.statistics import densest_half, robust_deviation, running_mean, running_median, typical_size

_SURGE_SHARE = 0.1  # of a surge: by so much more may two sound sensors differ, since waves come with it
_SEA_WANDER_M = 0.05  # between the means of two days, or two months
_DECIDING_LOG_ODDS = 2  # seven to one


@dataclass
class SensorLevels:
    """What is known of one. Arrays are in metres, on the station's hours and datum."""

    name: str
    level: Array  # NaN unless its readings are sound. What has been found is taken out of it
    is_blurred: Array
    leaps: Sequence[Leap] = ()
    copies: set[int] = field(default_factory=set)  # the numbers of the sensors that repeat its readings
    steps: list[Step] = field(default_factory=list)
    drifts: list[Drift] = field(default_factory=list)
    events: list[Event] = field(default_factory=list)


def tolerance(residual: Array, checks: Checks) -> Array:
    """For each hour, the metres within which two sensors agree."""
    return checks.least("sensors") + _SURGE_SHARE * np.abs(np.nan_to_num(residual))


def compare_sensors(sensors: Sequence[SensorLevels], hours: Array, tide: Array, checks: Checks) -> None:
    """Add to each sensor the steps, drifts and events that the others show in it."""
    panel = _Panel(sensors, hours, tide, checks)
    brief = panel.find_brief_departures  # it comes again, since beside a step some are hidden
    for search in (brief, panel.find_steps, brief, panel.find_drift, panel.find_lasting_departures):
        for pair in panel.pairs():
            search(*pair)


@dataclass(frozen=True)
class _Panel:
    sensors: Sequence[SensorLevels]
    hours: Array
    tide: Array
    checks: Checks

    def pairs(self) -> Iterator[tuple[int, int]]:
        """Those that overlap. The ones that agree most closely come first, since they measure a fault best."""
        scatter = {}
        for pair in combinations(range(len(self.sensors)), 2):
            difference = self._difference(*pair)
            if np.isfinite(difference).sum() >= HOURS_PER_DAY:
                scatter[pair] = robust_deviation(np.diff(difference[np.isfinite(difference)]))
        return iter(sorted(scatter, key=scatter.__getitem__))

    def find_steps(self, one: int, other: int) -> None:
        is_blurred = self.sensors[one].is_blurred | self.sensors[other].is_blurred
        difference, index = self._difference(one, other), np.arange(len(self.hours))
        for step in find_changes(difference, least=self.checks.least("step"), is_blurred=is_blurred).steps:
            gap = slice(step.last_before, step.first_after + 1)
            # A sensor is moved while it is out of order, and not while it reads on.
            stopped = [np.isnan(self.sensors[number].level[gap]).mean() for number in (one, other)]
            prior = 2 * _DECIDING_LOG_ODDS * np.sign(stopped[0] - stopped[1])
            sensor, witness, sign, is_blamed = self._blame(one, other, _shape_in(gap, difference), gap, prior)
            step = replace(step, size=sign * step.size, witnesses=(witness.name,), is_blamed=is_blamed)
            sensor.level = sensor.level - step.size * (index >= step.first_after)
            sensor.steps.append(_at_its_leap(step, sensor.leaps, self.hours))
            # The hour of a step lies part of the way up it, and is no failure.
            hours = self.hours[gap]
            sensor.events = [e for e in sensor.events if len(hours) > 4 or not hours[0] < e.start < e.stop < hours[-1]]

    def find_drift(self, one: int, other: int) -> None:
        day = np.arange(len(self.hours)) // HOURS_PER_DAY
        daily = pd.Series(self._difference(one, other)).groupby(day).median().dropna()
        mean_days = max(HOURS_PER_WEEK // HOURS_PER_DAY, len(daily) // 200)
        no_trend = LEAST_DEVIATION_M / HOURS_PER_YEAR
        ramp = best_ramp(daily.index.to_numpy(), daily.to_numpy(), mean_days=mean_days, trend_a_day=no_trend)
        # No sea lies between two sensors, so less is needed than between two gauges.
        if ramp is None or ramp.excess < 2 / 3 or abs(ramp.size) < self.checks.least("drift"):
            return
        start, stop = ramp.start * HOURS_PER_DAY, min(ramp.stop * HOURS_PER_DAY, len(day))
        drift = Drift(start, stop, ramp.size, ramp.deviation, ())
        sensor, witness, sign, is_blamed = self._blame(one, other, drift.offset(len(day)), slice(start, stop))
        drift = replace(drift, size=sign * drift.size, witnesses=(witness.name,), is_blamed=is_blamed)
        sensor.level = sensor.level - drift.offset(len(day))
        sensor.drifts.append(drift)

    def find_brief_departures(self, one: int, other: int) -> None:
        """They go first, since they would pass for steps. A running median follows a true step."""
        difference = self._difference(one, other)
        known = np.isfinite(difference)
        difference[known] -= running_median(difference[known], HOURS_PER_WEEK + 1, least=1)
        self._find_departures(one, other, difference)

    def find_lasting_departures(self, one: int, other: int) -> None:
        difference = self._difference(one, other)
        self._find_departures(one, other, difference - densest_half(difference))

    def _find_departures(self, one: int, other: int, difference: Array) -> None:
        residuals = [np.abs(self.sensors[number].level - self.tide) for number in (one, other)]
        limit = tolerance(np.minimum(*residuals), self.checks)
        is_calm_day = running_mean((np.abs(difference) > limit) * 1.0, HOURS_PER_DAY) < 1 / HOURS_PER_DAY / 2
        limit = np.maximum(limit, np.nan_to_num(rare_size(difference[is_calm_day], 1), posinf=0))
        for at in grown(np.abs(difference) > limit, np.abs(difference) > limit / 2, HOURS_PER_DAY / 2):
            span = slice(at[0], at[-1] + 1)
            sensor, witness, _, is_blamed = self._blame(one, other, _shape_in(span, difference), span)
            bits, remark = Check.EXTREME, "and nothing tells which of the two is right"
            if is_blamed:
                bits, remark = Check.FAILURE, "which stays with the tide or with a third sensor"
            start, stop = self.hours[at[0]] - 1 / 2, self.hours[at[-1]] + 1 / 2
            for marked, against in [(sensor, witness), (witness, sensor)][: 1 if is_blamed else 2]:
                evidence = f"It is up to {np.abs(difference[at]).max():.2f} m from {against.name}, {remark}."
                marked.events.append(Event(start, stop, bits, "a level far from another sensor's", evidence))
                marked.level[span] = np.nan

    def _difference(self, one: int, other: int) -> Array:
        return self.sensors[one].level - self.sensors[other].level

    def _blame(
        self, one: int, other: int, shape: Array, span: slice, prior: float = 0
    ) -> tuple[SensorLevels, SensorLevels, int, bool]:
        """For a `shape` in the first less the second, which changes within the `span`.

        It gives the likelier culprit, its witness, the sign of the shape in the culprit, and whether that is certain.
        """
        ours, theirs = self.sensors[one], self.sensors[other]
        middle, length = (ours.level + theirs.level) / 2, span.stop - span.start
        # In a surge the sensor that stays nearer to the tide may well be the one that has reached its stop.
        surge = np.minimum(np.abs(ours.level - self.tide), np.abs(theirs.level - self.tide))
        is_surge = np.isfinite(surge[span]).any() and np.nanmedian(surge[span]) > PLAIN * typical_size(surge)
        odds = 0 if is_surge else _log_odds(shape, middle - self.tide, length, _SEA_WANDER_M)
        if abs(odds) < CERTAIN_LOG_ODDS:  # else the tide overrules a third sensor, which may share the faulty well
            thirds = set(range(len(self.sensors))) - {one, other} - ours.copies - theirs.copies
            odds += prior + sum(_log_odds(shape, middle - self.sensors[third].level, length, 0) for third in thirds)
        is_certain = abs(odds) >= _DECIDING_LOG_ODDS
        return (theirs, ours, -1, True) if is_certain and odds < 0 else (ours, theirs, 1, is_certain)


def _shape_in(span: slice, difference: Array) -> Array:
    """The difference in a span and two hours on each side of it, held level beyond."""
    known = np.flatnonzero(np.isfinite(difference))
    first, stop = np.searchsorted(known, [span.start, span.stop])
    known = known[max(0, first - 2) : stop + 2]
    return np.interp(np.arange(len(difference)), known, difference[known])


def _log_odds(shape: Array, middle: Array, length: int, wander: float) -> float:
    """That the first of two sensors has a `shape`, and not the second its opposite.

    `middle` is their mean less a reference, and so holds half of the one or of the other. Its changes are taken as
    independent, from hour to hour or between means over a quarter of the fault's `length`, whichever tells more.
    Those means differ by `wander` metres at least.
    """
    known = np.flatnonzero(np.isfinite(middle))
    odds = [0.0]
    for width in {1, min(length // 4, len(known) // 8) + 1}:
        periods, place, counts = np.unique(known // width, return_inverse=True, return_counts=True)
        if len(periods) > 3:
            apart = np.sqrt(np.minimum(np.diff(periods), HOURS_PER_WEEK / width + 1))
            ours, seen = (np.diff(np.bincount(place, each[known]) / counts) / apart for each in (shape, middle))
            sign = np.sign(ours @ seen)
            deviation = max(typical_size(seen - sign * ours / 2), LEAST_DEVIATION_M, wander * (width > 1))
            odds.append(float(ours @ seen) / deviation**2)
    return max(odds, key=abs)


def _at_its_leap(step: Step, leaps: Sequence[Leap], hours: Array) -> Step:
    """With the very minute of the step, if the sensor's own readings show it."""
    within = (leap.hour for leap in leaps if hours[step.last_before] < leap.hour <= hours[step.first_after])
    return replace(step, moment=next(within, None))
