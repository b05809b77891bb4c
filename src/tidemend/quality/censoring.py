"""Notice gaps that would bias a result, because they follow the tide or leave a part of every day unseen.

Hidden gaps say nothing of how well such gaps are filled. Regular gaps that still show the whole tide, such as those
between readings every three hours, bias nothing.
"""

from dataclasses import dataclass

import numpy as np

from tidemend.quality.limits import PLAIN
from tidemend.records.arrays import Array
from tidemend.records.censoring import Bias
from tidemend.records.hours import HOURS_PER_DAY, TIDAL_DAY_HOURS
from tidemend.records.spans import run_lengths, runs

_LEAST_GAPS = 20  # fewer show no pattern
_TIDE_PERCENTILES = (10, 90)  # below and above which an hour is a low or a high water
_SHARE_THAT_BIASES_MEANS = 0.03  # of all hours, missing because of the tide; fewer move a mean by millimetres
_UNSEEN_SHARE = 0.1  # of the readings that the best-observed hour or phase has
# So many unseen hours in a row of each day hide the Sun's half-daily tide, and so many confound it with the mean.
_HOURS_THAT_HIDE_TIDES, _HOURS_THAT_HIDE_MEANS = 5, 7
_PHASES = 12  # of the Moon's tide, each an hour long


@dataclass(frozen=True)
class Censoring:
    biases: Bias
    evidence: str = ""
    share_missing: float = 0.0  # while the gauge worked


def find_censoring(hours: Array, missing: Array, tide: Array, *, least: float) -> Censoring:
    """From which `hours` are `missing`, and the predicted `tide`. Shares missing must differ by `least` or more."""
    working = run_lengths(missing) <= HOURS_PER_DAY  # an outage says nothing either way
    hours, missing, tide = hours[working], missing[working], tide[working]
    if len(runs(missing)) < _LEAST_GAPS or least > 1:
        return Censoring(Bias.NONE)
    causes = [_follows_level(missing, tide, least) or _follows_phase(missing, hours), _follows_clock(missing, hours)]
    biases = Bias.NONE
    for cause in filter(None, causes):
        biases |= cause.biases
    return Censoring(biases, " ".join(cause.evidence for cause in causes if cause), float(missing.mean()))


def _follows_level(missing: Array, tide: Array, least: float) -> Censoring | None:
    low, high = np.percentile(tide, _TIDE_PERCENTILES)
    at_low, at_high = missing[tide <= low].mean(), missing[tide >= high].mean()
    standard_error = np.sqrt(missing.mean() * (1 - missing.mean()) / (len(tide) / TIDAL_DAY_HOURS))
    if abs(at_low - at_high) < least + PLAIN * standard_error:
        return None
    biases = Bias.LOW_WATERS if at_low > at_high else Bias.HIGH_WATERS
    if missing.mean() - min(at_low, at_high) >= _SHARE_THAT_BIASES_MEANS * (1 - min(at_low, at_high)):
        biases |= Bias.MEANS
    evidence = f"The gaps follow the tide: {at_low:.0%} of low waters are missing, and {at_high:.0%} of high waters."
    return Censoring(biases, evidence)


def _follows_phase(missing: Array, hours: Array) -> Censoring | None:
    """By the Moon's own phase, since a tide that is fitted to high and low waters alone cannot be trusted between."""
    phase = (hours / TIDAL_DAY_HOURS * 2 % 1 * _PHASES).astype(int)
    seen = _share_seen(missing, phase, _PHASES)
    if (seen > _UNSEEN_SHARE * seen.max()).all() or seen.max() * len(hours) / _PHASES < _LEAST_GAPS:
        return None
    evidence = "The gaps follow the tide: some of its phases are hardly ever read, as with only high and low waters."
    return Censoring(Bias.MEANS, evidence)


def _follows_clock(missing: Array, hours: Array) -> Censoring | None:
    seen = _share_seen(missing, hours % HOURS_PER_DAY, HOURS_PER_DAY)
    unseen = int(run_lengths(np.tile(seen <= _UNSEEN_SHARE * seen.max(), 2)).max())
    if unseen < _HOURS_THAT_HIDE_TIDES:
        return None
    biases = Bias.HIGH_WATERS | Bias.LOW_WATERS | (Bias.MEANS if unseen >= _HOURS_THAT_HIDE_MEANS else Bias.NONE)
    return Censoring(biases, f"The gaps follow the clock: {unseen} hours in a row of each day are hardly ever read.")


def _share_seen(missing: Array, group: Array, groups: int) -> Array:
    return np.bincount(group, ~missing, groups) / np.bincount(group, None, groups).clip(1)
