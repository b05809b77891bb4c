"""What the hybrid's LSTMs see of each hour."""

import numpy as np

from tidemend.fill.gaussian import Estimate, GaussianModel
from tidemend.fill.interaction import low_pass
from tidemend.fill.record import Record
from tidemend.series import HOURS_PER_YEAR, Array


def features(model: GaussianModel, record: Record, estimate: Estimate, spread: Array) -> Array:
    """An hour a row, unscaled: the gap's shape, the tide's state, the Gaussian estimate and the neighbours."""
    unknown = np.isnan(record.level)
    index = np.arange(len(unknown))
    since = index - np.maximum.accumulate(np.where(unknown, -1, index))
    until = np.minimum.accumulate(np.where(unknown, len(index), index)[::-1])[::-1] - index
    season = 2 * np.pi * record.hours / HOURS_PER_YEAR
    columns = [unknown, spread, np.sin(season), np.cos(season), estimate.tide, estimate.interaction]
    columns += [np.exp(-distance / hours) for distance in (since, until) for hours in (6, 48)]
    for species in (1, 2, 4):
        carrier = model.tide.of_species(species).analytic(record.hours)
        columns += [carrier.real, carrier.imag, np.abs(carrier)]
    own = estimate.residuals[0] + estimate.interaction
    columns.append(low_pass(own + model.tide.of_species(0).predict(record.hours), 0.003))
    for row in (own, *estimate.residuals[1::2]):
        slow = low_pass(row, 0.032)
        columns += [slow, np.gradient(slow)]
        columns += [(row - slow)[np.clip(index + lag, 0, len(index) - 1)] for lag in (-3, -1, 0, 1, 3)]
    columns += [low_pass(damping, 0.014) for damping in estimate.residuals[2::2]]
    return np.stack(columns, axis=1, dtype=np.float32)


def fit_scaling(table: Array) -> Array:
    return np.array([table.mean(axis=0, dtype=float), table.std(axis=0, dtype=float) + 1e-4], np.float32)


def scaled(table: Array, scaling: Array) -> Array:
    return np.clip((table - scaling[0]) / scaling[1], -8, 8)
