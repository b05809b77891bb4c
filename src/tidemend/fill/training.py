"""Train a station's fill model, and test it on hours that are withheld from everything that is fitted.

`train` gives the order of the steps. The networks, the trials and the refit may each run on a worker of their own.
"""

from collections.abc import Sequence
from dataclasses import dataclass, replace

import numpy as np

from tidemend.catalog.settings import DAILY_SCENARIO, SCENARIOS, Fill
from tidemend.errors import TidemendError
from tidemend.fill.gaussian.model import GaussianModel, fit_gaussian
from tidemend.fill.lstm import hybrid, paper
from tidemend.fill.lstm.network import TrainedNetwork
from tidemend.fill.model import FULL_WEIGHTS, FillModel
from tidemend.fill.routing import route_lengths, scenarios_needed
from tidemend.fill.skill.calibration import can_show_help, interval_factors, lstm_weights
from tidemend.fill.skill.hiding import Layout, layouts
from tidemend.fill.skill.measuring import Calibrated, measure_skill
from tidemend.fill.skill.trials import Trial, Tried, plan_trials, run_trial
from tidemend.records.flags import Route
from tidemend.records.hours import HOURS_PER_WEEK
from tidemend.records.record import Record
from tidemend.records.spans import covered

LEAST_OBSERVED_HOURS = 2 * HOURS_PER_WEEK  # one cycle of springs and neaps
_HOLDOUT_STREAM, _REFIT_STREAM = 1, 2  # of random numbers, from the one seed

NetworkPlan = hybrid.Plan | hybrid.HourPlan | paper.Plan


@dataclass(frozen=True)
class Holdout:
    """A record with hours withheld. Half of them calibrate the model, and the other half test it."""

    record: Record
    settings: Fill
    scenarios: tuple[int, ...]
    layouts: tuple[Layout, ...]  # the first holds all that is withheld
    gaussian: GaussianModel  # fitted without it

    @property
    def shown(self) -> Record:
        return self.record.without(covered(self.layouts[0].gaps, len(self.record.hours)))

    def can_test(self, scenario: int) -> bool:
        """Whether enough hidden gaps go to the scenario to give its network a weight, and then to test that."""
        size, is_observed = len(self.record.hours), np.isfinite(self.record.truth)
        calibrating, testing = np.zeros(size, bool), np.zeros(size, bool)
        for layout in self.layouts:
            is_routed = route_lengths(layout.lengths, self.settings) == Route.of_scenario(scenario)
            calibrating |= covered(layout.gaps[is_routed & ~layout.is_test], size)
            testing |= covered(layout.gaps[is_routed & layout.is_test], size)
        return can_show_help(np.flatnonzero(calibrating & is_observed)) and bool(testing.any())

    def trials(self) -> list[Trial]:
        if self.settings.method == "paper":  # its networks take no guides, and need no weights
            return [Trial(0)]
        return plan_trials(self.layouts, self.gaussian.guides, self.record)

    def uncalibrated(self, networks: Sequence[TrainedNetwork]) -> FillModel:
        ordered = tuple(sorted(networks, key=lambda network: network.name))
        return FillModel(self.gaussian, self.scenarios, ordered, FULL_WEIGHTS, np.zeros(0))


def train(holdout: Holdout) -> Calibrated:
    """All the steps that follow `hold_out`, in this process."""
    networks = train_networks(network_plans(holdout))
    tried = [try_out(holdout, networks, trial) for trial in holdout.trials()]
    return calibrate(holdout, networks, tried, refit(holdout))


def hold_out(record: Record, settings: Fill, *, scenarios: tuple[int, ...] | None = None) -> Holdout:
    """Hide gaps, and fit the Gaussian model without them. The `scenarios` are by default those that some gap needs."""
    is_observed = np.isfinite(record.truth)
    if is_observed.sum() < LEAST_OBSERVED_HOURS:
        raise TidemendError(
            f"only {is_observed.sum()} hours are observed, "
            f"and a fill needs {LEAST_OBSERVED_HOURS} to learn the tide from. "
            "Add data, or set `fill: {method: none}` to publish the record with its gaps"
        )
    scenarios = scenarios_needed(record.missing, settings) if scenarios is None else scenarios
    earliest = 0
    if settings.method == "paper":
        # Its networks need complete windows, so gaps are hidden only in their test split.
        splits = [plan.split() for plan in _paper_plans(record, settings, scenarios)]
        earliest = max((int(split.test[0]) for split in splits if split), default=0)
    rng = np.random.default_rng([settings.seed, _HOLDOUT_STREAM])
    passes = tuple(layouts(record, settings, scenarios, rng, earliest=earliest))
    shown = record.without(covered(passes[0].gaps, len(is_observed)))
    return Holdout(record, settings, scenarios, passes, fit_gaussian(shown, rng))


def network_plans(holdout: Holdout) -> list[NetworkPlan]:
    """The networks to train first. Training one may give plans for more."""
    settings = holdout.settings
    if settings.method == "paper":
        return [*_paper_plans(holdout.record, settings, holdout.scenarios)]
    return [
        hybrid.Plan(scenario, holdout.gaussian, holdout.shown, settings, _seed(settings, scenario))
        for scenario in holdout.scenarios
        if holdout.can_test(scenario)
    ]


def train_networks(plans: Sequence[NetworkPlan]) -> list[TrainedNetwork]:
    """Train the networks, and those that follow from them, one by one in this process."""
    networks = []
    for plan in plans:
        result = plan.train()
        networks += [result.network] if result.network else []
        networks += train_networks(result.following)
    return networks


def try_out(holdout: Holdout, networks: Sequence[TrainedNetwork], trial: Trial) -> Tried:
    model = holdout.uncalibrated(networks)
    if holdout.settings.method == "hybrid":
        learnt = [any(network.has_learnt for network in model.networks_of(scenario)) for scenario in SCENARIOS]
        model = replace(model, lstm_weights=FULL_WEIGHTS * learnt)  # the others are not worth running
    return run_trial(model, holdout.record, holdout.settings, holdout.layouts[trial.layout], trial)


def refit(holdout: Holdout) -> GaussianModel:
    """On the whole record. The networks' inputs are laid out for the holdout's guides, so it keeps to those."""
    rng = np.random.default_rng([holdout.settings.seed, _REFIT_STREAM])
    return fit_gaussian(holdout.record, rng, like=holdout.gaussian)


def calibrate(
    holdout: Holdout, networks: Sequence[TrainedNetwork], tried: Sequence[Tried], refitted: GaussianModel
) -> Calibrated:
    """Weigh the networks and scale the intervals on one half of what was `tried`, and test them on the other."""
    everything = Tried.joined(tried)
    calibrating = everything.where(~everything.hours["is_test"])
    weights = FULL_WEIGHTS
    if holdout.settings.method == "hybrid":
        weights = lstm_weights(calibrating.where(calibrating.hours["left_out"] == ""))
    model = replace(
        holdout.uncalibrated(networks), lstm_weights=weights, interval_factors=interval_factors(calibrating, weights)
    )
    skill = measure_skill(model, everything.where(everything.hours["is_test"]), int(holdout.record.hours[0]))
    return Calibrated(replace(model, gaussian=refitted), skill)


def _paper_plans(record: Record, settings: Fill, scenarios: tuple[int, ...]) -> list[paper.Plan]:
    def hour(scenario: int) -> int | None:
        return paper.SHARED_HOUR if scenario == DAILY_SCENARIO and settings.one_daily_model else None

    return [paper.Plan(scenario, hour(scenario), record, settings, _seed(settings, scenario)) for scenario in scenarios]


def _seed(settings: Fill, scenario: int) -> int:
    """Each scenario's own: the digits of the station's seed and the scenario, and two for the hours' models."""
    return int(f"{settings.seed}{scenario}00")
