"""The published recipe: LSTMs on the level itself, one value at a time, each fed back.

Torch takes a second to import, so that is left until a network is trained or run.
"""

from dataclasses import dataclass, replace
from functools import cached_property

import numpy as np

from tidemend.catalog.settings import DAILY_SCENARIO, HOURLY_SCENARIO, SCENARIOS, WEEKLY_SCENARIO, Fill, Network
from tidemend.fill.lstm.network import TrainedNetwork, TrainingResult
from tidemend.fill.routing import route_hours
from tidemend.fill.scores import scores
from tidemend.records.arrays import Array
from tidemend.records.flags import Route
from tidemend.records.hours import HOURS_PER_DAY, HOURS_PER_WEEK
from tidemend.records.record import Record
from tidemend.records.spans import runs, straight_line

SHARED_HOUR = 23  # the series that the paper trains its one daily model on
_MINI_LOOK_BACK_HOURS = HOURS_PER_WEEK
_MINI_LOOK_BACK_DAYS = 30
_TUNING_STEPS, _TUNING_SLOWDOWN = 20, 100  # an hour's model must stay near the shared one, or it loses the phase
_SPLIT_PERCENTS = (60, 80)  # where training ends, and validation
_LEAST_WINDOWS = 100
# For a record whose gaps leave too few complete windows of the default length.
_SHORTER_LOOK_BACK_HOURS = {HOURLY_SCENARIO: (360, 168), WEEKLY_SCENARIO: (), DAILY_SCENARIO: (1440, 720)}
_MOST_STEPS_PER_EPOCH, _MOST_VALIDATION_WINDOWS, _WINDOWS_PER_CHUNK = 250, 4000, 1024  # they bound time and memory
_WILD_RANGES = 0.75  # a fill has run wild when it is so many observed ranges from the middle of that range
_SCENARIO_OF = {Route.of_scenario(scenario): scenario for scenario in SCENARIOS}


def _fold(scenario: int, look_back: int) -> int:
    """How many of a window's values the LSTM reads in a step."""
    if scenario == DAILY_SCENARIO:
        return int(np.clip(look_back // HOURS_PER_DAY, 1, _MINI_LOOK_BACK_DAYS))
    if scenario == WEEKLY_SCENARIO:
        return _MINI_LOOK_BACK_HOURS
    return HOURS_PER_DAY if look_back > HOURS_PER_WEEK else 1  # an LSTM forgets what lies hundreds of steps back


def _lags(scenario: int, look_back: int) -> Array:
    """The hours of a window, counted from its target."""
    step, fold = HOURS_PER_DAY if scenario == DAILY_SCENARIO else 1, _fold(scenario, look_back)
    return np.arange(-max(1, look_back // step) // fold * fold, 0) * step


def _interpolated(record: Record, settings: Fill) -> Array:
    level = record.level
    is_bridged = (route_hours(record.missing, settings) == Route.INTERPOLATION) | record.is_doubtful
    return np.where(is_bridged, straight_line(level), level)


@dataclass(frozen=True)
class Split:
    """The indices of the targets of complete windows, in time order."""

    training: Array
    validation: Array
    test: Array


@dataclass(frozen=True)
class PaperPlan:
    """One of the paper's networks, to be trained on a record."""

    scenario: int
    hour: int | None
    record: Record
    settings: Fill
    seed: int
    shared: TrainedNetwork | None = None  # of all hours, which one of scenario 3's 24 models starts from

    @cached_property
    def _network(self) -> Network:
        if self.shared:
            slow = self.shared.settings.learning_rate / _TUNING_SLOWDOWN
            steps = min(self.shared.settings.max_steps, _TUNING_STEPS)
            return self.shared.settings.model_copy(update={"learning_rate": slow, "max_steps": steps})
        network = self.settings.network(self.scenario)
        if network.look_back == self.settings.default_network(self.scenario).look_back:
            least = _LEAST_WINDOWS * (HOURS_PER_DAY if self.hour is None else 1)
            for shorter in _SHORTER_LOOK_BACK_HOURS[self.scenario]:
                if len(self._targets(network.look_back)) < least:
                    network = network.model_copy(update={"look_back": shorter})
        if self.scenario == WEEKLY_SCENARIO and self.settings.look_back_spans_longest_gap:
            routed = runs(route_hours(self.record.missing, self.settings) == Route.SCENARIO_2)
            return network.model_copy(update={"look_back": int(np.diff(routed).max(initial=network.look_back))})
        return network

    def _targets(self, look_back: int) -> Array:
        """The indices of the hours that have a truth and a complete window."""
        known = np.isfinite(_interpolated(self.record, self.settings))
        usable = np.isfinite(self.record.truth)
        for lag in _lags(self.scenario, look_back):
            usable[:-lag] = False
            usable[-lag:] &= known[:lag]
        if self.hour is not None and not self.shared:
            usable &= self.record.hours % HOURS_PER_DAY == self.hour
        return np.flatnonzero(usable)

    def split(self) -> Split | None:
        """None if there are too few complete windows. An hour's model keeps to the shared one's split."""
        targets = self._targets(self._network.look_back)
        has_24_models = self.scenario == DAILY_SCENARIO and self.hour is None
        if len(targets) < _LEAST_WINDOWS * (HOURS_PER_DAY if has_24_models else 1):
            return None
        parts = np.split(targets, [len(targets) * percent // 100 for percent in _SPLIT_PERCENTS])
        if self.shared:
            parts = [part[self.record.hours[part] % HOURS_PER_DAY == self.hour] for part in parts]
        return Split(*parts) if all(map(len, parts)) else None

    def train(self) -> TrainingResult["PaperPlan"]:
        import torch

        from tidemend.fill.lstm import optimizer
        from tidemend.fill.lstm.next_value import NextValue
        from tidemend.repeatable import load_weights, seeded, weights_of

        split = self.split()
        if not split:
            return TrainingResult(None)
        settings, level = self._network, _interpolated(self.record, self.settings)
        lags = _lags(self.scenario, settings.look_back)
        trained_on = level[: split.training[-1] + 1]
        own_scaling = np.array([np.nanmean(trained_on), np.nanstd(trained_on) + 1e-6])
        mean, deviation = scaling = self.shared.scaling if self.shared else own_scaling
        series = torch.from_numpy(((level - mean) / deviation).astype(np.float32))

        def predict(targets: Array) -> torch.Tensor:
            chunks = np.array_split(targets, len(targets) // _WINDOWS_PER_CHUNK + 1)
            return torch.cat([model(series[chunk[:, None] + lags]) for chunk in chunks])

        def loss(targets: Array) -> torch.Tensor:
            return torch.nn.functional.mse_loss(predict(targets), series[targets])

        with seeded(self.seed) as rng:
            model = NextValue(_fold(self.scenario, settings.look_back), settings)
            if self.shared:
                load_weights(model, self.shared.weights)
            validation = rng.permutation(split.validation)[:_MOST_VALIDATION_WINDOWS]
            curve = optimizer.fit(
                model,
                settings,
                lambda: loss(rng.choice(split.training, settings.batch_size)),
                lambda: loss(validation),
                steps_per_epoch=min(_MOST_STEPS_PER_EPOCH, len(split.training) // settings.batch_size + 1),
            ).curve
            with torch.no_grad():
                figures = {
                    name: scores(level[targets], predict(targets).numpy() * deviation + mean)
                    for name, targets in {"train": split.training, "test": split.test}.items()
                }
        network = TrainedNetwork(self.scenario, self.hour, settings, weights_of(model), scaling, curve, figures)
        hours = range(HOURS_PER_DAY if self.scenario == DAILY_SCENARIO and self.hour is None else 0)
        return TrainingResult(network, [replace(self, hour=n, seed=self.seed + 1 + n, shared=network) for n in hours])


@dataclass(frozen=True)
class Reconstruction:
    """On the record's hours."""

    metres: Array
    routes: Array  # those that were taken


def reconstruct(
    networks: tuple[TrainedNetwork, ...], record: Record, settings: Fill, fallback: Array
) -> Reconstruction:
    """Fill gap by gap in time order. One gets the `fallback` level if it lacks a model or a look-back, or runs wild."""
    import torch

    from tidemend.fill.lstm.next_value import NextValue
    from tidemend.repeatable import load_weights, seeded

    level, routes = _interpolated(record, settings), route_hours(record.missing, settings)
    low, high = np.nanmin(level), np.nanmax(level)
    with seeded(0), torch.no_grad():
        models = {
            (n.scenario, n.hour): (n, NextValue(_fold(n.scenario, n.settings.look_back), n.settings)) for n in networks
        }
        for network, model in models.values():
            load_weights(model, network.weights)
        for start, stop in runs(np.isin(routes, list(_SCENARIO_OF))):
            scenario = _SCENARIO_OF[routes[start]]
            for at in range(start, stop):
                hour = SHARED_HOUR if settings.one_daily_model else record.hours[at] % HOURS_PER_DAY
                key = scenario, hour if scenario == DAILY_SCENARIO else None
                key = key if key in models else (scenario, None)
                if key not in models:
                    break
                network, model = models[key]
                window = at + _lags(scenario, network.settings.look_back)
                if window[0] < 0:
                    break
                if np.isnan(level[at]):
                    mean, deviation = network.scaling
                    inputs = torch.tensor((level[window] - mean) / deviation, dtype=torch.float32)
                    level[at] = float(model(inputs[None])) * deviation + mean
            if not np.all(np.abs(level[start:stop] - (low + high) / 2) <= _WILD_RANGES * (high - low)):
                level[start:stop], routes[start:stop] = fallback[start:stop], Route.GAUSSIAN
    return Reconstruction(level, routes)
