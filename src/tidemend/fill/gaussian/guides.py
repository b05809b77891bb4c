"""How a guide enters the Gaussian process: as its residual and, for a gauge, as the damping of its tide too."""

from dataclasses import dataclass

import numpy as np

from tidemend.records.arrays import Array
from tidemend.records.record import GuideKind, Record
from tidemend.records.statistics import rms
from tidemend.tides.basis import Species
from tidemend.tides.fit import Tide

_LEAST_TIDE_M = 0.01  # keeps the damping finite at a gauge without a tide


@dataclass(frozen=True)
class GuideSeries:
    """A guide's series in the process, on the record's hours."""

    residual: Array
    damping: Array | None = None  # the residual times the tide, whose slow part is how far the tide is damped

    @property
    def rows(self) -> list[Array]:
        return [self.residual] if self.damping is None else [self.residual, self.damping]


@dataclass(frozen=True)
class GuideModel:
    name: str
    kind: GuideKind
    tide: Tide  # its own daily and seasonal cycles, which say nothing of the station's residual

    @property
    def row_count(self) -> int:
        return 2 if self.kind == GuideKind.GAUGE else 1

    def series(self, record: Record) -> GuideSeries:
        """NaN where the guide has no value."""
        residual = record.guide_values(self.name) - self.tide.predict(record.hours)
        if self.kind != GuideKind.GAUGE:
            return GuideSeries(residual)
        carrier = self.tide.of_species(Species.DIURNAL, Species.SEMIDIURNAL).predict(record.hours)
        return GuideSeries(residual, residual * carrier / (rms(carrier) + _LEAST_TIDE_M))


def stack(residual: Array, guides: tuple[GuideModel, ...], record: Record) -> Array:
    """Series × hour: the station's `residual`, and then each guide's rows."""
    return np.array([residual, *(row for guide in guides for row in guide.series(record).rows)])


def rows_of(guides: tuple[GuideModel, ...]) -> dict[str, list[int]]:
    """Where `stack` puts each guide's rows."""
    rows, first = {}, 1
    for guide in guides:
        rows[guide.name] = list(range(first, first + guide.row_count))
        first += guide.row_count
    return rows


def unstack(series: Array, guides: tuple[GuideModel, ...]) -> tuple[GuideSeries, ...]:
    """Each guide's part of what `stack` gave."""
    return tuple(GuideSeries(*series[rows]) for rows in rows_of(guides).values())
