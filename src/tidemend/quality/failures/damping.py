"""A tide of the wrong size, as behind a blocked well, or with its high waters cut off by a leak.

A river in flood damps the tide too, but raises the level by more than it takes from the tide. It is kept.
"""

import numpy as np

from tidemend.quality.failures.events import Event, Symptom
from tidemend.quality.failures.residual import SLOW_HOURS, Residual
from tidemend.quality.timing import daily_timing, high_pass
from tidemend.records.arrays import Array
from tidemend.records.hours import HOURS_PER_DAY
from tidemend.records.spans import grown
from tidemend.records.statistics import robust_deviation, running_mean, running_median
from tidemend.tides.basis import LEADERS, Species
from tidemend.tides.fit import fit_tide_robustly

_TIDAL_DAY = 25
_FORTNIGHT = 15 * HOURS_PER_DAY
_LEAST_READINGS = 6  # in a tidal day
# Against the usual scatter of the tide's amplitude over as many hours, for a tide that is too small (−1) or too large.
# Days of storms can pass for a larger tide.
_SIGNIFICANCE = {-1: {SLOW_HOURS: 8, _FORTNIGHT: 7}, 1: {_FORTNIGHT: 7}}
_LEAST_CHANGE_M = 0.04  # of the amplitude
_WRONG_SHARE = 0.75  # of the threshold: a span goes on while the tide is this far off
_ROUGH_FITS = 2  # the second is without what the first has shown
_LEAST_HOURS = 36  # a storm can shrink the tide for a day
_RAISED_SHARE = 0.4  # of the lost amplitude: a level raised by more may be a flood, and by all of it is one


def find_damping(residual: Residual, carrier: Array, *, least: float) -> list[Event]:
    """Spans in which the tide is the share `least` or more off its size. `carrier` is the predicted tide, analytic."""
    known = np.isfinite(residual.anomaly)
    power = running_mean(np.where(known, np.abs(carrier) ** 2, np.nan), _TIDAL_DAY)
    turn = running_mean(high_pass(residual.anomaly) * carrier.conj(), _TIDAL_DAY)
    enough = running_mean(known * 1.0, _TIDAL_DAY) * _TIDAL_DAY >= _LEAST_READINGS
    amplitude = np.where(known & enough & (power > _LEAST_CHANGE_M**2), np.sqrt(np.abs(power)), np.nan)
    gain = np.abs(1 + 2 * np.nan_to_num(turn) / np.nan_to_num(amplitude, nan=1) ** 2) * (amplitude / amplitude)
    if not np.isfinite(gain[residual.sound]).any():
        return []
    excess = gain / np.nanmedian(gain[residual.sound]) - 1
    events = []
    for sign in (-1, 1):
        seeds = np.zeros(len(known), bool)
        for width, significance in _SIGNIFICANCE[sign].items():
            least_count = width // residual.spacing // 2
            share, metres = (running_median(sign * x, width, least=least_count) for x in (excess, excess * amplitude))
            limit = max(_LEAST_CHANGE_M, significance * robust_deviation(metres[residual.sound]))
            seeds |= (share >= least) & (metres >= limit)
        wrong = sign * excess >= _WRONG_SHARE * least
        for at in grown(seeds & wrong, wrong, _TIDAL_DAY):
            if at[-1] - at[0] >= _LEAST_HOURS and (event := _judge(at, excess, amplitude, residual)):
                events.append(event)
    return events


def seems_misscaled(level: Array, hours: Array, *, latitude: float, least: float) -> Array:
    """Which of the consecutive `hours` lie in weeks whose tide seems the share `least` off its size.

    In a record of a year or two, the small constituents beside the large ones take up a damping of months, and no
    tide that was fitted to it can show it. The large ones alone cannot take it up. Floods are left in.
    """
    seems = np.zeros(len(hours), bool)
    slow = running_mean(level, _FORTNIGHT)
    for _ in range(_ROUGH_FITS):
        tide = fit_tide_robustly(hours, np.where(seems, np.nan, level), latitude=latitude, names=tuple(LEADERS))
        gain = running_median(daily_timing(level, hours, tide).gain, _FORTNIGHT // HOURS_PER_DAY)
        if np.isnan(gain).all():
            break
        excess = np.repeat(gain / np.nanmedian(gain) - 1, HOURS_PER_DAY)[: len(hours)]
        amplitude = np.linalg.norm(tide.of_species(Species.DIURNAL, Species.SEMIDIURNAL).amplitude)
        is_river = np.sign(-excess) * (slow - np.nanmedian(slow)) >= np.abs(excess) * amplitude
        seems = (np.abs(excess) >= _WRONG_SHARE * least) & ~is_river
        if not seems.any():
            break
    return seems


def _judge(at: Array, excess: Array, amplitude: Array, residual: Residual) -> Event | None:
    share = float(np.median(excess[at]))
    # The running mean spreads each edge over a day; the true one lies where half of the change has come.
    at = at[np.abs(excess[at]) >= min(abs(share), np.abs(excess[at[:_TIDAL_DAY]]).max()) / 2]
    lost, raised = abs(share) * np.median(amplitude[at]), float(np.nanmean(residual.anomaly[at]))
    measured = f"The tide has {1 + share:.0%} of its usual range, and the level is {raised:+.2f} m from its usual"
    if share > 0 or raised < _RAISED_SHARE * lost:
        return Event.spanning(at, Symptom.DAMPING, f"{measured}.", is_failure=True)
    if raised < lost:
        return Event.spanning(at, Symptom.DAMPING, f"{measured}. A flood may do that.", is_failure=False)
    return None
