"""A sea cut into histories and futures, and split in time for training, validation and the study."""

from dataclasses import dataclass
from functools import cached_property

import numpy as np

from tidemend.catalog.settings import Forecast
from tidemend.errors import TidemendError
from tidemend.records.arrays import Array
from tidemend.waves.sea import Sea

TRAINING_END, _VALIDATION_END = 0.7, 0.8  # shares of the run; the paper tests on the last fifth too
_PARTS = {
    "training": (0, TRAINING_END),
    "validation": (TRAINING_END, _VALIDATION_END),
    "study": (_VALIDATION_END, 1),
    "whole": (0, 1),
}
LEAST_FORECASTS = 30  # in each part
_LEAST_WINDOWS = 12  # end to end in a run, so that its tenth for validation holds more than one


def least_steps(settings: Forecast) -> int:
    """The length of the shortest run that can be trained on."""
    return _LEAST_WINDOWS * (settings.history_steps + settings.horizon_steps)


@dataclass(frozen=True)
class Windows:
    sea: Sea
    settings: Forecast

    @cached_property
    def targets(self) -> Array:
        return np.array([self.sea.probes.index(probe) for probe in self.settings.targets])

    @cached_property
    def means(self) -> Array:
        """Each probe's still-water level."""
        return np.nanmean(self.sea.elevation[: int(TRAINING_END * len(self.sea.elevation))], axis=0)

    @cached_property
    def elevation(self) -> Array:
        """About still water, with single lost samples bridged."""
        elevation = self.sea.elevation - self.means
        between = np.pad((elevation[:-2] + elevation[2:]) / 2, [(1, 1), (0, 0)], constant_values=np.nan)
        return np.where(np.isnan(elevation), between, elevation)

    def origins(self, part: str, most: int | None = None) -> Array:
        """The first forecast step of each complete window within a part, or `most` of them evenly spread."""
        start, stop = (int(share * len(self.elevation)) for share in _PARTS[part])
        origins = np.arange(start + self.settings.history_steps, stop - self.settings.horizon_steps + 1)
        lost = np.r_[0, np.cumsum(np.isnan(self.elevation).any(axis=1))]
        origins = origins[lost[origins + self.settings.horizon_steps] == lost[origins - self.settings.history_steps]]
        if len(origins) < LEAST_FORECASTS:
            raise TidemendError(
                f"the run's {part} part has only {len(origins)} windows without lost samples, "
                f"and needs {LEAST_FORECASTS}"
            )
        return origins[np.linspace(0, len(origins) - 1, min(most, len(origins))).astype(int)] if most else origins

    def histories(self, origins: Array, elevation: Array | None = None) -> Array:
        """Forecast × step × probe, from this sea or a degraded copy of it."""
        return (self.elevation if elevation is None else elevation)[
            origins[:, None] + np.arange(-self.settings.history_steps, 0)
        ]

    def futures(self, origins: Array) -> Array:
        """Forecast × lead × target."""
        return self.elevation[:, self.targets][origins[:, None] + np.arange(self.settings.horizon_steps)]
