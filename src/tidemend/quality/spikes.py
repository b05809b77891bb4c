"""Find spikes and sudden jumps. Each hour is compared with the sea around it, so that surges stay."""

import numpy as np
from scipy.ndimage import median_filter

from tidemend.records.arrays import Array
from tidemend.records.flags import Check
from tidemend.records.hours import HOURS_PER_DAY
from tidemend.records.statistics import local_deviation, robust_deviation

_LEAST_READINGS = HOURS_PER_DAY  # to know the sea's roughness
_JUMP_DEVIATIONS = 7  # of the change from one reading to the next: every hour of decades is a candidate
_PEAKED_SHARE = 0.25  # a rise has a surge's shape if its readings differ, or both its shoulders rise, by this share
_ROUGHNESS_READINGS = 13  # a tide's worth
_MEMORY_HOURS = 6  # the residual wanders with the root of the time between readings, up to about this
_FARTHEST_NEIGHBOUR_HOURS = 13  # across a longer gap any change is possible
_WIDEST_SPIKE = 3  # readings
_BACKGROUND_READINGS = 241  # ten days: longer than a surge, and shorter than a season
_LEAST_DEVIATION_M = 0.01
_SURGE_DEVIATIONS = 4  # the anomaly from which the sea counts as being in a surge
# No surge peaks above the readings beside it by so many times their residual, and so many metres more.
_CROWN_FACTOR, _CROWN_M = 3, 1
_WILD_JUMPS = 2  # the size, in limits, that shows a spike beside a gap
# With over this share of readings more than an hour apart, a record is sparse. There a spike is a lone anomaly: large
# itself, while the readings on both sides of it are calm.
_SPARSE_SHARE, _LONE_DEVIATIONS, _CALM_DEVIATIONS = 0.3, 7, 2


class _Sea:
    """The readings of a residual, and the changes from each to the next."""

    def __init__(self, residual: Array, least_jump: float) -> None:
        self.least_jump = least_jump
        self.index = np.flatnonzero(np.isfinite(residual))
        self.values = residual[self.index]
        self.spacing = np.diff(self.index)
        self.change = np.diff(self.values)
        self.limit = self._jump_limit()
        self.is_jump = np.abs(self.change) > self.limit
        background = median_filter(self.values, _BACKGROUND_READINGS, mode="mirror")
        self.anomaly = (self.values - background) / (robust_deviation(self.values) + _LEAST_DEVIATION_M)

    def _jump_limit(self) -> Array:
        wander = np.sqrt(np.minimum(self.spacing, _MEMORY_HOURS))
        roughness = local_deviation(self.change / wander, _ROUGHNESS_READINGS)
        limit = np.maximum(self.least_jump, _JUMP_DEVIATIONS * roughness) * wander
        return np.where(self.spacing <= _FARTHEST_NEIGHBOUR_HOURS, limit, np.inf)


def find_spikes(residual: Array, *, least: float) -> dict[Check, Array]:
    """Masks of the spikes, and of the hours that follow any other jump of `least` metres, in an hourly `residual`."""
    spike, sudden = np.zeros(len(residual), bool), np.zeros(len(residual), bool)
    if np.isfinite(residual).sum() >= _LEAST_READINGS:
        sea = _Sea(residual, least)
        is_spike = _out_and_back(sea) | _beside_a_gap(sea) | _among_sparse_readings(sea)
        spike[sea.index] = is_spike
        sudden[sea.index[1:]] = sea.is_jump & ~is_spike[1:] & ~is_spike[:-1]
    return {Check.SPIKE: spike, Check.RATE_OF_CHANGE: sudden}


def _out_and_back(sea: _Sea) -> Array:
    """A few readings that jump out and back are a spike, unless they crown a surge or have the shape of one."""
    spike = np.zeros(len(sea.values), bool)
    for width in range(1, _WIDEST_SPIKE + 1):
        reverses = sea.is_jump[:-width] & sea.is_jump[width:] & (sea.change[:-width] * sea.change[width:] < 0)
        for first in np.flatnonzero(reverses) + 1:
            inside, sides = slice(first, first + width), [first - 1, first + width]
            direction = np.sign(sea.change[first - 1])
            heights = (sea.values[inside] - sea.values[sides].mean()) * direction
            excess = heights.min()
            # The rises to the readings on its two sides, from those beyond them.
            shoulders = sea.values[sides] - sea.values.take([first - 2, first + width + 1], mode="clip")
            if direction > 0 and max(np.ptp(heights), shoulders.min()) > _PEAKED_SHARE * heights.max():
                continue
            returns = np.ptp(sea.values[sides]) < excess and not spike[first - 1 : first + width + 1].any()
            on_a_surge = (sea.anomaly[sides] * direction).min() > _SURGE_DEVIATIONS
            beyond_any_surge = excess > _CROWN_FACTOR * np.abs(sea.values[sides]).max() + _CROWN_M
            spike[inside] |= returns and (not on_a_surge or beyond_any_surge)
    return spike


def _beside_a_gap(sea: _Sea) -> Array:
    """Beside a gap there is no way back, and a gauge's first or last reading is often wild.

    Only a fall is a spike there. A rise may be the surge that stopped the gauge, and is left to `failures/`.
    """
    gap = np.r_[True, np.isinf(sea.limit), True]
    wild = np.r_[False, np.abs(sea.change) > _WILD_JUMPS * sea.limit, False]
    calm = np.r_[False, np.abs(sea.anomaly) < _SURGE_DEVIATIONS, False]
    first_after_gap = gap[:-1] & wild[1:] & calm[2:]
    last_before_gap = gap[1:] & wild[:-1] & calm[:-2]
    return (first_after_gap | last_before_gap) & (sea.anomaly <= -_SURGE_DEVIATIONS)


def _among_sparse_readings(sea: _Sea) -> Array:
    """Between sparse readings any jump is possible, so there a reading is judged against the residual's own range."""
    if np.mean(sea.spacing > 1) <= _SPARSE_SHARE:
        return np.zeros(len(sea.values), bool)
    apart = np.r_[False, np.maximum(sea.spacing[:-1], sea.spacing[1:]) > 1, False]
    calm = np.r_[False, np.abs(sea.anomaly) < _CALM_DEVIATIONS, False]
    is_large = (np.abs(sea.anomaly) > _LONE_DEVIATIONS) & (np.abs(sea.values - np.median(sea.values)) > sea.least_jump)
    return apart & is_large & calm[:-2] & calm[2:]
