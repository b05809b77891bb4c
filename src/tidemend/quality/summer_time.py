"""Find stamps that follow summer time although their zone is said not to, or the other way round.

A harmonic fit absorbs most of an error that recurs every summer, in the constituents a cycle a year from the large
ones. It cannot absorb the leaps at the changeovers, so those are looked for on each rule's own dates.
"""

import numpy as np

from tidemend.catalog.zones import keeps_summer_time, standard_offset
from tidemend.quality.clock import ClockError
from tidemend.quality.timing import daily_timing
from tidemend.records.arrays import Array
from tidemend.records.hours import HOURS_PER_DAY, HOURS_PER_YEAR, MINUTES_PER_HOUR
from tidemend.records.spans import runs
from tidemend.records.statistics import running_median, typical_size
from tidemend.tides.fit import Tide

# A coastal zone for each set of changeover dates and each offset. Where several fit, the station's own offset decides.
_ZONES = (
    *("Europe/London", "Europe/Paris", "Europe/Athens", "Atlantic/Azores", "Europe/Moscow"),
    *("America/New_York", "America/Chicago", "America/Los_Angeles", "America/Anchorage", "America/Halifax"),
    *("America/Mexico_City", "America/Havana", "America/Sao_Paulo", "America/Santiago", "America/Montevideo"),
    *("Australia/Sydney", "Australia/Adelaide", "Australia/Hobart", "Pacific/Auckland", "Pacific/Fiji"),
    *("Africa/Cairo", "Africa/Windhoek", "Asia/Jerusalem", "Asia/Tehran"),
)
_TOLERANCE_MINUTES = 20  # around an hour, for a leap
_SIDE_DAYS = 4  # on each side of a changeover: fewer than lie between two zones' dates
_LEAST_SHARE = 0.7  # of the changeovers that can be seen, from the first that leaps to the last
_SIGNIFICANCE = 9  # of their mean, against the leaps on any day: many zones and spans of years are tried


def find_summer_time(level: Array, hours: Array, tide: Tide, *, offset_hours: float) -> ClockError | None:
    """The years in which a `level` on consecutive `hours` leaps by an hour at one zone's changeovers.

    `offset_hours` is how far east of UTC the station's clocks are thought to be, which picks among zones alike.
    """
    if not np.isfinite(level).any():
        return None
    lag = daily_timing(level, hours, tide).lag_minutes
    smooth = running_median(lag, _SIDE_DAYS, least=_SIDE_DAYS // 2)
    any_day = smooth[_SIDE_DAYS + 2 :] - smooth[: -_SIDE_DAYS - 2]
    if not (np.abs(any_day) >= MINUTES_PER_HOUR - _TOLERANCE_MINUTES).any():
        return None
    leaps_needed = max(2, (_SIGNIFICANCE * typical_size(any_day) / MINUTES_PER_HOUR) ** 2)
    noons = hours[0] + HOURS_PER_DAY * np.arange(len(lag)) + HOURS_PER_DAY // 2
    best: tuple[tuple[int, float], ClockError] | None = None
    for zone in _ZONES:
        summers = runs(keeps_summer_time(zone, noons))
        leaps = np.array([[_leap(lag, start), -_leap(lag, stop)] for start, stop in summers]).reshape(-1, 2)
        for minutes in (MINUTES_PER_HOUR, -MINUTES_PER_HOUR):
            fits = np.abs(leaps - minutes) <= _TOLERANCE_MINUTES
            shifted = np.flatnonzero(fits.any(axis=1))
            if fits.sum() < leaps_needed:
                continue
            years = slice(shifted[0], shifted[-1] + 1)
            rank = int(fits.sum()), -abs(standard_offset(zone) - offset_hours)
            if fits[years].sum() >= _LEAST_SHARE * np.isfinite(leaps[years]).sum() and (not best or rank > best[0]):
                # From the winter before to the winter after, so that the zone alone decides each edge.
                start = max(0, int(summers[shifted[0], 0] - _SIDE_DAYS) * HOURS_PER_DAY)
                stop = min(len(hours), int(summers[shifted[-1], 1] + _SIDE_DAYS) * HOURS_PER_DAY)
                stop = (
                    len(hours)
                    if not np.isfinite(leaps[years.stop :]).any() and len(hours) - stop < HOURS_PER_YEAR
                    else stop
                )
                start = 0 if not np.isfinite(leaps[: years.start]).any() and start < HOURS_PER_YEAR else start
                best = rank, ClockError(start, stop, minutes, minutes, float(np.std(leaps[fits])), zone)
    return best[1] if best else None


def _leap(lag: Array, day: int) -> float:
    """The minutes by which the lag rises at a day; NaN if the days around it do not show it."""
    before, after = lag[max(0, day - 1 - _SIDE_DAYS) : max(0, day - 1)], lag[day + 1 : day + 1 + _SIDE_DAYS]
    if min(np.isfinite(before).sum(), np.isfinite(after).sum()) < _SIDE_DAYS // 2:
        return np.nan
    return float(np.nanmedian(after) - np.nanmedian(before))
