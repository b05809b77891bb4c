"""What the hybrid's LSTMs see of each hour."""

import numpy as np

from tidemend.fill.gaussian.interaction import SLOW_CPH, SURGE_CPH, low_pass
from tidemend.fill.gaussian.model import Estimate, GaussianModel
from tidemend.records.arrays import Array
from tidemend.records.hours import HOURS_PER_YEAR
from tidemend.records.record import GuideKind, Record
from tidemend.tides.basis import Species

_EDGE_MEMORY_HOURS = (6, 48)  # of the fast residual, and of the weather
_SPECIES = (Species.DIURNAL, Species.SEMIDIURNAL, Species.QUARTER_DIURNAL)
_FORTNIGHTLY_CPH = 0.003
_LAG_HOURS = (-3, -1, 0, 1, 3)  # up to a quarter of a tide each way
_MOST_DEVIATIONS = 8  # an input beyond anything in training must not swamp the others


def features(model: GaussianModel, record: Record, estimate: Estimate, spread: Array) -> Array:
    """Hour × feature, unscaled: the gap's shape, the tide's state, the Gaussian estimate and the guides."""
    unknown = np.isnan(record.level)
    index = np.arange(len(unknown))
    since = index - np.maximum.accumulate(np.where(unknown, -1, index))
    until = np.minimum.accumulate(np.where(unknown, len(index), index)[::-1])[::-1] - index
    season = 2 * np.pi * record.hours / HOURS_PER_YEAR
    columns = [unknown, spread, np.sin(season), np.cos(season), estimate.tide, estimate.interaction]
    columns += [np.exp(-distance / memory) for distance in (since, until) for memory in _EDGE_MEMORY_HOURS]
    for species in _SPECIES:
        carrier = model.tide.of_species(species).analytic(record.hours)
        columns += [carrier.real, carrier.imag, np.abs(carrier)]
    own = estimate.residual + estimate.interaction
    columns.append(low_pass(own + model.tide.of_species(Species.LONG_PERIOD).predict(record.hours), _FORTNIGHTLY_CPH))
    columns += _of_a_level(own)
    for guide, series in zip(model.guides, estimate.guides, strict=True):
        if guide.kind in (GuideKind.GAUGE, GuideKind.MODEL):
            columns += _of_a_level(series.residuals[0])
        else:
            columns += [*series.residuals, *(low_pass(row, SLOW_CPH) for row in series.residuals)]
        if guide.kind == GuideKind.RIVER:  # the whole flow damps the tide, its seasons included
            cycles = guide.mixing @ [cycle.predict(record.hours) for cycle in guide.cycles]
            columns += [*(series.residuals + cycles)]
        if series.damping is not None:
            columns.append(low_pass(series.damping, SLOW_CPH))
    return np.stack(columns, axis=1, dtype=np.float32)


def _of_a_level(residual: Array) -> list[Array]:
    """Its surge, that surge's rate, and what is faster at several lags."""
    surge, index = low_pass(residual, SURGE_CPH), np.arange(len(residual))
    return [surge, np.gradient(surge), *((residual - surge).take(index + lag, mode="clip") for lag in _LAG_HOURS)]


def fit_scaling(table: Array) -> Array:
    """Two rows: each feature's mean, and its standard deviation."""
    return np.array([table.mean(axis=0, dtype=float), table.std(axis=0, dtype=float) + 1e-4], np.float32)


def scaled(table: Array, scaling: Array) -> Array:
    """The features in standard deviations from their means."""
    mean, deviation = scaling
    return np.clip((table - mean) / deviation, -_MOST_DEVIATIONS, _MOST_DEVIATIONS)
