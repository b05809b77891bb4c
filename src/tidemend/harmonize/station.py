"""Correct a station's readings, put each series on the hourly grid, and join them."""

from collections.abc import Sequence
from dataclasses import dataclass, replace

import numpy as np
import pandas as pd

from tidemend.catalog.entries import StationSettings
from tidemend.errors import TidemendError
from tidemend.harmonize import corrections
from tidemend.harmonize.grid import Hourly, to_hourly
from tidemend.harmonize.joining import Join, Piece, join
from tidemend.records.arrays import Array
from tidemend.records.findings import Finding
from tidemend.records.harmonized import LEVEL_DECIMALS, Harmonized
from tidemend.records.hours import iso, realign
from tidemend.records.readings import Quality, Readings, uniform_quality
from tidemend.records.spans import first_valid, nearest_index


@dataclass(frozen=True)
class _Series:
    """One series on the station's hours, and on its own zero."""

    readings: Readings
    whole: Hourly  # from every reading
    sound: Hourly  # without those that are excluded, which the filter would smear into the hours beside them
    rejected: Array
    out_of_range: Array
    quality: Array
    level: Array  # the sound grid's, and in the excluded hours the whole one's
    is_kept: Array  # for each reading: the sound grid rests on it

    @property
    def usable_level(self) -> Array:
        return np.where(self.rejected | self.out_of_range | (self.quality > Quality.PROVISIONAL), np.nan, self.level)


def harmonize_readings(station: StationSettings, series: Sequence[Readings]) -> Harmonized:
    """One hourly series on the station's datum, from its `series` in order of precedence."""
    station = station.model_copy(update={"corrections": station.numbered_corrections})
    series = [corrections.corrected(readings, station.corrections) for readings in series]
    grids = [_grid(station, readings) for readings in series]
    hours = _hours_with_levels(grids)
    parts = [_on_hours(station, readings, grid, hours) for readings, grid in zip(series, grids, strict=True)]
    joined = _join(station, parts, hours)
    if station.valid_range:  # it is on the station's datum, so it needs the join
        offsets = zip(parts, joined.offsets, strict=True)
        parts = [_on_hours(station, part.readings, part.whole, hours, offset) for part, offset in offsets]
    source = _winning_series(parts)

    def of_winner(values: Sequence[Array], empty: Array) -> Array:
        return np.array([empty, *values])[source, np.arange(len(hours))]

    nothing, never = np.full(len(hours), np.nan), np.zeros(len(hours), bool)
    levels = [part.level + offset for part, offset in zip(parts, joined.offsets, strict=True)]
    off_hour_levels = [
        realign(part.sound.off_hour_level, part.sound.first_hour, hours) + offset
        for part, offset in zip(parts, joined.offsets, strict=True)
    ]
    place_in_catalog = np.array([0, *(readings.source for readings in series)])[source]
    return Harmonized(
        hours=hours,
        raw=np.round(of_winner(levels, nothing), LEVEL_DECIMALS),
        source=source,
        regridded=of_winner([realign(p.whole.regridded, p.whole.first_hour, hours) == 1 for p in parts], never),
        quality=of_winner([part.quality for part in parts], uniform_quality(len(hours))),
        off_hour_level=np.where(source == 0, first_valid(off_hour_levels), np.nan),
        untied=of_winner([_untied(readings, hours) for readings in series], never),
        rejected=of_winner([p.rejected for p in parts], corrections.rejected(station.corrections, hours, 0)),
        out_of_range=of_winner([part.out_of_range for part in parts], never),
        accepted=corrections.accepted(station.corrections, hours, place_in_catalog),
        datum=station.datum or _name_of_zero(series[0], joined.offsets[0]),
        offsets=tuple(joined.offsets),
        fit_for_trends=not joined.estimated,
        findings=(*_left_out(parts), *joined.findings, *map(corrections.as_finding, station.corrections)),
        fine=_fine(parts, joined.offsets, hours, source),
    )


def _grid(station: StationSettings, readings: Readings, kept: Array | slice = slice(None)) -> Hourly:
    return to_hourly(
        readings.hours[kept],
        readings.level[kept],
        latitude=station.latitude or 0.0,
        least_spike=station.checks.least("spike"),
    )


def _hours_with_levels(grids: Sequence[Hourly]) -> Array:
    """Every hour from the first that has a level to the last."""
    known = np.concatenate([grid.first_hour + np.flatnonzero(np.isfinite(grid.level)) for grid in grids])
    if not len(known):
        raise TidemendError(
            "no hour has a reading on it or readings within 65 minutes around it, so there is no hourly series"
        )
    return np.arange(known.min(), known.max() + 1)


def _on_hours(
    station: StationSettings, readings: Readings, whole: Hourly, hours: Array, offset: float | None = None
) -> _Series:
    """The `valid_range` is applied only once the series' `offset` to the station's datum is known."""
    is_rejected = corrections.rejected(station.corrections, readings.hours, readings.source)
    is_accepted = corrections.accepted(station.corrections, readings.hours, readings.source)[None]
    is_overruled = is_accepted & np.isin(readings.quality, [Quality.DOUBTFUL, Quality.BAD])
    readings = replace(readings, quality=np.where(is_overruled, Quality.PROVISIONAL, readings.quality).astype(np.uint8))
    is_marked = ~readings.is_sound
    is_outside = np.zeros(len(is_rejected), bool)
    if station.valid_range and offset is not None:
        level = np.round(readings.level + offset, LEVEL_DECIMALS)
        is_outside = ((level < station.valid_range[0]) | (level > station.valid_range[1])) & ~is_accepted
    kept = ~is_rejected & ~is_outside & ~is_marked
    sound = _grid(station, readings, kept) if kept.any() and not kept.all() else whole
    whole_level = realign(whole.level, whole.first_hour, hours)
    sound_level = realign(sound.level, sound.first_hour, hours) if kept.any() else np.full(len(hours), np.nan)
    lost = np.isfinite(whole_level) & np.isnan(sound_level)
    by_range, by_mark = (lost & (np.interp(hours, readings.hours, mask) > 0) for mask in (is_outside, is_marked))
    rejected = corrections.rejected(station.corrections, hours, readings.source) | (lost & ~by_range & ~by_mark)
    quality = _nearest_quality(readings.part(kept), hours)
    quality = np.where(by_mark, _nearest_quality(readings.part(is_marked), hours), quality)
    return _Series(
        readings,
        whole,
        sound,
        rejected=rejected,
        out_of_range=by_range,
        quality=quality,
        level=np.where(rejected | lost, whole_level, sound_level),
        is_kept=kept & ~np.isin(readings.hours, sound.spikes),
    )


def _nearest_quality(readings: Readings, hours: Array) -> Array:
    return (
        readings.quality[nearest_index(readings.hours, hours)] if len(readings.hours) else uniform_quality(len(hours))
    )


def _join(station: StationSettings, parts: Sequence[_Series], hours: Array) -> Join:
    pieces = [
        Piece(
            name=part.readings.name,
            datum=part.readings.datum,
            zero=part.readings.datum or f"source {part.readings.source}",
            placement=station.placements[part.readings.source - 1],
            level=part.usable_level,
        )
        for part in parts
    ]
    return join(pieces, hours, datum=station.datum, latitude=station.latitude or 0.0)


def _winning_series(parts: Sequence[_Series]) -> Array:
    """For each hour, from 1. An earlier series wins, unless it is excluded there and a later one has it."""
    source = np.zeros(len(parts[0].level), np.uint8)
    for candidates in ([part.usable_level for part in parts], [part.level for part in parts]):
        for number, level in enumerate(candidates, 1):
            source[(source == 0) & np.isfinite(level)] = number
    return source


def _fine(parts: Sequence[_Series], offsets: Sequence[float], hours: Array, source: Array) -> pd.Series:
    if not any((part.readings.hours % 1).any() for part in parts):
        return pd.Series(dtype=float)
    pieces = []
    for number, (part, offset) in enumerate(zip(parts, offsets, strict=True), 1):
        wins = realign(source, hours[0], np.round(part.readings.hours).astype(int)) == number
        readings = part.readings.part(wins & part.is_kept)
        pieces.append(pd.Series(np.round(readings.level + offset, LEVEL_DECIMALS), readings.hours))
    return pd.concat(pieces).sort_index()


def _untied(readings: Readings, hours: Array) -> Array:
    untied = np.zeros(len(hours), bool)
    for first, last in readings.untied:
        untied |= (hours >= first - 1) & (hours <= last + 1)
    return untied


def _left_out(parts: Sequence[_Series]) -> list[Finding]:
    findings = [Finding.on_input(text) for part in parts for text in part.readings.warnings]
    for part in parts:
        if len(spikes := part.sound.spikes):
            text = f"{part.readings.name}: {len(spikes):,} sub-hourly spike(s) were left out of the hourly values."
            findings.append(Finding.on_input(text, start=iso(spikes[0]), end=iso(spikes[-1])))
    return findings


def _name_of_zero(first: Readings, offset: float) -> str:
    return (first.datum or "the first source's zero") + (f", with {offset:+g} m added to the levels" if offset else "")
