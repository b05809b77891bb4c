"""Train a station's fill model and test it, on one set of gaps that are hidden from everything that is fitted.

holdout = hold_out(record, settings)
networks = train_networks(network_plans(holdout))  # or each plan on a worker, in any order
calibrated = calibrate(holdout, networks)
"""

from collections.abc import Sequence
from dataclasses import dataclass, replace

import numpy as np

from tidemend.catalog.settings import DAILY_SCENARIO, SCENARIOS, Fill
from tidemend.errors import TidemendError
from tidemend.fill.filling import components
from tidemend.fill.gaussian.model import GaussianModel, fit_gaussian
from tidemend.fill.lstm import hybrid, paper
from tidemend.fill.lstm.network import TrainedNetwork
from tidemend.fill.model import FULL_WEIGHTS, Components, FillModel
from tidemend.fill.routing import route_hours, scenarios_needed
from tidemend.fill.skill.calibration import can_show_help, interval_factors, lstm_weight
from tidemend.fill.skill.hiding import holdout_gaps
from tidemend.fill.skill.measuring import Skill, measure_skill
from tidemend.records.arrays import Array
from tidemend.records.flags import Route
from tidemend.records.hours import HOURS_PER_DAY, HOURS_PER_WEEK
from tidemend.records.record import Record
from tidemend.records.spans import covered, span_lengths

LEAST_OBSERVED_HOURS = 2 * HOURS_PER_WEEK  # one cycle of springs and neaps
_HOLDOUT_STREAM, _REFIT_STREAM = 1, 2  # of random numbers, from the one seed

NetworkPlan = hybrid.Plan | hybrid.HourPlan | paper.Plan


@dataclass(frozen=True)
class Holdout:
    """A record with gaps hidden in it. Half of them calibrate the model, and the other half test it."""

    record: Record
    settings: Fill
    scenarios: tuple[int, ...]
    gaps: Array  # rows [start, stop)
    gaussian: GaussianModel  # fitted without them

    @property
    def shown(self) -> Record:
        return self.record.without(covered(self.gaps, len(self.record.hours)))

    @property
    def calibration_gaps(self) -> Array:
        return self.gaps[::2]

    @property
    def test_gaps(self) -> Array:
        return self.gaps[1::2]

    def can_weigh(self, scenario: int) -> bool:
        """Whether the calibration gaps are enough to give the scenario's network any weight."""
        routed = route_hours(self.shown.missing, self.settings) == Route.of_scenario(scenario)
        scored = covered(self.calibration_gaps, len(routed)) & np.isfinite(self.record.truth)
        return can_show_help(np.flatnonzero(routed & scored))


@dataclass(frozen=True)
class Calibrated:
    model: FillModel
    skill: Skill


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
    gaps = holdout_gaps(is_observed, rng, earliest=earliest)
    shown = record.without(covered(gaps, len(is_observed)))
    return Holdout(record, settings, scenarios, gaps, fit_gaussian(shown, rng))


def network_plans(holdout: Holdout, *, for_fills_only: bool = False) -> list[NetworkPlan]:
    """The networks to train first. Training one may give plans for more.

    `for_fills_only` saves the training of networks whose weight is sure to be 0, which changes no fill.
    """
    settings = holdout.settings
    if settings.method == "paper":
        return [*_paper_plans(holdout.record, settings, holdout.scenarios)]
    return [
        hybrid.Plan(
            scenario,
            holdout.gaussian,
            holdout.shown,
            settings,
            _seed(settings, scenario),
            is_idle=for_fills_only and not holdout.can_weigh(scenario),
        )
        for scenario in holdout.scenarios
    ]


def train_networks(plans: Sequence[NetworkPlan]) -> list[TrainedNetwork]:
    """Train the networks, and those that follow from them, one by one in this process."""
    networks = []
    for plan in plans:
        result = plan.train()
        networks += [result.network] if result.network else []
        networks += train_networks(result.following)
    return networks


def calibrate(holdout: Holdout, networks: Sequence[TrainedNetwork]) -> Calibrated:
    """Weigh the networks and scale the intervals, measure the skill, and refit the Gaussian model on everything."""
    record, settings, shown = holdout.record, holdout.settings, holdout.shown
    ordered = tuple(sorted(networks, key=lambda network: network.name))
    model = FillModel.uncalibrated(holdout.gaussian, holdout.scenarios, ordered)
    parts, truth = components(model, shown, settings), record.truth
    scored = np.isfinite(truth) & (parts.routes != Route.NONE)

    calibrating = np.flatnonzero(covered(holdout.calibration_gaps, len(truth)) & scored)
    weights = _lstm_weights(parts, truth, calibrating) if settings.method == "hybrid" else FULL_WEIGHTS
    error = (truth - parts.level(weights))[calibrating] / parts.spread[calibrating]
    factors = interval_factors(calibrating, error, parts.lengths[calibrating])
    model = replace(model, lstm_weights=weights, interval_factors=factors)
    skill = measure_skill(model, parts, shown, truth, span_lengths(holdout.test_gaps, len(truth)) * scored)

    # The networks' inputs are laid out for the holdout's guides, so the final model keeps to those.
    rng = np.random.default_rng([settings.seed, _REFIT_STREAM])
    final = fit_gaussian(record, rng, guides=[guide.name for guide in holdout.gaussian.guides])
    return Calibrated(replace(model, gaussian=final), skill)


def _lstm_weights(parts: Components, truth: Array, calibrating: Array) -> Array:
    error, correction = (truth - parts.gaussian) / parts.spread, parts.correction / parts.spread
    routed = [calibrating[parts.routes[calibrating] == Route.of_scenario(scenario)] for scenario in SCENARIOS]
    return np.array([lstm_weight(at, error[at], correction[at]) for at in routed])


def _paper_plans(record: Record, settings: Fill, scenarios: tuple[int, ...]) -> list[paper.Plan]:
    daily: list[int | None] = [paper.SHARED_HOUR] if settings.one_daily_model else [*range(HOURS_PER_DAY)]
    return [
        paper.Plan(scenario, hour, record, settings, _seed(settings, scenario, hour))
        for scenario in scenarios
        for hour in (daily if scenario == DAILY_SCENARIO else [None])
    ]


def _seed(settings: Fill, scenario: int, hour: int | None = None) -> int:
    """Each network's own: the digits of the station's seed, the scenario and the hour."""
    return int(f"{settings.seed}{scenario}{hour or 0:02}")
