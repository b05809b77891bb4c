"""Find the steps and drifts of every gauge in a neighbourhood, and blame the right one.

A gauge's fault shows in the differences of all that lean on it. So the strongest change is taken first, given to the
gauge that still shows it without its closest neighbour, and taken out before the next is looked for.
"""

from collections import Counter
from collections.abc import Sequence
from dataclasses import dataclass, replace

import numpy as np

from tidemend.quality.changes import WORTH_SUPPOSING
from tidemend.quality.limits import FEW
from tidemend.quality.network.comparison import Regression, compare, weather_covariance
from tidemend.quality.network.differences import SIDE_DAYS, Change, DailyDifference
from tidemend.quality.places import Reach
from tidemend.records.arrays import Array

OWN = 0  # the station's column
_MOST_CHANGES_A_GAUGE = 40  # it bounds the time that a broken neighbour costs


@dataclass(frozen=True)
class Attribution:
    change: Change
    gauge: int
    witnesses: tuple[int, ...]
    is_certain: bool  # or it may as well be the first witness's, since no third gauge tells them apart


@dataclass(frozen=True)
class Homogenized:
    blames: list[Attribution]
    own_steps: list[Change]  # what is left of each of the station's own; the deviation is NaN where nothing shows it
    offsets: Array  # day × gauge: what they add, in metres
    comparison: Regression  # without them
    step_reach: Reach  # at the station
    smallest_drift: float


def homogenize(daily: Array, own_steps: Sequence[Change], *, least_step: float, least_drift: float) -> Homogenized:
    """`daily` means are day × gauge, in metres, with the station first and NaN where a gauge has none.

    The station's lack the `own_steps` that its record alone has shown, which the neighbours measure more closely.
    """
    covariance, gauges = weather_covariance(daily), range(daily.shape[1])
    blames = [Attribution(replace(step, size=0.0), OWN, (), is_certain=True) for step in own_steps]
    blames = _remeasured(blames, OWN, daily, covariance)
    tried = {gauge: _steps_of(blames, gauge) for gauge in gauges}  # each day is judged once, whoever gets the blame
    while True:
        mended = daily - _offsets(blames, daily.shape)
        comparison = compare(mended, covariance)
        differences = [DailyDifference(comparison, gauge) for gauge in gauges]
        known = {g: tried[g] for g in gauges if len(tried[g]) < _MOST_CHANGES_A_GAUGE}
        steps = {g: differences[g].strongest_step(WORTH_SUPPOSING * least_step, known[g]) for g in known}
        found = (
            _strongest(steps, least_step)
            or _strongest({g: differences[g].strongest_drift(least_drift) for g in known}, least_drift)
            or _strongest({g: _supposing(steps[g], g, known[g], mended, covariance) for g in known}, least_step)
        )
        if not found or len(blames) >= _MOST_CHANGES_A_GAUGE * len(gauges):
            break
        blame = _blame(*found, mended, covariance, comparison)
        is_repeated = any(abs(step.stop - blame.change.stop) <= FEW for step in _steps_of(blames, blame.gauge))
        for gauge in {found[1], blame.gauge} if not blame.change.is_gradual else ():
            tried[gauge].append(blame.change)
        if blame.change.is_gradual or not is_repeated:
            blames = _remeasured([*blames, blame], blame.gauge, daily, covariance)
    least = {False: least_step, True: least_drift}
    own, new = blames[: len(own_steps)], blames[len(own_steps) :]
    new = [blame for blame in new if abs(blame.change.size) >= least[blame.change.is_gradual]]
    return Homogenized(
        new,
        [replace(blame.change, deviation=differences[OWN].deviation_at(blame.change)) for blame in own],
        _offsets([*own, *new], daily.shape),
        comparison,
        step_reach=differences[OWN].reach(least_step),
        smallest_drift=float(np.maximum(differences[OWN].smallest_drift(), least_drift)),
    )


def _strongest(by_gauge: dict[int, Change | None], least: float) -> tuple[Change, int] | None:
    """The largest significant change of `least` metres or more, with its gauge. The others show only a part of it."""
    changes = [(c, gauge) for gauge, c in by_gauge.items() if c and c.excess >= 1 and abs(c.size) >= least]
    return max(changes, key=lambda pair: abs(pair[0].size), default=None)


def _supposing(step: Change | None, gauge: int, known: list[Change], daily: Array, covariance: Array) -> Change | None:
    """The gauge's strongest step, when its zero, seasons and trend are fitted without this one.

    In a few years those take up much of a step.
    """
    for _ in range(FEW):
        if step is None or step.excess < WORTH_SUPPOSING:
            return None
        supposed = _offsets([Attribution(step, gauge, (), is_certain=False)], daily.shape)
        step = DailyDifference(compare(daily, covariance, supposed=supposed), gauge).strongest_step(0, known)
    return step


def _offsets(blames: list[Attribution], shape: tuple[int, ...]) -> Array:
    offsets = np.zeros(shape)
    for blame in blames:
        offsets[:, blame.gauge] += blame.change.size * blame.change.shape(shape[0])
    return offsets


def _steps_of(blames: list[Attribution], gauge: int) -> list[Change]:
    return [blame.change for blame in blames if blame.gauge == gauge and not blame.change.is_gradual]


def _blame(change: Change, gauge: int, daily: Array, covariance: Array, comparison: Regression) -> Attribution:
    witnesses = _witnesses(change, gauge, comparison)
    rival = witnesses[0]

    def size_without(suspect: int, other: int) -> float:
        without = np.where(np.arange(daily.shape[1]) == other, np.nan, daily)
        return DailyDifference(compare(without, covariance), suspect).size_of(change)

    as_rivals = replace(change, size=DailyDifference(comparison, rival).size_of(change))
    if len(witnesses) > 1:
        ours, theirs = size_without(gauge, rival) / change.size, -size_without(rival, gauge) / change.size
        if ours > 1 / 2 and not theirs > ours:
            return Attribution(change, gauge, witnesses, is_certain=True)
        if theirs > 1 / 2 and np.isfinite(as_rivals.size):
            return Attribution(as_rivals, rival, (gauge, *witnesses[1:]), is_certain=True)
    if rival == OWN and np.isfinite(as_rivals.size):
        return Attribution(as_rivals, OWN, (gauge,), is_certain=False)
    return Attribution(change, gauge, (rival,), is_certain=False)


def _witnesses(change: Change, gauge: int, comparison: Regression) -> tuple[int, ...]:
    """The other gauges that were there on both sides of a change, the one that the gauge leans on most first."""
    days = np.flatnonzero(np.isfinite(comparison.difference[:, gauge]))
    middle = np.searchsorted(days, (change.start + change.stop + 1) // 2)
    reach = max(SIDE_DAYS, (change.stop - change.start) * change.is_gradual)
    sides = days[max(0, middle - reach) : middle], days[middle : middle + reach]
    seen = np.min([np.isfinite(comparison.anomaly[side]).sum(axis=0) for side in sides], axis=0)
    leaning = -comparison.precision[np.concatenate(sides), gauge].mean(axis=0)
    others = [int(other) for other in np.argsort(-leaning) if other != gauge]
    return tuple(other for other in others if seen[other] >= FEW) or (others[0],)


def _remeasured(blames: list[Attribution], gauge: int, daily: Array, covariance: Array) -> list[Attribution]:
    """The gauge's zero and seasons take up a part of each step, and give it back over a few rounds."""
    for _ in range(FEW if _steps_of(blames, gauge) else 0):
        blames = _measured_again(blames, gauge, daily, covariance)
    return blames


def _measured_again(blames: list[Attribution], gauge: int, daily: Array, covariance: Array) -> list[Attribution]:
    """A gauge's steps spoil each other's sizes, so with each new one all are measured again, each between the next."""
    difference = DailyDifference(compare(daily - _offsets(blames, daily.shape), covariance), gauge)
    steps = _steps_of(blames, gauge)
    # Steps within one gap of the difference are measured as one, and share what it shows.
    sharing = Counter(np.searchsorted(difference.days, [step.stop for step in steps]).tolist())

    def remeasured(change: Change) -> Change:
        left = np.nan_to_num(difference.size_of(change, steps))
        return replace(change, size=change.size + float(left) / sharing[np.searchsorted(difference.days, change.stop)])

    return [replace(b, change=remeasured(b.change)) if b.gauge == gauge and b.change in steps else b for b in blames]
