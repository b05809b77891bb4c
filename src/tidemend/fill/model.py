"""What training leaves behind, as plain arrays."""

from dataclasses import dataclass, field

from tidemend.fill.gaussian import GaussianModel
from tidemend.series import Array
from tidemend.settings import Network


@dataclass(frozen=True)
class TrainedNetwork:
    scenario: int
    hour: int | None  # of the day, for each of scenario 3's 24 models
    settings: Network
    weights: dict[str, Array]
    scaling: Array  # of its inputs
    curve: Array  # training and validation loss by epoch
    scores: dict[str, dict[str, float]] = field(default_factory=dict)  # the paper's one-step figures, by split

    @property
    def name(self) -> str:
        return f"scenario_{self.scenario}" + ("" if self.hour is None else f"_hour_{self.hour:02}")


@dataclass(frozen=True)
class FillModel:
    gaussian: GaussianModel
    scenarios: tuple[int, ...]  # those for which training was tried
    networks: tuple[TrainedNetwork, ...]
    lstm_weights: Array  # for scenarios 1 to 3
    interval_factors: Array  # for each class of gap length

    def networks_of(self, scenario: int) -> list[TrainedNetwork]:
        return [network for network in self.networks if network.scenario == scenario]
