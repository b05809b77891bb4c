"""A level that stands still: one value over and over, or a dead sensor's jitter."""

import numpy as np

from tidemend.quality.limits import CERTAIN_LOG_ODDS, CLEAR, FEW, PLAIN
from tidemend.quality.series import Series
from tidemend.quality.stands import find_stands
from tidemend.records.events import Event
from tidemend.records.flags import Check
from tidemend.records.spans import runs

_BITS, _SYMPTOM = Check.FAILURE | Check.FLAT_LINE, "a level that stands still"
_FLAT_TIDE_M = 0.15  # equal readings are a flat line if the tide should move that far


def find(series: Series, least: float) -> list[Event]:
    """Runs of `least` or more readings. The first of a run was a real reading, and stays."""
    return [*_equal_readings(series, least), *_jitter(series, least)]


def _equal_readings(series: Series, least: float) -> list[Event]:
    # Equal readings that are far apart may lie on either side of a turn of the tide.
    repeats = runs((np.diff(series.level.round(6)) == 0) & (np.diff(series.hours) <= FEW))
    # Where the tide is predicted badly, as behind a weir, the level may well stand while it should move.
    events, needed = [], max(_FLAT_TIDE_M, PLAIN * series.usual_hourly_change)
    for first, last in repeats[np.diff(repeats).ravel() + 1 >= least]:
        tide = np.ptp(series.expected[first : last + 1])
        if tide > needed:
            evidence = (
                f"{last - first + 1:,} readings in a row are {series.level[first]:.3f} m, while the tide moves by "
                f"{tide:.2f} m. A sensor may stick, or a barrier may have been closed."
            )
            events.append(series.event(first + (first > 0), last, _BITS, _SYMPTOM, evidence))
    return events


def _jitter(series: Series, least: float) -> list[Event]:
    events = []
    for stand in find_stands(series, CERTAIN_LOG_ODDS):
        first, last = np.searchsorted(series.hours, series.spots.hours[stand.at][[0, -1]])
        # The windows have fixed lengths and an hour between their readings, so the true ends are looked for.
        still = runs(np.abs(series.level - stand.level) <= CLEAR * stand.jitter)
        still = still[(still[:, 1] > first) & (still[:, 0] <= last)]
        if len(still) and still[-1, 1] - still[0, 0] >= least:
            evidence = (
                f"It stays at {stand.level:.3f} m, and only jitters by {stand.jitter:.3f} m. "
                "The sensor may be stuck, dead or dry."
            )
            events.append(series.event(still[0, 0] + (still[0, 0] > 0), still[-1, 1] - 1, _BITS, _SYMPTOM, evidence))
    return events
