"""Fill a record's gaps with a trained model."""

from dataclasses import replace

import numpy as np

from tidemend.catalog.settings import Fill
from tidemend.fill.gaussian.guides import working_sets
from tidemend.fill.gaussian.model import estimate
from tidemend.fill.gaussian.spread import spread, stationary_spread
from tidemend.fill.methods import method_of
from tidemend.fill.model import Components, FillModel
from tidemend.fill.routing import route_hours
from tidemend.records.arrays import Array
from tidemend.records.flags import Route
from tidemend.records.harmonized import LEVEL_DECIMALS
from tidemend.records.hours import HOURS_PER_YEAR
from tidemend.records.record import Filled, Record
from tidemend.records.spans import run_lengths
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
    """For each hour, the set of guides that its fill draws on."""
    return working_sets(model.gaussian.guides, record) * method_of(settings).uses_guides(routes)


def components(model: FillModel, record: Record, settings: Fill) -> Components:
    """The Gaussian estimate of every hour, and what each gap's routed method would add to it."""
    method = method_of(settings)
    gaussian = estimate(model.gaussian, record)
    unit = stationary_spread(model.gaussian, record)
    working = working_sets(model.gaussian.guides, record)
    without_networks = Components(
        routes=route_hours(record.missing, settings),
        lengths=run_lengths(record.missing),
        tide=gaussian.tide,
        gaussian=gaussian.level,
        spread=spread(model.gaussian, record, gaussian, unit),
        correction=np.zeros(len(record.hours)),
        working_sets=working,
        guidance=model.gaussian.guidance(working),
    )
    parts = method.with_networks(without_networks, model, record, gaussian, unit)
    drawn_on = working * method.uses_guides(parts.routes)
    return replace(parts, spread=np.maximum(parts.spread, _LEAST_SPREAD_M), working_sets=drawn_on)
