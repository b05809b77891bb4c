"""The hybrid's LSTMs: each reads a gap and both its sides, and corrects the Gaussian estimate.

Scenario 1 steps by the hour, scenario 2 by mini-look-backs of a week, and scenario 3 by the day, with a model for
each hour of it. They predict the error in units of its spread, so a correction fades towards the gap's edges.

Torch takes a second to import, so that is left until a network is trained or run.
"""

from dataclasses import dataclass, replace

import numpy as np
from scipy.ndimage import gaussian_filter1d

from tidemend.catalog.settings import DAILY_SCENARIO, HOURLY_SCENARIO, WEEKLY_SCENARIO, Fill
from tidemend.fill.gaussian.model import GaussianModel
from tidemend.fill.lstm.features import scaled
from tidemend.fill.lstm.network import TrainedNetwork, TrainingResult
from tidemend.fill.lstm.training_set import TrainingSet, build_training_set
from tidemend.records.arrays import Array
from tidemend.records.hours import HOURS_PER_DAY
from tidemend.records.record import Record
from tidemend.records.spans import runs

_LEAST_KNOWN_HOURS = {HOURLY_SCENARIO: 2000, WEEKLY_SCENARIO: 5000, DAILY_SCENARIO: 8000}  # room for several gaps
_MOST_HOURS = 250_000  # the latest are trained on, which bounds the memory
_TUNING_STEPS, _TUNING_SLOWDOWN = 100, 20  # an hour's model has a 24th of the data, and must stay near the shared one
_SMOOTHING_HOURS = 1.5
_LEAST_GAIN = 0.02  # in the validation loss; choosing the best of some epochs gives nearly as much by chance


@dataclass(frozen=True)
class HourPlan:
    """One of scenario 3's 24 models: the model of all hours, to be tuned on one hour's daily series."""

    shared: TrainedNetwork
    hour: int
    data: TrainingSet
    seed: int
    scenario = DAILY_SCENARIO

    def train(self) -> TrainingResult["HourPlan"]:
        from tidemend.fill.lstm.corrector import Corrector, fit_corrector
        from tidemend.repeatable import seeded, weights_of

        given = self.shared.settings
        gentle = {
            "learning_rate": given.learning_rate / _TUNING_SLOWDOWN,
            "max_steps": min(given.max_steps, _TUNING_STEPS),
            "patience": 1,
        }
        with seeded(self.seed) as rng:
            model = Corrector.restore(self.shared)
            curve = fit_corrector(model, self.scenario, given.model_copy(update=gentle), self.data, rng, stride=1).curve
        return TrainingResult(replace(self.shared, hour=self.hour, weights=weights_of(model), curve=curve))


@dataclass(frozen=True)
class HybridPlan:
    """A scenario's network, to be trained on a record."""

    scenario: int
    gaussian: GaussianModel
    record: Record
    settings: Fill
    seed: int
    hour = None

    def train(self) -> TrainingResult[HourPlan]:
        from tidemend.fill.lstm.corrector import HOURS_PER_STEP, Corrector, fit_corrector
        from tidemend.repeatable import seeded, weights_of

        if self.gaussian.known_hours < _LEAST_KNOWN_HOURS[self.scenario]:
            return TrainingResult(None)
        settings, record = self.settings.network(self.scenario), self.record.part(slice(-_MOST_HOURS, None))
        with seeded(self.seed) as rng:
            data = build_training_set(self.scenario, self.gaussian, record, self.settings, rng)
            if not data.is_large_enough:
                return TrainingResult(None)
            model = Corrector(data.inputs.shape[2], self.scenario, settings)
            fitted = fit_corrector(model, self.scenario, settings, data, rng, stride=HOURS_PER_STEP[self.scenario])
        network = TrainedNetwork(
            self.scenario,
            None,
            settings,
            weights_of(model),
            data.scaling,
            fitted.curve,
            has_learnt=fitted.gain >= _LEAST_GAIN,
        )
        following = [
            HourPlan(network, hour, data.daily((hour - record.hours[0]) % HOURS_PER_DAY), self.seed + 1 + hour)
            for hour in range(HOURS_PER_DAY if self.scenario == DAILY_SCENARIO and network.has_learnt else 0)
        ]
        return TrainingResult(network, following)


def correct(networks: list[TrainedNetwork], table: Array, hours: Array, routed: Array) -> Array:
    """One scenario's correction on `hours`, in spreads, from the `table` of features; 0 but in the `routed` gaps."""
    import torch

    from tidemend.fill.lstm.corrector import HOURS_PER_STEP, Corrector
    from tidemend.repeatable import seeded

    of_all_hours, of_own_hour = np.zeros(len(hours)), np.zeros(len(hours))
    with seeded(0), torch.no_grad():
        for network in networks:
            model, stride = Corrector.restore(network), HOURS_PER_STEP[network.scenario]
            output, look_back = of_all_hours if network.hour is None else of_own_hour, network.settings.look_back
            for start, stop in runs(routed):
                around = np.arange(max(0, start - look_back), min(len(hours), stop + look_back))
                for hour in range(stride) if network.hour is None else [network.hour]:
                    at = around[hours[around] % stride == hour]
                    values = model(torch.from_numpy(scaled(table[at], network.scaling))[None])[0].numpy()
                    inside = (at >= start) & (at < stop)
                    output[at[inside]] = values[inside]
    if len(networks) == 1:
        return of_all_hours
    # The 24 models err apart from each other. Smoothing what they add to the shared model removes that saw-tooth.
    return (of_all_hours + gaussian_filter1d(of_own_hour - of_all_hours, _SMOOTHING_HOURS)) * routed
