"""What training leaves behind, and the parts that it makes a fill of."""

from collections.abc import Sequence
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
    scenarios: tuple[int, ...]  # those that were wanted; one that could not be tested has no network
    networks: tuple[TrainedNetwork, ...]
    lstm_weights: Array  # from 0 to 1, for each of SCENARIOS
    interval_factors: Array  # (without guides, with them) × gap class: the spreads that hold 95% of the errors

    def networks_of(self, scenario: int) -> list[TrainedNetwork]:
        return [network for network in self.networks if network.scenario == scenario]


@dataclass(frozen=True)
class Components:
    """The parts of a fill in each of some hours, before weights and calibration, and without the fault offset."""

    routes: Array
    lengths: Array  # of each hour's gap
    tide: Array  # metres, like the rest
    gaussian: Array
    spread: Array  # the standard deviation of the fill's error
    correction: Array  # what the routed method would add to the Gaussian estimate
    working_sets: Array  # of the guides that the fill drew on
    guidance: Array  # from 0 to 1: how much of the guides' help it had

    def level(self, lstm_weights: Array) -> Array:
        weights = weights_by_route(lstm_weights)
        weights[Route.INTERPOLATION] = 1  # the paper's straight lines; the hybrid has no correction there
        return self.gaussian + weights[self.routes] * self.correction

    def half_width(self, interval_factors: Array) -> Array:
        unguided, guided = interval_factors[:, gap_class(self.lengths)]
        return self.spread * (unguided + self.guidance * (guided - unguided))

    def at(self, indices: Array) -> "Components":
        return Components(**{name: values[indices] for name, values in vars(self).items()})

    @staticmethod
    def joined(parts: Sequence["Components"]) -> "Components":
        return Components(**{name: np.concatenate([vars(part)[name] for part in parts]) for name in vars(parts[0])})
