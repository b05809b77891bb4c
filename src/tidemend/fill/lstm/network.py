"""A trained network, as plain arrays."""

from collections.abc import Sequence
from dataclasses import dataclass, field
from typing import Generic, TypeVar

from tidemend.catalog.settings import Network
from tidemend.records.arrays import Array

Following = TypeVar("Following", covariant=True)


@dataclass(frozen=True)
class TrainedNetwork:
    scenario: int
    hour: int | None  # of the day, for each of scenario 3's 24 models
    settings: Network
    weights: dict[str, Array]
    scaling: Array  # the mean and the standard deviation of its inputs
    curve: Array  # epoch × (training loss, validation loss)
    scores: dict[str, dict[str, float]] = field(default_factory=dict)  # the paper's one-step figures, by split
    has_learnt: bool = True  # it does better on its validation data than no network would

    @property
    def name(self) -> str:
        return f"scenario_{self.scenario}" + ("" if self.hour is None else f"_hour_{self.hour:02}")


@dataclass(frozen=True)
class TrainingResult(Generic[Following]):
    network: TrainedNetwork | None  # None if the record is too short for one
    following: Sequence[Following] = ()  # plans for networks that start from this one
