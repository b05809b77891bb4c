"""Synthetic sea levels and waves with a known truth, for the demo, the tests and the benchmarks."""

from dataclasses import dataclass

import numpy as np
import pandas as pd
from scipy.signal import lfilter

from tidemend.records.arrays import Array
from tidemend.records.hours import HOURS_PER_YEAR, to_times
from tidemend.tides.fit import Tide
from tidemend.waves.theory import wavenumber

_CONSTITUENTS = {  # amplitude in metres, Greenwich phase in degrees
    "M2": (0.72, 155), "S2": (0.24, 190), "N2": (0.15, 148), "K2": (0.07, 187), "K1": (0.13, 25), "P1": (0.04, 22),
    "O1": (0.05, 340), "M4": (0.04, 250), "MS4": (0.02, 300), "SA": (0.06, 290), "SSA": (0.03, 60),
}  # fmt: skip


def tide(latitude: float = 4.0) -> Tide:
    coefficients = [amplitude * np.exp(-1j * np.radians(phase)) for amplitude, phase in _CONSTITUENTS.values()]
    return Tide(latitude, 1.6, tuple(_CONSTITUENTS), np.array(coefficients))


def _red(count: int, memory_hours: float, rng: np.random.Generator) -> Array:
    """Smooth hourly noise with a deviation of 1."""
    keep = np.exp(-1 / memory_hours)
    series = lfilter([1], [1, -2 * keep, keep**2], rng.standard_normal(count + 5000))[5000:]
    return series / np.sqrt((1 + keep**2) / (1 - keep**2) ** 3)


def weather(count: int, rng: np.random.Generator) -> Array:
    """An hourly residual of about 8 cm: storms that last days, on swings that last months."""
    return 0.06 * _red(count, 20, rng) + 0.045 * _red(count, 400, rng) + 0.012 * _red(count, 1.5, rng)


@dataclass(frozen=True)
class Estuary:
    """Hourly series. Levels are in metres."""

    level: Array
    outside: list[Array]  # the levels along the coast
    drivers: pd.DataFrame  # in hPa, m/s and m³/s, on times


def estuary(hours: Array, *, neighbours: int = 1, seed: int = 0) -> Estuary:
    """A harbour that the air and a river raise, and whose low waters the river's floods hold up."""
    rng, count = np.random.default_rng(seed), len(hours)
    pressure = 1012 + 5 * _red(count, 25, rng)
    wind = 2 + 4 * (_red(count, 10, rng) + 1j * _red(count, 10, rng))
    flow = 400 * np.exp(0.5 * np.sin(2 * np.pi * hours / HOURS_PER_YEAR) + 0.55 * _red(count, 120, rng))
    shelf = 0.01 * (1012 - pressure) + 0.5 * weather(count, rng)
    wind_setup = 0.0015 * np.roll(wind * np.abs(wind), 3).real
    outside = [
        tide().delayed(-20 * n).predict(hours) + np.roll(shelf, -n) + 0.3 * weather(count, rng)
        for n in range(1, neighbours + 1)
    ]
    astronomical, stage = tide().predict(hours), 0.008 * np.sqrt(flow)
    held_up = np.tanh(flow / 2500) * np.maximum(tide().mean - astronomical, 0) / 2
    level = astronomical + shelf + wind_setup + stage + held_up + 0.15 * weather(count, rng)
    columns = {"pressure": pressure, "wind_east": wind.real, "wind_north": wind.imag, "discharge": flow}
    return Estuary(level, outside, pd.DataFrame(columns, pd.Index(to_times(hours), name="time")))


def sea_level(hours: Array, *, seed: int = 0, latitude: float = 4.0) -> Array:
    return tide(latitude).predict(hours) + weather(len(hours), np.random.default_rng(seed))


def sea(
    seconds: Array, positions: Array, *, hs: float = 3.0, tp: float = 9.0, depth: float = 300.0, seed: int = 0
) -> Array:
    """Time × probe: linear long-crested waves with a JONSWAP spectrum, running towards larger x."""
    rng = np.random.default_rng(seed)
    relative = np.sort(rng.uniform(0.6, 2.4, 1500))  # to the peak frequency
    peak = 2.0 ** np.exp(-((relative - 1) ** 2) / (2 * np.where(relative < 1, 0.07, 0.09) ** 2))
    energy = relative**-5 * np.exp(-1.25 * relative**-4) * peak
    amplitude = hs / 4 * np.sqrt(2 * energy / energy.sum()) * np.exp(2j * np.pi * rng.random(len(energy)))
    at_probes = amplitude[:, None] * np.exp(-1j * np.outer(wavenumber(relative / tp, depth), positions))
    chunks = np.array_split(seconds, len(seconds) // 2000 + 1)
    return np.concatenate([(np.exp(2j * np.pi * np.outer(chunk, relative / tp)) @ at_probes).real for chunk in chunks])
