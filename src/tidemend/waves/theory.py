"""Linear wave theory, and the statistics of a sea."""

from dataclasses import dataclass

import numpy as np
from scipy.signal import welch

from tidemend.series import Array

GRAVITY = 9.81
_BAND = (0.025, 0.975)  # of the energy: the waves that count for travel times


def wavenumber(frequency_hz: Array, depth: float | None) -> Array:
    """The root of ω² = g·k·tanh(k·h); deep water if the depth is not known."""
    deep = (2 * np.pi * frequency_hz) ** 2 / GRAVITY
    if depth is None:
        return deep
    k = deep / np.sqrt(np.tanh(deep * depth))
    for _ in range(6):  # Newton's method
        tanh = np.tanh(k * depth)
        k = k - (k * tanh - deep) / (tanh + k * depth * (1 - tanh**2))
    return k


def group_velocity(frequency_hz: Array, depth: float | None) -> Array:
    """c_g = ω/(2k) · (1 + 2kh / sinh 2kh), in m/s."""
    k = wavenumber(frequency_hz, depth)
    twice = np.minimum(2 * k * (depth or np.inf), 50)
    return np.pi * frequency_hz / k * (1 + twice / np.sinh(twice))


@dataclass(frozen=True)
class SeaState:
    frequency_hz: Array
    density: Array  # frequency × probe, in m²/Hz

    @property
    def hs(self) -> Array:
        return 4 * np.sqrt(self.density.sum(axis=0) * self.frequency_hz[1])

    @property
    def tp(self) -> Array:
        """From Young's weighted peak, which is steadier than the highest bin."""
        weights = (self.density / (self.density.max(axis=0) + 1e-300)) ** 4
        return weights.sum(axis=0) / np.maximum(self.frequency_hz @ weights, 1e-300)

    def group_velocities(self, depth: float | None) -> tuple[float, float]:
        """The slowest and the fastest among the waves that hold 95% of the energy."""
        energy = np.cumsum(self.density.mean(axis=1)[1:])
        fastest, slowest = group_velocity(np.interp(np.array(_BAND) * energy[-1], energy, self.frequency_hz[1:]), depth)
        return float(slowest), float(fastest)


def sea_state(elevation: Array, step_s: float) -> SeaState:
    """`elevation` is time × probe. Lost samples count as still water."""
    length = min(len(elevation), max(256, 2 ** int(np.log2(max(len(elevation) // 24, 1)))))
    waves = np.ma.masked_invalid(elevation).anom(axis=0).filled(0)
    return SeaState(*welch(waves, 1 / step_s, nperseg=length, detrend=False, axis=0))


def predictable_until_s(positions: Array, x: Array, fastest: float) -> Array:
    """The lead up to which all waves that reach `x` had already passed the first probe."""
    return np.maximum(x - positions.min(), 0) / fastest
