"""Learn on hidden gaps how far to trust each LSTM, and how wide the intervals must be."""

import numpy as np

from tidemend.series import Z95, Array

LENGTH_CLASSES = np.array([1, 5, 24, 168, 720])  # the longest gap of each class but the last
_PRIOR_GAPS = 20
_LEAST_FACTOR = 1.8  # hidden gaps that happened to miss the storms must not narrow the intervals much


def length_class(lengths: Array) -> Array:
    return np.searchsorted(LENGTH_CLASSES, lengths)


def _episodes(at: Array, hours: int) -> Array:
    """Number the hours `at` by stretches that are nearly independent: a gap, or `hours` of a long one."""
    return np.cumsum((np.diff(at, prepend=-2) > 1) | (at % hours == 0)) - 1


def lstm_weight(at: Array, error: Array, correction: Array) -> float:
    """The least-squares weight of a correction, between 0 and 1, and 0 unless its help is beyond chance.

    `error` is the Gaussian estimate's at the hours `at`. Both it and the correction are in spreads.
    """
    episodes = _episodes(at, 336)
    gain, size = np.bincount(episodes, error * correction), np.bincount(episodes, correction**2)
    if len(gain) < 6 or gain.sum() <= 0:
        return 0.0
    weight = gain.sum() / size.sum()
    variance = ((gain - weight * size) ** 2).sum() / size.sum() ** 2 * len(gain) / (len(gain) - 1)
    return float(np.clip(weight - 4 * variance / weight, 0, 1))


def interval_factors(at: Array, error: Array, lengths: Array) -> Array:
    """For each class of gap length, the spreads that hold 95% of the errors; near 1.96 where few gaps show it."""
    factors = np.full(len(LENGTH_CLASSES) + 1, Z95)
    classes = length_class(lengths)
    for number in range(len(factors)):
        chosen = classes == number
        # Longer gaps are no easier than shorter ones, so a class with little evidence leans on the one before.
        prior = max(Z95, factors[number - 1]) if number else Z95
        count = _episodes(at[chosen], 336)[-1] + 1 if chosen.any() else 0
        seen = np.quantile(np.abs(error[chosen]), 0.95) if count else prior
        factors[number] = (count * seen + _PRIOR_GAPS * prior) / (count + _PRIOR_GAPS)
    return np.maximum(factors, _LEAST_FACTOR)
