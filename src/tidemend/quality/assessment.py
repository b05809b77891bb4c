"""What quality control makes of a station's hours, and the part of that which a night builds on."""

from dataclasses import dataclass, replace

import numpy as np

from tidemend.catalog.zones import keeps_summer_time
from tidemend.records.arrays import Array
from tidemend.records.censoring import Bias
from tidemend.records.findings import Finding, FindingKind
from tidemend.records.flags import Check, Flag, fails
from tidemend.records.hours import HOURS_PER_MONTH, hour_of
from tidemend.records.record import Record
from tidemend.records.standing import Standing
from tidemend.tides.fit import Tide

_MOST_FAILED_HOURS_FOR_TRENDS = HOURS_PER_MONTH  # a gauge that was broken for longer has rarely kept its zero


@dataclass(frozen=True)
class Scope:
    """What a check could have found at a station."""

    check: str  # as the catalog names it
    ran: bool
    finds: str  # or why it did not run
    smallest: float | None = None  # metres, for steps and drifts


@dataclass(frozen=True)
class Neighbour:
    """A station nearby, and the part that it has."""

    id: str
    correlation: float | None  # of the daily means' departures from their season; None if too few days are shared
    amplitude_ratio: float | None  # of those departures: the station's over the neighbour's
    shared: float  # the share of the station's days that it has too
    judges: bool  # the station is checked against it
    guides: bool  # the fills may draw on it
    partial_correlation: float | None = None  # with what the closest neighbour leaves unexplained


@dataclass(frozen=True)
class Basis:
    """What only a check of the whole record decides. It holds until the next such check."""

    first_hour: int  # of that check
    last_hour: int
    datum: str
    offsets: tuple[float, ...]  # the metres that put each series on the datum
    is_joined_soundly: bool  # by no matched means, and with no datum that a provider doubts
    doubt_of_zero: str  # why levels of different years cannot be compared, or nothing
    biases: Bias  # the results that its gaps would bias
    scopes: tuple[Scope, ...]
    neighbours: tuple[Neighbour, ...]
    summer_time: tuple[str, float] | None  # the zone whose summer time its clock still keeps, and by how many minutes
    has_fine: bool  # some readings lie between the hours


@dataclass(frozen=True)
class Assessment:
    """Every array lies on the record's hours."""

    basis: Basis
    record: Record  # what its fill is given
    flag: Array  # of Flag, before filling
    failed_checks: Array  # sums of Check
    source: Array  # the series that gave the hour, from 1; 0 for none
    regridded: Array
    standing: Standing  # of the station
    standing_by_series: tuple[Standing, ...]  # as far as other sensors have shown it
    findings: tuple[Finding, ...]

    @property
    def observed(self) -> Array:
        return self.record.observed

    @property
    def fit_for_trends(self) -> bool:
        hours, is_failure = self.record.hours, np.zeros(len(self.flag), bool)
        for finding in self.findings:
            if finding.kind == FindingKind.FAILURE and finding.is_open:
                is_failure[slice(*np.searchsorted(hours, [hour_of(finding.start), hour_of(finding.end)]))] = True
        failed_hours = (is_failure & fails(self.failed_checks, Check.FAILURE) & (self.flag == Flag.BAD)).sum()
        is_on_one_zero = self.basis.is_joined_soundly and not self.basis.doubt_of_zero
        return bool(is_on_one_zero and failed_hours <= _MOST_FAILED_HOURS_FOR_TRENDS)


@dataclass(frozen=True)
class Settled:
    """The published assessment of a station's last years, from which a night goes on."""

    before: Assessment
    tide: Tide
    edge: int  # the first hour that the night judges again

    def standing_on(self, hours: Array) -> Standing:
        """The station's faults on hours that go on beyond the published ones."""
        last = self.before.record.hours[-1]
        standing = self.before.standing.part(hours - self.before.record.hours[0])
        if not self.before.basis.summer_time:
            return standing
        zone, minutes = self.before.basis.summer_time
        change = keeps_summer_time(zone, hours) * 1.0 - keeps_summer_time(zone, np.array([last]))
        return replace(standing, lag_minutes=standing.lag_minutes + minutes * change * (hours > last))
