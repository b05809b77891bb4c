"""Train a station's fill model, and test it on hours that are withheld from everything that is fitted.

`stages/sequence.py` gives the order of the steps.
"""

from collections.abc import Sequence
from dataclasses import dataclass, replace

import numpy as np

from tidemend.catalog.settings import SCENARIOS, Fill
from tidemend.errors import TidemendError
from tidemend.fill.gaussian.model import GaussianModel, fit_gaussian
from tidemend.fill.lstm.network import TrainedNetwork
from tidemend.fill.methods import Method, NetworkPlan, method_of
from tidemend.fill.model import FULL_WEIGHTS, FillModel
from tidemend.fill.routing import route_lengths, scenarios_needed
from tidemend.fill.skill.calibration import can_show_help, interval_factors, lstm_weights
from tidemend.fill.skill.hiding import Layout, layouts
from tidemend.fill.skill.measuring import Calibrated, measure_skill
from tidemend.fill.skill.trials import HiddenFills, Trial, plan_trials, run_trial
from tidemend.records.flags import Route
from tidemend.records.hours import HOURS_PER_WEEK
from tidemend.records.record import Record
from tidemend.records.spans import covered

LEAST_OBSERVED_HOURS = 2 * HOURS_PER_WEEK  # one cycle of springs and neaps
_HOLDOUT_STREAM, _REFIT_STREAM = 1, 2  # of random numbers, from the one seed


@dataclass(frozen=True)
class Holdout:
    """A record with hours withheld. Half of them calibrate the model, and the other half test it."""

    record: Record
    settings: Fill
    scenarios: tuple[int, ...]
    layouts: tuple[Layout, ...]  # the first holds all that is withheld
    gaussian: GaussianModel  # fitted without it

    @property
    def method(self) -> Method:
        return method_of(self.settings)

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
        tested, guides = self.method.to_test(self.layouts, self.gaussian.guides)
        return plan_trials(tested, guides, self.record)

    def uncalibrated(self, networks: Sequence[TrainedNetwork]) -> FillModel:
        ordered = tuple(sorted(networks, key=lambda network: network.name))
        return FillModel(self.gaussian, self.scenarios, ordered, FULL_WEIGHTS, np.zeros(0))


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
    earliest = method_of(settings).first_hour_to_hide(record, scenarios)
    rng = np.random.default_rng([settings.seed, _HOLDOUT_STREAM])
    passes = tuple(layouts(record, settings, scenarios, rng, earliest=earliest))
    shown = record.without(covered(passes[0].gaps, len(is_observed)))
    return Holdout(record, settings, scenarios, passes, fit_gaussian(shown, rng))


def network_plans(holdout: Holdout) -> list[NetworkPlan]:
    """The networks to train first. Training one may give plans for more."""
    plans = [
        holdout.method.plan(
            scenario, holdout.record, holdout.shown, holdout.gaussian, can_be_tested=holdout.can_test(scenario)
        )
        for scenario in holdout.scenarios
    ]
    return [plan for plan in plans if plan]


def try_out(holdout: Holdout, networks: Sequence[TrainedNetwork], trial: Trial) -> HiddenFills:
    model = holdout.uncalibrated(networks)
    learnt = [any(network.has_learnt for network in model.networks_of(scenario)) for scenario in SCENARIOS]
    model = replace(model, lstm_weights=holdout.method.weights(FULL_WEIGHTS * learnt))  # others are not worth running
    return run_trial(model, holdout.record, holdout.settings, holdout.layouts[trial.layout], trial)


def refit(holdout: Holdout) -> GaussianModel:
    """On the whole record. The networks' inputs are laid out for the holdout's guides, so it keeps to those."""
    rng = np.random.default_rng([holdout.settings.seed, _REFIT_STREAM])
    return fit_gaussian(holdout.record, rng, like=holdout.gaussian)


def calibrate(
    holdout: Holdout, networks: Sequence[TrainedNetwork], tried: Sequence[HiddenFills], refitted: GaussianModel
) -> Calibrated:
    """Weigh the networks and scale the intervals on one half of what was `tried`, and test them on the other."""
    everything = HiddenFills.joined(tried)
    calibrating = everything.where(~everything.hours["is_test"])
    with_all_guides = calibrating.where(calibrating.hours["left_out"] == "")
    weights = holdout.method.weights(lstm_weights(with_all_guides))
    model = replace(
        holdout.uncalibrated(networks), lstm_weights=weights, interval_factors=interval_factors(calibrating, weights)
    )
    skill = measure_skill(model, everything.where(everything.hours["is_test"]), int(holdout.record.hours[0]))
    return Calibrated(replace(model, gaussian=refitted), skill)
