"""The published recipe: LSTMs on the level itself, one value at a time, each fed back."""

from dataclasses import dataclass

import numpy as np
import torch
from torch import nn

from tidemend.fill import training
from tidemend.fill.model import TrainedNetwork
from tidemend.fill.record import Record
from tidemend.fill.routing import GAUSSIAN, INTERPOLATION, route_hours, route_of
from tidemend.fill.scores import scores, straight_line
from tidemend.repeatable import load_weights, seeded, weights_of
from tidemend.series import Array, runs
from tidemend.settings import Fill, Network

MINI_LOOK_BACK = 168
SHARED_HOUR = 23  # the series that the paper trains its one daily model on
_LEAST_WINDOWS = 100
_MOST_STEPS_PER_EPOCH = 250


class NextValue(nn.Module):
    def __init__(self, scenario: int, settings: Network) -> None:
        super().__init__()
        self.width = MINI_LOOK_BACK if scenario == 2 else 1
        # Dropping inputs makes the network draw on its whole look-back, and so hold the tide's phase for months.
        self.dropout = nn.Dropout(settings.dropout if scenario == 2 else 0)
        self.lstm = training.lstm(self.width, settings)
        activation = training.ACTIVATIONS[settings.activation]()
        self.head = nn.Sequential(activation, nn.Dropout(settings.dropout), nn.Linear(settings.units, 1))

    def forward(self, windows: torch.Tensor) -> torch.Tensor:
        return self.head(self.lstm(self.dropout(windows).unflatten(1, (-1, self.width)))[0][:, -1])[:, 0]


def _lags(scenario: int, look_back: int) -> Array:
    """The hours of a window, counted from its target."""
    if scenario == 3:
        return np.arange(-max(1, look_back // 24), 0) * 24
    unit = MINI_LOOK_BACK if scenario == 2 else 1
    return np.arange(-look_back // unit * unit, 0)


def _interpolated(record: Record, settings: Fill) -> Array:
    level = record.level
    return np.where(route_hours(record.missing, settings) == INTERPOLATION, straight_line(level), level)


@dataclass(frozen=True)
class Lesson:
    scenario: int
    hour: int | None
    record: Record
    settings: Fill
    seed: int

    def _network(self) -> Network:
        network = self.settings.network(self.scenario)
        if self.scenario == 2 and self.settings.look_back_spans_longest_gap:
            routed = runs(route_hours(self.record.missing, self.settings) == route_of(2))
            return network.model_copy(update={"look_back": int(np.diff(routed).max(initial=network.look_back))})
        return network

    def splits(self) -> list[Array]:
        """The targets of the complete windows, 60/20/20 in time order. Empty if there are too few."""
        known = np.isfinite(_interpolated(self.record, self.settings))
        usable = ~self.record.missing
        for lag in _lags(self.scenario, self._network().look_back):
            usable[:-lag] = False
            usable[-lag:] &= known[:lag]
        targets = np.flatnonzero(usable if self.hour is None else usable & (self.record.hours % 24 == self.hour))
        return (
            np.split(targets, [len(targets) * 3 // 5, len(targets) * 4 // 5]) if len(targets) >= _LEAST_WINDOWS else []
        )

    def learn(self) -> tuple[TrainedNetwork | None, list["Lesson"]]:
        splits = self.splits()
        if not splits:
            return None, []
        train, validation, test = splits
        settings, level = self._network(), _interpolated(self.record, self.settings)
        lags = _lags(self.scenario, settings.look_back)
        scaling = np.array([np.nanmean(level[: train[-1] + 1]), np.nanstd(level[: train[-1] + 1]) + 1e-6])
        series = torch.from_numpy(((level - scaling[0]) / scaling[1]).astype(np.float32))

        def predict(targets: Array) -> torch.Tensor:
            chunks = np.array_split(targets, len(targets) // 1024 + 1)
            return torch.cat([model(series[chunk[:, None] + lags]) for chunk in chunks])

        def loss(targets: Array) -> torch.Tensor:
            return nn.functional.mse_loss(predict(targets), series[targets])

        with seeded(self.seed) as rng:
            model = NextValue(self.scenario, settings)
            checked = rng.permutation(validation)[:4000]
            curve = training.fit(
                model,
                settings,
                lambda: loss(rng.choice(train, settings.batch_size)),
                lambda: loss(checked),
                steps_per_epoch=min(_MOST_STEPS_PER_EPOCH, len(train) // settings.batch_size + 1),
            )
            with torch.no_grad():
                parts = {"train": train, "test": test}
                figures = {k: scores(level[t], predict(t).numpy() * scaling[1] + scaling[0]) for k, t in parts.items()}
        return TrainedNetwork(self.scenario, self.hour, settings, weights_of(model), scaling, curve, figures), []


def reconstruct(
    networks: tuple[TrainedNetwork, ...], record: Record, settings: Fill, routes: Array, fallback: Array
) -> tuple[Array, Array]:
    """The level and the routes taken. A gap gets the `fallback` if it lacks a model or a look-back, or runs wild."""
    level, routes = _interpolated(record, settings), routes.copy()
    low, high = np.nanmin(level), np.nanmax(level)
    with seeded(0), torch.no_grad():
        models = {(n.scenario, n.hour): (n, NextValue(n.scenario, n.settings)) for n in networks}
        for network, model in models.values():
            load_weights(model, network.weights)
        for start, stop in runs(routes > INTERPOLATION):
            scenario = int(routes[start]) - INTERPOLATION
            for at in range(start, stop):
                hour = None if scenario != 3 else SHARED_HOUR if settings.one_daily_model else record.hours[at] % 24
                if (scenario, hour) not in models:
                    break
                network, model = models[scenario, hour]
                window = at + _lags(scenario, network.settings.look_back)
                if window[0] < 0:
                    break
                if np.isnan(level[at]):
                    inputs = torch.tensor(
                        (level[window] - network.scaling[0]) / network.scaling[1], dtype=torch.float32
                    )
                    level[at] = float(model(inputs[None])) * network.scaling[1] + network.scaling[0]
            if not np.all(np.abs(level[start:stop] - (low + high) / 2) <= 0.75 * (high - low)):
                level[start:stop], routes[start:stop] = fallback[start:stop], GAUSSIAN
    return level, routes
