"""Faults that stand until someone corrects them: steps, drifts and clock errors."""

from dataclasses import dataclass

import numpy as np

from tidemend.records.arrays import Array
from tidemend.records.flags import Check, fails

SHIFTS = Check.STEP | Check.DRIFT | Check.CLOCK


@dataclass(frozen=True)
class Standing:
    """What they do to each of some hours."""

    offset: Array  # the metres that steps and drifts add
    lag_minutes: Array  # by which the stamp is late
    failed: Array  # of the SHIFTS

    @staticmethod
    def none(size: int) -> "Standing":
        return Standing(np.zeros(size), np.zeros(size), np.zeros(size, np.uint16))

    def part(self, indices: Array) -> "Standing":
        """Beyond the last hour they stay as they were in it."""
        return Standing(*(values.take(indices, mode="clip") for values in (self.offset, self.lag_minutes, self.failed)))

    @property
    def is_beside_a_step(self) -> Array:
        changes = np.diff(fails(self.failed, Check.STEP))
        return np.r_[changes, False] | np.r_[False, changes]
