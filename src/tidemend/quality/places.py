"""Measure the step that a series shows between each value and the next.

The sea moves by as much as a step, but not both abruptly and for good. So the means before and after each value are
compared over windows from one value to two months, and those differences are combined with the weights that make the
result most precise in this series. Across a gap only the longer windows say anything, and near an end only those that
have had time to fill. Each such kind of place gets its weights and its limit from the whole series.

It serves a station's residual, the lag of its tide, and its differences from other sensors and from neighbours.
"""

from dataclasses import dataclass

import numpy as np
from scipy.linalg import solve_toeplitz
from scipy.ndimage import uniform_filter1d

from tidemend.quality.limits import CLEAR, FEW, PLAIN, rare_size
from tidemend.records.arrays import Array
from tidemend.records.hours import HOURS_PER_DAY, HOURS_PER_MONTH, HOURS_PER_WEEK, HOURS_PER_YEAR
from tidemend.records.spans import nearest_index
from tidemend.records.statistics import robust_deviation, typical_size

WINDOW_HOURS = (1, 3, 12, 25, 100, 360, 1440)
_FILLED_SHARE = 0.3  # of a window, or of a month, must lie within the series
_SAMPLES = 20_000  # places at which the usual differences are measured
_RIDGE = 0.02  # it keeps windows that nearly repeat each other from the weights
_CALMEST = 0.6  # the least share of the usual deviation that a calm sea is credited with
_CLAIMED_SHARE = 0.98  # of all places must show a step of the size that is claimed
_MARGIN = 1.3  # on that size, since a step also disturbs the tide and the limits that it is judged by


@dataclass(frozen=True)
class Reach:
    """The metres that a step needs in order to be found. NaN if none can be, or if there is no such place."""

    unbroken: float = np.nan
    across_outages: float = np.nan


@dataclass(frozen=True)
class Places:
    """What a series shows between each value and the next. Sizes are in metres."""

    size: Array
    deviation: Array  # that the size has by chance; infinite where nothing can be measured
    limit: Array  # for the size
    misfit: Array  # by how much a window shows another size, beyond its own chance
    lasting: Array  # what the longest window shows
    lasting_deviation: Array  # 0 where nothing can confirm it

    def excess(self, least: float, planted: float = 0.0) -> Array:
        """How many times its limit each step has, if one of `planted` metres is added to it. 0 if it is no step."""
        size = np.abs(self.size + planted)
        # A front can move the level as abruptly, but not for good. So the less is seen to last, the more is needed.
        lasting = np.clip(np.sign(self.size + planted) * (self.lasting + planted), 1e-9, size + 1e-9)
        unconfirmed = np.maximum(1 - lasting / (CLEAR * self.lasting_deviation + 1e-12), 0)
        limit = np.maximum(self.limit, 1e-9) * (1 + 2 * unconfirmed)
        return size / limit * ((size >= 2 * self.misfit) & (size >= least))

    def part(self, chosen: Array) -> "Places":
        return Places(**{name: values[chosen] for name, values in vars(self).items()})


def reach_of(places: Places, apart: Array, least: float) -> Reach:
    """By adding steps of growing size, up and down, all over the series. `apart` is the hours that each place spans."""

    def smallest(chosen: Array) -> float:
        at = np.flatnonzero(chosen & np.isfinite(places.deviation))
        some = places.part(at[:: len(at) // _SAMPLES + 1])
        size = least
        while len(at) and np.mean([some.excess(least, sign * size) >= 1 for sign in (1, -1)]) < _CLAIMED_SHARE:
            size *= 1.05
        return size * _MARGIN if len(at) else np.nan

    is_outage = apart > max(HOURS_PER_DAY / 4, 2 * np.median(apart))
    return Reach(smallest(~is_outage), smallest(is_outage))


def measure_places(hours: Array, values: Array, blur: Array) -> Places:
    """For `values` without NaN at whole `hours`. Where there is `blur`, one value on each side is passed over."""
    count, spacing = len(values), np.median(np.diff(hours))
    widths = np.unique(np.ceil(np.array(WINDOW_HOURS) / spacing).astype(int))
    widths, year = widths[widths <= count / 3], np.array([int(HOURS_PER_YEAR / spacing)])
    ends, starts = (np.arange(1, count) - blur).clip(1), (np.arange(1, count) + blur).clip(max=count - 1)
    needed = _FILLED_SHARE * np.minimum(widths, HOURS_PER_MONTH / spacing)
    filled = np.searchsorted(needed, np.minimum(ends, count - starts), side="right")
    apart = hours[starts] - hours[ends - 1]
    kinds = np.ceil(np.log2(apart / spacing)).clip(0) * (len(widths) + 1) + filled

    series, (roughness, season) = _Series(hours, values), _roughness(values)
    places = Places(*np.repeat([[0], [np.inf], [np.inf], [0], [0], [0]], count - 1, axis=1))
    for chosen in (np.flatnonzero(kinds == kind) for kind in np.unique(kinds)):
        gap, usable = float(np.median(apart[chosen])), widths[: filled[chosen[0]]]
        if len(usable) < FEW:
            continue
        usable = usable[np.minimum(gap / spacing / 4, usable[-2]) <= usable]
        is_clear = np.ones(count, bool)
        is_outage = gap >= max(HOURS_PER_DAY, (FEW + 2) * spacing)
        if is_outage:
            usable, is_clear = _away_from(chosen, usable, count)
        seen = series.differences(ends[chosen], starts[chosen], usable, is_unbroken=gap <= spacing)
        anywhere, usual = series.usual_differences(gap, usable, is_unbroken=gap <= spacing)
        anywhere, usual = anywhere[is_clear[anywhere]], usual[:, is_clear[anywhere]]
        if len(anywhere) < HOURS_PER_DAY:
            continue
        scales = np.array([typical_size(row) for row in usual]) + 1e-4
        weights = _best_weights(usual, scales)
        here, combined = roughness[chosen], weights @ usual / roughness[anywhere]
        places.size[chosen] = weights @ seen
        places.deviation[chosen] = here * max(typical_size(combined), 1e-3)
        # Outages are few, so a false alarm is rarer among them.
        hours_per_trial = count * spacing / len(chosen) if is_outage else gap
        places.limit[chosen] = here * rare_size(combined, min(max(gap, hours_per_trial), HOURS_PER_MONTH))
        chance = np.maximum(scales[:, None], scales[0] * here)
        places.misfit[chosen] = (np.abs(seen - weights @ seen) - PLAIN * chance).max(axis=0)
        if not is_outage:
            places.lasting[chosen], places.lasting_deviation[chosen] = (
                seen[-1],
                scales[-1] * np.maximum(here, season[chosen]),
            )
        elif count >= 3 * year[0]:  # across an outage the windows are all the evidence, so a longer one must confirm it
            places.lasting[chosen] = series.differences(ends[chosen], starts[chosen], year, is_unbroken=False)[0]
            places.lasting_deviation[chosen] = robust_deviation(
                series.usual_differences(gap, year, is_unbroken=False)[1]
            )
    return places


def _away_from(outages: Array, widths: Array, count: int) -> tuple[Array, Array]:
    """The windows to use, and the places that they may be judged by.

    In a short series a step across an outage would be much of what it is judged by. So the places near the `outages`
    are left out, and so are the longest windows if too few places would remain.
    """
    distance = np.abs(outages[nearest_index(outages, np.arange(count))] - np.arange(count))
    while widths[-1] > count / 100 and len(widths) > 2 and np.mean(distance > widths[-1]) < 1 / 2:
        widths = widths[:-1]
    is_clear = distance > widths[-1]
    return widths, is_clear | (widths[-1] <= count / 100 or is_clear.mean() < 1 / 4)


class _Series:
    def __init__(self, hours: Array, values: Array) -> None:
        self._hours, self._sums = hours, np.r_[0, np.cumsum(values)]
        self._unexpected = _unexpected_jumps(values)

    def differences(self, ends: Array, starts: Array, widths: Array, *, is_unbroken: bool) -> Array:
        """Window × place: the mean from `starts` on, less the mean up to `ends`."""
        rows = [self._mean(starts, starts + width) - self._mean(ends - width, ends) for width in widths]
        return np.array([self._unexpected[starts], *rows] if is_unbroken else rows)

    def usual_differences(self, gap: float, widths: Array, *, is_unbroken: bool) -> tuple[Array, Array]:
        """Places all over the series, and the differences there if the next `gap` hours are passed over."""
        count = len(self._hours)
        ends = np.arange(1, count, count // _SAMPLES + 1)
        starts = np.searchsorted(self._hours, self._hours[ends - 1] + gap)
        has_room = np.minimum(ends, count - starts) >= _FILLED_SHARE * widths[-1]
        ends, starts = ends[has_room], starts[has_room]
        differences = self.differences(ends, starts, widths, is_unbroken=is_unbroken)
        differences[-len(widths) :] *= 1 + 3 * widths[:, None] / count  # a short record shows too little of long swings
        return ends - 1, differences

    def _mean(self, first: Array, stop: Array) -> Array:
        first, stop = first.clip(0), stop.clip(max=len(self._hours))
        return (self._sums[stop] - self._sums[first]) / (stop - first)


def _best_weights(usual: Array, scales: Array) -> Array:
    bound = PLAIN * scales[:, None]
    covariance = np.cov(np.clip(usual, -bound, bound)) + np.diag(_RIDGE * scales**2)
    weights = np.clip(np.linalg.solve(covariance, np.ones(len(usual))), 0, None)
    return weights / weights.sum()


def _unexpected_jumps(values: Array) -> Array:
    """The size of a step before each value, if the changes are otherwise autoregressive over a day.

    That sees through a surge's slope, and through the ripple of a tide that is not quite as predicted.
    """
    changes = np.diff(values, prepend=values[0])
    ordinary = _clipped(changes)
    covariance = np.correlate(np.r_[ordinary, np.zeros(HOURS_PER_DAY + 1)], ordinary, "valid")
    covariance[0] = covariance[0] * (1 + _RIDGE) + 1e-12
    whitening = np.r_[1, -solve_toeplitz(covariance[:-1], covariance[1:])]
    kernel = np.correlate(whitening, whitening, "full") / (whitening @ whitening)
    return np.convolve(changes, kernel)[len(whitening) - 1 :][: len(changes)]


def _roughness(values: Array) -> tuple[Array, Array]:
    """How many times more than usual the series moves at each place: from value to value nearby, and in that season.

    A jump means less in a storm, and a lasting change less in a season in which the level moves from day to day.
    """
    changes, half = np.abs(np.diff(values)), HOURS_PER_DAY // 2
    # Not the change itself, nor the two beside it that a filter may have spread it over.
    around = np.abs(np.arange(-half, half + 1)) > 1
    near = np.convolve(np.pad(changes, half, mode="reflect"), around / around.sum(), "valid")
    padded = np.pad(values, half, mode="reflect")
    daily = np.abs(_clipped(padded[2 * half + 1 :] - padded[: -2 * half - 1]))
    season = np.maximum(uniform_filter1d(daily, HOURS_PER_MONTH) / (daily.mean() + 1e-9), _CALMEST)
    return np.sqrt(np.maximum(near / (_clipped(changes).mean() + 1e-9), _CALMEST) * season), season


def _clipped(changes: Array) -> Array:
    bound = rare_size(changes, HOURS_PER_WEEK)
    return np.clip(changes, -bound, bound)
