"""Fill a record's gaps with a trained model."""

import numpy as np

from tidemend.catalog.settings import SCENARIOS, Fill
from tidemend.fill.gaussian.model import estimate
from tidemend.fill.gaussian.spread import spread, stationary_spread
from tidemend.fill.lstm import hybrid, paper
from tidemend.fill.lstm.features import features
from tidemend.fill.model import Components, FillModel
from tidemend.fill.routing import route_hours
from tidemend.records.flags import Route
from tidemend.records.harmonized import LEVEL_DECIMALS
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


def fill_gaps(model: FillModel, record: Record, settings: Fill) -> Filled:
    """The record with every gap up to `max_gap` filled, and a 95% interval for each filled hour."""
    parts = components(model, record, settings)
    fills = np.where(parts.routes != Route.NONE, parts.level(model.lstm_weights) + record.fault_offset, np.nan)
    widening = _CENSORED_WIDENING if record.censored else np.interp(record.adjacent_share, *_SCATTERED_WIDENING)
    half_width = parts.half_width(model.interval_factors) * widening
    if record.is_coarse:
        unseen = np.minimum((parts.lengths / _COARSE_GAP_HOURS) ** _COARSE_POWER, _MOST_COARSE_DEVIATIONS)
        half_width = np.maximum(half_width, Z95 * unseen * rms(record.truth - parts.tide))
    half_width += record.step_uncertainty
    return Filled(
        level=np.where(record.missing, np.round(fills, LEVEL_DECIMALS), record.observed),
        lower=np.round(fills - half_width, LEVEL_DECIMALS),
        upper=np.round(fills + half_width, LEVEL_DECIMALS),
        routes=parts.routes,
    )


def unfilled(record: Record) -> Filled:
    """The record with its gaps left empty."""
    nothing = np.full(len(record.hours), np.nan)
    return Filled(record.observed, nothing, nothing, np.full(len(record.hours), Route.NONE, np.uint8))


def components(model: FillModel, record: Record, settings: Fill) -> Components:
    """The Gaussian estimate of every hour, and what each gap's routed method would add to it."""
    routes = route_hours(record.missing, settings)
    gaussian = estimate(model.gaussian, record)
    error_spread = spread(model.gaussian, record, gaussian)
    correction = np.zeros(len(routes))
    if settings.method == "paper":
        level = paper.reconstruct(model.networks, record, settings, gaussian.level)
        routes, correction = level.routes, np.nan_to_num(level.metres - gaussian.level)
        # Its error is its distance from the Gaussian estimate together with that estimate's own.
        for start, stop in runs(routes != Route.NONE):
            error_spread[start:stop] = np.hypot(error_spread[start:stop], rms(correction[start:stop]))
    else:
        unit = stationary_spread(model.gaussian, record)
        table = features(model.gaussian, record, gaussian, unit)
        for scenario, weight in zip(SCENARIOS, model.lstm_weights, strict=True):
            routed, networks = routes == Route.of_scenario(scenario), model.networks_of(scenario)
            if not networks:
                routes[routed] = Route.GAUSSIAN
            elif weight > 0:
                correction += unit * hybrid.correct(networks, table, record.hours, routed)
    return Components(
        routes=routes,
        lengths=run_lengths(record.missing),
        tide=gaussian.tide,
        gaussian=gaussian.level,
        spread=np.maximum(error_spread, _LEAST_SPREAD_M),
        correction=correction,
    )
