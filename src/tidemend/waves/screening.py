"""Notice probes that disagree with the others, and a sea unlike the one trained on."""

from dataclasses import dataclass
from itertools import combinations
from typing import NamedTuple

import numpy as np

from tidemend.records.arrays import Array
from tidemend.waves.gaussian import GaussianWaves, Solved
from tidemend.waves.windows import Windows

_ALARM = 2.5  # times the largest misfit of a sound probe on validation data
_LEAST_MISFIT_LIMIT = 0.003  # of the sea's energy: a simulated tank's probes agree better than real ones can
_LEAST_SAMPLES = 12  # a probe with fewer cannot raise the alarm by chance
_HEIGHT_MARGIN, _PERIOD_MARGIN = 1.1, 1.05  # beyond the extremes of training
_SOLVES_REMEMBERED = 8
_SUSPECTS, _LARGEST_GROUP = 4, 3  # of the probes nearest to the worst, groups up to this size are tried
_MOST_DROPPED_SHARE = 1 / 3
_VALIDATION_HISTORIES, _TRAINING_HISTORIES, _PROBES_SAMPLED = 60, 400, 5


class Screened(NamedTuple):
    solved: Solved  # without the dropped probes
    dropped: list[int]
    strain: float  # the misfit that is left, as a multiple of the limit


class Solver:
    """Solves each pattern of lost samples once, within one call or one batch."""

    def __init__(self, linear: GaussianWaves) -> None:
        self._linear = linear
        self._known: dict[bytes, Solved] = {}

    def __call__(self, seen: Array) -> Solved:
        key = seen.tobytes()
        if key not in self._known:
            self._known = dict(list(self._known.items())[-_SOLVES_REMEMBERED:]) | {key: self._linear.solve(seen)}
        return self._known[key]


def _shares(misfit: Array, energy: float) -> Array:
    """Each probe's mean squared misfit, as a share of the sea's energy."""
    return np.nansum(misfit**2, axis=0) / np.maximum(np.isfinite(misfit).sum(axis=0), _LEAST_SAMPLES) / energy


def _energy(linear: GaussianWaves, history: Array) -> float:
    """Of the usual probe, so that one that has gone wild does not raise it."""
    alive = np.isfinite(history).any(axis=0)
    usual = float(np.median(np.nanmean(history[:, alive] ** 2, axis=0))) if alive.any() else 0
    return max(linear.variance, usual)


def _height_and_period(history: Array, step_s: float) -> Array:
    power, slope = np.nanmean(history**2), np.nanmean(np.diff(history, axis=0) ** 2)
    return np.array([4 * np.sqrt(power), 2 * np.pi * step_s * np.sqrt(power / max(slope, 1e-12))])


@dataclass(frozen=True)
class Screen:
    positions: Array
    misfit_limit: float
    familiar: Array  # lowest and highest × the Hs and mean period of a history

    def is_unfamiliar(self, history: Array, step_s: float) -> bool:
        """Judged only from as many samples as one whole probe gives."""
        if np.isfinite(np.diff(history, axis=0)).sum() < len(history) - 1:
            return False
        found = _height_and_period(history, step_s)
        return bool(((found < self.familiar[0]) | (found > self.familiar[1])).any())

    def drop_drifted(self, linear: GaussianWaves, history: Array, solve: Solver) -> Screened:
        """Leave out the probes of a `history` (step × probe, in metres) that disagree with the others.

        Probes that drift together agree with each other and make their sound neighbours look as bad, so small groups
        around the worst are tried. If a third of the probes would have to go, the sea is at fault and none is dropped.
        """
        seen, energy = np.isfinite(history[linear.lags]), _energy(linear, history)
        solved, dropped = solve(seen), list[int]()
        first: Screened | None = None
        while len(dropped) <= _MOST_DROPPED_SHARE * seen.any(axis=0).sum():
            misfit = linear.misfit(history, solved)
            shares = _shares(misfit, energy) / self.misfit_limit
            first = first or Screened(solved, [], float(shares.mean()))
            if shares.max() <= 1:
                return Screened(solved, sorted(dropped), float(shares.mean()))
            alive = np.flatnonzero(solved.seen.any(axis=0))
            distance = np.abs(self.positions[alive] - self.positions[shares.argmax()])
            near = alive[np.argsort(distance, kind="stable")[:_SUSPECTS]].tolist()
            groups = [list(group) for size in range(1, _LARGEST_GROUP + 1) for group in combinations(near, size)]
            cost = [solved.seen[:, group].sum() * self.misfit_limit * energy for group in groups]
            dropped += groups[int(np.argmax(np.array(linear.relief(misfit, solved, groups)) - cost))]
            solved = solve(seen & ~np.isin(np.arange(seen.shape[1]), dropped))
        return first or Screened(solved, [], 0.0)


def fit_screen(linear: GaussianWaves, windows: Windows) -> Screen:
    """Learn a sound probe's misfit from validation data, and the range of the sea from training data."""
    solved = linear.solve(np.ones(linear.loadings.shape[:2], bool))
    sound = [
        _shares(linear.misfit(h, solved), _energy(linear, h)).max()
        for h in windows.histories(windows.origins("validation", _VALIDATION_HISTORIES))
    ]
    # Single probes vary most, so the bounds also hold when few probes are alive.
    histories = windows.histories(windows.origins("training", _TRAINING_HISTORIES))
    probes = range(0, histories.shape[2], max(1, histories.shape[2] // _PROBES_SAMPLED))
    states = np.array(
        [_height_and_period(history[:, probe], windows.settings.step_s) for history in histories for probe in probes]
    )
    margins = np.array([_HEIGHT_MARGIN, _PERIOD_MARGIN])
    familiar = np.array([states.min(axis=0) / margins, states.max(axis=0) * margins])
    return Screen(np.asarray(windows.sea.positions), max(_ALARM * float(max(sound)), _LEAST_MISFIT_LIMIT), familiar)
