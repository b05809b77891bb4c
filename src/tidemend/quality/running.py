"""Run the checks of one stage on a series, and merge what they find."""

from collections.abc import Sequence
from dataclasses import replace
from importlib import import_module

import numpy as np

from tidemend.catalog.checks import TABLE, Checks, Stage
from tidemend.quality.limits import CLEAR, FEW
from tidemend.quality.series import Series
from tidemend.records.arrays import Array
from tidemend.records.events import Event, bits_of
from tidemend.records.flags import Check, fails
from tidemend.records.hours import HOURS_PER_DAY, HOURS_PER_MONTH, HOURS_PER_WEEK
from tidemend.records.statistics import typical_size


def run_checks(stage: Stage, series: Series, checks: Checks) -> list[Event]:
    """Each check sees the readings that those before it have not marked, and those that only jumped."""
    events: list[Event] = []
    for name, about in TABLE.items():
        if about.stage is stage and getattr(checks, name) and len(series) >= FEW:
            found = import_module(f"tidemend.quality.checks.{name}").find(series, checks.least(name))
            if stage is Stage.HOURS:
                found = [_with_its_onset(event, series) for event in found]
            if found:
                series = series.part(~fails(bits_of(found, series.hours), ~Check.RATE_OF_CHANGE))
            events += found
    return events


def _with_its_onset(event: Event, series: Series) -> Event:
    """A failure begins and ends over an hour or two, which would anchor the fill on a wrong level."""
    if not event.is_failure or event.only is not None:
        return event
    changes, hours = np.diff(series.residual), series.hours
    is_unusual = np.abs(changes) > CLEAR * typical_size(changes)
    # Which hours were come to in an unusual change, and which were left in one.
    came, left = hours[1:][is_unusual], hours[:-1][is_unusual]
    start, stop = event.start, event.stop
    for _ in range(FEW):
        start -= start - 1 in came
        stop += stop in left
    return replace(event, start=start, stop=stop)


def merged(events: Sequence[Event], hours: Array) -> list[Event]:
    """One event for each span in which a source was broken, in time order. `hours` are those that have a reading.

    A gauge that fails twice with few readings between was not sound meanwhile: with a day's readings, or as many as
    the geometric mean of the two failures' lengths, up to a week's. An extreme as near to a failure is part of it.
    """
    groups: list[list[Event]] = []
    spans = [event for event in events if event.only is None]
    for event in sorted(spans, key=lambda event: (event.source or 0, event.start)):
        if groups and _continues(_as_one(groups[-1]), event, hours):
            groups[-1].append(event)
        else:
            groups.append([event])
    whole = [_as_one(group) for group in groups]
    if len(whole) < len(spans):  # a longer failure reaches farther
        return merged([*whole, *(event for event in events if event.only is not None)], hours)
    return sorted(events, key=lambda event: event.start)


def _continues(earlier: Event, later: Event, hours: Array) -> bool:
    if earlier.source != later.source or later.start - earlier.stop > HOURS_PER_MONTH:
        return False
    between = np.searchsorted(hours, later.start) - np.searchsorted(hours, earlier.stop)
    if not (earlier.is_failure or later.is_failure):
        return bool(between <= HOURS_PER_DAY and later.start - earlier.stop <= HOURS_PER_DAY)
    lengths = (earlier.stop - earlier.start) * (later.stop - later.start)
    return bool(between <= np.clip(np.sqrt(lengths), HOURS_PER_DAY, HOURS_PER_WEEK))


def _as_one(group: Sequence[Event]) -> Event:
    """Its longest failure describes it."""
    main = max(group, key=lambda event: (event.is_failure, event.stop - event.start))
    symptoms = {symptom for event in group for symptom in (event.symptom, *event.other_symptoms)}
    stop = max(event.stop for event in group)
    return replace(main, start=group[0].start, stop=stop, other_symptoms=tuple(sorted(symptoms - {main.symptom})))
