"""Noise: readings that leap about from hour to hour, as no tide or surge does.

A tsunami looks the same in hourly readings, but it swings about the tide and dies away within days. It is kept.
"""

import numpy as np

from tidemend.quality.failures.events import Event, Symptom
from tidemend.quality.failures.residual import Residual
from tidemend.records.arrays import Array
from tidemend.records.hours import HOURS_PER_DAY, HOURS_PER_WEEK
from tidemend.records.spans import grown
from tidemend.records.statistics import DEVIATIONS_PER_MEDIAN, rms, running_median

_FOURTH_DIFFERENCE = np.array([1, -4, 6, -4, 1]) / np.sqrt(70)  # passes white noise whole, and under 1% of the tide
_DAY_READINGS, _DAY_RATIO = 25, 6  # a day is noisy at so many times the usual roughness; storms reach about 5
_WEEK_RATIO, _WEEK_SHARE = 4, 0.6  # a whole week is at less, and at this share of the threshold
_LOUD_SHARE = 0.5  # of the day's limit: single readings this rough belong to a noisy span beside them
_WIDEST_LULL_READINGS = 12
_LONGEST_TSUNAMI_HOURS, _DECAY_RATIO = 6 * HOURS_PER_DAY, 1.5  # between the RMS of a span's first and last third
_LONGEST_STORM_HOURS, _STORM_EXCESS = 4 * HOURS_PER_DAY, 2  # a short span under twice the limit may be a seiche
_CENTRED_SHARE = 0.6  # of its RMS: the most that an oscillation's mean is off the tide


def find_noise(residual: Residual, *, least: float) -> list[Event]:
    """Spans whose roughness is `least` metres or more, and far beyond the station's usual."""
    known = np.flatnonzero(np.isfinite(residual.anomaly))
    if len(known) < 2 * _DAY_READINGS:
        return []
    values = residual.anomaly[known]
    evenly_spaced = np.convolve(np.diff(known, prepend=-np.inf) <= residual.spacing, [1, 1, 1, 1, 0], "same") == 4
    roughness = np.where(evenly_spaced, np.abs(np.convolve(values, _FOURTH_DIFFERENCE, "same")), np.nan)
    if not np.isfinite(roughness[residual.sound[known]]).any():
        return []
    usual = DEVIATIONS_PER_MEDIAN * float(np.nanmedian(roughness[residual.sound[known]]))
    daily = DEVIATIONS_PER_MEDIAN * running_median(roughness, _DAY_READINGS)
    limit, weekly_limit = max(least, _DAY_RATIO * usual), max(_WEEK_SHARE * least, _WEEK_RATIO * usual)
    seeds = (daily > limit) | ((running_median(daily, HOURS_PER_WEEK) > weekly_limit) & (daily > weekly_limit))
    loud = roughness > max(_LOUD_SHARE * limit, _WEEK_RATIO * usual)
    events = []
    for readings in grown(seeds, loud, _WIDEST_LULL_READINGS):
        at = known[readings[0] : readings[-1] + 1]
        events.append(_judge(at, residual.anomaly[at], float(np.nanmax(daily[readings])), limit, usual))
    return events


def _judge(at: Array, anomaly: Array, peak: float, limit: float, usual: float) -> Event:
    length, third = at[-1] - at[0], len(at) // 3 + 1
    measured = f"The readings scatter by up to {peak:.2f} m from hour to hour, where {usual:.3f} m is usual"
    centred = abs(anomaly.mean()) <= _CENTRED_SHARE * rms(anomaly)
    changes = np.diff(anomaly, prepend=anomaly[0])
    dies_away = length <= _LONGEST_TSUNAMI_HOURS and rms(changes[:third]) >= _DECAY_RATIO * rms(changes[-third:])
    if centred and dies_away:
        evidence = f"{measured}. They swing about the tide and die away, as in a tsunami."
        return Event.spanning(at, Symptom.OSCILLATION, evidence, is_failure=False)
    if length <= _LONGEST_STORM_HOURS and peak < _STORM_EXCESS * limit:
        return Event.spanning(
            at, Symptom.OSCILLATION, f"{measured}. A storm or a far tsunami may do that.", is_failure=False
        )
    return Event.spanning(at, Symptom.NOISE, f"{measured}.", is_failure=True)
