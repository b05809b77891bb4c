"""Find spans whose stamps are early or late.

Stamps that are δ late turn the tide's phase by ω·δ and leave its amplitude alone. A river turns it too, but damps it
as well, and comes and goes gradually; a clock error is fairly steady, and begins or ends at once.
"""

from dataclasses import dataclass

import numpy as np
import pandas as pd
from scipy.ndimage import uniform_filter1d
from scipy.optimize import minimize_scalar

from tidemend.series import Array, robust_deviation, runs
from tidemend.tides.fit import Tide

_LEAST_MINUTES = 10
_LEAST_DAYS = 4
_SIGNIFICANCE = 6.0
_LEAST_AMPLITUDE = 0.05


@dataclass(frozen=True)
class ClockError:
    start: int  # index
    stop: int
    minutes: float  # the stamp less the true time
    usual_minutes: float  # how far the lag strays elsewhere


def _high_pass(series: Array) -> Array:
    known = np.isfinite(series)
    return series - uniform_filter1d(np.nan_to_num(series), 25) / np.maximum(uniform_filter1d(known * 1.0, 25), 1e-9)


def daily_lag(level: Array, hours: Array, tide: Tide) -> tuple[Array, Array]:
    """For each 24 hours from the first: the tide's lag in minutes, and its amplitude as a share of the predicted."""
    carriers = {species: tide.of_species(species).analytic(hours) for species in (1, 2)}
    species = max(carriers, key=lambda number: number * float(np.std(carriers[number])))
    carrier, period_minutes = carriers[species], 24.84 * 60 / species
    turn = _high_pass(level - tide.predict(hours)) * carrier.conj()
    day = np.arange(len(hours)) // 24
    known = np.isfinite(turn)
    power = np.bincount(day, known * np.abs(carrier) ** 2) / 2
    sums = np.bincount(day, np.nan_to_num(turn.real)) + 1j * np.bincount(day, np.nan_to_num(turn.imag))
    enough = (np.bincount(day, known) >= 12) & (power > 6 * _LEAST_AMPLITUDE**2)
    response = np.where(enough, 1 + sums / np.maximum(power, 1e-12), np.nan)
    return -np.angle(response) / (2 * np.pi) * period_minutes, np.abs(response)


def find_clock_errors(level: Array, hours: Array, tide: Tide) -> list[ClockError]:
    lag, gain = daily_lag(level, hours, tide)
    days = np.flatnonzero(np.isfinite(lag))
    if len(days) < 20:
        return []
    lag, gain = lag[days], gain[days]
    # The fit settles between the right and the wrong spans. The usual lag is that of the densest half of the days.
    ordered, half = np.sort(lag), len(lag) // 2
    densest = np.argmin(ordered[half:] - ordered[: len(lag) - half])
    centre = float(np.median(ordered[densest : densest + half + 1]))
    smooth = pd.Series(lag - centre).rolling(5, center=True, min_periods=3).median().to_numpy()
    usual = min(robust_deviation(smooth), 2 * robust_deviation(np.diff(lag)))
    limit = max(_LEAST_MINUTES, _SIGNIFICANCE * usual)
    errors: list[ClockError] = []
    for sign in (1, -1):
        for first, stop in runs(sign * smooth > limit / 2):
            size = float(np.median(lag[first:stop])) - centre
            steady = robust_deviation(lag[first:stop]) < abs(size) / 2 and abs(np.median(gain[first:stop]) - 1) < 0.1
            if stop - first >= _LEAST_DAYS and abs(size) >= limit and steady and _abrupt(lag, first, stop, size):
                errors.append(
                    _refine(level, hours, tide, days[first] * 24, days[stop - 1] * 24 + 24, size, centre, usual)
                )
    return sorted(errors, key=lambda error: error.start)


def _abrupt(lag: Array, first: int, stop: int, size: float) -> bool:
    def jumps(edge: int, sign: int) -> bool:
        if edge < 3 or edge > len(lag) - 3:
            return True
        jump = np.median(lag[edge + 1 : edge + 4]) - np.median(lag[max(0, edge - 4) : edge - 1])
        return bool(sign * jump / size > 0.65)

    return jumps(first, 1) or jumps(stop, -1)


def _refine(
    level: Array, hours: Array, tide: Tide, start: int, stop: int, size: float, centre: float, usual: float
) -> ClockError:
    """The size to the minute and the ends to the hour, by least squares."""
    around = slice(max(0, start - 72), stop + 72)
    level, times = level[around], hours[around]

    def misfit(minutes: float) -> Array:
        return np.nan_to_num(_high_pass(level - tide.predict(times - (centre + minutes) / 60))) ** 2

    inside = slice(start - around.start, stop - around.start)
    minutes = minimize_scalar(
        lambda m: misfit(m)[inside].sum(), bounds=sorted((0.5 * size, 1.5 * size)), options={"xatol": 0.2}
    ).x
    benefit = np.r_[0, np.cumsum(misfit(0) - misfit(minutes))]
    middle = (inside.start + min(inside.stop, len(level))) // 2
    first, last = middle - int(np.argmin(benefit[middle::-1])), middle + int(np.argmax(benefit[middle:]))
    # Most errors are whole half hours: summer time, or the wrong end of an averaging interval.
    nearest = 30 * round(minutes / 30)
    minutes = nearest if nearest and abs(minutes - nearest) <= max(3, 2 * usual) else round(minutes)
    return ClockError(around.start + first, around.start + last, float(minutes), usual)
