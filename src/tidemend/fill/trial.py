"""Train a station's fill model and prove it, on one set of gaps hidden from everything that is fitted.

trial = plan_trial(record, settings)
networks = what lessons(trial) learn, in any order and on any worker
model, proof = conclude(trial, networks)
"""

from dataclasses import dataclass, replace

import numpy as np

from tidemend.errors import TidemendError
from tidemend.fill import calibration, hybrid, paper
from tidemend.fill.filling import draft
from tidemend.fill.gaussian import GaussianModel, fit_gaussian
from tidemend.fill.hiding import hidden_lengths, trial_gaps
from tidemend.fill.model import FillModel, TrainedNetwork
from tidemend.fill.record import Record
from tidemend.fill.routing import NONE, route_of, scenarios_needed
from tidemend.fill.skill import Proof, prove
from tidemend.series import Array
from tidemend.settings import Fill

LEAST_OBSERVED_HOURS = 336  # one cycle of springs and neaps

Lesson = hybrid.Lesson | hybrid.HourLesson | paper.Lesson


@dataclass(frozen=True)
class Trial:
    record: Record
    settings: Fill
    scenarios: tuple[int, ...]
    gaps: Array
    gaussian: GaussianModel  # fitted without the hidden gaps

    @property
    def shown(self) -> Record:
        return self.record.without(hidden_lengths(self.gaps, len(self.record.hours)) > 0)


def plan_trial(record: Record, settings: Fill, *, scenarios: tuple[int, ...] | None = None) -> Trial:
    observed = ~record.missing
    if observed.sum() < LEAST_OBSERVED_HOURS:
        raise TidemendError(
            f"only {observed.sum()} hours are observed, "
            f"and a fill needs {LEAST_OBSERVED_HOURS} to learn the tide from. "
            "Add data, or set `fill: {method: none}` to publish the record with its gaps"
        )
    scenarios = scenarios_needed(record.missing, settings) if scenarios is None else scenarios
    earliest = 0
    if settings.method == "paper":
        # Its networks need complete windows, so gaps are hidden only in their test split.
        splits = [lesson.splits() for lesson in _paper_lessons(record, settings, scenarios)]
        earliest = max((int(split[2][0]) for split in splits if split), default=0)
    rng = np.random.default_rng([settings.seed, 1])
    gaps = trial_gaps(observed, rng, earliest=earliest)
    shown = record.without(hidden_lengths(gaps, len(observed)) > 0)
    return Trial(record, settings, scenarios, gaps, fit_gaussian(shown, rng))


def lessons(trial: Trial) -> list[Lesson]:
    """The networks to train first. What a lesson's `learn` returns may hold more."""
    settings = trial.settings
    if settings.method == "paper":
        return [*_paper_lessons(trial.record, settings, trial.scenarios)]
    return [hybrid.Lesson(s, trial.gaussian, trial.shown, settings, _seed(settings, s)) for s in trial.scenarios]


def _seed(settings: Fill, scenario: int, hour: int | None = None) -> int:
    return settings.seed * 1000 + scenario * 100 + (hour or 0)


def _paper_lessons(record: Record, settings: Fill, scenarios: tuple[int, ...]) -> list[paper.Lesson]:
    daily: list[int | None] = [paper.SHARED_HOUR] if settings.one_daily_model else [*range(24)]
    return [
        paper.Lesson(scenario, hour, record, settings, _seed(settings, scenario, hour))
        for scenario in scenarios
        for hour in (daily if scenario == 3 else [None])
    ]


def conclude(trial: Trial, networks: list[TrainedNetwork]) -> tuple[FillModel, Proof]:
    """Weigh and calibrate on half the hidden gaps, measure skill on the other half, and refit on the whole record."""
    record, settings, shown = trial.record, trial.settings, trial.shown
    ordered = tuple(sorted(networks, key=lambda network: network.name))
    model = FillModel(trial.gaussian, trial.scenarios, ordered, np.ones(3), np.zeros(0))
    parts = draft(model, shown, settings)
    truth = record.observed - record.distortion
    choosing, reporting = (
        hidden_lengths(half, len(truth)) * np.isfinite(truth) * (parts.routes != NONE)
        for half in (trial.gaps[::2], trial.gaps[1::2])
    )
    weights = np.ones(3)
    for scenario in (1, 2, 3) if settings.method == "hybrid" else ():
        at = np.flatnonzero((choosing > 0) & (parts.routes == route_of(scenario)))
        error, correction = (truth - parts.gaussian)[at] / parts.spread[at], parts.correction[at] / parts.spread[at]
        weights[scenario - 1] = calibration.lstm_weight(at, error, correction)
    at = np.flatnonzero(choosing)
    error = (truth - parts.level(weights))[at] / parts.spread[at]
    model = replace(
        model, lstm_weights=weights, interval_factors=calibration.interval_factors(at, error, parts.lengths[at])
    )
    proof = prove(model, parts, shown, truth, reporting)
    # The networks' inputs are laid out for the trial's neighbours, so the final model keeps to those.
    final = fit_gaussian(record, np.random.default_rng([settings.seed, 2]), neighbours=tuple(trial.gaussian.neighbours))
    return replace(model, gaussian=final), proof


def train(record: Record, settings: Fill, *, scenarios: tuple[int, ...] | None = None) -> tuple[FillModel, Proof]:
    """The whole of training in this process, for notebooks and tests."""
    trial = plan_trial(record, settings, scenarios=scenarios)
    waiting, networks = lessons(trial), []
    while waiting:
        network, following = waiting.pop().learn()
        networks += [network] if network else []
        waiting += following
    return conclude(trial, networks)
