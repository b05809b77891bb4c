"""Learn on hidden gaps how far to trust each LSTM, and how wide the intervals must be."""

import numpy as np

from tidemend.catalog.settings import SCENARIOS
from tidemend.fill.model import GAP_CLASS_HOURS, gap_class
from tidemend.fill.skill.trials import HiddenFills
from tidemend.records.arrays import Array
from tidemend.records.flags import Route
from tidemend.records.hours import HOURS_PER_WEEK
from tidemend.records.statistics import Z95

_INDEPENDENT_HOURS = 2 * HOURS_PER_WEEK  # errors this far apart in one gap come from different weather
_LEAST_EPISODES = 6  # fewer cannot show that a help is beyond chance
_CAUTION = 2  # standard errors within which a weight counts as 0
_PRIOR_EPISODES = 20  # how much evidence the normal distribution's factor counts for
_LEAST_FACTOR = 1.8  # hidden gaps that happened to miss the storms must not narrow the intervals much
_COVERAGE = 0.95


def _episodes(at: Array) -> Array:
    """Number the hours at those indices by stretches that are nearly independent. An hour may come several times."""
    return np.unique(at // _INDEPENDENT_HOURS, return_inverse=True)[1]


def can_show_help(at: Array) -> bool:
    """Whether the hours with those indices are enough for a correction in them to earn any weight."""
    return len(np.unique(_episodes(at))) >= _LEAST_EPISODES


def lstm_weights(tried: HiddenFills) -> Array:
    """The `lstm_weight` of each scenario."""
    weights = []
    for scenario in SCENARIOS:
        own = tried.where(tried.parts.routes == Route.of_scenario(scenario))
        error, spread = own.hours["truth"].to_numpy() - own.parts.gaussian, own.parts.spread
        weights.append(lstm_weight(own.hours["index"].to_numpy(), error / spread, own.parts.correction / spread))
    return np.array(weights)


def lstm_weight(at: Array, error: Array, correction: Array) -> float:
    """The least-squares weight of a `correction`, between 0 and 1, and 0 unless its help is beyond chance.

    `error` is the Gaussian estimate's at the hours with the indices `at`. Both it and the correction are in spreads.
    """
    episodes = _episodes(at)
    gain, size = np.bincount(episodes, error * correction), np.bincount(episodes, correction**2)
    if not can_show_help(at) or gain.sum() <= 0:
        return 0.0
    weight = gain.sum() / size.sum()
    variance = ((gain - weight * size) ** 2).sum() / size.sum() ** 2 * len(gain) / (len(gain) - 1)
    return float(np.clip(weight - _CAUTION**2 * variance / weight, 0, 1))


def interval_factors(tried: HiddenFills, lstm_weights: Array) -> Array:
    """Two rows of `_factors`: from the hours with less than half of the guides' help, and from the others."""
    at, error = tried.hours["index"].to_numpy(), tried.errors(lstm_weights) / tried.parts.spread
    is_guided = tried.parts.guidance >= 1 / 2
    return np.array([_factors(at[some], error[some], tried.parts.lengths[some]) for some in (~is_guided, is_guided)])


def _factors(at: Array, error: Array, lengths: Array) -> Array:
    """For each gap class, the spreads that hold 95% of the errors; near 1.96 where few gaps show it.

    `error` is in spreads at the hours with the indices `at`, and `lengths` are those of their gaps.
    """
    factors = np.full(len(GAP_CLASS_HOURS) + 1, Z95)
    classes = gap_class(lengths)
    for number in range(len(factors)):
        chosen = classes == number
        # Longer gaps are no easier than shorter ones, so a class with little evidence leans on the one before.
        prior = max(Z95, factors[number - 1]) if number else Z95
        distinct = np.unique(at[chosen])
        count = ((np.diff(distinct, prepend=-2) > 1) | (distinct % _INDEPENDENT_HOURS == 0)).sum()
        seen = np.quantile(np.abs(error[chosen]), _COVERAGE) if count else prior
        factors[number] = (count * seen + _PRIOR_EPISODES * prior) / (count + _PRIOR_EPISODES)
    return np.maximum(factors, _LEAST_FACTOR)
