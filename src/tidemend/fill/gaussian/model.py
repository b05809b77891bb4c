"""The Gaussian estimate: level = tide + interaction + the residual's expectation, given the station and its guides."""

from dataclasses import dataclass

import numpy as np
import pandas as pd

from tidemend.fill.gaussian.choice import LEAST_HOURS_FOR_DETAIL, choose_guides, predictive_tide, refit_guides
from tidemend.fill.gaussian.conditioning import Conditioner, filtered, padded
from tidemend.fill.gaussian.guides import GuideModel, GuideSeries, names_in, rows_of, stack, unstack
from tidemend.fill.gaussian.interaction import Interaction, fit_interaction
from tidemend.fill.gaussian.spectrum import Spectrum, estimate_spectrum
from tidemend.records.arrays import Array
from tidemend.records.hours import HOURS_PER_YEAR
from tidemend.records.record import Record
from tidemend.records.statistics import rms
from tidemend.tides.fit import Tide

_SPECTRUM_ROUNDS = 2  # of expectation-maximization, after the one that the interaction is fitted on
_MONTHS = 12
_PRIOR_MONTH_HOURS = 2000  # a month seen in few years stays near the overall variance


@dataclass(frozen=True)
class GaussianModel:
    tide: Tide
    guides: tuple[GuideModel, ...]  # those that help
    spectrum: Spectrum  # of the series that `guides.stack` gives
    interaction: Interaction | None  # None where the record cannot support the term
    seasons: Array  # the residual's variance in each twelfth of the year, as a multiple of the usual
    known_hours: int

    def unexplained(self, working_set: int) -> Spectrum:
        """That of the residual, less what a set of its guides predicts."""
        rows = rows_of(self.guides)
        return self.spectrum.unexplained([row for name in names_in(self.guides, working_set) for row in rows[name]])

    def guidance(self, working_sets: Array) -> Array:
        """For each set of guides, from 0 to 1: its share of the variance that all explain. 1 if there are none."""
        if not self.guides:
            return np.ones(len(working_sets))
        which, distinct = pd.factorize(np.r_[0, 2 ** len(self.guides) - 1, working_sets])
        left = np.array([self.unexplained(each).bins.real.mean() for each in distinct])
        return np.clip((left[0] - left) / (left[0] - left[1]), 0, 1)[which[2:]]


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


def fit_gaussian(record: Record, rng: np.random.Generator, *, like: GaussianModel | None = None) -> GaussianModel:
    """Fit to a record, with the guides that help; or with those of a model of part of it, starting from that."""
    level = record.level
    known = np.isfinite(level)
    tide = predictive_tide(record, level)
    residual = level - tide.predict(record.hours)
    guides = refit_guides(like.guides, record, residual) if like else choose_guides(record, residual)
    residuals = stack(residual, guides, record)
    spectrum = like.spectrum if like else estimate_spectrum(residuals, rng, rounds=1)
    interaction = None
    if known.sum() >= LEAST_HOURS_FOR_DETAIL and not record.censored:
        series = padded(residuals)
        precision = spectrum.precision(series.shape[1])
        complete = Conditioner(precision, np.isnan(series)).complete(series)
        interaction = fit_interaction(tide, record.hours, complete, precision, known)
        residuals[0] -= interaction.on(tide, record.hours, complete[0, : len(level)])
    spectrum = estimate_spectrum(residuals, rng, rounds=_SPECTRUM_ROUNDS, start=spectrum)
    seasons = _seasons(record.hours[known], residuals[0, known])
    return GaussianModel(tide, guides, spectrum, interaction, seasons, int(known.sum()))


def estimate(model: GaussianModel, record: Record) -> Estimate:
    """The expected level in every hour of a record, given all that is known of it and its guides."""
    size = len(record.hours)
    tide = model.tide.predict(record.hours)
    series = padded(stack(record.level - tide, model.guides, record))
    # A guide without any value is left out of the solution, which is quicker, and predicted from it afterwards.
    is_absent = np.isnan(series).all(axis=1)
    present, absent = np.flatnonzero(~is_absent).tolist(), np.flatnonzero(is_absent).tolist()
    length, given = series.shape[1], series[present]
    spectrum = model.spectrum.for_length(length)
    conditioner = Conditioner(spectrum.of(present).precision(length), np.isnan(given))
    complete, term = conditioner.complete(given), np.zeros(size)
    if model.interaction:
        # The term needs the slow level within gaps, which the first completion gives.
        term = model.interaction.on(model.tide, record.hours, complete[0, :size])
        given[0, :size] -= term
        complete[0, :size] -= term
        complete = conditioner.complete(given, guess=complete)
    series[present] = complete
    if absent:
        series[absent] = filtered(complete, spectrum.regression(absent, present, length))
    return Estimate(tide, term, series[0, :size], unstack(series[:, :size], model.guides))


def _seasons(hours: Array, residual: Array) -> Array:
    month = (hours % HOURS_PER_YEAR * _MONTHS // HOURS_PER_YEAR).astype(int)
    power = residual**2 / (rms(residual) ** 2 + 1e-12)
    total, count = np.bincount(month, power, _MONTHS), np.bincount(month, None, _MONTHS)
    monthly = (total + _PRIOR_MONTH_HOURS) / (count + _PRIOR_MONTH_HOURS)
    return (np.roll(monthly, 1) + 2 * monthly + np.roll(monthly, -1)) / 4
