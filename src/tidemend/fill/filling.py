"""Fill a record's gaps with a trained model."""

from functools import cache, partial

import numpy as np

from tidemend.catalog.settings import SCENARIOS, Fill
from tidemend.fill.gaussian.guides import working_sets
from tidemend.fill.gaussian.model import estimate
from tidemend.fill.gaussian.spread import spread, stationary_spread
from tidemend.fill.lstm import hybrid, paper
from tidemend.fill.lstm.features import features
from tidemend.fill.model import Components, FillModel
from tidemend.fill.routing import route_hours
from tidemend.records.arrays import Array
from tidemend.records.flags import Route
from tidemend.records.harmonized import LEVEL_DECIMALS
from tidemend.records.hours import HOURS_PER_YEAR
from tidemend.records.record import Filled, Record
from tidemend.records.spans import run_lengths, runs
from tidemend.records.statistics import Z95, rms

# Hidden gaps cannot show the error of gaps that depend on the tide or the hour, which is larger. Real records
# cut to daytime readings, or to their upper four fifths, need about three times the model's own interval.
_CENSORED_WIDENING = 3.0
# Scattered readings give a poor spectrum. By the share that another follows: real records with nine hours in ten
# removed at random need half as much again.
_SCATTERED_WIDENING = (0.1, 0.4), (1.5, 1.0)
# Readings hours apart hide the overtides and the seiches, from the model and from hidden gaps alike. In real records
# thinned to every third hour, or to their high and low waters, the error is the residual's RMS in a gap of this length.
_COARSE_GAP_HOURS, _COARSE_POWER, _MOST_COARSE_DEVIATIONS = 3.5, 1.4, 2
_LEAST_SPREAD_M = 3e-4  # of rounding to millimetres


def fill_gaps(model: FillModel, record: Record, settings: Fill, *, wanted: Array | None = None) -> Filled:
    """The record with every gap up to `max_gap` filled, and a 95% interval for each filled hour.

    With a mask of the hours that are `wanted`, the gaps far from all of those may be left empty.
    """
    span = slice(None) if wanted is None else _around(record, wanted)
    part = record.part(span)
    parts = components(model, part, settings)
    fills = np.where(parts.routes != Route.NONE, parts.level(model.lstm_weights) + part.fault_offset, np.nan)
    widening = _CENSORED_WIDENING if record.censored else np.interp(record.adjacent_share, *_SCATTERED_WIDENING)
    half_width = parts.half_width(model.interval_factors) * widening
    if record.is_coarse:
        unseen = np.minimum((parts.lengths / _COARSE_GAP_HOURS) ** _COARSE_POWER, _MOST_COARSE_DEVIATIONS)
        half_width = np.maximum(half_width, Z95 * unseen * rms(part.truth - parts.tide))
    half_width += part.step_uncertainty
    result = unfilled(record)
    result.level[span] = np.where(part.missing, np.round(fills, LEVEL_DECIMALS), part.observed)
    result.lower[span] = np.round(fills - half_width, LEVEL_DECIMALS)
    result.upper[span] = np.round(fills + half_width, LEVEL_DECIMALS)
    result.routes[span] = parts.routes
    return result


def _around(record: Record, wanted: Array) -> slice:
    """From a year of observations before the first `wanted` hour to a year of them after the last."""
    observed = np.flatnonzero(~record.missing)
    before, after = np.searchsorted(observed, np.flatnonzero(wanted)[[0, -1]])
    start = observed[before - HOURS_PER_YEAR] if before > HOURS_PER_YEAR else 0
    return slice(start, observed[after + HOURS_PER_YEAR] + 1 if after + HOURS_PER_YEAR < len(observed) else None)


def unfilled(record: Record) -> Filled:
    """The record with its gaps left empty."""
    nothing = np.full(len(record.hours), np.nan)
    return Filled(record.observed.copy(), nothing, nothing.copy(), np.full(len(record.hours), Route.NONE, np.uint8))


def guides_drawn_on(model: FillModel, record: Record, routes: Array, settings: Fill) -> Array:
    """For each hour, the set of guides that its fill draws on. The paper's method takes none, but for its fallback."""
    draws = routes == Route.GAUSSIAN if settings.method == "paper" else routes != Route.NONE
    return working_sets(model.gaussian.guides, record) * draws


def components(model: FillModel, record: Record, settings: Fill) -> Components:
    """The Gaussian estimate of every hour, and what each gap's routed method would add to it."""
    routes = route_hours(record.missing, settings)
    gaussian = estimate(model.gaussian, record)
    unit = stationary_spread(model.gaussian, record)
    error_spread = spread(model.gaussian, record, gaussian, unit)
    guidance = model.gaussian.guidance(working_sets(model.gaussian.guides, record))
    correction = np.zeros(len(routes))
    if settings.method == "paper":
        level = paper.reconstruct(model.networks, record, settings, gaussian.level)
        routes, correction = level.routes, np.nan_to_num(level.metres - gaussian.level)
        # Its error is its distance from the Gaussian estimate together with that estimate's own.
        for start, stop in runs(routes != Route.NONE):
            error_spread[start:stop] = np.hypot(error_spread[start:stop], rms(correction[start:stop]))
    else:
        table = cache(partial(features, model.gaussian, record, gaussian, unit))
        for scenario, weight in zip(SCENARIOS, model.lstm_weights, strict=True):
            routed, networks = routes == Route.of_scenario(scenario), model.networks_of(scenario)
            if not networks:
                routes[routed] = Route.GAUSSIAN
            elif weight > 0 and routed.any():
                # A network learns from the guides, so its word counts only as far as they were working.
                correction += unit * guidance * hybrid.correct(networks, table(), record.hours, routed)
    return Components(
        routes=routes,
        lengths=run_lengths(record.missing),
        tide=gaussian.tide,
        gaussian=gaussian.level,
        spread=np.maximum(error_spread, _LEAST_SPREAD_M),
        correction=correction,
        working_sets=guides_drawn_on(model, record, routes, settings),
        guidance=guidance,
    )
