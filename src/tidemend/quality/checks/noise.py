"""Noise: readings that leap about from one to the next, as no tide or surge does.

Readings that are dense enough follow a tsunami or a seiche smoothly, and it is no noise. Sparser ones do not. But it
swings about the tide and dies away within days, so it is kept as an extreme.
"""

from math import comb

import numpy as np
from scipy.ndimage import median_filter

from tidemend.quality.limits import CLEAR, FAR, quiet_value
from tidemend.quality.series import Series
from tidemend.records.events import Event
from tidemend.records.flags import Check
from tidemend.records.hours import HOURS_PER_WEEK
from tidemend.records.spans import grown
from tidemend.records.statistics import DEVIATIONS_PER_MEDIAN, rms

OSCILLATION = "large, quick oscillations"
_READINGS = 25  # in a window
_DECAY = 1.5  # between the scatter in a span's first and last third


def find(series: Series, least: float) -> list[Event]:
    """Spans whose readings scatter by `least` metres or more, and far more than the station's usually do."""
    if len(series) < 2 * _READINGS:
        return []
    # The fourth difference, scaled so that it passes white noise whole. It passes under 1% of the tide.
    rough = np.abs(np.diff(np.pad(series.residual, 2, mode="edge"), 4)) / np.sqrt(comb(8, 4))
    scatter = DEVIATIONS_PER_MEDIAN * median_filter(rough, _READINGS, mode="mirror")
    usual = quiet_value(scatter)
    limit = max(least, FAR * usual)  # storms reach five times the usual
    lower_limit = max(least, CLEAR * usual)
    # A window's median is uncertain by a quarter, so it takes a clear excess, or a long one.
    lasting = DEVIATIONS_PER_MEDIAN * median_filter(rough, _READINGS * 7, mode="mirror")
    seeds = (scatter > _DECAY * limit) | ((scatter > lower_limit) & (lasting > lower_limit))
    events = []
    for at in grown(seeds, (rough > limit) | (scatter > lower_limit), _READINGS // 2):
        size = rms(rough[at[0] : at[-1] + 1])
        if size < least:
            continue
        measured = f"The readings scatter by {size:.2f} m, where {usual:.3f} m is usual."
        if _may_be_the_sea(series, at[0], at[-1] + 1):
            evidence = f"{measured} A tsunami, a seiche or a storm may do that."
            events.append(series.event(at[0], at[-1], Check.EXTREME, OSCILLATION, evidence))
        else:
            events.append(series.event(at[0], at[-1], Check.FAILURE, "noise", measured))
    return events


def _may_be_the_sea(series: Series, first: int, stop: int) -> bool:
    """It may if it has died away within a week, or is too short to have done so."""
    hours, changes = series.hours[stop - 1] - series.hours[first], np.diff(series.residual[first:stop], prepend=np.nan)
    third = len(changes) // 3 + 2
    dies_away = rms(changes[:third]) >= _DECAY * rms(changes[-third:])
    return bool(hours <= HOURS_PER_WEEK * (1 if dies_away else 1 / 2))
