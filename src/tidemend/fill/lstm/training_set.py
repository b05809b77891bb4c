"""What the hybrid's LSTMs train on: the Gaussian estimate's errors in gaps hidden for the purpose."""

from dataclasses import dataclass

import numpy as np

from tidemend.catalog.settings import HOURLY_SCENARIO, Fill
from tidemend.fill.gaussian.guides import working_sets
from tidemend.fill.gaussian.model import GaussianModel, estimate
from tidemend.fill.gaussian.spread import stationary_spread
from tidemend.fill.lstm.features import features, fit_scaling, scaled
from tidemend.records.arrays import Array
from tidemend.records.hours import HOURS_PER_DAY
from tidemend.records.record import Record

# Gaps are hidden afresh in each pass over the record. The passes sum to about so many hours, which bounds the memory.
_TRAINING_HOURS, _LEAST_PASSES, _MOST_PASSES = 500_000, 2, 8
_SERIES_PER_HALVING = 6  # with that many series in the Gaussian process, a pass costs so much that half are made
_LEAST_GAPS_PER_PASS = 6  # in a short record the shortest gap shrinks to make room for them
_SPACING_HOURS, _SPACING_SHARE = 60, 3  # between gaps: so many hours, and one part in so many of the last one's length
# Whole blocks validate, since errors next to each other are alike: the middle one of every five.
_BLOCK_HOURS_PER_SCENARIO, _LEAST_BLOCKS, _BLOCKS_PER_VALIDATION = 1000, 10, 5
_LEAST_HIDDEN_HOURS = 10 * HOURS_PER_DAY  # in each of training and validation
_LEAST_SPREAD_M = 1e-4


@dataclass(frozen=True)
class TrainingSet:
    inputs: Array  # pass × step × feature, scaled
    errors: Array  # pass × step: of the Gaussian estimate, in spreads; NaN but in hidden hours that have guides
    validation: Array  # which steps validate
    scaling: Array

    @property
    def is_large_enough(self) -> bool:
        hidden = np.isfinite(self.errors).sum(axis=0) > 0
        return min(hidden[self.validation].sum(), hidden[~self.validation].sum()) >= _LEAST_HIDDEN_HOURS

    def daily(self, first_step: int) -> "TrainingSet":
        """Every 24th step of the whole days."""
        days = slice(first_step, self.errors.shape[1] // HOURS_PER_DAY * HOURS_PER_DAY, HOURS_PER_DAY)
        return TrainingSet(
            self.inputs[:, days].copy(), self.errors[:, days].copy(), self.validation[days], self.scaling
        )


def build_training_set(
    scenario: int, model: GaussianModel, record: Record, settings: Fill, rng: np.random.Generator
) -> TrainingSet:
    """Hide gaps of the lengths that are routed to the `scenario`, and estimate them with the `model`."""
    limits = (
        settings.interpolation_below,
        settings.scenario_1_up_to,
        settings.scenario_2_up_to,
        2 * settings.scenario_2_up_to,
    )
    shortest, longest = (limits[0], limits[-1]) if settings.scenario else (limits[scenario - 1], limits[scenario])
    size = len(record.hours)
    shortest = min(shortest, size // _LEAST_GAPS_PER_PASS)
    budget = _TRAINING_HOURS * (2 if scenario == HOURLY_SCENARIO else 1)  # short gaps hide a smaller share
    budget //= 1 + model.spectrum.bins.shape[1] // _SERIES_PER_HALVING
    network = settings.network(scenario)
    budget = min(budget, network.max_steps * network.batch_size * 2 * network.look_back)  # all that training will see
    guidance = model.guidance(working_sets(model.guides, record))
    inputs, errors, scaling = [], [], np.zeros(0)
    for _ in range(int(np.clip(budget // size, _LEAST_PASSES, _MOST_PASSES))):
        hidden = _training_gaps(size, shortest, longest, rng)
        shown = record.without(hidden)
        gaussian, spread = estimate(model, shown), stationary_spread(model, shown)
        table = features(model, shown, gaussian, spread)
        scaling = scaling if len(scaling) else fit_scaling(table)
        inputs.append(scaled(table, scaling).astype(np.float16))
        error = (record.truth - gaussian.level) / np.maximum(spread, _LEAST_SPREAD_M)
        errors.append(np.where(hidden & (guidance >= 1 / 2), error, np.nan).astype(np.float32))
    observed_so_far = np.cumsum(~record.missing)
    block = observed_so_far // min(_BLOCK_HOURS_PER_SCENARIO * scenario, observed_so_far[-1] // _LEAST_BLOCKS)
    validation = block % _BLOCKS_PER_VALIDATION == _BLOCKS_PER_VALIDATION // 2
    return TrainingSet(np.array(inputs), np.array(errors), validation, scaling)


def _training_gaps(size: int, shortest: int, longest: int, rng: np.random.Generator) -> Array:
    """A mask of many gaps close together, their lengths even in the logarithm but for a lean to the short."""
    mask = np.zeros(size, bool)
    position = int(rng.integers(1, 2 + min(shortest * 2, size // 4)))
    while position + shortest < size:
        length = int(shortest * (longest / shortest) ** (rng.random() ** 2))
        mask[position : min(position + length, size - 1)] = True
        position += length + int(rng.uniform(0.5, 1.5) * (_SPACING_HOURS + length / _SPACING_SHARE))
    return mask
