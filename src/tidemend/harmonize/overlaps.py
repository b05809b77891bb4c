"""Where a station's series overlap they are sensors. What the others show of each is added to it."""

from collections.abc import Sequence
from dataclasses import dataclass, replace
from itertools import combinations

import numpy as np

from tidemend.catalog.entries import StationSettings
from tidemend.harmonize.sensor import Sensor
from tidemend.quality import sensors as comparison
from tidemend.quality.copies import is_copy
from tidemend.quality.flagging import CLEARED_BY_A_WITNESS, as_bits, without
from tidemend.quality.shifts import beside_steps, step_offsets
from tidemend.quality.wording import blaming, drift_finding, step_finding
from tidemend.records.arrays import Array
from tidemend.records.events import Event, bits_of
from tidemend.records.findings import Finding, FindingKind
from tidemend.records.flags import Check
from tidemend.records.harmonized import accepts
from tidemend.records.hours import HOURS_PER_DAY
from tidemend.records.spans import first_valid
from tidemend.tides.fit import fit_tide_robustly


@dataclass(frozen=True)
class Compared:
    """What the other sensors show of one. The arrays lie on the station's hours."""

    failed: Array  # the checks that they make it fail
    offset: Array  # the metres that its steps and drifts add
    is_witnessed: Array
    is_step: Array  # the hour lies on one side of a step, which explains a jump there
    events: tuple[Event, ...] = ()
    findings: tuple[Finding, ...] = ()

    def applied_to(self, failed: Array) -> Array:
        failed = without(failed, Check.RATE_OF_CHANGE, self.is_step)
        return without(failed | self.failed, CLEARED_BY_A_WITNESS, self.is_witnessed)


def overlap(sensors: Sequence[Sensor]) -> bool:
    """Whether two of them have a day's hours in common."""
    return any(np.isfinite(one.level + other.level).sum() >= HOURS_PER_DAY for one, other in combinations(sensors, 2))


def compare(
    station: StationSettings, sensors: Sequence[Sensor], offsets: Sequence[float], hours: Array
) -> list[Compared]:
    """One for each of the `sensors`, which the `offsets` put on the station's datum."""
    levels = [s.level_unless(~Check.RATE_OF_CHANGE) + offset for s, offset in zip(sensors, offsets, strict=True)]
    if not station.checks.sensors or not overlap(sensors) or np.isnan(levels).all():
        never = np.zeros(len(hours), bool)
        return [Compared(never.astype(np.uint16), never.astype(float), never, never)] * len(sensors)
    # Without the seasons, which would take up a drift.
    tide = fit_tide_robustly(hours, first_valid(levels), latitude=station.latitude or 0.0).daily_and_faster(hours)
    tide += np.nanmedian(first_valid(levels) - tide)
    panel = [
        comparison.SensorLevels(_name(station, sensor), level.copy(), sensor.regridded, sensor.judged.leaps)
        for sensor, level in zip(sensors, levels, strict=True)
    ]
    for one, other in combinations(range(len(sensors)), 2):
        if _are_copies(sensors[one], sensors[other]):
            panel[one].copies.add(other)
            panel[other].copies.add(one)
    comparison.compare_sensors(panel, hours, tide, station.checks)

    # An extreme in one sensor is the sea's if another shows the same level, be that one doubted or not.
    kept = [s.level_unless(~CLEARED_BY_A_WITNESS) + offset for s, offset in zip(sensors, offsets, strict=True)]
    results = []
    for number, (sensor, found) in enumerate(zip(sensors, panel, strict=True)):
        limit = comparison.tolerance(kept[number] - tide, station.checks)
        agrees = {other: np.abs(kept[number] - level) <= limit for other, level in enumerate(kept) if other != number}
        is_witnessed = np.zeros(len(hours), bool)
        for other in set(agrees) - found.copies:
            is_witnessed |= agrees[other]
        apart = np.fmin.reduce([np.abs(kept[number] - kept[other]) for other in agrees])
        results.append(_conclude(station, sensor, found, hours, apart, is_witnessed))
    return results


def _name(station: StationSettings, sensor: Sensor) -> str:
    return station.source_names[sensor.readings.source - 1]


def _are_copies(one: Sensor, other: Sensor) -> bool:
    """By the readings that they have at the same times, or else by their hours."""
    _, ours, theirs = np.intersect1d(one.readings.hours, other.readings.hours, assume_unique=True, return_indices=True)
    return is_copy(one.readings.level[ours], other.readings.level[theirs]) or is_copy(one.level, other.level)


def _conclude(
    station: StationSettings,
    sensor: Sensor,
    found: comparison.SensorLevels,
    hours: Array,
    apart: Array,
    is_witnessed: Array,
) -> Compared:
    """Its true zero is the one at which it agrees with the others. `apart` is its distance from the nearest."""
    source = sensor.readings.source
    is_accepted = accepts(sensor.accepted, FindingKind.STEP)
    steps = sorted((step for step in found.steps if not step.is_covered_by(is_accepted)), key=lambda s: s.first_after)
    drifts = [d for d in found.drifts if accepts(sensor.accepted, FindingKind.DRIFT)[d.start : d.stop].mean() < 1 / 2]
    blamed = [step for step in steps if step.is_blamed]
    least = min((abs(step.size) for step in blamed), default=0)
    step_offset = step_offsets(blamed, np.isfinite(sensor.level), ~(apart < least / 2))
    drift_offset = sum((drift.offset(len(hours)) for drift in drifts if drift.is_blamed), np.zeros(len(hours)))

    def of_sensor(finding: Finding, is_blamed: bool) -> Finding:
        if is_blamed:
            return blaming(finding, source, station.source_names)
        return finding.model_copy(update={"correction": None, "evidence": f"{found.name}: {finding.evidence}"})

    findings = [
        *(of_sensor(step_finding(step, hours, step_offset), step.is_blamed) for step in steps),
        *(of_sensor(drift_finding(drift, hours), drift.is_blamed) for drift in drifts),
    ]
    events = tuple(replace(event, source=source) for event in found.events)
    departed = bits_of(events, hours)
    failed = departed | as_bits({Check.STEP: step_offset != 0, Check.DRIFT: drift_offset != 0})
    is_step = beside_steps(found.steps, len(hours))
    offset = step_offset + drift_offset
    return Compared(failed, offset, is_witnessed & (departed == 0), is_step, events, tuple(findings))
