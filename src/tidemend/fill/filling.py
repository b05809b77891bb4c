"""Fill a record's gaps with a trained model."""

from dataclasses import dataclass

import numpy as np

from tidemend.fill import hybrid, paper
from tidemend.fill.calibration import length_class
from tidemend.fill.features import features
from tidemend.fill.gaussian import estimate
from tidemend.fill.model import FillModel
from tidemend.fill.record import Record
from tidemend.fill.routing import GAUSSIAN, NONE, route_hours, route_of
from tidemend.fill.spread import spread, stationary_spread
from tidemend.series import Array, rms, run_lengths, runs
from tidemend.settings import Fill

# Hidden gaps cannot show the error of gaps that depend on the tide or the hour, which is larger. Real records
# cut to daytime readings, or to their upper four fifths, need about three times the model's own interval.
_CENSORED_WIDENING = 3.0


@dataclass(frozen=True)
class Draft:
    """A fill before weights and calibration, without the record's distortion."""

    routes: Array
    lengths: Array
    tide: Array
    gaussian: Array
    spread: Array
    correction: Array  # what the routed method would add to the Gaussian estimate

    def level(self, lstm_weights: Array) -> Array:
        # The first 1 is for the paper's straight lines; the hybrid adds nothing to its interpolation.
        return self.gaussian + np.r_[0, 1, lstm_weights, 0][self.routes] * self.correction

    def half_width(self, interval_factors: Array) -> Array:
        return self.spread * interval_factors[length_class(self.lengths)]


@dataclass(frozen=True)
class Filled:
    """Hourly arrays. `lower` and `upper` are NaN but where an hour was reconstructed."""

    level: Array
    lower: Array
    upper: Array
    routes: Array


def draft(model: FillModel, record: Record, settings: Fill) -> Draft:
    routes = route_hours(record.missing, settings)
    guess = estimate(model.gaussian, record)
    deviation = spread(model.gaussian, record, guess)
    correction = np.zeros(len(routes))
    if settings.method == "paper":
        level, routes = paper.reconstruct(model.networks, record, settings, routes, guess.level)
        correction = np.nan_to_num(level - guess.level)
        # Its error is its distance from the Gaussian estimate together with that estimate's own.
        for start, stop in runs(routes != NONE):
            deviation[start:stop] = np.hypot(deviation[start:stop], rms(correction[start:stop]))
    else:
        unit = stationary_spread(model.gaussian, record)
        table = features(model.gaussian, record, guess, unit)
        for scenario in (1, 2, 3):
            routed, networks = routes == route_of(scenario), model.networks_of(scenario)
            if not networks:
                routes[routed] = GAUSSIAN
            elif model.lstm_weights[scenario - 1] > 0:
                correction += unit * hybrid.correct(networks, table, record.hours, routed)
    return Draft(routes, run_lengths(record.missing), guess.tide, guess.level, np.maximum(deviation, 3e-4), correction)


def fill_gaps(model: FillModel, record: Record, settings: Fill) -> Filled:
    parts = draft(model, record, settings)
    fills = np.where(parts.routes != NONE, parts.level(model.lstm_weights) + record.distortion, np.nan)
    half = parts.half_width(model.interval_factors) * (_CENSORED_WIDENING if record.censored else 1) + record.doubt
    level = np.where(record.missing, np.round(fills, 4), record.observed)
    return Filled(level, np.round(fills - half, 4), np.round(fills + half, 4), parts.routes)


def unfilled(record: Record) -> Filled:
    nothing = np.full(len(record.hours), np.nan)
    return Filled(record.observed, nothing, nothing, np.zeros(len(record.hours), np.uint8))
