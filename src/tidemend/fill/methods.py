"""The two ways in which networks take part in a fill: the hybrid's, and the paper's."""

from collections.abc import Sequence
from dataclasses import dataclass, replace
from functools import cache, partial
from typing import Protocol, TypeVar

import numpy as np

from tidemend.catalog.settings import DAILY_SCENARIO, SCENARIOS, Fill
from tidemend.fill.gaussian.guides import GuideModel
from tidemend.fill.gaussian.model import Estimate, GaussianModel
from tidemend.fill.lstm import hybrid, paper
from tidemend.fill.lstm.features import features
from tidemend.fill.lstm.network import TrainedNetwork
from tidemend.fill.model import FULL_WEIGHTS, Components, FillModel
from tidemend.records.arrays import Array
from tidemend.records.flags import Route
from tidemend.records.record import Record
from tidemend.records.spans import runs
from tidemend.records.statistics import rms

NetworkPlan = hybrid.HybridPlan | hybrid.HourPlan | paper.PaperPlan
Layout = TypeVar("Layout")


class Method(Protocol):
    """What training, testing and filling ask of a method."""

    def first_hour_to_hide(self, record: Record, scenarios: Sequence[int]) -> int:
        """The index from which gaps may be hidden in the record."""

    def plan(
        self, scenario: int, record: Record, shown: Record, gaussian: GaussianModel, *, can_be_tested: bool
    ) -> NetworkPlan | None:
        """A scenario's first network, if it needs one. `shown` is the `record` without its hidden gaps."""

    def to_test(
        self, layouts: Sequence[Layout], guides: Sequence[GuideModel]
    ) -> tuple[Sequence[Layout], Sequence[GuideModel]]:
        """The layouts of hidden gaps to fill, and the guides to leave out in turn."""

    def weights(self, earned: Array) -> Array:
        """The weight of each scenario's network, given the weights that they have `earned`."""

    def own_error(self, network: TrainedNetwork) -> float | None:
        """The RMSE in metres on the network's own validation data, or None if only hidden gaps can show it."""

    def with_networks(
        self, parts: Components, model: FillModel, record: Record, gaussian: Estimate, unit: Array
    ) -> Components:
        """The `parts` of the Gaussian estimate, with what the networks add. `unit` is its stationary spread."""

    def uses_guides(self, routes: Array) -> Array:
        """Which hours' fills draw on the guides."""

    def network_share(self, guidance: Array) -> Array:
        """For each hour, the share of a network's weight that counts, given how much help the guides gave."""


@dataclass(frozen=True)
class Hybrid:
    """Networks correct the Gaussian estimate, each with the weight that it earns in hidden gaps."""

    settings: Fill

    def first_hour_to_hide(self, record: Record, scenarios: Sequence[int]) -> int:
        return 0

    def plan(
        self, scenario: int, record: Record, shown: Record, gaussian: GaussianModel, *, can_be_tested: bool
    ) -> NetworkPlan | None:
        if not can_be_tested:
            return None
        return hybrid.HybridPlan(scenario, gaussian, shown, self.settings, _seed(self.settings, scenario))

    def to_test(
        self, layouts: Sequence[Layout], guides: Sequence[GuideModel]
    ) -> tuple[Sequence[Layout], Sequence[GuideModel]]:
        return layouts, guides

    def weights(self, earned: Array) -> Array:
        return earned

    def own_error(self, network: TrainedNetwork) -> float | None:
        return None

    def with_networks(
        self, parts: Components, model: FillModel, record: Record, gaussian: Estimate, unit: Array
    ) -> Components:
        table = cache(partial(features, model.gaussian, record, gaussian, unit))
        routes, correction = parts.routes.copy(), parts.correction.copy()
        for scenario, weight in zip(SCENARIOS, model.lstm_weights, strict=True):
            routed = routes == Route.of_scenario(scenario)
            networks = model.networks_of(scenario)
            if not networks:
                routes[routed] = Route.GAUSSIAN
            elif weight > 0 and routed.any():
                in_spreads = hybrid.correct(networks, table(), record.hours, routed)
                correction += unit * self.network_share(parts.guidance) * in_spreads
        return replace(parts, routes=routes, correction=correction)

    def uses_guides(self, routes: Array) -> Array:
        return routes != Route.NONE

    def network_share(self, guidance: Array) -> Array:
        """A network learns from the guides, so it counts only as far as they were working."""
        return guidance


@dataclass(frozen=True)
class Paper:
    """Networks predict the level itself. They take no guides, and always count in full."""

    settings: Fill

    def first_hour_to_hide(self, record: Record, scenarios: Sequence[int]) -> int:
        """Its networks need complete windows, so gaps are hidden only in their test split."""
        splits = [self._plan(scenario, record).split() for scenario in scenarios]
        return max((int(split.test[0]) for split in splits if split), default=0)

    def plan(
        self, scenario: int, record: Record, shown: Record, gaussian: GaussianModel, *, can_be_tested: bool
    ) -> NetworkPlan | None:
        return self._plan(scenario, record)

    def to_test(
        self, layouts: Sequence[Layout], guides: Sequence[GuideModel]
    ) -> tuple[Sequence[Layout], Sequence[GuideModel]]:
        return layouts[:1], ()

    def weights(self, earned: Array) -> Array:
        return FULL_WEIGHTS

    def own_error(self, network: TrainedNetwork) -> float | None:
        _, validation_loss = network.curve.T
        _, deviation = network.scaling
        return float(np.sqrt(validation_loss.min()) * deviation)

    def with_networks(
        self, parts: Components, model: FillModel, record: Record, gaussian: Estimate, unit: Array
    ) -> Components:
        level = paper.reconstruct(model.networks, record, self.settings, gaussian.level)
        correction = np.nan_to_num(level.metres - gaussian.level)
        # Its error is its distance from the Gaussian estimate together with that estimate's own.
        spread = parts.spread.copy()
        for start, stop in runs(level.routes != Route.NONE):
            spread[start:stop] = np.hypot(spread[start:stop], rms(correction[start:stop]))
        return replace(parts, routes=level.routes, correction=correction, spread=spread)

    def uses_guides(self, routes: Array) -> Array:
        """Only its fallback does."""
        return routes == Route.GAUSSIAN

    def network_share(self, guidance: Array) -> Array:
        return np.ones(len(guidance))

    def _plan(self, scenario: int, record: Record) -> paper.PaperPlan:
        has_one_model = scenario == DAILY_SCENARIO and self.settings.one_daily_model
        hour = paper.SHARED_HOUR if has_one_model else None
        return paper.PaperPlan(scenario, hour, record, self.settings, _seed(self.settings, scenario))


def method_of(settings: Fill) -> Method:
    return Paper(settings) if settings.method == "paper" else Hybrid(settings)


def _seed(settings: Fill, scenario: int) -> int:
    """Each scenario's own: the digits of the station's seed and the scenario, and two for the hours' models."""
    return int(f"{settings.seed}{scenario}00")
