"""What a run needs to know of the published version."""

from collections.abc import Callable
from dataclasses import dataclass, field
from typing import Any

import numpy as np
import pandas as pd

from tidemend.catalog.settings import Fill
from tidemend.fill.skill.measuring import Calibrated
from tidemend.quality.assessment import Assessment, Basis, Neighbour
from tidemend.records.arrays import Array
from tidemend.records.findings import Finding
from tidemend.records.product_basis import ProductBasis
from tidemend.records.record import Filled, Record
from tidemend.tides.station import StationTide
from tidemend.updates.provenance import TRAINING_VERSION, fingerprint

# By series, on the record's hours: how far it has moved, in steps too small to count, since the fills drew on it.
SmallChanges = dict[str, Array]
OWN_RECORD = ""  # stands for the station itself among its guides' names


@dataclass(frozen=True)
class TrainingBasis:
    """What a model was trained on."""

    version: int  # of the station, when the model was first published
    recipe: str  # a hash of the settings that shape the model
    observed_hours: dict[str, int]  # the station's, and each guide's within its span
    revised_hours: int = 0  # since then

    @staticmethod
    def of(record: Record, settings: Fill, version: int) -> "TrainingBasis":
        recipe = fingerprint(TRAINING_VERSION, settings.departures(), record.latitude, record.censored)
        series = {OWN_RECORD: record.observed} | {guide.name: guide.on(record.hours) for guide in record.guides}
        return TrainingBasis(version, recipe, {name: int(np.isfinite(values).sum()) for name, values in series.items()})


@dataclass(frozen=True)
class Trained(Calibrated):
    basis: TrainingBasis


@dataclass(frozen=True)
class Earlier:
    """What a night must know of a version to go on from it."""

    version: int
    basis: Basis
    products: ProductBasis
    last_hour: int
    findings: tuple[Finding, ...]
    tide: StationTide
    series: str  # their signature
    sources: list[dict[str, Any]]  # as the store describes them
    load: Callable[[int], Assessment | None]  # from an hour on; none if the version is damaged


@dataclass(frozen=True)
class Published:
    record: Record
    filled: Filled
    gaps: pd.DataFrame  # as `fill.gaps.gap_table` gives them
    trained: Trained | None
    neighbours: tuple[Neighbour, ...] = ()
    small_changes: SmallChanges = field(default_factory=dict)
    version: int = 0
    tide: Array | float = np.nan  # on the record's hours
    flag: Array | float = np.nan
    findings: tuple[Finding, ...] = ()
    assessment: Assessment | None = None  # if its format holds one
    load_fine: Callable[[], pd.Series] = pd.Series  # as `Harmonized.fine`
