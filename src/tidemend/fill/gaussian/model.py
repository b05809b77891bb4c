"""The Gaussian estimate: level = tide + interaction + the residual's expectation, given the station and its guides."""

from collections.abc import Sequence
from dataclasses import dataclass, replace

import numpy as np

from tidemend.fill.gaussian.conditioning import Conditioner, padded
from tidemend.fill.gaussian.guides import GuideModel, GuideSeries, stack, unstack
from tidemend.fill.gaussian.interaction import fit_interaction, interaction
from tidemend.fill.gaussian.spectrum import Spectrum, coherence, estimate_spectrum
from tidemend.records.arrays import Array
from tidemend.records.hours import HOURS_PER_MONTH
from tidemend.records.record import Record
from tidemend.tides import basis
from tidemend.tides.basis import Species
from tidemend.tides.fit import Tide, fit_tide, shrink

_LEAST_OVERLAP_HOURS = HOURS_PER_MONTH  # to learn a guide's tie to the station
_LEAST_COHERENCE = 0.15  # beyond chance; a guide with less adds more noise than it explains
# In a shorter record, small constituents and the interaction would fit the weather, and hide it from the spectrum.
_LEAST_HOURS_FOR_DETAIL = 4000
_CHIEF_TIDES = tuple(name for name in basis.LEADERS if name not in ("SA", "SSA"))
_SPECTRUM_ROUNDS = 3  # of expectation-maximization; with an interaction, the first comes before it is fitted
_SLOW_LEVEL_PERCENTILES = (0.02, 99.98)


@dataclass(frozen=True)
class GaussianModel:
    tide: Tide
    guides: tuple[GuideModel, ...]  # those that help
    spectrum: Spectrum  # of the series that `guides.stack` gives
    interaction_weights: Array  # empty where the record cannot support the term
    slow_limits: Array  # metres: the term is not extrapolated beyond the slow levels that it was fitted on
    known_hours: int


@dataclass(frozen=True)
class Estimate:
    """The parts of a completed level, in metres on the record's hours. Where the level was known, they add up to it."""

    tide: Array
    interaction: Array
    residual: Array
    guides: tuple[GuideSeries, ...]  # completed too

    @property
    def level(self) -> Array:
        return self.tide + self.interaction + self.residual


def fit_gaussian(record: Record, rng: np.random.Generator, *, guides: Sequence[str] | None = None) -> GaussianModel:
    """Fit to a record, with the named `guides` or else with those that help."""
    level = record.level
    known = np.isfinite(level)
    tide = _predictive_tide(record, level)
    residual = level - tide.predict(record.hours)
    guide_models = _fit_guides(record, residual, guides)
    residuals = stack(residual, guide_models, record)
    has_interaction = known.sum() >= _LEAST_HOURS_FOR_DETAIL and not record.censored
    spectrum = estimate_spectrum(residuals, rng, rounds=1 if has_interaction else _SPECTRUM_ROUNDS)
    slow_level = residual + tide.of_species(Species.LONG_PERIOD).predict(record.hours)
    limits = np.nanpercentile(slow_level, _SLOW_LEVEL_PERCENTILES)
    model = GaussianModel(tide, guide_models, spectrum, np.zeros(0), limits, int(known.sum()))
    if not has_interaction:
        return model
    series = padded(residuals)
    density = spectrum.on(series.shape[1])
    complete = Conditioner(density, np.isnan(series)).complete(series)
    weights = fit_interaction(tide, record.hours, complete, density, known, limits)
    residuals[0] -= interaction(tide, record.hours, complete[0, : len(level)], weights, limits)
    spectrum = estimate_spectrum(residuals, rng, rounds=_SPECTRUM_ROUNDS - 1, start=spectrum)
    return replace(model, interaction_weights=weights, spectrum=spectrum)


def estimate(model: GaussianModel, record: Record) -> Estimate:
    """The expected level in every hour of a record, given all that is known of it and its guides."""
    size = len(record.hours)
    tide = model.tide.predict(record.hours)
    series = padded(stack(record.level - tide, model.guides, record))
    conditioner = Conditioner(model.spectrum.on(series.shape[1]), np.isnan(series))
    complete, term = conditioner.complete(series)[:, :size], np.zeros(size)
    if len(model.interaction_weights):
        # The term needs the slow level within gaps, which the first completion gives.
        term = interaction(model.tide, record.hours, complete[0], model.interaction_weights, model.slow_limits)
        series[0, :size] -= term
        complete = conditioner.complete(series)[:, :size]
    return Estimate(tide, term, complete[0], unstack(complete, model.guides))


def _predictive_tide(record: Record, level: Array) -> Tide:
    if record.censored:
        names = basis.STANDARD
    else:
        names = basis.EXTENDED if np.isfinite(level).sum() >= _LEAST_HOURS_FOR_DETAIL else _CHIEF_TIDES
    tide = fit_tide(record.hours, level, latitude=record.latitude, names=names)
    return shrink(tide, level - tide.predict(record.hours))


def _fit_guides(record: Record, residual: Array, named: Sequence[str] | None) -> tuple[GuideModel, ...]:
    models = []
    for guide in record.guides:
        values = guide.on(record.hours)
        # Fitted on the same hours, the two tides share their errors, which then cancel.
        shared = np.where(np.isfinite(residual), values, np.nan)
        if np.isfinite(shared).sum() < _LEAST_OVERLAP_HOURS:
            continue
        tide = _predictive_tide(record, shared)
        if named is None:
            is_wanted = coherence(np.array([residual, values - tide.predict(record.hours)])) >= _LEAST_COHERENCE
        else:
            is_wanted = guide.name in named
        if is_wanted:
            models.append(GuideModel(guide.name, guide.kind, tide))
    return tuple(models)
