"""High and low waters: one of each to a tide."""

from typing import NamedTuple

import numpy as np
import pandas as pd
from scipy.signal import find_peaks

from tidemend.records.arrays import Array
from tidemend.records.hours import HOURS_PER_DAY, TIDAL_DAY_HOURS
from tidemend.records.spans import highest_between
from tidemend.tides.basis import Species
from tidemend.tides.fit import Tide

_STEPS_PER_HOUR = 4
_LEAST_RISE_M = 0.03  # a smaller turn is a stand of the tide, as in NOAA's tables
_MARGIN_HOURS = 3 * HOURS_PER_DAY  # so that the turns at a span's ends have whole tides beside them
_SEARCH_HOURS = 2  # how far the weather usually moves a turn
_WIDEST_SPACING_HOURS = 1.1  # between readings that show a turn


class _Vertex(NamedTuple):
    offset: Array  # in steps from the middle point
    height: Array


def _vertex(before: Array, at: Array, after: Array) -> _Vertex:
    """The top of the parabola through three evenly spaced points."""
    bend = before - 2 * at + after
    offset = np.clip((before - after) / (2 * np.where(bend < 0, bend, -np.inf)), -0.5, 0.5)
    return _Vertex(offset, at + offset * (after - before) / 4)


def predicted_extremes(tide: Tide, first_hour: float, last_hour: float) -> pd.DataFrame:
    """The turns of the tide within a span, in time order: `hour`, `level` in metres, and `is_high`.

    The diurnal and semidiurnal tides say how many tides there are. The overtides only shape them, so the hump in a
    double low water, or the dip in a double high water, is no turn.
    """
    hours = np.arange(np.floor(first_hour) - _MARGIN_HOURS, last_hour + _MARGIN_HOURS, 1 / _STEPS_PER_HOUR)
    level = tide.predict(hours)
    troughs = find_peaks(-tide.of_species(Species.DIURNAL, Species.SEMIDIURNAL).predict(hours))[0]
    turns = np.zeros(0, int)
    if len(troughs) > 2:
        highs = highest_between(level, troughs)
        turns = np.c_[highs[:-1], highest_between(-level, highs)].ravel()
    sign = np.resize([1, -1], len(turns))
    kept = _without_stands(level[turns])
    # Where there is no tide, the slow changes of the level leave turns that are days or months apart.
    is_near = np.diff(turns[kept], prepend=-np.inf, append=np.inf) <= TIDAL_DAY_HOURS * _STEPS_PER_HOUR
    kept = kept[is_near[:-1] | is_near[1:]]
    turns, sign = turns[kept], sign[kept]
    top = _vertex(*(sign * level[turns + shift] for shift in (-1, 0, 1)))
    columns = {"hour": hours[turns] + top.offset / _STEPS_PER_HOUR, "level": sign * top.height, "is_high": sign > 0}
    table = pd.DataFrame(columns)
    return table[(table["hour"] >= first_hour) & (table["hour"] < last_hour)].reset_index(drop=True)


def _without_stands(levels: Array) -> Array:
    """The indices of alternating turns that are left when pairs with too small a rise go, the smallest first."""
    kept = np.arange(len(levels))
    while len(kept) > 1:
        rises = np.r_[np.inf, np.abs(np.diff(levels[kept])), np.inf]
        smallest = np.flatnonzero((rises[1:-1] < np.minimum(rises[:-2], _LEAST_RISE_M)) & (rises[1:-1] <= rises[2:]))
        if not len(smallest):
            break
        kept = np.delete(kept, np.r_[smallest, smallest + 1])
    return kept


def measured_extremes(hours: Array, level: Array, turns: pd.DataFrame) -> pd.DataFrame:
    """For each predicted turn, the extreme of the readings between the turns beside it; NaN if a gap may hide it.

    The readings lie on any sorted `hours`, and NaN is none. The result has the reading's `hour` and `level`, and the
    `top` of the curve through hourly ones.
    """
    hours, level = hours[np.isfinite(level)], level[np.isfinite(level)]
    result = pd.DataFrame(np.nan, turns.index, ["hour", "level", "top"])
    if len(hours) < 3 or turns.empty:
        return result
    times = turns["hour"].to_numpy()
    gaps_before = np.r_[0, np.cumsum(np.diff(hours, prepend=-np.inf, append=np.inf) > _WIDEST_SPACING_HOURS)]

    def is_unbroken(start: Array, end: Array) -> Array:
        return gaps_before[np.searchsorted(hours, end) + 1] == gaps_before[np.searchsorted(hours, start, "right")]

    with_margins: Array = np.r_[times[0] - 2 * _SEARCH_HOURS, times, times[-1] + 2 * _SEARCH_HOURS]
    bounds = np.searchsorted(hours, with_margins)
    is_seen = is_unbroken(times - _SEARCH_HOURS, times + _SEARCH_HOURS) & (bounds[2:] > bounds[:-2])
    for sign in (1, -1):
        own = np.flatnonzero(is_seen & (turns["is_high"].to_numpy() == (sign > 0)))
        if not len(own):
            continue
        edges = np.unique([bounds[own], bounds[own + 2]])
        at = highest_between(sign * level, edges)[np.searchsorted(edges, bounds[own])]
        top = sign * _vertex(*(sign * level.take(at + shift, mode="clip") for shift in (-1, 0, 1))).height
        has_both_sides = is_unbroken(hours[at] - 1e-6, hours[at] + 1e-6)
        result.iloc[own[has_both_sides]] = np.c_[hours[at], level[at], top][has_both_sides]
    return result
