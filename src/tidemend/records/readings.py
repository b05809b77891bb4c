"""What a source yields."""

from dataclasses import dataclass, field, replace
from enum import IntEnum

import numpy as np
import pandas as pd

from tidemend.records.arrays import Array


class Quality(IntEnum):
    """What the provider says of a reading. The values are part of the store's format."""

    FINAL = 0  # or nothing is said
    PROVISIONAL = 1  # it has not had the provider's full quality control, and may be revised
    DOUBTFUL = 2
    INTERPOLATED = 3  # it is no measurement, and the provider sets it apart
    BAD = 4  # it has marked it so, or withdrawn it
    ESTIMATED = 5  # it is no measurement, but the provider publishes it as its value for that time


NO_OBSERVATIONS = (Quality.INTERPOLATED, Quality.BAD, Quality.ESTIMATED)
STOOD_BY = (Quality.FINAL, Quality.PROVISIONAL, Quality.ESTIMATED)
# What a file says it is of, such as ("site code", "DOV"). Files that give one label different values are not joined.
Identity = tuple[tuple[str, str], ...]


@dataclass(frozen=True)
class Readings:
    """One gauge's readings on one zero. The arrays have an element for each reading."""

    name: str
    hours: Array  # sorted and distinct; not only whole ones
    level: Array  # metres
    quality: Array  # of Quality
    source: int = 1  # its place in the station's `sources`
    datum: str | None = None
    untied: tuple[tuple[float, float], ...] = ()  # first and last hours of what the provider ties to no benchmark
    position: tuple[float, float] | None = None  # latitude, longitude
    credit: str | None = None
    identity: Identity = ()
    is_datum_doubted: bool = False  # by the provider
    moved_hours: float | None = None  # from their stamps to the middle of their intervals, typically
    notes: tuple[str, ...] = ()  # how it was read
    warnings: tuple[str, ...] = ()  # what was left out, and why
    kept_hours: Array = field(default_factory=lambda: np.zeros(0))  # of those that the files no longer hold

    @property
    def is_sound(self) -> Array:
        """Which were measured, and are not doubted by the provider."""
        return self.quality <= Quality.PROVISIONAL

    def part(self, chosen: Array) -> "Readings":
        """Some of them, by a mask or by indices."""
        return replace(self, hours=self.hours[chosen], level=self.level[chosen], quality=self.quality[chosen])


def disagreement(one: Identity, other: Identity) -> str:
    """Such as "site code 'DOV' and 'NEW'", or nothing if they may be of one thing."""
    theirs = dict(other)
    differing = [(label, value) for label, value in one if theirs.get(label, value).casefold() != value.casefold()]
    return "; ".join(f"{label} {value!r} and {theirs[label]!r}" for label, value in differing)


def usual_spacing(times: Array) -> Array:
    """For each interval between sorted `times`. The spacing may change over the years, so those around it decide."""
    return pd.Series(np.diff(times)).rolling(9, center=True, min_periods=1).quantile(1 / 2, "lower").to_numpy()


def uniform_quality(count: int, quality: Quality = Quality.FINAL) -> Array:
    """`Readings.quality` for readings that all have the same."""
    return np.full(count, quality, np.uint8)
