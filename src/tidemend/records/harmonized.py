"""A station's sources as one hourly series, before any check."""

from dataclasses import dataclass

import numpy as np
import pandas as pd

from tidemend.records.arrays import Array
from tidemend.records.findings import Finding, FindingKind
from tidemend.records.readings import Quality

LEVEL_DECIMALS = 4  # levels are kept to a tenth of a millimetre


def readings_in(hours: Array, level: Array, fine: pd.Series) -> pd.Series:
    """Levels by their hours, at the readings' own resolution, in the consecutive `hours` whose `level` is not NaN."""
    if fine.empty:
        return pd.Series(level, hours.astype(float)).dropna()
    nearest = np.round(fine.index.to_numpy() - hours[0]).astype(int).clip(0, len(hours) - 1)
    return fine[np.isfinite(level)[nearest]]


@dataclass(frozen=True)
class Harmonized:
    """Every array lies on `hours`, which run from the first reading to the last. Levels are metres on `datum`."""

    hours: Array
    raw: Array  # NaN where there is no reading
    source: Array  # the series that gave the hour, from 1; 0 for none
    regridded: Array  # computed from readings at other times
    quality: Array  # the provider's, of the readings that the hour rests on
    off_hour_level: Array  # for hours without `raw`: the level that a reading within half an hour implies
    untied: Array  # tied to no benchmark, says the provider
    rejected: Array  # by the catalog
    out_of_range: Array  # of the catalog's `valid_range`
    accepted: dict[FindingKind | None, Array]  # by the catalog: against one kind of finding, or against every check
    datum: str
    offsets: tuple[float, ...]  # the metres that were added to each series, to put it on the datum
    fit_for_trends: bool
    findings: tuple[Finding, ...]
    # The readings behind `raw`, in time order and without those that were excluded. Empty if all are on the hour.
    fine: pd.Series

    @property
    def is_marked(self) -> Array:
        """Which hours rest on readings that the provider doubts, rejects or did not measure."""
        return self.quality > Quality.PROVISIONAL

    def accepts(self, kind: FindingKind | None) -> Array:
        """The hours in which the catalog overrules that kind of finding."""
        return self.accepted[None] | self.accepted.get(kind, False)

    def dismisses(self, kind: FindingKind, at: Array | slice = slice(None)) -> bool:
        """Whether it overrules a finding of that kind on those hours: in most of them."""
        return bool(self.accepts(kind)[at].mean() >= 1 / 2)
