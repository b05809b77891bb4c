"""Settings of the fill and forecast methods, as the catalog gives them."""

import math
from typing import Any, Literal, Self

from pydantic import Field, PositiveInt, model_validator

from tidemend.catalog.fields import Duration, Strict
from tidemend.records.hours import HOURS_PER_MONTH, HOURS_PER_WEEK, HOURS_PER_YEAR

# The LSTM scenarios, by what each steps by.
SCENARIOS = HOURLY_SCENARIO, WEEKLY_SCENARIO, DAILY_SCENARIO = (1, 2, 3)
_LEAST_STEPS = 4  # in a wave forecast's history and horizon: fewer cannot show a wave


class Network(Strict):
    """One scenario's LSTM. What is left out comes from the defaults of the method and scenario."""

    layers: PositiveInt = 1
    units: PositiveInt = 32
    activation: Literal["tanh", "relu", "gelu", "linear"] = "gelu"
    batch_size: PositiveInt = 16
    learning_rate: float = Field(0.005, gt=0)
    learning_rate_decay: float = Field(0.95, gt=0, le=1)  # per epoch
    dropout: float = Field(0.0, ge=0, lt=1)
    l2: float = Field(1e-5, ge=0)
    look_back: Duration = HOURS_PER_WEEK
    max_epochs: PositiveInt = 500
    patience: PositiveInt = 10
    max_steps: PositiveInt = 1500


_PAPER = {"activation": "linear", "units": 64, "batch_size": 64, "dropout": 0.2, "l2": 1e-6}
_BRIEF = {"learning_rate": 0.004, "learning_rate_decay": 0.75, "max_steps": 3000}
_DEFAULTS: dict[tuple[str, int], dict[str, Any]] = {
    ("hybrid", 1): {"look_back": 168, "patience": 5},
    ("hybrid", 2): {"look_back": 840, "patience": 4, "batch_size": 4, "max_steps": 1000},
    ("hybrid", 3): {"look_back": 720, "patience": 4, "batch_size": 32, "max_steps": 1000},
    ("paper", 1): _PAPER | _BRIEF | {"look_back": 720},
    ("paper", 2): _PAPER | {"look_back": 840, "learning_rate": 0.002, "learning_rate_decay": 0.85, "max_steps": 6000},
    ("paper", 3): _PAPER | _BRIEF | {"look_back": 2880},
}


class Fill(Strict):
    method: Literal["hybrid", "paper", "none"] = "hybrid"
    seed: int = Field(0, ge=0, lt=2**31)
    scenario: Literal[1, 2, 3] | None = None
    interpolation_below: Duration = 6
    scenario_1_up_to: Duration = HOURS_PER_MONTH
    scenario_2_up_to: Duration = 3 * HOURS_PER_MONTH
    max_gap: Duration = 5 * HOURS_PER_YEAR
    scenario_1: Network = Network()
    scenario_2: Network = Network()
    scenario_3: Network = Network()
    one_daily_model: bool = False
    look_back_spans_longest_gap: bool = False

    @model_validator(mode="after")
    def _consistent(self) -> Self:
        if not self.interpolation_below - 1 <= self.scenario_1_up_to <= self.scenario_2_up_to:
            raise ValueError("interpolation_below, scenario_1_up_to and scenario_2_up_to must not decrease")
        if self.method != "paper" and (self.one_daily_model or self.look_back_spans_longest_gap):
            raise ValueError("one_daily_model and look_back_spans_longest_gap belong to method: paper")
        return self

    def network(self, scenario: int) -> Network:
        """A scenario's settings, with the method's defaults for those that the catalog leaves out."""
        given: Network = getattr(self, f"scenario_{scenario}")
        stated = {key: getattr(given, key) for key in given.model_fields_set}
        return self.default_network(scenario).model_copy(update=stated)

    def default_network(self, scenario: int) -> Network:
        return Network().model_copy(update=_DEFAULTS.get((self.method, scenario), {}))

    def departures(self) -> dict[str, Any]:
        """A network's defaults are those of the method and the scenario."""
        found = super().departures()
        for scenario in SCENARIOS:
            defaults = self.default_network(scenario).model_dump(mode="json")
            settings = self.network(scenario).model_dump(mode="json")
            found[f"scenario_{scenario}"] = {key: value for key, value in settings.items() if value != defaults[key]}
        return {key: value for key, value in found.items() if value != {}}


class Forecast(Strict):
    """How a wave run is forecast. Times and lengths are at full scale."""

    targets: tuple[str, ...] = Field(min_length=1)
    models: tuple[Literal["gaussian", "TiDE", "LSTM"], ...] = Field(("gaussian", "TiDE", "LSTM"), min_length=1)
    step_s: float = Field(0.5, gt=0)
    history_s: float = Field(120, gt=0)
    horizon_s: float = Field(60, gt=0)
    missing_inputs: Literal["masked", "zeros"] = "masked"
    seed: int = Field(0, ge=0, lt=2**31)
    hidden_size: PositiveInt = 100
    batch_size: PositiveInt = 32
    dropout: float = Field(0.1, ge=0, lt=1)
    learning_rate: float = Field(0.001, gt=0)
    max_epochs: PositiveInt = 1000
    patience: PositiveInt = 10
    max_steps: PositiveInt | None = 4000

    @model_validator(mode="after")
    def _consistent(self) -> Self:
        if len(set(self.models)) < len(self.models):
            raise ValueError("`models` names a model twice")
        for name in ("history_s", "horizon_s"):
            steps = getattr(self, name) / self.step_s
            if not math.isclose(steps, round(steps)) or steps < _LEAST_STEPS:
                raise ValueError(
                    f"{name} must be a whole number of steps of {self.step_s} s, and at least {_LEAST_STEPS}"
                )
        return self

    @property
    def history_steps(self) -> int:
        return round(self.history_s / self.step_s)

    @property
    def horizon_steps(self) -> int:
        return round(self.horizon_s / self.step_s)
