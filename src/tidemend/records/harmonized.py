"""A station's sources as one hourly series, before the checks of its hours."""

from dataclasses import dataclass

import numpy as np
import pandas as pd

from tidemend.records.arrays import Array
from tidemend.records.events import Event, Leap
from tidemend.records.findings import Finding, FindingKind
from tidemend.records.spans import nearest_index
from tidemend.records.standing import Standing

LEVEL_DECIMALS = 4  # levels are kept to a tenth of a millimetre


def own_hours(times: Array, hours: Array, has_reading: Array) -> Array:
    """For each of the readings' `times`: the index of the hour whose verdict it shares, or −1.

    That is the nearest hour that `has_reading`, within an hour. So the last readings before a gap have one too.
    """
    read = np.flatnonzero(has_reading)
    nearest = read[nearest_index(hours[read], times)]
    return np.where(np.abs(hours[nearest] - times) < 1, nearest, -1)


def readings_in(hours: Array, level: Array, fine: pd.Series, has_reading: Array) -> pd.Series:
    """Levels by their hours, at the readings' own resolution, in the consecutive `hours` whose `level` is not NaN."""
    if fine.empty:
        return pd.Series(level, hours.astype(float)).dropna()
    return fine[np.r_[np.isfinite(level), False][own_hours(fine.index.to_numpy(), hours, has_reading)]]


Accepted = dict[FindingKind | None, Array]  # by the catalog: against one kind of finding, or against every check


@dataclass(frozen=True)
class CheckedReadings:
    """One series after the catalog's corrections. The arrays have an element for each reading."""

    source: int  # its place in the catalog
    places: Array  # among the readings as they were read. One that yielded to another at its time has none
    hours: Array
    failed: Array  # sums of Check, from the catalog, the provider, the readings' checks and the other sensors
    accepted: Accepted
    is_provisional: Array


@dataclass(frozen=True)
class Harmonized:
    """Every array lies on `hours`, which run from the first reading to the last. Levels are metres on `datum`."""

    hours: Array
    raw: Array  # NaN where there is no reading
    source: Array  # the series that gave the hour, from 1; 0 for none
    place: Array  # that of its source in the catalog, likewise
    regridded: Array  # computed from readings at other times
    is_smooth: Array  # dense, sound readings show that the level came there without a jump
    is_provisional: Array
    is_witnessed: Array  # a second sensor shows the same level
    off_hour_level: Array  # for hours without `raw`: the level that a reading within half an hour implies
    untied: Array  # tied to no benchmark, says the provider
    failed: Array  # the checks that the readings behind each hour fail
    sensor_offset: Array  # what steps and drifts add to `raw`, as far as other sensors have shown them
    accepted: Accepted
    events: tuple[Event, ...]  # in the readings, and between the sensors
    leaps: tuple[Leap, ...]
    readings: tuple[CheckedReadings, ...]  # one for each series
    source_names: tuple[str, ...]  # by which a correction can name each source
    has_sensors: bool  # its sources overlap
    datum: str
    offsets: tuple[float, ...]  # the metres that were added to each series, to put it on the datum
    fit_for_trends: bool
    findings: tuple[Finding, ...]
    # The readings behind `raw`, in time order and without those that were excluded. Empty if all are on the hour.
    fine: pd.Series
    standing: tuple[Standing, ...]  # of each series, as far as other sensors have shown it

    def accepts(self, kind: FindingKind | None) -> Array:
        """The hours in which the catalog overrules that kind of finding."""
        return accepts(self.accepted, kind)

    def dismisses(self, kind: FindingKind, at: Array | slice = slice(None)) -> bool:
        """Whether it overrules a finding of that kind on those hours: in most of them."""
        return bool(self.accepts(kind)[at].mean() >= 1 / 2)


def accepts(accepted: Accepted, kind: FindingKind | None) -> Array:
    """Where the catalog overrules that kind of finding."""
    return accepted[None] | accepted.get(kind, False)
