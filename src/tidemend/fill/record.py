"""What the fill methods are given."""

from dataclasses import dataclass, field, replace

import numpy as np

from tidemend.series import Array


@dataclass(frozen=True)
class Record:
    """A station's checked hourly series. Every array lies on `hours`, which are whole and consecutive."""

    hours: Array
    latitude: float
    observed: Array
    # Levels carried over from readings too far apart to regrid. They guide the fill, and are not observations.
    hints: Array | float = np.nan
    # What unresolved steps and clock errors add to the level. Models work without it; fills get it back.
    distortion: Array | float = 0.0
    # Metres added to each side of the interval, in gaps across an unresolved step.
    doubt: Array | float = 0.0
    censored: bool = False
    neighbours: dict[str, Array] = field(default_factory=dict)  # their observations, without their distortion

    @property
    def missing(self) -> Array:
        return np.isnan(self.observed)

    @property
    def level(self) -> Array:
        """All that is known of the level, as the models see it."""
        return np.where(self.missing, self.hints, self.observed) - self.distortion

    def without(self, hidden: Array) -> "Record":
        return replace(
            self, observed=np.where(hidden, np.nan, self.observed), hints=np.where(hidden, np.nan, self.hints)
        )

    def part(self, span: slice) -> "Record":
        def cut(values: Array | float) -> Array:
            return np.broadcast_to(values, self.hours.shape)[span]

        parts = (self.hours, self.observed, self.hints, self.distortion, self.doubt)
        hours, observed, hints, distortion, doubt = map(cut, parts)
        neighbours = {name: cut(level) for name, level in self.neighbours.items()}
        return Record(hours, self.latitude, observed, hints, distortion, doubt, self.censored, neighbours)
