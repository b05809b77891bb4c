"""One series of readings: its verdicts, and its hourly values."""

from collections.abc import Sequence
from dataclasses import dataclass, replace

import numpy as np

from tidemend.catalog.checks import Checks, Stage
from tidemend.catalog.entries import StationSettings
from tidemend.harmonize import corrections
from tidemend.harmonize.grid import Hourly, to_hourly
from tidemend.quality.checks.jump import ALONE_HOURS, find_leaps
from tidemend.quality.flagging import EXCLUDED, REJECTING, as_bits, provider_bits, upheld
from tidemend.quality.running import merged, run_checks
from tidemend.quality.series import Series
from tidemend.records.arrays import Array
from tidemend.records.events import Event, Leap, bits_of
from tidemend.records.findings import FindingKind
from tidemend.records.flags import Check, fails
from tidemend.records.harmonized import LEVEL_DECIMALS, Accepted, CheckedReadings
from tidemend.records.hours import realign
from tidemend.records.readings import Quality, Readings
from tidemend.records.spans import nearest_index
from tidemend.tides.fit import Tide, fit_tide_robustly

_BENDING_SHARE = 0.1  # so many faulty readings distort the tide, which is then fitted again without them
_WIDEST_LEAP_HOURS = 0.3  # between sparser readings the sea itself may leap


@dataclass(frozen=True)
class Judged:
    """A series whose readings have been checked. Levels are on its own zero."""

    readings: Readings  # corrected
    checked: CheckedReadings
    events: tuple[Event, ...]
    leaps: tuple[Leap, ...]
    rank: Array  # of each reading: 0 if it is sound, 1 if suspect, and 2 if rejected
    grids: dict[int, Hourly]  # by rank: from the readings of that rank or a better one


@dataclass(frozen=True)
class Sensor:
    """A series on the station's hours. Each hour comes from the best readings that can give it."""

    judged: Judged
    level: Array  # metres on its own zero
    rank: Array  # of the worst readings that the hour rests on
    failed: Array
    accepted: Accepted
    regridded: Array
    is_smooth: Array
    is_provisional: Array
    off_hour_level: Array

    @property
    def readings(self) -> Readings:
        return self.judged.readings

    def level_unless(self, checks: Check) -> Array:
        """With NaN in the hours that fail one of the `checks`."""
        return np.where(fails(upheld(self.failed, self.accepted), checks), np.nan, self.level)


def judge(
    station: StationSettings, as_read: Readings, offset: float | None = None, known: Tide | None = None
) -> Judged:
    """The `valid_range` is applied only once the series' `offset` to the station's datum is known.

    Without the station's `known` tide, one is fitted to the series.
    """
    readings, places = corrections.corrected(as_read, station.numbered_corrections)
    hours, level = readings.hours, readings.level
    accepted = corrections.accepted(station.numbered_corrections, hours, readings.source)
    on_datum = np.round(level + (offset or 0), LEVEL_DECIMALS)
    low, high = station.valid_range if station.valid_range and offset is not None else (-np.inf, np.inf)
    by_catalog = {
        Check.REJECTED_IN_CATALOG: corrections.rejected(station.numbered_corrections, hours, readings.source),
        Check.RANGE: (on_datum < low) | (on_datum > high),
    }
    failed = provider_bits(readings.quality) | as_bits(by_catalog)
    is_open = ~fails(upheld(failed, accepted), EXCLUDED)

    if not len(hours):
        checked = CheckedReadings(readings.source, places, hours, failed, accepted, is_open)
        return Judged(readings, checked, (), (), np.zeros(0, np.uint8), {})

    is_sound = is_open | ~is_open.any()
    for _ in range(2):
        spots = Series.of(hours, level, np.zeros(len(hours))).part(is_sound).spots
        tide = _tide_of(spots, station, known)
        series = Series.of(hours, level, tide.predict(hours))
        events = [replace(event, source=readings.source) for event in _events(series.part(is_open), station.checks)]
        found = bits_of(events, hours) * is_open
        is_sound = is_open & (found == 0)
        if known or not 0 < is_sound.sum() < (1 - _BENDING_SHARE) * is_open.sum():
            break
    failed |= found
    leaps = _leaps(series, failed, station.checks)

    counting = upheld(failed, accepted)
    rank = (counting > 0).astype(np.uint8) + fails(counting, REJECTING)
    grids = {
        int(worst): to_hourly(hours[rank <= worst], level[rank <= worst], tide, leaps) for worst in np.unique(rank)
    }
    checked = CheckedReadings(readings.source, places, hours, failed, accepted, readings.quality == Quality.PROVISIONAL)
    return Judged(readings, checked, tuple(events), tuple(leaps), rank, grids)


def _tide_of(spots: Series, station: StationSettings, known: Tide | None) -> Tide:
    """On the series' own zero."""
    if known is None:
        return fit_tide_robustly(spots.hours, spots.level, latitude=station.latitude or 0.0)
    return replace(known, mean=known.mean + float(np.median(spots.level - known.predict(spots.hours))))


def _events(series: Series, checks: Checks) -> list[Event]:
    events = merged(run_checks(Stage.READINGS, series, checks), series.spots.hours) if len(series) else []
    oscillations = [event for event in events if event.kind == FindingKind.EXTREME]
    kept = []
    for event in events:
        if event.only is not None and event.bits == Check.SPIKE:  # in a tsunami every reading looks like one
            event = replace(event, only=event.only[bits_of(oscillations, event.only) == 0])
        kept.append(event)
    return kept


def _leaps(series: Series, failed: Array, checks: Checks) -> list[Leap]:
    """Those between dense readings. Among spikes a leap may only be a change from one track to the other."""
    spikes, series = series.hours[fails(failed, Check.SPIKE)], series.part(~fails(failed, ~Check.RATE_OF_CHANGE))
    if not (checks.step and checks.jump) or not (np.diff(series.hours) <= _WIDEST_LEAP_HOURS).any():
        return []
    return [
        leap
        for leap in find_leaps(series, checks.least("jump"))
        if leap.hour - series.hours[np.searchsorted(series.hours, leap.hour) - 1] <= _WIDEST_LEAP_HOURS
        and (np.abs(spikes - leap.hour) < ALONE_HOURS).sum() <= ALONE_HOURS
    ]


def on_hours(station: StationSettings, judged: Judged, hours: Array) -> Sensor:
    """`hours` are whole and consecutive."""
    checked, source = judged.checked, judged.readings.source
    accepted = corrections.accepted(station.numbered_corrections, hours, source)
    level, rank, nearest = np.full(len(hours), np.nan), np.zeros(len(hours), np.uint8), np.zeros(len(hours), int)
    regridded = np.zeros(len(hours), bool)
    for worst, grid in judged.grids.items():
        values = realign(grid.level, grid.first_hour, hours)
        is_new = np.isnan(level) & np.isfinite(values)
        of_rank = np.flatnonzero(judged.rank == worst)
        level[is_new], rank[is_new] = values[is_new], worst
        nearest[is_new] = of_rank[nearest_index(checked.hours[of_rank], hours[is_new])]
        regridded |= is_new & (realign(grid.regridded, grid.first_hour, hours) == 1)
    failed, is_provisional, has_level = np.zeros(len(hours), np.uint16), np.zeros(len(hours), bool), np.isfinite(level)
    failed[has_level], is_provisional[has_level] = (
        values[nearest[has_level]] for values in (checked.failed, checked.is_provisional)
    )
    failed[(rank == 0) & (upheld(failed, accepted) > 0)] = 0  # its readings are accepted, and the hour just is not
    failed |= bits_of(_spans(judged.events), hours)
    failed |= as_bits({Check.REJECTED_IN_CATALOG: corrections.rejected(station.numbered_corrections, hours, source)})

    off_hour_level, is_smooth = np.full(len(hours), np.nan), np.zeros(len(hours), bool)
    if sound := judged.grids.get(0):
        off_hour_level = realign(sound.off_hour_level, sound.first_hour, hours)
        is_smooth = realign(sound.is_dense, sound.first_hour, hours) == 1
        is_smooth &= ~np.isin(hours, np.ceil([leap.hour for leap in judged.leaps]))
    return Sensor(judged, level, rank, failed, accepted, regridded, is_smooth, is_provisional, off_hour_level)


def _spans(events: Sequence[Event]) -> list[Event]:
    return [event for event in events if event.only is None]
