"""A level that stands still while the tide moves: at a limit of the gauge, tide after tide, or stuck anywhere."""

import numpy as np
import pandas as pd

from tidemend.quality.failures.events import Event, Symptom
from tidemend.records.arrays import Array
from tidemend.records.hours import HOURS_PER_DAY
from tidemend.records.spans import clusters, runs
from tidemend.records.statistics import running_mean

_AT_LIMIT_M = 0.015  # rounding to centimetres, and a little noise
_LIMIT_HOURS = 3 * HOURS_PER_DAY + 1  # a limit is the highest or lowest level of this long
_LEAST_TIDES, _TIDES_APART_HOURS = 3, 7  # so many must stand at it, each within two days of the last
_TIDES_WITHIN_HOURS = 2 * HOURS_PER_DAY
_NEAPS_HOURS = 15 * HOURS_PER_DAY  # a limit may go unreached from one spring tide to the next

_SAME_LEVEL_M = 1e-6
_FARTHEST_REPEAT_HOURS = 3  # equal readings farther apart may lie on either side of a turn of the tide
_FLAT_TIDE_M = 0.15  # equal readings are a flat line if the tide should move that far
# In centimetres and with little tide, a real sea can stand still for hours. There it takes more readings, and odds
# that the record's own share of repeats does not explain. Repeats cluster, so only every third is a new chance.
_FLAT_READINGS_WITHOUT_TIDE, _FLAT_CHANCE, _READINGS_PER_CHANCE, _LEAST_REPEAT_SHARE = 12, 1e-6, 3, 0.02


def find_clipping(level: Array, tide: Array, *, least: float) -> list[Event]:
    """The hours at a ceiling or a floor. The tide must have moved `least` metres in an hour in which the level did not.

    `level` and the predicted `tide` are in metres on consecutive hours.
    """
    events = []
    for sign, name in ((1, "ceiling"), (-1, "floor")):
        height = sign * level
        limit = pd.Series(height).rolling(_LIMIT_HOURS, center=True, min_periods=1).max().to_numpy()
        at_limit = height >= limit - _AT_LIMIT_M
        pairs = at_limit[1:] & at_limit[:-1]
        # A flood's crest stands still too, but there the tide is gone from the other hours as well.
        moved, due = (running_mean(np.where(pairs, np.nan, np.abs(np.diff(x))), _LIMIT_HOURS) for x in (level, tide))
        stands = np.flatnonzero(pairs & (np.abs(np.diff(tide)) * np.minimum(moved / (due + 1e-9), 1) >= least))
        for at in _recurring(stands, height):
            value = float(np.median(height[at]))
            near = np.flatnonzero(np.abs(height - value) <= _AT_LIMIT_M)
            clipped = near[(near >= at[0] - _TIDES_APART_HOURS) & (near <= at[-1] + _TIDES_APART_HOURS)]
            # A level that never leaves the limit is stuck, which says more.
            if len(clusters(clipped, _FARTHEST_REPEAT_HOURS)) >= _LEAST_TIDES:
                evidence = (
                    f"Tide after tide stops at a {name} of {sign * value:.2f} m. Only the hours at it are rejected."
                )
                events.append(Event(clipped, Symptom.CLIPPING, True, evidence))
    return events


def _recurring(stands: Array, height: Array) -> list[Array]:
    """The stands, grouped by the limit that they share with several tides near them."""
    groups: list[Array] = []
    for days in clusters(stands, _TIDES_WITHIN_HOURS):
        for at in np.split(days, np.flatnonzero(np.abs(np.diff(height[days])) > 2 * _AT_LIMIT_M) + 1):
            continues = groups and at[0] - groups[-1][-1] <= _NEAPS_HOURS
            if continues and abs(height[at[0]] - height[groups[-1][-1]]) <= _AT_LIMIT_M:
                groups[-1] = np.r_[groups[-1], at]
            elif len(clusters(at, _TIDES_APART_HOURS)) >= _LEAST_TIDES:
                groups.append(at)
    return groups


def find_flat_lines(level: Array, tide: Array, *, least: float) -> list[Event]:
    """Runs of `least` or more equal readings while the tide should have moved them. The first was a real reading."""
    known = np.flatnonzero(np.isfinite(level))
    repeats = (np.abs(np.diff(level[known])) < _SAME_LEVEL_M) & (np.diff(known) <= _FARTHEST_REPEAT_HOURS)
    repeat_share = max(repeats.mean(), _LEAST_REPEAT_SHARE) if repeats.any() else 0
    events = []
    for start, stop in runs(repeats):
        equal = known[start : stop + 1]
        if len(equal) < least:
            continue
        is_unlikely = repeats.all() or repeat_share ** (len(equal) / _READINGS_PER_CHANCE) < _FLAT_CHANCE
        if np.ptp(tide[equal]) > _FLAT_TIDE_M or (len(equal) >= _FLAT_READINGS_WITHOUT_TIDE and is_unlikely):
            evidence = (
                f"{len(equal):,} readings in a row are {level[equal[0]]:.3f} m, while the tide moves by "
                f"{np.ptp(tide[equal]):.2f} m. A sensor may stick, or a barrier may have been closed."
            )
            events.append(Event.spanning(equal[1:], Symptom.STUCK, evidence, is_failure=True))
    return events
