"""Check a station's readings, put each series on the hourly grid, and take each hour from the best."""

from collections.abc import Sequence
from dataclasses import replace

import numpy as np
import pandas as pd

from tidemend.catalog.entries import StationSettings
from tidemend.errors import TidemendError
from tidemend.harmonize import corrections
from tidemend.harmonize.joining import Join, Piece, join
from tidemend.harmonize.overlaps import Compared, compare, overlap
from tidemend.harmonize.sensor import Judged, Sensor, judge, on_hours
from tidemend.quality.flagging import EXCLUDED, REJECTING, as_bits, beside_a_shift, upheld
from tidemend.records.arrays import Array
from tidemend.records.events import bits_of
from tidemend.records.findings import Finding
from tidemend.records.flags import DOUBTING, Check, fails
from tidemend.records.harmonized import LEVEL_DECIMALS, CheckedReadings, Harmonized, own_hours
from tidemend.records.hours import around
from tidemend.records.readings import Readings
from tidemend.records.spans import first_valid
from tidemend.records.standing import SHIFTS, Standing


def harmonize_readings(station: StationSettings, series: Sequence[Readings]) -> Harmonized:
    """One hourly series on the station's datum, from its `series` in order of precedence."""
    hours, sensors, joined = place(station, series)
    has_fine = any((sensor.readings.hours % 1).any() for sensor in sensors)
    return combine(station, hours, sensors, joined, compare(station, sensors, joined.offsets, hours), has_fine=has_fine)


def combine(
    station: StationSettings,
    hours: Array,
    sensors: Sequence[Sensor],
    joined: Join,
    compared: Sequence[Compared],
    *,
    has_fine: bool,
) -> Harmonized:
    """Take each hour from the best of the `sensors`. The station `has_fine` readings if some lie between the hours."""
    series = [sensor.readings for sensor in sensors]
    sensors = [replace(s, failed=c.applied_to(s.failed)) for s, c in zip(sensors, compared, strict=True)]
    source = _winning_series(sensors)

    def of_winner(values: Sequence[Array], empty: Array) -> Array:
        return np.array([empty, *values])[source, np.arange(len(hours))]

    nothing, never = np.full(len(hours), np.nan), np.zeros(len(hours), bool)
    no_lag = np.zeros(len(hours))
    placed = list(zip(sensors, joined.offsets, strict=True))
    place_in_catalog = np.array([0, *(readings.source for readings in series)])[source]
    rejected = as_bits({Check.REJECTED_IN_CATALOG: corrections.rejected(station.numbered_corrections, hours, 0)})
    off_hour_levels = [np.where(s.failed == 0, s.off_hour_level + offset, np.nan) for s, offset in placed]
    doubted = [readings for readings in series if readings.is_datum_doubted]
    return Harmonized(
        hours=hours,
        raw=np.round(of_winner([sensor.level + offset for sensor, offset in placed], nothing), LEVEL_DECIMALS),
        source=source,
        place=place_in_catalog,
        regridded=of_winner([sensor.regridded for sensor in sensors], never),
        is_smooth=of_winner([sensor.is_smooth for sensor in sensors], never),
        is_provisional=of_winner([sensor.is_provisional for sensor in sensors], never),
        is_witnessed=of_winner([each.is_witnessed for each in compared], never),
        off_hour_level=np.where(source == 0, first_valid(off_hour_levels), np.nan),
        untied=of_winner([_untied(sensor.readings, hours) for sensor in sensors], never),
        failed=of_winner([sensor.failed for sensor in sensors], rejected),
        sensor_offset=of_winner([each.offset for each in compared], np.zeros(len(hours))),
        accepted=corrections.accepted(station.numbered_corrections, hours, place_in_catalog),
        events=tuple(event for s, c in zip(sensors, compared, strict=True) for event in s.judged.events + c.events),
        leaps=tuple(leap for sensor in sensors for leap in sensor.judged.leaps),
        readings=tuple(_with_verdict(s, c, hours) for s, c in zip(sensors, compared, strict=True)),
        source_names=tuple(station.source_names),
        has_sensors=overlap(sensors),
        datum=station.datum or _name_of_zero(series[0], joined.offsets[0]),
        offsets=tuple(joined.offsets),
        fit_for_trends=not (joined.estimated or doubted),
        findings=(
            *(Finding.on_input(text) for readings in series for text in readings.warnings),
            *map(_doubt_of_datum, doubted),
            *joined.findings,
            *(finding for each in compared for finding in each.findings),
            *map(corrections.as_finding, station.corrections),
        ),
        fine=_fine(sensors, joined.offsets, hours, source) if has_fine else pd.Series(dtype=float),
        standing=tuple(Standing(each.offset, no_lag, each.failed & np.uint16(SHIFTS)) for each in compared),
    )


def place(station: StationSettings, series: Sequence[Readings]) -> tuple[Array, list[Sensor], Join]:
    """The station's hours, each series on them, and what puts each on the datum."""
    judged = [judge(station, readings) for readings in series]
    hours = hours_with_levels(judged)
    sensors = [on_hours(station, each, hours) for each in judged]
    joined = _join(station, sensors, hours)
    if station.valid_range:  # it is on the station's datum, so it needs the join
        judged = [judge(station, readings, offset) for readings, offset in zip(series, joined.offsets, strict=True)]
        sensors = [on_hours(station, each, hours) for each in judged]
    return hours, sensors, joined


def hours_with_levels(judged: Sequence[Judged]) -> Array:
    """Every hour from the first that has a level to the last."""
    grids = [grid for each in judged for grid in each.grids.values()]
    known = np.concatenate([grid.first_hour + np.flatnonzero(np.isfinite(grid.level)) for grid in grids])
    if not len(known):
        raise TidemendError(
            "no hour has a reading on it or readings within 65 minutes around it, so there is no hourly series"
        )
    return np.arange(known.min(), known.max() + 1)


def _join(station: StationSettings, sensors: Sequence[Sensor], hours: Array) -> Join:
    pieces = [
        Piece(
            name=sensor.readings.name,
            datum=sensor.readings.datum,
            zero=sensor.readings.datum or f"source {sensor.readings.source}",
            placement=station.placements[sensor.readings.source - 1],
            level=sensor.level_unless(~Check(0)),
        )
        for sensor in sensors
    ]
    return join(pieces, hours, datum=station.datum, latitude=station.latitude or 0.0)


def _winning_series(sensors: Sequence[Sensor]) -> Array:
    """For each hour, from 1: the first that is sound then, or else the first of those that fail the least."""
    faults = []
    for sensor in sensors:
        counting = upheld(sensor.failed, sensor.accepted)
        weights = [counting > 0, fails(counting, DOUBTING | REJECTING), fails(counting, REJECTING)]
        faults.append(np.where(np.isnan(sensor.level), np.inf, np.sum([*weights, fails(counting, EXCLUDED)], axis=0)))
    return np.where(np.isinf(faults).all(axis=0), 0, np.argmin(faults, axis=0) + 1).astype(np.uint8)


def _with_verdict(sensor: Sensor, compared: Compared, hours: Array) -> CheckedReadings:
    """Each reading also fails what the other sensors show, and a step or a drift of the hour on either side of it."""
    checked = sensor.judged.checked
    before, after = around(checked.hours, hours)
    shifted = compared.failed & np.uint16(Check.STEP | Check.DRIFT)
    beside = replace(
        compared,
        failed=bits_of(compared.events, checked.hours) | shifted[before] | shifted[after],
        is_step=compared.is_step[before] & compared.is_step[after],
        is_witnessed=compared.is_witnessed[before] & compared.is_witnessed[after] & (sensor.rank[before] > 0),
    )
    return replace(checked, failed=beside.applied_to(checked.failed))


def _fine(sensors: Sequence[Sensor], offsets: Sequence[float], hours: Array, source: Array) -> pd.Series:
    pieces = []
    for number, (sensor, offset) in enumerate(zip(sensors, offsets, strict=True), 1):
        # An hour rests on its suspect readings only if it has too few sound ones, and then it is suspect itself.
        worst = np.r_[np.where(source == number, np.minimum(sensor.rank, 1.0), np.nan), np.nan]
        times = sensor.readings.hours
        is_used = sensor.judged.rank <= worst[own_hours(times, hours, source > 0)]
        readings = sensor.readings.part(is_used & ~beside_a_shift(times, hours, sensor.failed))
        pieces.append(pd.Series(np.round(readings.level + offset, LEVEL_DECIMALS), readings.hours))
    return pd.concat(pieces).sort_index()


def _doubt_of_datum(readings: Readings) -> Finding:
    return Finding.on_input(
        f"{readings.name}: its provider warns of possible datum issues, so the record is unfit for trends. "
        "If you have checked or corrected its datum, add `ignore_header: true` to that source"
    )


def _untied(readings: Readings, hours: Array) -> Array:
    untied = np.zeros(len(hours), bool)
    for first, last in readings.untied:
        untied |= (hours >= first - 1) & (hours <= last + 1)
    return untied


def _name_of_zero(first: Readings, offset: float) -> str:
    return (first.datum or "the first source's zero") + (f", with {offset:+g} m added to the levels" if offset else "")
