"""A level that is far outside the station's experience, for an hour, for days or for a month.

Whatever is beyond the limit is at least suspect. The sea gets one allowance: if the level was seen to come there
smoothly, the limit is wider, since storms are rarer and larger than the everyday weather implies.
"""

from dataclasses import dataclass

import numpy as np

from tidemend.quality.limits import FAR, FEW, PLAIN, rare_size
from tidemend.quality.series import Series
from tidemend.records.arrays import Array
from tidemend.records.events import DISPLACED, Event
from tidemend.records.flags import Check
from tidemend.records.hours import HOURS_PER_DAY, HOURS_PER_MONTH, HOURS_PER_WEEK, HOURS_PER_YEAR
from tidemend.records.spans import grown
from tidemend.records.statistics import coarse_median, robust_deviation, typical_size

DAYS = 73  # hours. A median over them passes no surge
# By the hours of a running median: those of the background that it is compared with.
_BACKGROUNDS = {1: HOURS_PER_YEAR // 2, DAYS: HOURS_PER_YEAR // 2, HOURS_PER_MONTH: 5 * HOURS_PER_YEAR}
_LEAP_SHARE = 0.7  # of an excursion in one reading. A hurricane makes up to half
_SMOOTH_RISE, _SMOOTH_FALL = 2, 1.5  # times the limit


_Naming = tuple[Check, str]  # with the words that complete its evidence


@dataclass(frozen=True)
class _Excursion:
    span: slice
    is_rise: bool
    width: int
    peak: float  # metres
    steepest: float  # of its changes from one reading to the next
    excess: float  # in limits
    entry: float  # the share of it that came in one jump; NaN if it came in a gap
    exit: float

    @property
    def is_brief(self) -> bool:
        """Whether single hours show it, and not only a median over days."""
        return self.width == 1


def find(series: Series, least: float, widths: tuple[int, ...] = tuple(_BACKGROUNDS)) -> list[Event]:
    """The failures and extremes among departures of `least` metres or more, which last for one of the `widths`."""
    is_gap = np.r_[True, np.diff(series.hours) > _widest_break(series), True]
    events, is_lone = [], is_gap[1:] & is_gap[:-1]
    for width in (width for width in widths if 10 * width <= len(series) * series.spacing):
        anomaly = series.anomaly(_BACKGROUNDS[width])
        measure = coarse_median(series.on_grid(anomaly), width)[series.grid_places]
        usual = measure[series.is_sound]
        limit = np.full(len(series), max(rare_size(usual, width), 1e-3))
        if width == 1 and is_lone.any():  # they are few, so a false alarm is rarer among them
            limit[is_lone] = max(rare_size(usual, min(len(series.grid) / is_lone.sum(), HOURS_PER_WEEK)), 1e-3)
        edge = np.minimum(limit, PLAIN * typical_size(usual))  # an excursion lasts while it is beyond that
        for sign in (1, -1):
            height = np.nan_to_num(sign * measure)
            # No sea comes back in a jump, so a departure that does is a fault at a far smaller size.
            jumps_back = (-np.diff(height, append=height[-1]) > series.rare_change) & ~is_gap[1:] & (width == 1)
            is_far = height > np.maximum(least, np.where(jumps_back, edge, limit))
            seeds, is_out = (series.on_grid(mask) == 1 for mask in (is_far, height > edge))
            for hours in grown(seeds, is_out, max(_widest_break(series), min(width, HOURS_PER_DAY))):
                at = np.searchsorted(series.grid_places, hours)
                excursion = _measure(series, sign * anomaly, at, sign, width, height[at].max(), limit[at].min())
                # A surge can collapse as the wind turns, so a rise must have lasted longer than one.
                has_lasted = len(at) > (HOURS_PER_DAY if sign > 0 else FEW)
                if excursion.excess >= 1 or (excursion.exit >= _LEAP_SHARE and has_lasted):
                    events += _judge(excursion, series)
    return events


def _widest_break(series: Series) -> float:
    return max(FEW, 2 * series.spacing)


def _measure(series: Series, height: Array, at: Array, sign: int, width: int, size: float, limit: float) -> _Excursion:
    well_out = at[height[at] > size / 3] if width > 1 else at  # a running median blurs the edges
    well_out = well_out if len(well_out) else at

    def leap(inner: int, outward: int) -> float:
        """A regridded hour may lie part of the way up a leap, so two changes are looked at."""
        outer = inner + outward
        if not 0 <= outer < len(series) or abs(series.hours[outer] - series.hours[inner]) > _widest_break(series):
            return np.nan
        within = np.clip(inner - outward, well_out[0], well_out[-1])
        change = max(height[inner] - height[outer], height[within] - height[inner])
        nearby = np.diff(height[max(0, inner - HOURS_PER_DAY // 2) : inner + HOURS_PER_DAY // 2])
        is_jump = change > max(series.rare_change, FAR * robust_deviation(nearby))
        return float(change / size) * is_jump

    entry, exit_ = leap(well_out[0], -1), leap(well_out[-1], 1)
    first = well_out[0] if entry >= _LEAP_SHARE else at[0]
    last = well_out[-1] if exit_ >= _LEAP_SHARE else at[-1]
    around = slice(max(0, first - 1), last + 2)
    steepest = np.abs(np.diff(height[around]))[np.diff(series.hours[around]) <= _widest_break(series)].max(initial=0)
    return _Excursion(slice(first, last + 1), sign > 0, width, height[at].max(), steepest, size / limit, entry, exit_)


def _judge(excursion: _Excursion, series: Series) -> list[Event]:
    if not _comes_smoothly(excursion, series):
        verdict: _Naming | None = _of_a_sudden_one(excursion, series)
    else:
        verdict = _of_a_smooth_one(excursion, series)
    if verdict is None:
        return []
    (bits, remark), where = verdict, "above" if excursion.is_rise else "below"
    evidence = f"The level is up to {excursion.peak:.2f} m {where} what is expected, {remark}."
    return [series.event(excursion.span.start, excursion.span.stop - 1, bits, DISPLACED, evidence)]


def _comes_smoothly(excursion: _Excursion, series: Series) -> bool:
    if excursion.is_rise and np.isfinite(excursion.entry) and series.is_smooth[excursion.span].all():
        return True
    has_smooth_edge = np.fmax(excursion.entry, excursion.exit) < _LEAP_SHARE  # one is seen, and none is a leap
    is_steep = excursion.is_brief and excursion.steepest >= max(excursion.peak / 2, 2 * series.rare_change)
    return bool(has_smooth_edge and not is_steep)


def _of_a_smooth_one(excursion: _Excursion, series: Series) -> _Naming | None:
    """None if it is the sea."""
    loses_the_tide = _loses_the_tide(series, excursion.span)
    if excursion.is_brief and excursion.is_rise and excursion.peak < 2 * series.beyond_any_sea:
        return None
    if excursion.excess < (_SMOOTH_RISE if excursion.is_rise else _SMOOTH_FALL) and not loses_the_tide:
        return None
    if excursion.is_rise:
        return Check.EXTREME, "as only a great flood could raise it"
    if excursion.width > DAYS:
        return Check.EXTREME, "for weeks"
    if loses_the_tide:
        return Check.FAILURE, "and does not follow the tide"
    if excursion.is_brief:
        return Check.EXTREME, "which only the strongest wind could do"
    return Check.FAILURE, "for longer than a wind lasts"


def _of_a_sudden_one(excursion: _Excursion, series: Series) -> _Naming:
    """A surge or a tsunami can rise in a leap, and stop the gauge. It does not end in one, and no wind falls so."""
    is_long, is_fall = excursion.span.stop - excursion.span.start > FEW, not excursion.is_rise
    is_cut_off = np.isnan(excursion.entry) and np.isnan(excursion.exit)
    if is_cut_off and excursion.is_brief and (is_fall or not is_long):
        others = np.delete(series.anomaly(_BACKGROUNDS[1]), excursion.span) * (-1 if is_fall else 1)
        is_wild = excursion.excess >= _SMOOTH_RISE and excursion.peak > np.percentile(others, 99.99)
        return Check.FAILURE if is_wild else Check.EXTREME, "with no reading near it to bear it out"
    ends_in_a_leap = excursion.exit >= _LEAP_SHARE and (is_fall or is_long)
    if excursion.steepest > series.beyond_any_sea or ends_in_a_leap:
        return Check.FAILURE, "and leaps there or back"
    if is_fall and is_long and (excursion.entry >= _LEAP_SHARE or excursion.excess >= _SMOOTH_FALL):
        return Check.FAILURE, "and no wind is seen to take it there"
    return Check.EXTREME, "and is not seen to come there smoothly"


def _loses_the_tide(series: Series, span: slice) -> bool:
    """Whether the level falls by as much as the tide rises, as when a leak cuts off a high water."""
    around = slice(max(0, span.start - 2), span.stop + 2)
    level, tide = series.level[around], series.expected[around]
    return bool(len(level) > 7 and np.std(level) < np.std(tide) / 2)
