"""Correct a station's readings, put each series on the hourly grid, and join them."""

from collections.abc import Sequence

import numpy as np

from tidemend.catalog.entries import StationSettings
from tidemend.errors import TidemendError
from tidemend.harmonize import corrections
from tidemend.harmonize.grid import Hourly, to_hourly
from tidemend.harmonize.joining import Piece, join
from tidemend.records.arrays import Array
from tidemend.records.findings import Finding
from tidemend.records.harmonized import LEVEL_DECIMALS, Harmonized
from tidemend.records.hours import iso, realign
from tidemend.records.readings import Readings, uniform_quality
from tidemend.records.spans import first_valid, nearest_index


def harmonize_readings(station: StationSettings, series: Sequence[Readings]) -> Harmonized:
    """One hourly series on the station's datum, from its `series` in order of precedence."""
    latitude = station.latitude or 0.0
    series = [corrections.corrected(readings, station.corrections) for readings in series]
    grids = [to_hourly(readings.hours, readings.level, latitude=latitude) for readings in series]
    hours = _hours_with_levels(grids)
    levels = [realign(grid.level, grid.first_hour, hours) for grid in grids]
    pieces = [_piece(station, readings, level, hours) for readings, level in zip(series, levels, strict=True)]
    joined = join(pieces, hours, datum=station.datum, latitude=latitude)
    source = _winning_series([piece.level for piece in pieces], levels)

    raw, quality = np.full(len(hours), np.nan), uniform_quality(len(hours))
    regridded, untied = np.zeros(len(hours), bool), np.zeros(len(hours), bool)
    off_hour_levels = []
    for index, (readings, grid, offset) in enumerate(zip(series, grids, joined.offsets, strict=True)):
        own = source == index + 1
        raw[own] = np.round(levels[index][own] + offset, LEVEL_DECIMALS)
        regridded[own] = grid.regridded[hours[own] - grid.first_hour]
        quality[own] = readings.quality[nearest_index(readings.hours, hours[own])]
        for first, last in readings.untied:
            untied |= own & (hours >= first - 1) & (hours <= last + 1)
        off_hour_levels.append(realign(grid.off_hour_level, grid.first_hour, hours) + offset)

    place_in_catalog = np.array([0, *(readings.source for readings in series)])[source]
    findings = (*_left_out(series, grids), *joined.findings, *map(corrections.as_finding, station.corrections))
    return Harmonized(
        hours=hours,
        raw=raw,
        source=source,
        regridded=regridded,
        quality=quality,
        off_hour_level=np.where(source == 0, first_valid(off_hour_levels), np.nan),
        untied=untied,
        rejected=corrections.marked(station.corrections, "reject", hours, place_in_catalog),
        accepted=corrections.marked(station.corrections, "accept", hours, place_in_catalog),
        datum=station.datum or _name_of_zero(series[0], joined.offsets[0]),
        fit_for_trends=not joined.estimated,
        findings=findings,
    )


def _hours_with_levels(grids: Sequence[Hourly]) -> Array:
    """Every hour from the first that has a level to the last."""
    known = np.concatenate([grid.first_hour + np.flatnonzero(np.isfinite(grid.level)) for grid in grids])
    if not len(known):
        raise TidemendError(
            "no hour has a reading on it or readings within 65 minutes around it, so there is no hourly series"
        )
    return np.arange(known.min(), known.max() + 1)


def _piece(station: StationSettings, readings: Readings, level: Array, hours: Array) -> Piece:
    rejected = corrections.marked(station.corrections, "reject", hours, readings.source)
    return Piece(
        name=readings.name,
        datum=readings.datum,
        zero=readings.datum or f"source {readings.source}",
        placement=station.placements[readings.source - 1],
        level=np.where(rejected, np.nan, level),
    )


def _winning_series(unrejected: Sequence[Array], levels: Sequence[Array]) -> Array:
    """For each hour, from 1. An earlier series wins, unless the catalog rejects it there and a later one has it."""
    source = np.zeros(len(levels[0]), np.uint8)
    for candidates in (unrejected, levels):
        for number, level in enumerate(candidates, 1):
            source[(source == 0) & np.isfinite(level)] = number
    return source


def _left_out(series: Sequence[Readings], grids: Sequence[Hourly]) -> list[Finding]:
    findings = [Finding.on_input(text) for readings in series for text in readings.warnings]
    for readings, grid in zip(series, grids, strict=True):
        if len(grid.spikes):
            text = f"{readings.name}: {len(grid.spikes):,} sub-hourly spike(s) were left out of the hourly values."
            findings.append(Finding.on_input(text, start=iso(grid.spikes[0]), end=iso(grid.spikes[-1])))
    return findings


def _name_of_zero(first: Readings, offset: float) -> str:
    return (first.datum or "the first source's zero") + (f", with {offset:+g} m added to the levels" if offset else "")
