"""A floor or a ceiling at which the level stops again and again, as when a gauge dries or a float reaches its stop."""

import numpy as np

from tidemend.quality.limits import CERTAIN_LOG_ODDS, CLEAR, FAR, FEW, PLAIN
from tidemend.quality.series import Series
from tidemend.quality.stands import MOST_JITTER_M, Stand, find_stands
from tidemend.records.arrays import Array
from tidemend.records.events import Event, bits_of
from tidemend.records.flags import Check
from tidemend.records.hours import HOURS_PER_DAY, HOURS_PER_WEEK
from tidemend.records.statistics import rms, robust_deviation

_LEAST_BAND_M = 0.015  # readings so near the limit are at it: rounding to centimetres, and a little noise


def find(series: Series, least: float) -> list[Event]:
    """The readings at a limit. The sea must have gone `least` metres beyond it, or the stands must be long."""
    stands = find_stands(series, CERTAIN_LOG_ODDS / (FEW + 1))
    least = max(least, PLAIN * series.usual_hourly_change)
    events = []
    for sign in (1, -1):
        cut_off = (s for s in stands if _depth(s, series.spots, sign) >= least or s.log_odds >= CERTAIN_LOG_ODDS / 2)
        left = sorted(cut_off, key=lambda stand: stand.log_odds)
        while left:
            group = _at_the_same_limit(left[-1], left, series, sign)
            left = [stand for stand in left[:-1] if stand not in group]
            odds = sum(stand.log_odds for stand in group)
            is_certain = len(group) > 1 and odds >= CERTAIN_LOG_ODDS * (1 if len(group) >= FEW else 2)
            if is_certain and _has_a_tide(series.spots, slice(group[0].at.start, group[-1].at.stop)):
                events.append(_event(group, series, sign))
                marked = set(series.spots.hours[bits_of(events, series.spots.hours) > 0])
                left = [stand for stand in left if series.spots.hours[stand.at.start] not in marked]
    return events


def _has_a_tide(spots: Series, span: slice) -> bool:
    """Where a flood leaves little of the tide, each of its turns looks like a stand."""
    return bool(np.ptp(spots.level[span]) >= np.ptp(spots.expected[span]) / CLEAR)


def _depth(stand: Stand, spots: Series, sign: int) -> float:
    """How far the sea would have gone beyond it: the tide, with a straight residual between the readings beside it."""
    sides = np.clip([stand.at.start - 1, stand.at.stop], 0, len(spots) - 1)
    sea = spots.expected[stand.at] + np.interp(spots.hours[stand.at], spots.hours[sides], spots.residual[sides])
    around = spots.level[max(0, stand.at.start - HOURS_PER_DAY) : stand.at.stop + HOURS_PER_DAY]
    return float(min(np.max(sign * (sea - stand.level)), np.ptp(around)))  # the tide may be gone from all those hours


def _limit(stands: list[Stand], series: Series) -> tuple[float, float]:
    """The level that they share, and how near to it a reading is at it."""
    levels = np.concatenate([series.spots.level[stand.at] for stand in stands])
    return float(np.median(levels)), max(CLEAR * robust_deviation(levels), _LEAST_BAND_M)


def _passes(spots: Series, limit: float, band: float, sign: int) -> Array:
    """Which readings lie so far beyond a limit that it did not hold then."""
    return sign * (spots.level - limit) > FAR / CLEAR * band


def _at_the_same_limit(best: Stand, stands: list[Stand], series: Series, sign: int) -> list[Stand]:
    """The stands at the level of the `best`, as long before and after it as no reading passes that level."""
    near = max(CLEAR * best.jitter, _LEAST_BAND_M)
    alike = sorted((stand for stand in stands if abs(stand.level - best.level) <= near), key=lambda s: s.at.start)
    limit, band = _limit(alike, series)
    beyond = np.r_[-1, np.flatnonzero(_passes(series.spots, limit, band, sign)), len(series.spots)]
    place = np.searchsorted(beyond, best.at.start)
    group = [stand for stand in alike if beyond[place - 1] < stand.at.start and stand.at.stop <= beyond[place]]
    passed = sign * (series.spots.level[beyond[place - 1] + 1 : beyond[place]] - limit)
    # A leak makes a softer limit than a sensor's jitter does, and spoils the other readings too.
    return [] if rms(passed[passed > 0]) > MOST_JITTER_M else group


def _event(group: list[Stand], series: Series, sign: int) -> Event:
    """Short stands show nothing by themselves, so it reaches a week beyond the first and the last."""
    hours, (limit, band) = series.spots.hours, _limit(group, series)
    first, last = hours[group[0].at.start], hours[group[-1].at.stop - 1]
    beyond = hours[_passes(series.spots, limit, band, sign)]
    first = max(first - HOURS_PER_WEEK, beyond[beyond < first].max(initial=-np.inf) + HOURS_PER_DAY / 4)
    last = min(last + HOURS_PER_WEEK, beyond[beyond > last].min(initial=np.inf) - HOURS_PER_DAY / 4)
    first, last = min(first, hours[group[0].at.start]), max(last, hours[group[-1].at.stop - 1])
    at = np.flatnonzero((series.hours >= first) & (series.hours <= last) & (np.abs(series.level - limit) <= band))
    name = "ceiling" if sign > 0 else "floor"
    evidence = f"Time after time it stops at a {name} of {limit:.2f} m. Only the readings at it are rejected."
    return series.scattered_event(at, Check.FAILURE, "a limit that the level does not pass", evidence)
