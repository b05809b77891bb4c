"""Compare a record with the published one, hour by hour."""

from dataclasses import dataclass

import numpy as np

from tidemend.records.arrays import Array
from tidemend.records.hours import realign
from tidemend.records.record import Record

# Regridded hours, and the sizes of faults more so, depend slightly on the whole record. Less than this is no revision.
_TOLERANCE_M, _FAULT_TOLERANCE_M = 0.002, 0.01


@dataclass(frozen=True)
class Difference:
    """Masks on the new record's hours."""

    added: Array
    revised: Array
    removed: Array

    @property
    def anywhere(self) -> Array:
        return self.added | self.revised | self.removed

    @property
    def rewritten_hours(self) -> int:
        return int(self.revised.sum() + self.removed.sum())


@dataclass(frozen=True)
class Changes:
    own: Difference
    guides: tuple[Difference, ...]
    gained_hours: int  # of readings
    lost_hours: int  # those beyond the new record's ends too
    cut_hours: int  # observations beyond those ends
    rejected_hours: int  # observations whose readings are still there, but no longer pass the checks

    @property
    def at_guides(self) -> Array:
        return np.any([np.zeros(len(self.own.added), bool), *(guide.anywhere for guide in self.guides)], axis=0)

    @property
    def anywhere(self) -> Array:
        return self.own.anywhere | self.at_guides

    @property
    def rewritten_hours(self) -> int:
        return self.cut_hours + sum(difference.rewritten_hours for difference in (self.own, *self.guides))

    def describe(self) -> list[str]:
        counts = {
            "added": self.gained_hours,
            "revised": self.own.revised.sum(),
            "removed": self.lost_hours,
            "rejected": self.rejected_hours,
            "changed at neighbours": self.at_guides.sum(),
        }
        return [f"{count:,} hours {what}" for what, count in counts.items() if count]


def find_changes(old: Record, new: Record) -> Changes:
    """What differs in anything that a fill draws on."""

    def compare(before: Array | float, now: Array | float, tolerance: float = _TOLERANCE_M) -> Difference:
        before = realign(np.broadcast_to(before, old.hours.shape), old.hours[0], new.hours)
        return Difference(
            added=np.isnan(before) & np.isfinite(now),
            revised=np.abs(now - before) > tolerance,
            removed=np.isfinite(before) & np.isnan(now),
        )

    observed = compare(old.observed, new.observed)
    own = Difference(
        added=observed.added | compare(old.off_hour_level, new.off_hour_level).added,
        revised=observed.revised
        | (compare(old.fault_offset, new.fault_offset, _FAULT_TOLERANCE_M).revised & ~new.missing)
        | compare(old.is_doubtful * 1.0, new.is_doubtful * 1.0).revised,
        removed=observed.removed,
    )
    # A neighbour comes without its faults, whose sizes are measured afresh.
    guides = tuple(compare(old.guide_values(g.name), g.on(new.hours), _FAULT_TOLERANCE_M) for g in new.guides)
    readings = compare(old.readings, new.readings)
    still_there = int((np.isfinite(new.readings) & ~readings.added).sum())
    return Changes(
        own,
        guides,
        gained_hours=int(readings.added.sum()),
        lost_hours=int(np.isfinite(old.readings).sum()) - still_there,
        cut_hours=int((~old.missing & ((old.hours < new.hours[0]) | (old.hours > new.hours[-1]))).sum()),
        rejected_hours=int((observed.removed & ~readings.removed).sum()),
    )
