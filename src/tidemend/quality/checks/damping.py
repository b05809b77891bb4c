"""A tide that is not the predicted one: too small, as behind a blocked well, too large, or early or late.

A river in flood damps and delays the tide too, but raises the level by more than it takes from the tide. Ice and the
closing of a lagoon do it in the same season each year. Both are the sea's own, and are kept.
"""

import numpy as np

from tidemend.quality.limits import CLEAR, PLAIN, quiet_deviation, rare_size
from tidemend.quality.series import Series
from tidemend.quality.timing import LEAST_TIDE_M, TIDAL_DAY, high_pass
from tidemend.records.arrays import Array
from tidemend.records.events import Event
from tidemend.records.flags import Check
from tidemend.records.hours import HOURS_PER_DAY, HOURS_PER_MONTH, HOURS_PER_WEEK, HOURS_PER_YEAR
from tidemend.records.spans import best_span, grown
from tidemend.records.statistics import coarse_median, densest_half, rms, running_mean

_WINDOW_HOURS = (73, 361)  # a storm changes the tide for a day or two
_WRONG_SHARE = 0.75  # of the threshold: a span goes on while the tide is this far off


def find(series: Series, least: float) -> list[Event]:
    """Spans in which the tide is the share `least` or more off its size, or as far off in time."""
    fast, tide = (high_pass(series.on_grid(values)) for values in (series.level, series.expected))
    is_sound, size = series.on_grid(series.is_sound) == 1, np.sqrt(np.abs(running_mean(tide**2, TIDAL_DAY)))
    if not (size[is_sound] > LEAST_TIDE_M).any():
        return []
    # The tide was fitted to the wrong days too, so its right size is that of most days, and not 1.
    typical = densest_half(coarse_median(_gain(fast, tide)[is_sound], min(_WINDOW_HOURS[-1], is_sound.sum())))
    if not typical > 0:
        return []
    slow = running_mean(series.on_grid(series.level), TIDAL_DAY)
    usual = typical * _by_the_river(_gain(fast, typical * tide), np.where(is_sound, slow, np.nan), slow)
    tide, size = usual * tide, usual * size
    slope = usual * high_pass(series.on_grid(np.gradient(series.expected, series.hours)))
    slope *= rms(tide) / rms(slope)

    events = []
    for pattern in (tide, slope):  # a change of size has the shape of the tide, and one of time that of its slope
        share = _gain(fast - tide, pattern)
        direction = _far_off(share, size, is_sound, least)
        for sign in {1, -1} & set(direction):
            is_off = sign * share >= _WRONG_SHARE * least
            for at in grown((direction == sign) & is_off, is_off, TIDAL_DAY):
                if not _recurs(at, sign * share >= least / 2, np.isfinite(share)):
                    events += _judge(series, _ends(at, fast - tide, pattern), fast, tide, least)
    return events


def _far_off(share: Array, size: Array, is_sound: Array, least: float) -> Array:
    """1 or −1 where the tide is off by a `share` of its `size` that is beyond the station's experience; else 0."""
    # A long fault must not raise its own limit.
    lasting = np.abs(coarse_median(share, _WINDOW_HOURS[-1]))
    is_usual = is_sound & ~(lasting >= max(least, CLEAR * quiet_deviation(lasting)))
    direction = np.zeros(len(share))
    for width in _WINDOW_HOURS:
        metres, shares = coarse_median(share * size, width), coarse_median(share, width)
        limit = max(LEAST_TIDE_M, rare_size(metres[is_usual], width))
        if rms(size) > limit:  # where the weather can hide the whole tide, it can also pass for a larger one
            direction += np.sign(np.nan_to_num(shares)) * (np.abs(metres) >= limit) * (np.abs(shares) >= least)
    # The newest hours cannot fill those windows, so a day of a plainly wrong tide is enough there.
    is_plain = (np.abs(share) >= 2 * least) & (np.abs(share * size) >= rare_size((share * size)[is_usual], 1))
    direction[-2 * TIDAL_DAY :] += np.sign(np.nan_to_num(share * is_plain))[-2 * TIDAL_DAY :]
    return np.sign(direction)


def _gain(fast: Array, pattern: Array) -> Array:
    """For each hour that has a value: the regression on the `pattern` over the tidal day around it."""
    known = fast * pattern * 0
    return known + running_mean(fast * pattern, TIDAL_DAY) / (running_mean(known + pattern**2, TIDAL_DAY) + 1e-9)


def _by_the_river(gain: Array, sound_level: Array, level: Array) -> Array:
    """The factor on the tide that the mean `level` explains. Changes from week to week show it, and no fault does."""
    logarithm = np.log(np.maximum(gain, 1 / 10))
    change, rise = (each[HOURS_PER_WEEK:] - each[:-HOURS_PER_WEEK] for each in (logarithm, sound_level))
    known = np.isfinite(change + rise)
    if known.sum() < HOURS_PER_MONTH or not np.corrcoef(change[known], rise[known])[0, 1] < -1 / 3:
        return np.ones(len(gain))
    factor = np.exp(change[known] @ rise[known] / (rise[known] @ rise[known]) * (level - np.nanmedian(sound_level)))
    return factor * np.nanmedian(gain / factor)


def _ends(at: Array, misfit: Array, pattern: Array) -> slice:
    """The running means blur them, so they are put where the change of the tide explains most."""
    change = np.nansum(misfit[at] * pattern[at]) / np.nansum(pattern[at] ** 2) * pattern
    around = slice(max(0, at[0] - TIDAL_DAY), at[-1] + TIDAL_DAY)
    first, stop = best_span((misfit**2 - (misfit - change) ** 2)[around])
    return slice(around.start + first, around.start + stop)


def _recurs(at: Array, is_off: Array, is_known: Array) -> bool:
    """Whether the same days are off in most of the other years, as far as there are any."""
    years = len(is_off) // HOURS_PER_YEAR + 1
    others = (at[::HOURS_PER_DAY] + HOURS_PER_YEAR * np.arange(-years, years + 1)[:, None]).ravel()
    others = others[(others >= 0) & (others < len(is_off)) & ((others < at[0]) | (others > at[-1]))]
    others = others[is_known[others]]
    is_seasonal = at[-1] - at[0] < HOURS_PER_YEAR and len(others) >= len(at) / HOURS_PER_DAY / 2
    return bool(is_seasonal and is_off[others].mean() > 2 / 3)


def _judge(series: Series, span: slice, fast: Array, tide: Array, least: float) -> list[Event]:
    fast, tide = fast[span], tide[span]
    first, stop = np.searchsorted(series.hours, series.grid[0] + np.array([span.start, span.stop]))
    hours, is_new = span.stop - span.start, span.stop > len(series.grid) - TIDAL_DAY / 2
    if stop - first < 2 or hours <= (TIDAL_DAY / 4 if is_new else TIDAL_DAY):
        return []
    gain, misfit = float(np.nansum(fast * tide) / np.nansum(tide**2)), rms(fast - tide)
    anomaly = series.anomaly(HOURS_PER_YEAR // 2)
    raised = float(np.mean(anomaly[first:stop]))
    # A flood raises the level by the amplitude that it takes from the tide, or more. Low water does the opposite.
    # Either must last as long as the change of the tide does, so most of the days must show it.
    on_most_days = np.nanquantile(np.sign(1 - gain) * running_mean(series.on_grid(anomaly), TIDAL_DAY)[span], 1 / 4)
    if (abs(raised) if abs(gain - 1) < least else on_most_days) >= np.sqrt(2) * misfit:
        return []

    if hours < _WINDOW_HOURS[0] and not is_new and rms(fast) > np.sqrt(2) * rms(tide):
        return []  # no blockage or clock adds so much movement, and a storm does

    is_only_its_size = rms(fast - gain * tide) <= misfit / np.sqrt(2) and gain >= -least
    if not is_only_its_size:
        if rms(tide) < max(PLAIN * LEAST_TIDE_M, rms(fast) / 2):  # the weather hides the tide's time
            return []
        evidence = f"It departs from the predicted tide by {misfit:.2f} m. The stamps or the dates may be wrong."
        return [series.event(first, stop - 1, Check.EXTREME, "a tide that comes at the wrong time", evidence)]

    bits = Check.FAILURE
    evidence = f"The tide has {abs(gain):.0%} of its usual range, and the level is {raised:+.2f} m from its usual."
    if gain < 1 and raised >= misfit / 2:
        bits, evidence = Check.EXTREME, f"{evidence} A flood may do that."
    elif gain < 1 and hours < _WINDOW_HOURS[0] and (is_new or gain > 1 - 2 * least):
        bits = Check.EXTREME  # a storm takes a little of the tide for a day or two
    elif gain > 1 and hours < _WINDOW_HOURS[-1] / 2:
        bits = Check.EXTREME  # where the tide is small, a storm's seiches add to it for days
    return [series.event(first, stop - 1, bits, "a tide of the wrong size", evidence)]
