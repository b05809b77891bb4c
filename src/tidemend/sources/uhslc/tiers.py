"""Whether UHSLC's fast delivery continues a station's research-quality record."""

from dataclasses import replace

import numpy as np

from tidemend.records.readings import Readings
from tidemend.records.statistics import robust_deviation
from tidemend.sources.uhslc.parts import FAST_DELIVERY

_LEAST_OVERLAP_HOURS = 72
_AGREEMENT = 0.02  # metres, in both the median and the scatter of the difference


def merge_tiers(series: list[Readings]) -> list[Readings]:
    """Put fast delivery on the latest version's datum if an overlap shows that they agree, and else leave it out."""
    research = [readings for readings in series if FAST_DELIVERY not in readings.name]
    fast = [readings for readings in series if FAST_DELIVERY in readings.name]
    if not research or not fast:
        return series
    latest = research[0]
    _, ours, theirs = np.intersect1d(latest.hours, np.concatenate([r.hours for r in fast]), return_indices=True)
    difference = np.concatenate([r.level for r in fast])[theirs] - latest.level[ours]
    if len(difference) < _LEAST_OVERLAP_HOURS:
        reason = "they do not overlap"
    elif max(abs(np.median(difference)), robust_deviation(difference)) > _AGREEMENT:
        reason = f"they differ by {np.median(difference):+.3f} ± {robust_deviation(difference):.3f} m"
    else:
        return research + [replace(readings, datum=latest.datum) for readings in fast]
    warning = (
        f"left out fast delivery, which may be another site or zero than {latest.name}: {reason}. "
        "A source with `tier: fast` takes it by itself"
    )
    return [replace(latest, warnings=(*latest.warnings, warning)), *research[1:]]
