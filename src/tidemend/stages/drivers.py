"""A station's drivers as guides. Where one's files fail or roll tonight, what is stored of it stands in."""

from collections.abc import Sequence
from dataclasses import replace
from itertools import count
from typing import Protocol

import numpy as np

from tidemend.catalog.entries import StationSettings
from tidemend.errors import TidemendError
from tidemend.harmonize.drivers import Drivers, as_guides
from tidemend.records.arrays import Array
from tidemend.records.drivers import DriverReadings
from tidemend.records.record import Guide, Record
from tidemend.sources.drivers.files import ChangedMeanwhile

_MOST_DISAGREEMENT = 0.5  # of its deviation; a driver that differs by more has other units, or is another's


class DriverInput(Protocol):
    @property
    def origin(self) -> str: ...

    def read(self, station: StationSettings) -> DriverReadings: ...


def drivers_of(
    record: Record, station: StationSettings, inputs: Sequence[DriverInput], stored: Sequence[Guide]
) -> Drivers:
    """Guides on the record's hours, named apart from its neighbours and from each other."""
    guides: list[Guide] = []
    warnings: list[str] = []
    for each in inputs:
        own_stored = [guide for guide in stored if guide.origin and guide.origin == each.origin]
        try:
            fresh = as_guides(each.read(station), record.hours, each.origin)
        except TidemendError as error:
            if not own_stored or isinstance(error, ChangedMeanwhile):
                raise
            fresh = Drivers(tuple(own_stored), (f"used the stored values of a driver: {error}",))
        warnings += fresh.warnings
        for guide in fresh.guides:
            before = next((old for old in own_stored if _quantity(old) == _quantity(guide)), None)
            name = _free_name(_quantity(guide), {other.name for other in (*record.guides, *guides)})
            values = _with_stored(guide.on(record.hours), before.on(record.hours)) if before else guide.on(record.hours)
            guides.append(replace(guide, name=name, first_hour=int(record.hours[0]), values=values))
    return Drivers(tuple(guides), tuple(warnings))


def _quantity(guide: Guide) -> str:
    return guide.name.partition(" ")[0]


def _free_name(quantity: str, taken: set[str]) -> str:
    return next(name for number in count(1) if (name := f"{quantity} {number}".removesuffix(" 1")) not in taken)


def _with_stored(fresh: Array, stored: Array) -> Array:
    """The stored values go on before and after the fresh ones, if the two agree where they overlap."""
    difference = np.abs(fresh - stored)[np.isfinite(fresh + stored)]
    if len(difference) and np.median(difference) > _MOST_DISAGREEMENT * np.nanstd(stored):
        return fresh
    has_value = np.isfinite(fresh)
    is_within = np.maximum.accumulate(has_value) & np.maximum.accumulate(has_value[::-1])[::-1]
    return np.where(is_within, fresh, stored)
