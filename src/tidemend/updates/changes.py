"""Compare a record with the published one, hour by hour."""

from collections.abc import Iterable
from dataclasses import dataclass, replace

import numpy as np

from tidemend.records.arrays import Array
from tidemend.records.harmonized import LEVEL_DECIMALS
from tidemend.records.hours import realign
from tidemend.records.record import Guide, GuideKind, Record
from tidemend.updates.published import SmallChanges

# Regridded hours, and the sizes of faults more so, depend slightly on the whole record. Less than this is no revision.
_TOLERANCE_M, _FAULT_TOLERANCE_M = 0.002, 0.01
_DRIVER_TOLERANCE = 0.01  # of its deviation, which packing it into 16 bits stays under
_OBSERVED, _FAULT_OFFSET = "(observed)", "(fault offset)"  # among the guides' names


@dataclass(frozen=True)
class Difference:
    """Masks on the new record's hours."""

    added: Array
    revised: Array
    removed: Array
    small_changes: Array  # in the series' unit: the change so far, where that is too small to count

    @property
    def anywhere(self) -> Array:
        return self.added | self.revised | self.removed

    @property
    def rewritten_hours(self) -> int:
        return int(self.revised.sum() + self.removed.sum())


@dataclass(frozen=True)
class Changes:
    own: Difference
    neighbours: dict[str, Difference]
    drivers: dict[str, Difference]
    small_changes: SmallChanges
    gained_hours: int  # of readings
    lost_hours: int  # those beyond the new record's ends too
    cut_hours: int  # observations beyond those ends
    rejected_hours: int  # observations whose readings are still there, but no longer pass the checks

    def in_any_of(self, differences: Iterable[Difference]) -> Array:
        return np.any([np.zeros(len(self.own.added), bool), *(each.anywhere for each in differences)], axis=0)

    @property
    def rewritten_hours(self) -> int:
        """Of the station and its neighbours."""
        return self.cut_hours + sum(each.rewritten_hours for each in (self.own, *self.neighbours.values()))

    def describe(self) -> list[str]:
        counts = {
            "added": self.gained_hours,
            "revised": self.own.revised.sum(),
            "removed": self.lost_hours,
            "rejected": self.rejected_hours,
            "changed at neighbours": self.in_any_of(self.neighbours.values()).sum(),
            "changed in drivers": self.in_any_of(self.drivers.values()).sum(),
        }
        return [f"{count:,} hours {what}" for what, count in counts.items() if count]


def find_changes(old: Record, new: Record, small_changes: SmallChanges) -> Changes:
    """What differs in anything that a fill draws on. Changes too small to count add up until they do."""

    def on_new_hours(values: Array | float) -> Array:
        return realign(np.broadcast_to(values, old.hours.shape), old.hours[0], new.hours)

    def compare(
        before: Array | float, now: Array | float, tolerance: float = _TOLERANCE_M, name: str = ""
    ) -> Difference:
        before = on_new_hours(before)
        change = np.abs(now - before) if np.iscomplexobj(now) else now - before
        change = change.real + np.nan_to_num(on_new_hours(small_changes.get(name, 0.0)))
        return Difference(
            added=np.isnan(before) & np.isfinite(now),
            revised=np.abs(change) > tolerance,
            removed=np.isfinite(before) & np.isnan(now),
            small_changes=np.where(np.abs(change) <= tolerance, change, 0),
        )

    def compare_guide(guide: Guide) -> Difference:
        values = guide.on(new.hours)
        if guide.kind == GuideKind.GAUGE:  # it comes without its faults, whose sizes are measured afresh
            return compare(old.guide_values(guide.name), values.round(LEVEL_DECIMALS), _FAULT_TOLERANCE_M, guide.name)
        deviation = float(np.nanstd(values)) if np.isfinite(values).any() else 0.0
        return compare(old.guide_values(guide.name), values, _DRIVER_TOLERANCE * deviation, guide.name)

    observed = compare(old.observed, new.observed, name=_OBSERVED)
    faults = compare(old.fault_offset, np.round(new.fault_offset, LEVEL_DECIMALS), _FAULT_TOLERANCE_M, _FAULT_OFFSET)
    own = replace(
        observed,
        added=observed.added | compare(old.off_hour_level, new.off_hour_level).added,
        revised=observed.revised
        | (faults.revised & ~new.missing)
        | compare(old.is_doubtful * 1.0, new.is_doubtful * 1.0).revised,
    )
    neighbours = {guide.name: compare_guide(guide) for guide in new.guides if guide.kind == GuideKind.GAUGE}
    drivers = {guide.name: compare_guide(guide) for guide in new.guides if guide.kind != GuideKind.GAUGE}
    every = {_OBSERVED: observed, _FAULT_OFFSET: faults} | neighbours | drivers
    readings = compare(old.readings, new.readings)
    still_there = int((np.isfinite(new.readings) & ~readings.added).sum())
    return Changes(
        own,
        neighbours,
        drivers,
        {name: difference.small_changes for name, difference in every.items() if difference.small_changes.any()},
        gained_hours=int(readings.added.sum()),
        lost_hours=int(np.isfinite(old.readings).sum()) - still_there,
        cut_hours=int((~old.missing & ((old.hours < new.hours[0]) | (old.hours > new.hours[-1]))).sum()),
        rejected_hours=int((observed.removed & ~readings.removed).sum()),
    )
