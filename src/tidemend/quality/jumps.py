"""Measure how far each reading jumps from the one before it, and what the sea around it could do."""

from dataclasses import dataclass

import numpy as np
from scipy.ndimage import maximum_filter1d, median_filter

from tidemend.quality.limits import FAR, FEW, quiet_value
from tidemend.quality.series import Series
from tidemend.records.arrays import Array

_SIDE_READINGS = 41  # on each side of a change: they show how rough the sea is there
_SLOPE_ERROR = 0.2  # as a share of the slope
_DEVIATIONS_PER_NEAREST = 3.3  # between white noise's 3.9 and a random walk's 2.4


@dataclass(frozen=True)
class Jumps:
    """In metres. `unsloped` has an element for each reading, and the others for each change from one to the next."""

    unsloped: Array  # the residual less what its slopes explain
    change: Array  # of the residual
    deviation: Array  # of the changes around it
    limit: Array  # a larger change is a jump
    is_gap: Array

    @property
    def size(self) -> Array:
        return np.diff(self.unsloped)

    def stands_alone(self, reach: int) -> Array:
        """Which changes are jumps, and twice as large as any of so many on each side."""
        size = np.abs(self.change)
        before = maximum_filter1d(np.r_[0, size[:-1]], reach, origin=(reach - 1) // 2)
        after = maximum_filter1d(np.r_[size[1:], 0], reach, origin=-(reach // 2))
        return (np.abs(self.size) > self.limit) & (size > 2 * np.maximum(before, after)) & ~self.is_gap


def measure_jumps(series: Series, least: float) -> Jumps:
    """`least` is the smallest jump between hourly readings. Between denser ones the sea moves less, so it is less.

    The sea's slopes and roughness are taken from the readings that the series holds to be sound.
    """
    apart, sound = np.diff(series.hours), series.part(series.is_sound)
    usual_apart = median_filter(apart, _SIDE_READINGS, mode="mirror")
    sloped, deviation = sound.measured(_the_seas_own)
    unsloped = series.residual - np.interp(series.hours, sound.hours, np.r_[0, np.cumsum(sloped)])
    deviation = np.interp(series.hours[1:], sound.hours[1:], deviation) * np.maximum(apart / usual_apart, 1) ** (1 / 4)
    limit = np.maximum(least * np.minimum(usual_apart, 1) ** (1 / 5), FAR * deviation)
    is_gap = apart > np.maximum(FEW, 2 * usual_apart)
    return Jumps(unsloped, np.diff(series.residual), deviation, limit, is_gap)


def _the_seas_own(series: Series) -> tuple[Array, Array]:
    """For each change: the metres of it that a slope explains, and the deviation of what is left."""
    apart, residual = np.diff(series.hours), series.residual
    sloped = _slopes(series) * np.minimum(apart, 2 * median_filter(apart, _SIDE_READINGS, mode="mirror"))
    level_roughness, sloped_roughness = _roughness(residual), _roughness(residual - np.r_[0, np.cumsum(sloped)])
    sloped *= sloped_roughness < (1 - _SLOPE_ERROR) * level_roughness  # a slope counts only where it explains much
    deviation = _rougher_side(np.minimum(level_roughness, sloped_roughness))
    # If nearly all changes are large, they are this series' way: a tide that sparse readings alias does that.
    deviation = np.maximum(deviation, 2 * quiet_value(np.abs(np.diff(residual) - sloped)))
    return sloped, np.hypot(deviation, _SLOPE_ERROR * sloped)


def _slopes(series: Series) -> Array:
    """At each change, in metres an hour. They span two changes, so readings that flip between two levels give none."""
    hours, residual = series.hours, series.residual
    slopes = (residual[2:] - residual[:-2]) / (hours[2:] - hours[:-2])
    slope = median_filter(np.r_[slopes[:1], slopes], 2 * FEW + 1, mode="mirror")  # one that lasts is the sea's
    return (slope + np.r_[slope[1:], slope[-1]]) / 2


def _roughness(values: Array) -> Array:
    """The deviation of the changes around each.

    Each value is compared with the nearest of the three before it, which is a sound one even if half of all are wrong.
    """
    padded = np.pad(values, (FEW - 1, 0), mode="edge")
    nearest = np.min([np.abs(values[1:] - padded[lag : lag + len(values) - 1]) for lag in range(FEW)], axis=0)
    return _DEVIATIONS_PER_NEAREST * median_filter(nearest, _SIDE_READINGS, mode="mirror")


def _rougher_side(roughness: Array) -> Array:
    """That before or after each change, or the usual if that is larger. A tsunami begins in a calm sea."""
    half = _SIDE_READINGS // 2
    padded = np.pad(roughness, half, mode="edge")
    return np.maximum(np.maximum(padded[: -2 * half], padded[2 * half :]), np.median(roughness))
