"""Linear wave theory, and the statistics of a sea."""

from dataclasses import dataclass

import numpy as np
from scipy.signal import periodogram, welch

from tidemend.records.arrays import Array

GRAVITY = 9.81
_BAND = (0.025, 0.975)  # of the energy: the waves that count for travel times
_NEWTON_STEPS = 6  # they reach full precision from the first guess
_DEEP_WATER_KH = 25  # beyond it the bottom has no effect, and sinh would overflow
_PEAK_POWER = 4  # Young's
_LEAST_SEGMENT_STEPS, _LEAST_SEGMENTS = 256, 24  # of Welch's estimate


def wavenumber(frequency_hz: Array, depth: float | None) -> Array:
    """k in rad/m: the root of ω² = g·k·tanh(k·h), with h in metres; deep water if the depth is not known."""
    deep = (2 * np.pi * frequency_hz) ** 2 / GRAVITY
    if depth is None:
        return deep
    k = deep / np.sqrt(np.tanh(deep * depth))
    for _ in range(_NEWTON_STEPS):
        tanh = np.tanh(k * depth)
        k = k - (k * tanh - deep) / (tanh + k * depth * (1 - tanh**2))
    return k


def group_velocity(frequency_hz: Array, depth: float | None) -> Array:
    """c_g = ω/(2k) · (1 + 2kh / sinh 2kh), in m/s."""
    k = wavenumber(frequency_hz, depth)
    twice = np.minimum(2 * k * (depth or np.inf), 2 * _DEEP_WATER_KH)
    return np.pi * frequency_hz / k * (1 + twice / np.sinh(twice))


@dataclass(frozen=True)
class SeaState:
    frequency_hz: Array
    density: Array  # frequency × probe, in m²/Hz

    @property
    def hs(self) -> Array:
        """Each probe's significant height in metres: 4·√m₀."""
        return 4 * np.sqrt(self.density.sum(axis=0) * self.frequency_hz[1])

    @property
    def tp(self) -> Array:
        """Each probe's peak period in seconds. Young's weighted peak is steadier than the highest bin."""
        weights = (self.density / (self.density.max(axis=0) + 1e-300)) ** _PEAK_POWER
        return weights.sum(axis=0) / np.maximum(self.frequency_hz @ weights, 1e-300)

    @property
    def share_above(self) -> Array:
        """The share of all probes' variance that lies above each frequency."""
        below = np.cumsum(self.density.sum(axis=1))
        return (below[-1] - below) / max(below[-1], 1e-300)

    def group_velocities(self, depth: float | None) -> tuple[float, float]:
        """The slowest and the fastest among the waves that hold 95% of the energy."""
        energy = np.cumsum(self.density.mean(axis=1)[1:])
        fastest, slowest = group_velocity(np.interp(np.array(_BAND) * energy[-1], energy, self.frequency_hz[1:]), depth)
        return float(slowest), float(fastest)


def sea_state(elevation: Array, step_s: float) -> SeaState:
    """The spectra of an `elevation` in metres, time × probe. Lost samples count as still water."""
    power_of_two = 2 ** int(np.log2(max(len(elevation) // _LEAST_SEGMENTS, 1)))
    length = min(len(elevation), max(_LEAST_SEGMENT_STEPS, power_of_two))
    return SeaState(*welch(_waves(elevation), 1 / step_s, nperseg=length, detrend=False, axis=0))


def _waves(elevation: Array) -> Array:
    return np.ma.masked_invalid(elevation).anom(axis=0).filled(0)


def median_period_s(elevation: Array, step_s: float) -> float:
    """The period that halves the usual probe's variance, whatever the sampling. NaN without two whole waves."""
    frequency_hz, density = periodogram(_waves(elevation), 1 / step_s, detrend=False, axis=0)
    below = np.cumsum(density, axis=0)
    waves_held = np.argmax(below > below[-1] / 2, axis=0)  # the nth frequency has n waves in the record
    moving = waves_held[waves_held > 0]
    if not len(moving) or np.median(moving) < 2:
        return np.nan
    return float(1 / np.median(frequency_hz[moving]))


def usual_height(elevation: Array) -> float:
    """The median of the probes' Hs, as 4 standard deviations. NaN if no probe has a reading."""
    alive = np.isfinite(elevation).any(axis=0)
    return float(4 * np.median(np.nanstd(elevation[:, alive], axis=0))) if alive.any() else np.nan


def predictable_until_s(positions: Array, x: Array, fastest: float) -> Array:
    """The lead until waves that the first probe has not seen reach `x` (metres), at `fastest` m/s."""
    return np.maximum(x - positions.min(), 0) / fastest
