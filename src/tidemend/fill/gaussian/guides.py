"""How a guide enters the Gaussian process: as one or more series, each without its own tides and seasons."""

from collections.abc import Sequence
from dataclasses import dataclass

import numpy as np

from tidemend.records.arrays import Array
from tidemend.records.record import GuideKind, Record
from tidemend.records.spans import run_lengths
from tidemend.tides.basis import Species
from tidemend.tides.fit import Tide

_LEAST_TIDE_M = 0.01  # keeps the damping finite at a gauge without a tide
# A guide is as good as there in a gap of its own of up to so many hours, and this share of the station's gap.
_BRIDGED_HOURS, _BRIDGED_SHARE = 6, 0.25


def forcings(kind: GuideKind, values: Array) -> Array:
    """Series × hour: what the level responds to linearly, from a guide's `values`."""
    if kind == GuideKind.WIND:  # its stress drives a current, and the waves that it raises set the sea up
        stress = values * np.abs(values)
        return np.array([stress.real, stress.imag, values.real, values.imag, np.abs(stress)])
    if kind == GuideKind.RIVER:  # a river's stage rises more slowly than its flow
        return np.array([values, np.sign(values) * np.sqrt(np.abs(values))])
    return values[None]


@dataclass(frozen=True)
class GuideSeries:
    """A guide's series in the process, on the record's hours."""

    residuals: Array  # series × hour
    damping: Array | None = None  # a gauge's residual times its tide, whose slow part is how far the tide is damped

    @property
    def rows(self) -> list[Array]:
        return [*self.residuals] if self.damping is None else [*self.residuals, self.damping]


@dataclass(frozen=True)
class GuideModel:
    name: str
    kind: GuideKind
    cycles: tuple[Tide, ...]  # of each of its forcings: the tides and seasons, which say nothing of the residual
    mixing: Array  # series × forcing: it makes a driver's series uncorrelated, and the size of a residual in metres
    has_damping: bool = False

    @property
    def row_count(self) -> int:
        return len(self.mixing) + self.has_damping

    def series(self, record: Record) -> GuideSeries:
        """NaN where the guide has no value."""
        cycles = np.array([cycle.predict(record.hours) for cycle in self.cycles])
        residuals = self.mixing @ (forcings(self.kind, record.guide_values(self.name)) - cycles)
        if not self.has_damping:
            return GuideSeries(residuals)
        tide = self.cycles[0].of_species(Species.DIURNAL, Species.SEMIDIURNAL)
        tide_rms = np.linalg.norm(tide.amplitude) / np.sqrt(2)
        return GuideSeries(residuals, residuals[0] * tide.predict(record.hours) / (tide_rms + _LEAST_TIDE_M))


def working_sets(guides: Sequence[GuideModel], record: Record) -> Array:
    """For each hour, the set of the `guides` that were working: a bit for each, the first's the lowest."""
    bridged = np.minimum(_BRIDGED_HOURS, _BRIDGED_SHARE * run_lengths(np.isnan(record.level)))
    sets = np.zeros(len(record.hours), np.int64)
    for bit, guide in enumerate(guides):
        sets |= (run_lengths(np.isnan(record.guide_values(guide.name))) <= bridged) << bit
    return sets


def names_in(guides: Sequence[GuideModel], working_set: int) -> tuple[str, ...]:
    return tuple(guide.name for bit, guide in enumerate(guides) if working_set >> bit & 1)


def stack(residual: Array, guides: Sequence[GuideModel], record: Record) -> Array:
    """Series × hour: the station's `residual`, and then each guide's rows."""
    return np.array([residual, *(row for guide in guides for row in guide.series(record).rows)])


def rows_of(guides: Sequence[GuideModel]) -> dict[str, list[int]]:
    """Where `stack` puts each guide's rows."""
    rows, first = {}, 1
    for guide in guides:
        rows[guide.name] = list(range(first, first + guide.row_count))
        first += guide.row_count
    return rows


def unstack(series: Array, guides: Sequence[GuideModel]) -> tuple[GuideSeries, ...]:
    """Each guide's part of what `stack` gave."""
    return tuple(
        GuideSeries(series[rows[: len(guide.mixing)]], series[rows[-1]] if guide.has_damping else None)
        for guide, rows in zip(guides, rows_of(guides).values(), strict=True)
    )
