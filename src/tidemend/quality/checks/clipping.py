"""A floor or a ceiling at which the level stops again and again, as when a gauge dries or a float reaches its stop."""

import numpy as np

from tidemend.quality.series import Series
from tidemend.quality.stands import CERTAIN_LOG_ODDS, Stand, find_stands
from tidemend.records.events import Event
from tidemend.records.flags import Check
from tidemend.records.hours import HOURS_PER_DAY
from tidemend.records.statistics import typical_size

_LEAST_STANDS = 3
_BAND_JITTERS, _LEAST_BAND_M = 4, 0.015  # readings so near the limit are at it


def find(series: Series, least: float) -> list[Event]:
    """The readings at a limit. The sea must have gone `least` metres beyond it, or the stands must be long."""
    stands = find_stands(series, CERTAIN_LOG_ODDS / (_LEAST_STANDS + 1))
    least = max(least, _LEAST_STANDS * typical_size(np.diff(series.spots.residual)))
    events = []
    for sign in (1, -1):
        cut_off = (s for s in stands if _depth(s, series.spots, sign) >= least or s.log_odds >= CERTAIN_LOG_ODDS / 2)
        left = sorted(cut_off, key=lambda stand: stand.log_odds)
        while left:
            group = _at_the_same_limit(left[-1], left, series, sign)
            left = [stand for stand in left[:-1] if stand not in group]
            odds = sum(stand.log_odds for stand in group)
            if len(group) > 1 and odds >= CERTAIN_LOG_ODDS * (1 if len(group) >= _LEAST_STANDS else 2):
                events.append(_event(group, series, sign))
    return events


def _depth(stand: Stand, spots: Series, sign: int) -> float:
    """How far the sea would have gone beyond it: the tide, with a straight residual between the readings beside it."""
    sides = np.clip([stand.at.start - 1, stand.at.stop], 0, len(spots) - 1)
    sea = spots.expected[stand.at] + np.interp(spots.hours[stand.at], spots.hours[sides], spots.residual[sides])
    return float(np.max(sign * (sea - stand.level)))


def _band(jitter: float) -> float:
    return max(_BAND_JITTERS * jitter, _LEAST_BAND_M)


def _at_the_same_limit(best: Stand, stands: list[Stand], series: Series, sign: int) -> list[Stand]:
    """The stands at the level of the `best`, as long before and after it as no reading passes that level."""
    spots, band = series.spots, _band(best.jitter)
    beyond = np.r_[-1, np.flatnonzero(sign * (spots.level - best.level) > 1.5 * band), len(spots)]
    place = np.searchsorted(beyond, best.at.start)
    if beyond[place] < best.at.stop:
        return []
    within = (stand for stand in stands if beyond[place - 1] < stand.at.start < beyond[place])
    return sorted(
        (stand for stand in within if abs(stand.level - best.level) <= band), key=lambda stand: stand.at.start
    )


def _event(group: list[Stand], series: Series, sign: int) -> Event:
    spots = series.spots
    levels = np.concatenate([spots.level[stand.at] for stand in group])
    limit, band = float(np.median(levels)), _band(float(np.median([stand.jitter for stand in group])))
    first, last = spots.hours[group[0].at.start] - HOURS_PER_DAY, spots.hours[group[-1].at.stop - 1] + HOURS_PER_DAY
    at = np.flatnonzero((series.hours >= first) & (series.hours <= last) & (np.abs(series.level - limit) <= band))
    name = "ceiling" if sign > 0 else "floor"
    evidence = f"Time after time it stops at a {name} of {limit:.2f} m. Only the readings at it are rejected."
    return series.scattered_event(at, Check.FAILURE, "a limit that the level does not pass", evidence)
