"""The Gaussian estimate: level = tide + interaction + the residual's expectation given the station and its
neighbours.
"""

from dataclasses import dataclass, replace

import numpy as np

from tidemend.fill.conditioning import Conditioner, padded
from tidemend.fill.interaction import fit_interaction, interaction
from tidemend.fill.record import Record
from tidemend.fill.spectrum import Spectrum, coherence, estimate_spectrum
from tidemend.series import Array, rms
from tidemend.tides import basis
from tidemend.tides.fit import Tide, fit_tide, shrink

_LEAST_OVERLAP_HOURS = 720
_LEAST_COHERENCE = 0.15
_LEAST_HOURS_FOR_DETAIL = 4000
_CHIEF_TIDES = tuple(name for name in basis.LEADERS if name not in ("SA", "SSA"))


@dataclass(frozen=True)
class GaussianModel:
    tide: Tide
    neighbours: dict[str, Tide]  # those that help
    spectrum: Spectrum
    interaction_weights: Array  # empty where the record cannot support the term
    slow_limits: Array  # the term is not extrapolated beyond the slow levels that it was fitted on
    known_hours: int


@dataclass(frozen=True)
class Estimate:
    """The parts of a completed level. Where the level was known, they add up to it."""

    tide: Array
    interaction: Array
    residuals: Array  # the station's, then two rows for each neighbour

    @property
    def level(self) -> Array:
        return self.tide + self.interaction + self.residuals[0]


def fit_gaussian(
    record: Record, rng: np.random.Generator, *, neighbours: tuple[str, ...] | None = None
) -> GaussianModel:
    """Fit with the named neighbours, or else with those that help."""
    level = record.level
    known = np.isfinite(level)
    tide = _predictive_tide(record, level)
    residual = level - tide.predict(record.hours)
    tides = _neighbour_tides(record, residual, neighbours)
    residuals = np.array([residual, *_neighbour_rows(tides, record)])
    has_interaction = known.sum() >= _LEAST_HOURS_FOR_DETAIL and not record.censored
    spectrum = estimate_spectrum(residuals, rng, rounds=1 if has_interaction else 3)
    limits = np.nanpercentile(residual + tide.of_species(0).predict(record.hours), [0.02, 99.98])
    model = GaussianModel(tide, tides, spectrum, np.zeros(0), limits, int(known.sum()))
    if not has_interaction:
        return model
    series = padded(residuals)
    values = spectrum.on(series.shape[1])
    complete = Conditioner(values, np.isnan(series)).complete(series)
    weights = fit_interaction(tide, record.hours, complete, values, known, limits)
    residuals[0] -= interaction(tide, record.hours, complete[0, : len(level)], weights, limits)
    return replace(
        model, interaction_weights=weights, spectrum=estimate_spectrum(residuals, rng, rounds=2, start=spectrum)
    )


def estimate(model: GaussianModel, record: Record) -> Estimate:
    hours = len(record.hours)
    tide = model.tide.predict(record.hours)
    series = padded(np.array([record.level - tide, *_neighbour_rows(model.neighbours, record)]))
    conditioner = Conditioner(model.spectrum.on(series.shape[1]), np.isnan(series))
    complete = conditioner.complete(series)[:, :hours]
    if not len(model.interaction_weights):
        return Estimate(tide, np.zeros(hours), complete)
    # The term needs the slow level within gaps, which the first completion gives.
    term = interaction(model.tide, record.hours, complete[0], model.interaction_weights, model.slow_limits)
    series[0, :hours] -= term
    return Estimate(tide, term, conditioner.complete(series)[:, :hours])


def _predictive_tide(record: Record, level: Array) -> Tide:
    # In a short record small constituents would fit the weather, and hide from the spectrum what they took.
    is_short = np.isfinite(level).sum() < _LEAST_HOURS_FOR_DETAIL and not record.censored
    names = _CHIEF_TIDES if is_short else basis.STANDARD if record.censored else basis.EXTENDED
    tide = fit_tide(record.hours, level, latitude=record.latitude, names=names)
    return shrink(tide, level - tide.predict(record.hours))


def _neighbour_tides(record: Record, residual: Array, named: tuple[str, ...] | None) -> dict[str, Tide]:
    helpful = {}
    for name, level in record.neighbours.items():
        # Fitted on the same hours, the two tides share their errors, which then cancel.
        shared = np.where(np.isfinite(residual), level, np.nan)
        if np.isfinite(shared).sum() >= _LEAST_OVERLAP_HOURS:
            tide = _predictive_tide(record, shared)
            pair = np.array([residual, level - tide.predict(record.hours)])
            if name in (named or ()) or (named is None and coherence(pair) >= _LEAST_COHERENCE):
                helpful[name] = tide
    return helpful


def _neighbour_rows(tides: dict[str, Tide], record: Record) -> list[Array]:
    """Each neighbour's residual, and that times its tide. The second's slow part is how far its tide is damped."""
    rows = []
    for name, tide in tides.items():
        residual = record.neighbours[name] - tide.predict(record.hours)
        carrier = tide.of_species(1, 2).predict(record.hours)
        rows += [residual, residual * carrier / (rms(carrier) + 0.01)]
    return rows
