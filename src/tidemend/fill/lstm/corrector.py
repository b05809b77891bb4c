"""The hybrid's network, and its training on windows of a training set."""

import numpy as np
import torch
from torch import nn

from tidemend.catalog.settings import DAILY_SCENARIO, HOURLY_SCENARIO, WEEKLY_SCENARIO, Network
from tidemend.fill.lstm import optimizer
from tidemend.fill.lstm.network import TrainedNetwork
from tidemend.fill.lstm.training_set import TrainingSet
from tidemend.records.arrays import Array
from tidemend.records.hours import HOURS_PER_DAY, HOURS_PER_MONTH, HOURS_PER_WEEK
from tidemend.repeatable import load_weights

HOURS_PER_STEP = {HOURLY_SCENARIO: 1, WEEKLY_SCENARIO: 1, DAILY_SCENARIO: HOURS_PER_DAY}  # of the network's input
_ROOM_FOR_GAP_HOURS = {HOURLY_SCENARIO: 0, WEEKLY_SCENARIO: 4 * HOURS_PER_WEEK, DAILY_SCENARIO: HOURS_PER_MONTH}
_DAYS_PER_WEEK = HOURS_PER_WEEK // HOURS_PER_DAY
_STEPS_PER_EPOCH = 50
_HUBER_SPREADS = 3  # larger errors are storms that no input shows, and count only in proportion
_LEAST_VALIDATION_WINDOWS, _MOST_VALIDATION_STEPS = 8, 100_000


class Corrector(nn.Module):
    """From batch × step × feature to batch × step: the Gaussian estimate's error, in spreads."""

    def __init__(self, inputs: int, scenario: int, settings: Network) -> None:
        super().__init__()
        units, activation = settings.units, optimizer.ACTIVATIONS[settings.activation]
        self.folded = scenario == WEEKLY_SCENARIO
        self.embed = nn.Sequential(nn.Linear(inputs, units), activation(), nn.Dropout(settings.dropout))
        self.lstm = optimizer.lstm(_DAYS_PER_WEEK * units if self.folded else units, settings, bidirectional=True)
        self.context = nn.Linear(2 * units, units)
        self.local = nn.Linear(units, units)
        self.activation = activation()
        self.output = nn.Linear(units, 1)
        nn.init.zeros_(self.output.weight)  # untrained, it leaves the Gaussian estimate alone
        nn.init.zeros_(self.output.bias)

    @staticmethod
    def restore(network: TrainedNetwork) -> "Corrector":
        model = Corrector(network.scaling.shape[1], network.scenario, network.settings)
        load_weights(model, network.weights)
        return model

    def forward(self, sequences: torch.Tensor) -> torch.Tensor:
        steps = self.embed(sequences)
        if self.folded:
            whole_weeks = nn.functional.pad(steps, (0, 0, 0, -steps.shape[1] % HOURS_PER_WEEK))
            weeks = whole_weeks.unflatten(1, (-1, _DAYS_PER_WEEK, HOURS_PER_DAY)).mean(dim=3).flatten(2)
            context = self.context(self.lstm(weeks)[0]).transpose(1, 2)
            context = nn.functional.interpolate(context, scale_factor=HOURS_PER_WEEK, mode="linear").transpose(1, 2)
        else:
            context = self.context(self.lstm(steps)[0])
        return self.output(self.activation(context[:, : steps.shape[1]] + self.local(steps)))[..., 0]


def fit_corrector(
    model: Corrector, scenario: int, settings: Network, data: TrainingSet, rng: np.random.Generator, *, stride: int
) -> optimizer.Fitted:
    """Train on windows of a look-back on either side of some hidden hours, taking every `stride`th step of the data."""
    size = data.errors.shape[1]
    window = (2 * settings.look_back + _ROOM_FOR_GAP_HOURS[scenario]) // HOURS_PER_STEP[scenario]
    window = max(1, min(window, size // stride))
    steps = np.arange(window) * stride

    def windows(centres: Array, count: int) -> tuple[Array, Array]:
        """The indices of passes and steps around some of the flat indices `centres`."""
        passes, centre = np.divmod(centres[rng.integers(len(centres), size=count)], size)
        start = np.clip(centre - steps[window // 2], 0, size - 1 - steps[-1])
        return passes[:, None], start[:, None] + steps

    def loss(at: tuple[Array, Array], *, validating: bool) -> torch.Tensor:
        errors = data.errors[at]
        counted = np.isfinite(errors) & (data.validation[at[1]] == validating)
        predicted = model(torch.from_numpy(data.inputs[at]).float())[counted]
        target = torch.from_numpy(errors[counted])
        return (
            2 * nn.functional.huber_loss(predicted, target, delta=_HUBER_SPREADS, reduction="sum") / max(1, len(target))
        )

    hidden = np.isfinite(data.errors)
    training, validation = np.flatnonzero(hidden & ~data.validation), np.flatnonzero(hidden & data.validation)
    if not len(training) or not len(validation):
        return optimizer.Fitted(np.zeros((0, 2)), 0.0)
    most = _MOST_VALIDATION_STEPS // window + _LEAST_VALIDATION_WINDOWS
    held_out = windows(validation, int(np.clip(2 * len(validation) // window, _LEAST_VALIDATION_WINDOWS, most)))
    return optimizer.fit(
        model,
        settings,
        lambda: loss(windows(training, settings.batch_size), validating=False),
        lambda: loss(held_out, validating=True),
        steps_per_epoch=_STEPS_PER_EPOCH,
    )
