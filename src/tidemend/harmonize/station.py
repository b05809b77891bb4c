"""From a station's readings to one checked hourly series."""

from collections.abc import Sequence
from dataclasses import dataclass

import numpy as np

from tidemend.catalog import Station
from tidemend.errors import TidemendError
from tidemend.findings import Finding
from tidemend.harmonize import corrections
from tidemend.harmonize.censoring import find_censoring
from tidemend.harmonize.faults import find_faults
from tidemend.harmonize.grid import to_hourly
from tidemend.harmonize.joining import Piece, first_valid, join
from tidemend.quality.checks import BAD, CHECKS, GOOD, MISSING, PROBABLY_GOOD, REJECTING, SUSPECT, failed_checks
from tidemend.readings import Readings
from tidemend.series import Array, iso, realign
from tidemend.tides.fit import fit_tide_robustly


@dataclass(frozen=True)
class Harmonized:
    """Hourly, in metres on the station's datum, from the first reading to the last."""

    hours: Array
    raw: Array
    source: Array  # the series that gave the hour, from 1; 0 for none
    regridded: Array
    hints: Array
    untied: Array
    datum: str
    fit_for_trends: bool
    findings: tuple[Finding, ...]


@dataclass(frozen=True)
class Checked:
    """A harmonized series after quality control."""

    harmonized: Harmonized
    flag: Array  # before filling: 1 to 4, or 9
    failed_checks: Array
    hints: Array
    tide: Array
    step_offset: Array  # what unresolved steps add to the level
    clock_offset: Array  # and clock errors
    doubt: Array
    findings: tuple[Finding, ...]

    @property
    def observed(self) -> Array:
        return np.where(self.flag <= SUSPECT, self.harmonized.raw, np.nan)

    @property
    def distortion(self) -> Array:
        return self.step_offset + self.clock_offset

    @property
    def censored(self) -> bool:
        return any(finding.kind == "censored" for finding in self.findings)


def harmonize(station: Station, series: Sequence[Readings]) -> Harmonized:
    latitude = station.latitude or 0.0
    grids = [to_hourly(*corrections.corrected(readings, station.corrections), latitude=latitude) for readings in series]
    hours = np.arange(min(g.first_hour for g in grids), max(g.first_hour + len(g.level) for g in grids))
    levels = [realign(grid.level, grid.first_hour, hours) for grid in grids]
    pieces = []
    for readings, level in zip(series, levels, strict=True):
        rejected = corrections.marked(station.corrections, "reject", hours, np.full(len(hours), readings.source))
        zero = readings.datum or f"source {readings.source}"
        pieces.append(
            Piece(
                readings.name,
                readings.datum,
                zero,
                station.sources[readings.source - 1],
                np.where(rejected, np.nan, level),
            )
        )
    joined = join(pieces, hours, datum=station.datum, latitude=latitude)

    # An earlier series wins an hour, unless the catalog rejects it there and a later one has it.
    source = np.zeros(len(hours), np.uint8)
    for candidates in ([piece.level for piece in pieces], levels):
        for number, level in enumerate(candidates, 1):
            source[(source == 0) & np.isfinite(level)] = number
    if not source.any():
        raise TidemendError(
            "no hour has a reading on it or readings within 65 minutes around it, so there is no hourly series"
        )
    raw, regridded, untied = np.full(len(hours), np.nan), np.zeros(len(hours), bool), np.zeros(len(hours), bool)
    for number, (readings, grid, level, offset) in enumerate(
        zip(series, grids, levels, joined.offsets, strict=True), 1
    ):
        own = source == number
        raw[own] = np.round(level[own] + offset, 4)
        regridded |= own & (realign(grid.regridded, grid.first_hour, hours) == 1)
        for first, last in readings.untied:
            untied |= own & (hours >= first - 1) & (hours <= last + 1)
    hints = first_valid([realign(g.hints, g.first_hour, hours) + o for g, o in zip(grids, joined.offsets, strict=True)])

    findings = [Finding(kind="input", applied=True, evidence=text) for readings in series for text in readings.warnings]
    for readings, grid in zip(series, grids, strict=True):
        if len(grid.spikes):
            text = f"{readings.name}: {len(grid.spikes):,} sub-hourly spike(s) were left out of the hourly values."
            findings.append(
                Finding(kind="input", start=iso(grid.spikes[0]), end=iso(grid.spikes[-1]), applied=True, evidence=text)
            )
    findings += [*joined.findings, *map(corrections.as_finding, station.corrections)]
    span = slice(np.flatnonzero(source)[0], np.flatnonzero(source)[-1] + 1)
    return Harmonized(
        hours[span],
        raw[span],
        source[span],
        regridded[span],
        np.where(source == 0, hints, np.nan)[span],
        untied[span],
        station.datum or _name_of_zero(series[0], joined.offsets[0]),
        not joined.estimated,
        tuple(findings),
    )


def _name_of_zero(first: Readings, offset: float) -> str:
    return (first.datum or "the first source's zero") + (f", with {offset:+g} m added to the levels" if offset else "")


def check(station: Station, series: Sequence[Readings], harmonized: Harmonized) -> Checked:
    hours, raw, latitude = harmonized.hours, harmonized.raw, station.latitude or 0.0
    place = np.array([0, *(readings.source for readings in series)])[harmonized.source]
    rejected, accepted = (corrections.marked(station.corrections, kind, hours, place) for kind in ("reject", "accept"))
    level = np.where(rejected, np.nan, first_valid([raw, harmonized.hints]))
    if np.isnan(level).all():
        raise TidemendError("the catalog's corrections reject every reading")
    tide = fit_tide_robustly(hours, level, latitude=latitude)
    failed = failed_checks(level, tide.predict(hours), station.valid_range) | rejected * np.uint8(
        CHECKS["rejected_in_catalog"]
    )
    usable = (failed & REJECTING == 0) | (accepted & ~rejected)
    faults = find_faults(hours, np.where(usable, raw, np.nan), tide, untied=harmonized.untied, accepted=accepted)
    failed |= (faults.step_offset != 0) * np.uint8(CHECKS["step"]) | faults.mistimed * np.uint8(CHECKS["clock"])
    provisional = np.array([False, *("provisional" in readings.name for readings in series)])[harmonized.source]
    verdicts = {
        MISSING: np.isnan(raw),
        BAD: ~usable,
        SUSPECT: (failed > 0) & ~accepted,
        PROBABLY_GOOD: (failed > 0) | provisional,
    }
    flag = np.select(list(verdicts.values()), list(verdicts), GOOD).astype(np.uint8)
    prediction = faults.tide.predict(hours)
    censoring = find_censoring(hours, flag > SUSPECT, prediction)
    return Checked(
        harmonized,
        flag,
        failed * np.isfinite(raw) | (harmonized.untied & ~accepted) * np.uint8(CHECKS["no_benchmark"]),
        np.where(usable & (failed & CHECKS["rate_of_change"] == 0), harmonized.hints, np.nan),
        prediction,
        faults.step_offset,
        faults.clock_offset,
        faults.doubt,
        (*harmonized.findings, *faults.findings, *censoring),
    )
