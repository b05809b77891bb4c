"""The harmonic check of a filled record, and the products that come with it."""

from dataclasses import dataclass

import numpy as np
import pandas as pd

from tidemend.products.character import m2_by_year
from tidemend.products.datums import Datums, tidal_datums
from tidemend.products.harmonic_check import Comparison, compare, compare_in_gaps
from tidemend.products.means import Means, mean_levels, usable_level
from tidemend.quality.station import Checked
from tidemend.records.findings import Finding, FindingKind, dismissal
from tidemend.records.harmonized import Harmonized
from tidemend.records.hours import iso
from tidemend.records.record import Filled


@dataclass(frozen=True)
class Analysis:
    whole: Comparison  # of the observed and the filled series
    in_gaps: Comparison | None  # of truth and fill within hidden gaps
    m2_by_year: pd.DataFrame
    means: Means
    datums: Datums

    def findings(self, harmonized: Harmonized) -> list[Finding]:
        """One for each comparison that fails, unless the catalog dismisses them."""
        comparisons = {"Over the whole record": self.whole, "Within hidden gaps": self.in_gaps}
        return [
            Finding(
                kind=FindingKind.HARMONIC,
                start=iso(harmonized.hours[0]),
                end=iso(harmonized.hours[-1] + 1),
                dismissal=dismissal(FindingKind.HARMONIC),
                evidence=f"{where}, the fill departs from the observed tide by more than the limit in "
                f"{', '.join(found.failures)}.",
            )
            for where, found in comparisons.items()
            if found and found.failures and not harmonized.dismisses(FindingKind.HARMONIC)
        ]


def analyse(checked: Checked, filled: Filled, *, hidden: pd.DataFrame | None, fills_up_to: int) -> Analysis:
    """Analyse a station's record and its fills.

    `hidden` has the `truth` and `fill` of hidden gaps by hour. Fills of up to `fills_up_to` hours enter the products.
    """
    record = checked.record
    hours, truth, is_observed = record.hours, record.truth, ~record.missing
    other = np.where(record.is_doubtful, np.nan, filled.level - record.fault_offset)
    whole = compare(hours, truth, other, latitude=record.latitude)
    level = usable_level(filled.level, checked.flag, checked.failed_checks, fills_up_to=fills_up_to)
    return Analysis(
        whole=whole,
        in_gaps=None if hidden is None else compare_in_gaps(hours, hidden, whole.truth),
        m2_by_year=m2_by_year(hours, truth, whole.truth),
        means=mean_levels(hours, level, is_observed, whole.truth, fills_up_to=fills_up_to, biases=checked.biases),
        datums=tidal_datums(hours, level, is_observed, whole.truth, biases=checked.biases),
    )
