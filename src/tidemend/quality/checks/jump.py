"""A level that jumps and stays. If it jumps back within a month it was displaced; else dense readings show a step."""

import numpy as np

from tidemend.quality.jumps import measure_jumps
from tidemend.quality.limits import CLEAR, PLAIN
from tidemend.quality.series import Series
from tidemend.records.events import DISPLACED, Event, Leap
from tidemend.records.flags import Check
from tidemend.records.hours import HOURS_PER_DAY, HOURS_PER_MONTH

ALONE_HOURS = 6  # a leap is twice any other change so near it. A ship's wake and a squall have company


def find(series: Series, least: float) -> list[Event]:
    """The spans between a leap of `least` metres in an hour and its undoing."""
    leaps, events = find_leaps(series, least), []
    while leaps:
        out = leaps.pop(0)
        undoing = (
            leap
            for leap in leaps
            if leap.hour - out.hour <= HOURS_PER_MONTH and abs(leap.size + out.size) < abs(out.size) / 2
        )
        if back := next(undoing, None):
            first, stop = np.searchsorted(series.hours, [out.hour, back.hour])
            evidence = f"It jumps by {out.size:+.2f} m, and back by {back.size:+.2f} m."
            events.append(series.event(first, stop - 1, Check.FAILURE, DISPLACED, evidence))
            leaps = leaps[leaps.index(back) + 1 :]
    return events


def find_leaps(series: Series, least: float) -> list[Leap]:
    """The jumps that stand alone, and still show in the hours after them. In time order."""
    if len(series) < HOURS_PER_DAY:
        return []
    jumps, hours, residual = measure_jumps(series, least), series.hours, series.residual
    sizes, reach = jumps.size, int(np.clip(ALONE_HOURS / series.spacing, 2, HOURS_PER_DAY))
    # Behind a weir the level jumps every day, and moves as far in any hour.
    is_large = np.abs(sizes) > PLAIN * series.usual_hourly_change
    leaps = []
    for first in np.flatnonzero(jumps.stands_alone(reach) & is_large) + 1:
        size, moment = float(sizes[first - 1]), hours[first]
        starts, stops = (np.searchsorted(hours, moment + sign * np.array([1, ALONE_HOURS])) for sign in (-1, 1))
        shown = [
            np.median(residual[first : max(stop, first + 1)]) - np.median(residual[min(start, first - 1) : first])
            for start, stop in zip(starts, stops, strict=True)
        ]
        has_both_sides = min(first - starts[1], stops[1] - first) * series.spacing >= ALONE_HOURS / 2
        # A squall's jump fades. One far beyond a squall's may seem to, if a gale moves the sea the other way.
        must_last = 0 if abs(size) > CLEAR * jumps.limit[first - 1] else 1 / 2
        if has_both_sides and abs(shown[0] / size - 1) < 1 / 2 and shown[1] / size > must_last:
            leaps.append(Leap(float(moment), size, float(jumps.deviation[first - 1])))
    return leaps
