"""The hybrid's LSTMs: each reads a gap and both its sides, and corrects the Gaussian estimate.

Scenario 1 steps by the hour, scenario 2 by mini-look-backs of a week, and scenario 3 by the day, with a model for
each hour of it. They predict the error in units of its spread, so a correction fades towards the gap's edges.
"""

from dataclasses import dataclass, replace

import numpy as np
import torch
from scipy.ndimage import gaussian_filter1d
from torch import nn

from tidemend.fill import training
from tidemend.fill.features import features, fit_scaling, scaled
from tidemend.fill.gaussian import GaussianModel, estimate
from tidemend.fill.hiding import practice_mask
from tidemend.fill.model import TrainedNetwork
from tidemend.fill.record import Record
from tidemend.fill.spread import stationary_spread
from tidemend.repeatable import load_weights, seeded, weights_of
from tidemend.series import Array, runs
from tidemend.settings import Fill, Network

WEEK = 168
_STRIDE = {1: 1, 2: 1, 3: 24}
_PRACTICE_HOURS = 500_000  # summed over the passes
_LONGEST_PRACTICE_RECORD = 250_000
_LEAST_KNOWN_HOURS = {1: 2000, 2: 5000, 3: 8000}
_STEPS_PER_EPOCH = 50
_TUNING_STEPS = 100


class Corrector(nn.Module):
    def __init__(self, inputs: int, scenario: int, settings: Network) -> None:
        super().__init__()
        units, activation = settings.units, training.ACTIVATIONS[settings.activation]
        self.folded = scenario == 2
        self.embed = nn.Sequential(nn.Linear(inputs, units), activation(), nn.Dropout(settings.dropout))
        self.lstm = training.lstm(7 * units if self.folded else units, settings, bidirectional=True)
        self.context = nn.Linear(2 * units, units)
        self.local = nn.Linear(units, units)
        self.activation = activation()
        self.output = nn.Linear(units, 1)
        nn.init.zeros_(self.output.weight)  # untrained, it leaves the Gaussian estimate alone
        nn.init.zeros_(self.output.bias)

    def forward(self, sequences: torch.Tensor) -> torch.Tensor:
        hourly = self.embed(sequences)
        if self.folded:
            whole_weeks = nn.functional.pad(hourly, (0, 0, 0, -hourly.shape[1] % WEEK))
            weeks = whole_weeks.unflatten(1, (-1, 7, 24)).mean(dim=3).flatten(2)
            context = self.context(self.lstm(weeks)[0]).transpose(1, 2)
            context = nn.functional.interpolate(context, scale_factor=WEEK, mode="linear").transpose(1, 2)
        else:
            context = self.context(self.lstm(hourly)[0])
        return self.output(self.activation(context[:, : hourly.shape[1]] + self.local(hourly)))[..., 0]


@dataclass(frozen=True)
class Practice:
    """Series with gaps hidden in them: series × step (× feature)."""

    inputs: Array
    errors: Array  # of the Gaussian estimate, in spreads; NaN where nothing was hidden
    validation: Array
    scaling: Array

    def at_hour(self, offset: int) -> "Practice":
        days = slice(offset, self.errors.shape[1] // 24 * 24, 24)
        return Practice(self.inputs[:, days].copy(), self.errors[:, days].copy(), self.validation[days], self.scaling)


@dataclass(frozen=True)
class HourLesson:
    """One of scenario 3's 24 models: the model of all hours, to be tuned on one hour's daily series."""

    shared: TrainedNetwork
    hour: int
    practice: Practice
    seed: int
    scenario = 3

    def learn(self) -> tuple[TrainedNetwork | None, list["HourLesson"]]:
        given = self.shared.settings
        gentle = {
            "learning_rate": given.learning_rate / 20,
            "max_steps": min(given.max_steps, _TUNING_STEPS),
            "patience": 1,
        }
        with seeded(self.seed) as rng:
            model = _restore(self.shared)
            curve = _fit(model, 3, given.model_copy(update=gentle), self.practice, 1, rng)
        return replace(self.shared, hour=self.hour, weights=weights_of(model), curve=curve), []


@dataclass(frozen=True)
class Lesson:
    scenario: int
    model: GaussianModel
    record: Record
    settings: Fill
    seed: int
    hour = None

    def learn(self) -> tuple[TrainedNetwork | None, list[HourLesson]]:
        """The network, or None if the record is too short for one; and the lessons that follow from it."""
        settings = self.settings.network(self.scenario)
        if self.model.known_hours < _LEAST_KNOWN_HOURS[self.scenario]:
            return None, []
        with seeded(self.seed) as rng:
            record = self.record.part(slice(-_LONGEST_PRACTICE_RECORD, None))
            practice = self._practice(record, rng)
            hidden = np.isfinite(practice.errors).sum(axis=0) > 0
            if min(hidden[practice.validation].sum(), hidden[~practice.validation].sum()) < 240:
                return None, []
            model = Corrector(practice.inputs.shape[2], self.scenario, settings)
            curve = _fit(model, self.scenario, settings, practice, _STRIDE[self.scenario], rng)
        network = TrainedNetwork(self.scenario, None, settings, weights_of(model), practice.scaling, curve)
        hours = range(24) if self.scenario == 3 else ()
        offsets = {hour: (hour - record.hours[0]) % 24 for hour in hours}
        return network, [HourLesson(network, h, practice.at_hour(at), self.seed + 1 + h) for h, at in offsets.items()]

    def _practice(self, record: Record, rng: np.random.Generator) -> Practice:
        limits = self.settings
        bounds = (
            limits.interpolation_below,
            limits.scenario_1_up_to,
            limits.scenario_2_up_to,
            2 * limits.scenario_2_up_to,
        )
        shortest, longest = (bounds[0], bounds[3]) if limits.scenario else bounds[self.scenario - 1 : self.scenario + 1]
        hours, truth = len(record.hours), record.observed - record.distortion
        shortest = min(shortest, hours // 6)
        passes = int(np.clip(_PRACTICE_HOURS * (2 if self.scenario == 1 else 1) // hours, 2, 8))
        inputs, errors, scaling = [], [], np.zeros(0)
        for _ in range(passes):
            hidden = practice_mask(hours, shortest, longest, rng)
            shown = record.without(hidden)
            guess, spread = estimate(self.model, shown), stationary_spread(self.model, shown)
            table = features(self.model, shown, guess, spread)
            scaling = scaling if len(scaling) else fit_scaling(table)
            inputs.append(scaled(table, scaling).astype(np.float16))
            errors.append(np.where(hidden, (truth - guess.level) / np.maximum(spread, 1e-4), np.nan).astype(np.float32))
        # Whole blocks validate, since errors next to each other are alike.
        known = np.cumsum(~record.missing)
        validation = known // min(1000 * self.scenario, known[-1] // 10) % 5 == 2
        return Practice(np.array(inputs), np.array(errors), validation, scaling)


def _fit(
    model: Corrector, scenario: int, settings: Network, practice: Practice, stride: int, rng: np.random.Generator
) -> Array:
    """Train on windows of a look-back on either side of some hidden hours, taking every `stride`th step."""
    window = (2 * settings.look_back + {1: 0, 2: 4 * WEEK, 3: 720}[scenario]) // _STRIDE[scenario]
    window = max(1, min(window, practice.errors.shape[1] // stride))
    steps = np.arange(window) * stride

    def windows(chosen: Array, count: int) -> tuple[Array, Array]:
        series, centre = np.divmod(chosen[rng.integers(len(chosen), size=count)], practice.errors.shape[1])
        start = np.clip(centre - steps[window // 2], 0, practice.errors.shape[1] - 1 - steps[-1])
        return series[:, None], start[:, None] + steps

    def loss(series: Array, at: Array, validating: bool) -> torch.Tensor:
        errors = practice.errors[series, at]
        counted = np.isfinite(errors) & (practice.validation[at] == validating)
        output = model(torch.from_numpy(practice.inputs[series, at]).float())
        misfit = nn.functional.huber_loss(output[counted], torch.from_numpy(errors[counted]), delta=3, reduction="sum")
        return 2 * misfit / max(1, counted.sum())

    hidden = np.isfinite(practice.errors)
    train, check = np.flatnonzero(hidden & ~practice.validation), np.flatnonzero(hidden & practice.validation)
    if not len(train) or not len(check):
        return np.zeros((0, 2))
    held_out = windows(check, int(np.clip(2 * len(check) // window, 8, 100_000 // window + 8)))
    return training.fit(
        model,
        settings,
        lambda: loss(*windows(train, settings.batch_size), False),
        lambda: loss(*held_out, True),
        steps_per_epoch=_STEPS_PER_EPOCH,
    )


def _restore(network: TrainedNetwork) -> Corrector:
    model = Corrector(network.scaling.shape[1], network.scenario, network.settings)
    load_weights(model, network.weights)
    return model


def correct(networks: list[TrainedNetwork], table: Array, hours: Array, routed: Array) -> Array:
    """One scenario's correction, in spreads, for the `routed` hours."""
    of_all_hours, of_own_hour = np.zeros(len(hours)), np.zeros(len(hours))
    with seeded(0), torch.no_grad():
        for network in networks:
            model, stride = _restore(network), _STRIDE[network.scenario]
            output = of_all_hours if network.hour is None else of_own_hour
            for start, stop in runs(routed):
                around = np.arange(
                    max(0, start - network.settings.look_back), min(len(hours), stop + network.settings.look_back)
                )
                for hour in range(stride) if network.hour is None else [network.hour]:
                    at = around[hours[around] % stride == hour]
                    values = model(torch.from_numpy(scaled(table[at], network.scaling))[None])[0].numpy()
                    inside = (at >= start) & (at < stop)
                    output[at[inside]] = values[inside]
    if len(networks) == 1:
        return of_all_hours
    # The 24 models err apart from each other. Smoothing what they add to the shared model removes that saw-tooth.
    return (of_all_hours + gaussian_filter1d(of_own_hour - of_all_hours, 1.5)) * routed
