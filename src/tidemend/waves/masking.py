"""Failing probes, simulated. Elevations are time × probe, and a lost sample is NaN."""

import numpy as np

from tidemend.records.arrays import Array

WINDOWS_S = (25, 250)  # the paper's short and long losses
_WHOLE_SHARE = 0.5  # of the histories in training
_MOST_LOST_SHARE = 0.85  # a little beyond the study's worst


def lose_windows(elevation: Array, rho: float, window_steps: int, rng: np.random.Generator) -> Array:
    """Lose each probe's samples in consecutive windows, each with probability ρ."""
    offset = int(rng.integers(window_steps))
    lost = rng.random(((len(elevation) + offset) // window_steps + 1, elevation.shape[1])) < rho
    return np.where(lost[(np.arange(len(elevation)) + offset) // window_steps], np.nan, elevation)


def degrade(history: Array, step_s: float, rng: np.random.Generator) -> Array:
    """A history as training and validation meet it: whole, or with a random share lost."""
    if rng.random() < _WHOLE_SHARE:
        return history
    return lose_windows(history, rng.uniform(0, _MOST_LOST_SHARE), max(1, round(rng.choice(WINDOWS_S) / step_s)), rng)


def take_offline(elevation: Array, probes: Array) -> Array:
    """Lose every sample of the probes with those indices."""
    return np.where(np.isin(np.arange(elevation.shape[1]), probes), np.nan, elevation)


def shift(elevation: Array, probes: Array, steps: int) -> Array:
    """Delay some probes, as their drifting down the waves would."""
    source = np.arange(len(elevation)) - steps
    moved = np.where(
        ((source >= 0) & (source < len(elevation)))[:, None], elevation[source.clip(0, len(elevation) - 1)], np.nan
    )
    return np.where(np.isin(np.arange(elevation.shape[1]), probes), moved, elevation)
