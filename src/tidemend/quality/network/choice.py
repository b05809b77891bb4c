"""Which of the stations nearby are a station's neighbours."""

from collections.abc import Sequence
from dataclasses import replace

import numpy as np
import pandas as pd

from tidemend.quality.assessment import Neighbour
from tidemend.quality.copies import is_copy
from tidemend.quality.limits import CLEAR
from tidemend.quality.network.comparison import WEATHER_DAYS
from tidemend.quality.network.reference import Reference
from tidemend.records.arrays import Array
from tidemend.records.hours import realign
from tidemend.records.statistics import running_median, typical_size

_MOST_GUIDES = 4  # more add little to a fill, and much to its cost
_LEAST_SHARED_DAYS = 20
_LEAST_TO_GUIDE, _LEAST_TO_JUDGE = 0.3, 0.5  # correlations of daily means
_LOYALTY = 0.05  # added to the correlation of the last version's choice, so that it does not flap from night to night


def choose(
    own: Reference, candidates: Sequence[Reference], hours: Array, *, are_named: bool, before: Sequence[Neighbour] = ()
) -> list[Neighbour]:
    """Rate the `candidates` on the station's `hours`. Those that the catalog names are all offered to the fill."""
    ours = _departures(own.daily_surge(hours))
    theirs = {other.name: _departures(other.daily_surge(hours)) for other in candidates}
    rated = _beside_the_closest([_rate(name, ours, departures) for name, departures in theirs.items()], ours, theirs)
    copies = _copies(own, candidates, hours)
    judged, guided = {n.id for n in before if n.judges}, {n.id for n in before if n.guides}

    def strength(neighbour: Neighbour, chosen_before: set[str]) -> float:
        tie = max(neighbour.correlation or 0, neighbour.partial_correlation or 0)
        return tie + _LOYALTY * (neighbour.id in chosen_before)

    def judges(neighbour: Neighbour) -> bool:
        return strength(neighbour, judged) >= _LEAST_TO_JUDGE and neighbour.id not in copies

    fit_to_guide = [neighbour for neighbour in rated if strength(neighbour, guided) >= _LEAST_TO_GUIDE]
    # A neighbour is worth its tie to the station, on the days that it has.
    best = sorted(fit_to_guide, key=lambda n: -strength(n, guided) * n.shared ** (1 / 4))[:_MOST_GUIDES]
    return [replace(each, judges=judges(each), guides=are_named or each in best) for each in rated]


def _beside_the_closest(rated: list[Neighbour], ours: Array, theirs: dict[str, Array]) -> list[Neighbour]:
    """With their partial correlations. In a strait the level lies between those of two seas, which may be opposed."""
    closest = max(rated, key=lambda neighbour: (neighbour.correlation or 0) * neighbour.shared ** (1 / 4))

    def partial(neighbour: Neighbour) -> float | None:
        days = pd.DataFrame(np.c_[ours, theirs[neighbour.id], theirs[closest.id]]).dropna()
        if neighbour is closest or len(days) < WEATHER_DAYS or not np.linalg.det(days.corr().fillna(0)) > 1e-9:
            return None
        precision = np.linalg.inv(days.corr())
        return round(float(-precision[0, 1] / np.sqrt(precision[0, 0] * precision[1, 1])), 3)

    return [replace(neighbour, partial_correlation=partial(neighbour)) for neighbour in rated]


def _copies(own: Reference, candidates: Sequence[Reference], hours: Array) -> set[str]:
    """The candidates that repeat the station's readings, or an earlier candidate's. They would vouch for its faults."""
    originals, copies = [realign(own.level, own.first_hour, hours)], set()
    for candidate in candidates:
        level = realign(candidate.level, candidate.first_hour, hours)
        if any(is_copy(level, original) for original in originals):
            copies.add(candidate.name)
        else:
            originals.append(level)
    return copies


def _departures(daily: Array) -> Array:
    departures = daily - running_median(daily, WEATHER_DAYS, least=1)
    bound = CLEAR * typical_size(departures)
    return np.clip(departures, -bound, bound)


def _rate(name: str, ours: Array, theirs: Array) -> Neighbour:
    both = np.isfinite(ours + theirs)
    shared = round(float(both.sum() / max(1, np.isfinite(ours).sum())), 3)
    if both.sum() < _LEAST_SHARED_DAYS or not ours[both].std() * theirs[both].std():
        return Neighbour(name, None, None, shared, judges=False, guides=False)
    correlation, ratio = np.corrcoef(ours[both], theirs[both])[0, 1], ours[both].std() / theirs[both].std()
    return Neighbour(name, round(float(correlation), 3), round(float(ratio), 3), shared, judges=False, guides=False)
