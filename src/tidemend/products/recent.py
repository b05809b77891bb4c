"""A night's products. It continues the means and the high and low waters, and keeps the rest until they are due."""

from dataclasses import dataclass

import numpy as np
import pandas as pd

from tidemend.catalog.entries import StationSettings
from tidemend.products.analysis import Analysis
from tidemend.products.high_low import MEAN_LEVEL_HOURS, high_and_low_waters, mean_level_shift
from tidemend.products.means import Means, mean_levels, usable_level
from tidemend.quality.station import Checked
from tidemend.records.arrays import Array
from tidemend.records.harmonized import readings_in
from tidemend.records.hours import HOURS_PER_DAY, to_hours, to_times
from tidemend.records.product_basis import ProductBasis
from tidemend.records.record import Filled
from tidemend.records.spans import straight_line
from tidemend.tides.extremes import predicted_extremes
from tidemend.tides.fit import Tide

_REACH_HOURS = 4 * HOURS_PER_DAY  # of an hour's effect on the daily means, and on the turns of the tide
_SPREAD_HOURS = 24 * HOURS_PER_DAY
_SETTINGS = {"extremes", "datum_epoch", "means_use_fills_up_to"}


@dataclass(frozen=True)
class RecentProducts:
    """The products from before their first hours are as they were published."""

    first_month: int  # its first hour
    means: Means
    first_turn: int
    high_low: pd.DataFrame | None  # none if they are withheld


def product_basis(analysis: Analysis, station: StationSettings, last_hour: int, phase: float) -> ProductBasis:
    sides = analysis.long_term.highest, analysis.long_term.lowest
    limits = [[side.years["level"].iloc[-1], side.method.get("threshold", np.nan)] for side in sides]
    datums = analysis.datums.table.iterrows()
    return ProductBasis(
        settings=station.model_dump_json(include=_SETTINGS),
        month=month_due(last_hour, phase),
        highest=None if np.isnan(limits[0]).all() else float(np.nanmin(limits[0])),
        lowest=None if np.isnan(limits[1]).all() else float(np.nanmax(limits[1])),
        last_peak_hour=float(max(table["hour"].max() for side in sides for table in (side.years, side.peaks[-1:]))),
        datums={str(name): row["withheld"] or round(float(row["mean"]), 4) for name, row in datums},
    )


def are_due(basis: ProductBasis, checked: Checked, station: StationSettings, changed_from: float, phase: float) -> bool:
    """Whether all products must be made again: once a month, and when a peak comes or goes.

    `changed_from` is the first hour with another reading or another flag.
    """
    hours, observed = checked.record.hours, checked.observed
    if (basis.settings, basis.month) != (station.model_dump_json(include=_SETTINGS), month_due(hours[-1], phase)):
        return True
    if basis.highest is None or basis.lowest is None:
        return False
    new = checked.fine.loc[changed_from - 1 :] if checked.basis.has_fine else pd.Series(observed[hours >= changed_from])
    return bool(basis.last_peak_hour >= changed_from - 1 or new.max() > basis.highest or new.min() < basis.lowest)


def recent_products(
    checked: Checked, filled: Filled, station: StationSettings, tide: Tide, predicted: Array, changed_from: float
) -> RecentProducts:
    """`predicted` is the `tide` on the record's hours."""
    record, fills_up_to = checked.record, station.means_use_fills_up_to
    first_turn = int(changed_from) - _REACH_HOURS
    first_month = _month(first_turn)
    span = slice(np.searchsorted(record.hours, first_month - _REACH_HOURS), None)
    hours, is_observed, biases = record.hours[span], ~record.missing, checked.basis.biases
    level = usable_level(filled.level, checked.flag, checked.failed_checks, fills_up_to=fills_up_to)
    means = mean_levels(hours, level[span], is_observed[span], tide, fills_up_to=fills_up_to, biases=biases)

    sound = np.where(is_observed, level, np.nan)
    residual = (sound - predicted)[-2 * MEAN_LEVEL_HOURS :]
    if checked.basis.doubt_of_zero or np.isnan(residual).all():
        return RecentProducts(first_month, means, first_turn, None)
    shift = straight_line(mean_level_shift(residual))[-len(hours) :]
    fine = checked.fine.loc[first_turn - HOURS_PER_DAY :]
    readings = readings_in(hours, sound[span], fine, np.isfinite(record.raw)[span])
    high_low = high_and_low_waters(readings, predicted_extremes(tide, first_turn, hours[-1]), hours, shift)
    return RecentProducts(first_month, means, first_turn, high_low)


def month_due(last_hour: int, phase: float) -> int:
    """The month before which the products should be complete. The station's `phase` gives it its own day for that."""
    return _month(last_hour - _REACH_HOURS - phase * _SPREAD_HOURS)


def _month(hour: float) -> int:
    """The first hour of that hour's month."""
    return int(to_hours(to_times(hour).astype("datetime64[M]")))
