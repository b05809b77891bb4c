"""What the fill methods are given, and what they return."""

from collections.abc import Collection
from dataclasses import dataclass, replace
from enum import StrEnum
from typing import Any

import numpy as np

from tidemend.records.arrays import Array
from tidemend.records.hours import realign

_LEAST_ADJACENT_SHARE = 0.05


class GuideKind(StrEnum):
    GAUGE = "gauge"
    WEATHER = "weather"  # pressure or precipitation
    WIND = "wind"
    RIVER = "river"
    MODEL = "model"  # a modelled level


@dataclass(frozen=True)
class Guide:
    """An hourly series from elsewhere that guides a station's fills. A gauge gives observations, never its fills."""

    name: str
    kind: GuideKind
    first_hour: int
    values: Array  # NaN where it has none. A gauge's are metres, a driver's in any unit, and a wind's east + i·north
    origin: str = ""  # of a driver: its lasting name

    def on(self, hours: Array) -> Array:
        """Its values at consecutive `hours`."""
        return realign(self.values, self.first_hour, hours)


@dataclass(frozen=True)
class Record:
    """A station's checked series. Every array is in metres, on `hours`, which are whole and consecutive."""

    hours: Array
    latitude: float
    observed: Array  # NaN in gaps
    raw: Array | float = np.nan  # the rejected readings too
    is_doubtful: Array | bool = False  # such an observation is published, and otherwise counts as unknown
    # Implied by readings too far apart to regrid. It guides the fill, and is no observation.
    off_hour_level: Array | float = np.nan
    # What unresolved steps, drifts and clock errors add to the level. Models work without it; fills get it back.
    fault_offset: Array | float = 0.0
    # Added to each side of the interval, in gaps across an unresolved step.
    step_uncertainty: Array | float = 0.0
    censored: bool = False  # its gaps depend on the tide or the hour
    guides: tuple[Guide, ...] = ()

    @property
    def missing(self) -> Array:
        return np.isnan(self.observed)

    @property
    def level(self) -> Array:
        """All that is known of the level, as the models see it."""
        return np.where(self.missing, self.off_hour_level - self.fault_offset, self.truth)

    @property
    def truth(self) -> Array:
        """What the models are scored against: the observations that are not doubtful, without their faults."""
        return np.where(self.is_doubtful, np.nan, self.observed - self.fault_offset)

    @property
    def readings(self) -> Array:
        """Every hour's reading, whatever the checks made of it."""
        return np.where(self.missing, self.raw, self.observed)

    @property
    def adjacent_share(self) -> float:
        """The share of its observations that another follows within the hour."""
        is_observed = ~self.missing
        return float((is_observed[1:] & is_observed[:-1]).sum() / is_observed.sum())

    @property
    def is_coarse(self) -> bool:
        """Whether its observations hardly ever follow each other, so that nothing shows the sea between them."""
        return self.adjacent_share < _LEAST_ADJACENT_SHARE

    def guide_values(self, name: str) -> Array:
        """The named guide on `hours`; all NaN if the record has no such guide."""
        named = [guide for guide in self.guides if guide.name == name]
        return named[0].on(self.hours) if named else np.full(len(self.hours), np.nan)

    def without(self, hidden: Array) -> "Record":
        """The record with nothing known of the level where `hidden` is true."""
        return replace(
            self,
            observed=np.where(hidden, np.nan, self.observed),
            off_hour_level=np.where(hidden, np.nan, self.off_hour_level),
        )

    def without_guides(self, names: Collection[str]) -> "Record":
        return replace(self, guides=tuple(guide for guide in self.guides if guide.name not in names))

    def part(self, span: slice) -> "Record":
        hourly = ("hours", "observed", "raw", "is_doubtful", "off_hour_level", "fault_offset", "step_uncertainty")
        cut: dict[str, Any] = {name: np.broadcast_to(getattr(self, name), self.hours.shape)[span] for name in hourly}
        return replace(self, **cut)


@dataclass(frozen=True)
class Filled:
    """A record with its gaps filled. Every array lies on the record's hours."""

    level: Array  # metres: the observation, else the fill
    lower: Array  # the 95% interval of a fill; NaN elsewhere
    upper: Array
    routes: Array  # of Route
