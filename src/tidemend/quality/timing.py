"""Measure, day by day, how late and how large the tide is against its prediction."""

from dataclasses import dataclass

import numpy as np

from tidemend.records.arrays import Array
from tidemend.records.hours import HOURS_PER_DAY, MINUTES_PER_HOUR, TIDAL_DAY_HOURS
from tidemend.records.statistics import running_mean
from tidemend.tides.basis import Species
from tidemend.tides.fit import Tide

TIDAL_DAY = 25  # hours. A running mean over them holds the weather, and no tide
_LEAST_READINGS = 6  # in a day, and half of the record's usual
LEAST_TIDE_M = 0.035  # its deviation. A smaller tide, or a smaller change of one, is lost in the weather


@dataclass(frozen=True)
class DailyTiming:
    """For each 24 hours from the record's first; NaN where a day shows too little tide."""

    lag_minutes: Array
    gain: Array  # the tide's amplitude as a share of the predicted
    surge: Array  # the mean residual, in metres


def high_pass(series: Array) -> Array:
    """An hourly series with gaps, less its running mean over a tidal day."""
    return series - running_mean(series, TIDAL_DAY)


def daily_timing(level: Array, hours: Array, tide: Tide) -> DailyTiming:
    """Regress each day's `level` (metres, on consecutive `hours`) on the species whose slope is the steepest."""
    carriers = {species: tide.of_species(species).analytic(hours) for species in (Species.DIURNAL, Species.SEMIDIURNAL)}
    species = max(carriers, key=lambda cycles_a_day: cycles_a_day * float(np.std(carriers[cycles_a_day])))
    carrier = carriers[species]
    residual = level - tide.predict(hours)
    turn = high_pass(residual) * carrier.conj()
    day = np.arange(len(hours)) // HOURS_PER_DAY
    known = np.isfinite(turn)
    power = np.bincount(day, known * np.abs(carrier) ** 2) / 2
    sums = np.bincount(day, np.nan_to_num(turn.real)) + 1j * np.bincount(day, np.nan_to_num(turn.imag))
    count = np.bincount(day, known)
    enough = (count >= max(_LEAST_READINGS, np.median(count[count > 0]) / 2)) & (power > count * LEAST_TIDE_M**2)
    response = np.where(enough, 1 + sums / np.maximum(power, 1e-12), np.nan)
    period_minutes = TIDAL_DAY_HOURS * MINUTES_PER_HOUR / species
    surge = np.bincount(day, np.nan_to_num(residual)) / count.clip(1)
    return DailyTiming(-np.angle(response) / (2 * np.pi) * period_minutes, np.abs(response), surge)
