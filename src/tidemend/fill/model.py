"""What training leaves behind, and the parts that it makes a fill of."""

from dataclasses import dataclass

import numpy as np

from tidemend.catalog.settings import SCENARIOS
from tidemend.fill.gaussian.model import GaussianModel
from tidemend.fill.lstm.network import TrainedNetwork
from tidemend.records.arrays import Array
from tidemend.records.flags import Route

GAP_CLASS_HOURS = np.array([1, 5, 24, 168, 720])  # the longest gap of each class of length but the last
FULL_WEIGHTS = np.ones(len(SCENARIOS))


def gap_class(lengths: Array) -> Array:
    """The class, from 0, of each gap length in hours. Each class has its own width of interval."""
    return np.searchsorted(GAP_CLASS_HOURS, lengths)


def weights_by_route(lstm_weights: Array) -> Array:
    """An array that a Route indexes: each scenario's weight, and 0 for the routes without a network."""
    weights = np.zeros(len(Route))
    weights[[Route.of_scenario(scenario) for scenario in SCENARIOS]] = lstm_weights
    return weights


@dataclass(frozen=True)
class FillModel:
    gaussian: GaussianModel
    scenarios: tuple[int, ...]  # those for which training was tried
    networks: tuple[TrainedNetwork, ...]
    lstm_weights: Array  # from 0 to 1, for each of SCENARIOS
    interval_factors: Array  # the spreads that hold 95% of the errors, for each gap class

    @staticmethod
    def uncalibrated(
        gaussian: GaussianModel, scenarios: tuple[int, ...], networks: tuple[TrainedNetwork, ...]
    ) -> "FillModel":
        return FillModel(gaussian, scenarios, networks, FULL_WEIGHTS, np.zeros(0))

    def networks_of(self, scenario: int) -> list[TrainedNetwork]:
        return [network for network in self.networks if network.scenario == scenario]


@dataclass(frozen=True)
class Components:
    """The parts of a fill before weights and calibration, on the record's hours and without its fault offset."""

    routes: Array
    lengths: Array  # of each hour's gap
    tide: Array  # metres, like the rest
    gaussian: Array
    spread: Array  # the standard deviation of the fill's error
    correction: Array  # what the routed method would add to the Gaussian estimate

    def level(self, lstm_weights: Array) -> Array:
        weights = weights_by_route(lstm_weights)
        weights[Route.INTERPOLATION] = 1  # the paper's straight lines; the hybrid has no correction there
        return self.gaussian + weights[self.routes] * self.correction

    def half_width(self, interval_factors: Array) -> Array:
        return self.spread * interval_factors[gap_class(self.lengths)]
