"""Find the steps and drifts of every gauge in a neighbourhood, and blame the right one.

A gauge's fault shows in the differences of all that lean on it. So the strongest change is taken first, given to the
gauge that still shows it without its closest neighbour, and taken out before the next is looked for.
"""

from dataclasses import dataclass, replace

import numpy as np

from tidemend.quality.network.comparison import Comparison, compare, weather_covariance
from tidemend.quality.network.differences import Change, Difference
from tidemend.records.arrays import Array

OWN = 0  # the station's column
_MOST_CHANGES_A_GAUGE = 8
_CONFIRMING_SHARE = 0.55  # of a change must remain without the closest neighbour
_WITNESS_DAYS, _LEAST_WITNESS_DAYS = 120, 5  # of the gauge's own on each side of a step, and of a witness among them


@dataclass(frozen=True)
class Blame:
    change: Change
    gauge: int
    witnesses: tuple[int, ...]
    is_certain: bool  # or it may as well be the first witness's, since no third gauge tells them apart


@dataclass(frozen=True)
class Homogenized:
    blames: list[Blame]
    offsets: Array  # day × gauge: what they add, in metres
    comparison: Comparison  # without them
    smallest_step: float  # metres, that could have been found at the station
    smallest_drift: float


def homogenize(daily: Array, *, least_step: float, least_drift: float) -> Homogenized:
    """`daily` means are day × gauge, in metres, with the station first and NaN where a gauge has none."""
    covariance, gauges = weather_covariance(daily), range(daily.shape[1])
    blames: list[Blame] = []
    while True:
        offsets = _offsets(blames, daily.shape)
        comparison = compare(daily - offsets, covariance)
        differences = [Difference(comparison, gauge) for gauge in gauges]
        open_gauges = [g for g in gauges if sum(blame.gauge == g for blame in blames) < _MOST_CHANGES_A_GAUGE]
        found = {g: differences[g].strongest_step(least_step, _steps_of(blames, g)) for g in open_gauges}
        if not any(found.values()):
            found = {g: differences[g].strongest_drift(least_drift) for g in open_gauges}
        changes = [(change, gauge) for gauge, change in found.items() if change]
        if not changes or len(blames) >= _MOST_CHANGES_A_GAUGE * len(gauges):
            break
        change, gauge = max(changes, key=lambda pair: pair[0].excess)
        blames.append(_blame(change, gauge, daily - offsets, covariance, comparison))
        blames = _remeasured(blames, blames[-1].gauge, daily, covariance)
    least = {False: least_step, True: least_drift}
    blames = [blame for blame in blames if abs(blame.change.size) >= least[blame.change.is_gradual]]
    return Homogenized(
        blames,
        _offsets(blames, daily.shape),
        comparison,
        smallest_step=float(np.maximum(differences[OWN].smallest_step(), least_step)),
        smallest_drift=float(np.maximum(differences[OWN].smallest_drift(), least_drift)),
    )


def _offsets(blames: list[Blame], shape: tuple[int, ...]) -> Array:
    offsets = np.zeros(shape)
    for blame in blames:
        offsets[:, blame.gauge] += blame.change.size * blame.change.shape(shape[0])
    return offsets


def _steps_of(blames: list[Blame], gauge: int) -> list[Change]:
    return [blame.change for blame in blames if blame.gauge == gauge and not blame.change.is_gradual]


def _blame(change: Change, gauge: int, daily: Array, covariance: Array, comparison: Comparison) -> Blame:
    witnesses = _witnesses(change, gauge, comparison)
    rival = witnesses[0]

    def size_without(suspect: int, other: int) -> float:
        without = np.where(np.arange(daily.shape[1]) == other, np.nan, daily)
        return Difference(compare(without, covariance), suspect).size_of(change)

    as_rivals = replace(change, size=Difference(comparison, rival).size_of(change))
    if len(witnesses) > 1:
        ours, theirs = size_without(gauge, rival) / change.size, -size_without(rival, gauge) / change.size
        if ours >= _CONFIRMING_SHARE and not theirs > ours:
            return Blame(change, gauge, witnesses, is_certain=True)
        if theirs >= _CONFIRMING_SHARE and np.isfinite(as_rivals.size):
            return Blame(as_rivals, rival, (gauge, *witnesses[1:]), is_certain=True)
    if rival == OWN and np.isfinite(as_rivals.size):
        return Blame(as_rivals, OWN, (gauge,), is_certain=False)
    return Blame(change, gauge, (rival,), is_certain=False)


def _witnesses(change: Change, gauge: int, comparison: Comparison) -> tuple[int, ...]:
    """The other gauges that were there on both sides of a change, the one that the gauge leans on most first."""
    days = np.flatnonzero(np.isfinite(comparison.difference[:, gauge]))
    middle = np.searchsorted(days, (change.start + change.stop + 1) // 2)
    reach = max(_WITNESS_DAYS, (change.stop - change.start) * change.is_gradual)
    sides = days[max(0, middle - reach) : middle], days[middle : middle + reach]
    seen = np.min([np.isfinite(comparison.anomaly[side]).sum(axis=0) for side in sides], axis=0)
    leaning = -comparison.precision[np.concatenate(sides), gauge].mean(axis=0)
    others = [int(other) for other in np.argsort(-leaning) if other != gauge]
    return tuple(other for other in others if seen[other] >= _LEAST_WITNESS_DAYS) or (others[0],)


def _remeasured(blames: list[Blame], gauge: int, daily: Array, covariance: Array) -> list[Blame]:
    """A gauge's steps spoil each other's sizes, so with each new one all are measured again, each between the next."""
    difference = Difference(compare(daily - _offsets(blames, daily.shape), covariance), gauge)
    steps = _steps_of(blames, gauge)

    def remeasured(change: Change) -> Change:
        left = np.nan_to_num(difference.size_of(change, steps))
        return replace(change, size=change.size + float(left))

    return [replace(b, change=remeasured(b.change)) if b.gauge == gauge and b.change in steps else b for b in blames]
