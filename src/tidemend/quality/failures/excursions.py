"""A level far from the sea's: sinking, sliding, displaced, or wild between two gaps.

A surge or a flood comes and goes smoothly, and the tide rides on it. A fault begins or ends in a leap, loses the tide,
or sinks for longer than any wind can hold the sea down. What is neither is an extreme for a person to judge.
Sizes are in deviations of the station's own residual.
"""

from dataclasses import dataclass, replace

import numpy as np

from tidemend.quality.failures.events import Event, Symptom
from tidemend.quality.failures.residual import Residual
from tidemend.records.arrays import Array
from tidemend.records.hours import HOURS_PER_DAY
from tidemend.records.spans import clusters, grown

_EDGE, _LARGE = 2.5, 7  # an excursion lasts while it is beyond the first; ordinary gales reach the second
_WIDEST_BREAK_HOURS = 3  # within an excursion, or twice the usual spacing
# A leap makes this share of an excursion in one reading, and is far beyond the changes in the half day on each side of
# it, which a storm makes rough. A hurricane makes a share of 0.55.
_LEAP_SHARE, _STEEP_SHARE, _LEAP_CHANGES, _AROUND_LEAP_HOURS = 0.7, 0.75, 7, 12
_LARGE_WITH_LEAP = 3.5
_SHORTEST_DISPLACEMENT_HOURS = 4  # a shorter rise may be a surge or a tsunami
# The level's deviation as a share of the tide's, within a fall. A real one can cancel some of a high water.
_TIDE_LOST, _TIDE_REDUCED, _FALL_WITH_REDUCED_TIDE = 0.4, 0.8, 9
_RARE_FALL, _BEYOND_ANY_FALL = 11, 16  # winds have lowered bays by 10
_SUNK, _FLOODED = 9, 12  # in deviations of the three-day median, which storms take to 7 below and 8 above
_BEYOND_ANY_SURGE_M, _BEYOND_ANY_SURGE = 10, 20
_RELAPSE, _RELAPSE_HOURS = 4, 13  # a failure goes on through falls of this size on the tides next to it
_LONE_READINGS, _LONE, _LONE_AND_WILD, _BEYOND_RECORD = 3, 5, 9, 1.2  # the last: times the record's largest surge


@dataclass(frozen=True)
class _Excursion:
    at: Array
    sign: int
    peak: float  # metres
    entry: float  # the leap into it, in metres; 0 if it is none, and NaN after a gap
    exit: float
    steepest: float

    def event(self, symptom: Symptom, remark: str, *, is_failure: bool) -> Event:
        where = "above" if self.sign > 0 else "below"
        evidence = f"The level is up to {self.peak:.2f} m {where} what is expected, {remark}."
        return Event.spanning(self.at, symptom, evidence, is_failure=is_failure)


def find_excursions(residual: Residual, *, least: float) -> list[Event]:
    """The failures and extremes among departures of `least` metres or more."""
    if not np.isfinite(residual.deviation):
        return []
    events = _lone_readings(residual, least)
    for sign in (1, -1):
        height = np.nan_to_num(sign * residual.anomaly)
        seeds = height > max(least, _LARGE_WITH_LEAP * residual.deviation)
        for at in grown(seeds, height > _EDGE * residual.deviation, _widest_break(residual)):
            if event := _judge(_measure(at, sign, residual), residual):
                events.append(_with_relapses(event, height, residual) if event.is_failure and sign < 0 else event)
    return events + find_displacements(residual, least=least)


def find_displacements(residual: Residual, *, least: float) -> list[Event]:
    """Departures of `least` metres or more that last for days."""
    events = []
    for sign, needed in ((1, _FLOODED), (-1, _SUNK)):
        height = np.nan_to_num(sign * residual.slow) * np.isfinite(residual.anomaly)
        seeds = height > max(least, needed * residual.slow_deviation)
        for at in grown(seeds, height > _EDGE * residual.slow_deviation, HOURS_PER_DAY):
            # The running median blurs the edges, so leaps are looked for at those of the hours that are well out.
            size = height[at].max()
            core = at[sign * residual.anomaly[at] > size / 3]
            if len(core) < _SHORTEST_DISPLACEMENT_HOURS:
                continue
            excursion = _measure(core, sign, residual)
            first, last = core[0] if excursion.entry > 0 else at[0], core[-1] if excursion.exit > 0 else at[-1]
            excursion = replace(excursion, at=np.array([first, last]))
            if _leaps(excursion, size):
                events.append(excursion.event(Symptom.DISPLACED, "for days, and leaps there or back", is_failure=True))
            elif sign < 0:
                events.append(excursion.event(Symptom.DISPLACED, "for longer than a wind lasts", is_failure=True))
            else:
                events.append(excursion.event(Symptom.DISPLACED, "for days. A flood may do that", is_failure=False))
    return events


def _widest_break(residual: Residual) -> int:
    return max(_WIDEST_BREAK_HOURS, 2 * residual.spacing)


def _measure(at: Array, sign: int, residual: Residual) -> _Excursion:
    reach = residual.spacing
    before, after = slice(max(0, at[0] - reach), at[0]), slice(at[-1] + 1, at[-1] + 1 + reach)
    height = sign * residual.anomaly[before.start : after.stop]
    values = height[np.isfinite(height)]
    changes = np.diff(values) if len(values) > 1 else np.zeros(1)

    def leap(change: float, edge: int, beyond: slice) -> float:
        if np.isnan(residual.anomaly[beyond]).all():
            return np.nan
        around = residual.anomaly[max(0, edge - _AROUND_LEAP_HOURS * reach) : edge + _AROUND_LEAP_HOURS * reach]
        roughness = np.percentile(np.abs(np.diff(around[np.isfinite(around)])), 75)
        return change if change >= _LEAP_CHANGES * max(roughness, residual.change_deviation) else 0.0

    # A regridded hour may lie part of the way up a leap, so the two changes at each end are looked at.
    return _Excursion(
        at=at,
        sign=sign,
        peak=float(values.max()),
        entry=leap(changes[:2].max(), at[0], before),
        exit=leap(-changes[-2:].min(), at[-1], after),
        steepest=float(np.abs(changes).max()),
    )


def _leaps(excursion: _Excursion, size: float) -> bool:
    """Whether it ends in a leap, or begins in one and does not ebb away. A flash flood may come at once."""
    least = _LEAP_SHARE * size
    return excursion.exit >= least or (excursion.entry >= least and (excursion.sign < 0 or np.isnan(excursion.exit)))


def _judge(excursion: _Excursion, residual: Residual) -> Event | None:
    size, span = excursion.peak / residual.deviation, slice(max(0, excursion.at[0] - 2), excursion.at[-1] + 3)
    is_brief = len(excursion.at) < _SHORTEST_DISPLACEMENT_HOURS
    beyond_any_surge = excursion.peak > _BEYOND_ANY_SURGE_M and size > _BEYOND_ANY_SURGE
    is_no_wave = not is_brief or beyond_any_surge or (excursion.sign < 0 and size >= _LARGE)
    if _leaps(excursion, excursion.peak) and is_no_wave:
        return excursion.event(Symptom.DISPLACED, "and leaps there or back", is_failure=True)
    if size < _LARGE:
        return None
    is_steep = excursion.steepest >= _STEEP_SHARE * excursion.peak and residual.spacing == 1
    is_cut_off = np.isnan(excursion.entry) and np.isnan(excursion.exit)
    if beyond_any_surge and (is_steep or is_cut_off or excursion.sign < 0):
        return excursion.event(Symptom.DISPLACED, "which is beyond any surge", is_failure=True)
    if excursion.sign > 0:
        if is_steep or beyond_any_surge or (is_brief and not is_cut_off):
            return excursion.event(Symptom.PEAK, "too suddenly to tell a surge from a fault", is_failure=False)
        return None
    known = np.isfinite(residual.level[span])
    tide_left = np.std(residual.level[span][known]) / (np.std(residual.expected[span][known]) + 1e-9)
    if not is_brief and (tide_left < _TIDE_LOST or (tide_left < _TIDE_REDUCED and size >= _FALL_WITH_REDUCED_TIDE)):
        return excursion.event(Symptom.DISPLACED, "and does not follow the tide", is_failure=True)
    if size >= _BEYOND_ANY_FALL and excursion.steepest >= excursion.peak / 2 and residual.spacing == 1:
        return excursion.event(Symptom.DISPLACED, "which no wind could do so fast", is_failure=True)
    if size >= _RARE_FALL or is_steep:
        return excursion.event(Symptom.DISPLACED, "which only the strongest wind could do", is_failure=False)
    return None


def _with_relapses(event: Event, height: Array, residual: Residual) -> Event:
    """A failing gauge often loses a little of one high water before it loses much of the next."""
    own = np.zeros(len(height), bool)
    own[event.at] = True
    [at] = grown(own, height > _RELAPSE * residual.deviation, _RELAPSE_HOURS)
    return Event.spanning(at, event.symptom, event.evidence, is_failure=True)


def _lone_readings(residual: Residual, least: float) -> list[Event]:
    """A few readings between two gaps have nothing beside them to be judged by, yet would anchor both fills."""
    known = np.flatnonzero(np.isfinite(residual.anomaly))
    islands = [at for at in clusters(known, _widest_break(residual)) if len(at) <= _LONE_READINGS]
    supported = residual.sound & np.isfinite(residual.anomaly)
    supported[np.concatenate([known[:0], *islands])] = False
    events = []
    for at in islands:
        worst = residual.anomaly[at][np.abs(residual.anomaly[at]).argmax()]
        if abs(worst) > max(least, _LONE * residual.deviation):
            largest_surge = (np.sign(worst) * residual.anomaly[supported]).max(initial=0)
            is_wild = abs(worst) > max(_LONE_AND_WILD * residual.deviation, _BEYOND_RECORD * largest_surge)
            excursion = _Excursion(at, int(np.sign(worst)), abs(worst), np.nan, np.nan, np.nan)
            events.append(excursion.event(Symptom.LONE, "with no reading near it to bear it out", is_failure=is_wild))
    return events
