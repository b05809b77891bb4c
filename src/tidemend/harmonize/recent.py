"""A night's hourly series: the settled hours as they were published, and then those of the newest readings."""

from collections.abc import Sequence
from dataclasses import replace

import numpy as np

from tidemend.catalog.entries import StationSettings
from tidemend.harmonize.joining import Join
from tidemend.harmonize.overlaps import compare
from tidemend.harmonize.sensor import judge, on_hours
from tidemend.harmonize.station import combine, hours_with_levels
from tidemend.quality.assessment import Settled
from tidemend.quality.flagging import without
from tidemend.records.arrays import Array
from tidemend.records.flags import Check, Flag, fails
from tidemend.records.harmonized import Harmonized
from tidemend.records.readings import Readings
from tidemend.records.standing import SHIFTS


def harmonize_recent(station: StationSettings, series: Sequence[Readings], settled: Settled) -> Harmonized:
    """The `series` begin some weeks before the edge. Their offsets and standing faults stay as they were found."""
    before, offsets = settled.before, settled.before.basis.offsets
    judged = [judge(station, each, offset, settled.tide) for each, offset in zip(series, offsets, strict=True)]
    hours = np.arange(before.record.hours[0], hours_with_levels(judged)[-1] + 1)
    sensors = [on_hours(station, each, hours) for each in judged]
    standing = [each.part(hours - hours[0]) for each in before.standing_by_series]
    # Without its standing faults a sensor agrees with the others, so that only new ones are found.
    mended = [replace(s, level=s.level - faults.offset) for s, faults in zip(sensors, standing, strict=True)]
    compared = [
        replace(
            found,
            failed=without(found.failed, SHIFTS) | faults.failed,
            offset=faults.offset,
            is_step=faults.is_beside_a_step,
        )
        for found, faults in zip(compare(station, mended, offsets, hours), standing, strict=True)
    ]
    joined = Join(list(offsets), [], estimated=not before.basis.is_joined_soundly)
    fresh = combine(station, hours, sensors, joined, compared, has_fine=before.basis.has_fine)
    return _after_the_settled(fresh, settled, np.array([0, *(readings.source for readings in series)]))


def _after_the_settled(fresh: Harmonized, settled: Settled, places: Array) -> Harmonized:
    before, count = settled.before, settled.edge - fresh.hours[0]
    sensor_offsets = np.array([np.zeros(len(before.source)), *(each.offset for each in before.standing_by_series)])
    published = {
        "raw": before.record.raw,
        "source": before.source,
        "place": places[before.source],
        "regridded": before.regridded,
        "is_smooth": before.regridded,
        "is_provisional": before.flag == Flag.PROBABLY_GOOD,
        "off_hour_level": before.record.off_hour_level,
        "untied": fails(before.failed_checks, Check.NO_BENCHMARK),
        "failed": before.failed_checks,
        "sensor_offset": sensor_offsets[before.source, np.arange(len(before.source))],
    }
    joined = {name: np.r_[np.asarray(old)[:count], getattr(fresh, name)[count:]] for name, old in published.items()}
    return replace(fresh, **joined)
