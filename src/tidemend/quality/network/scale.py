"""A sensor upside down or in the wrong units, as the neighbours show it."""

from collections.abc import Sequence

import numpy as np

from tidemend.quality.assessment import Neighbour
from tidemend.quality.scale import scale_finding
from tidemend.records.findings import Finding

_SAME_WEATHER = 0.7  # a correlation this strong, of either sign, means that two gauges see one sea
_MOST_RATIO = 2.7  # a shallow bay can double a surge; feet for metres make it 3.3 times


def sees_the_same_sea(neighbours: Sequence[Neighbour]) -> bool:
    """Whether the neighbours can judge the station's scale."""
    return bool(_in_the_same_sea(neighbours))


def _in_the_same_sea(neighbours: Sequence[Neighbour]) -> list[Neighbour]:
    return [neighbour for neighbour in neighbours if abs(neighbour.correlation or 0) >= _SAME_WEATHER]


def doubt_scale_by(neighbours: Sequence[Neighbour]) -> list[Finding]:
    """A `scale` finding, if every neighbour that sees the same sea disagrees in the same way."""
    alike = _in_the_same_sea(neighbours)
    if not alike:
        return []
    names = ", ".join(neighbour.id for neighbour in alike)
    whose = "this gauge" if len(alike) > 1 else "one of the two gauges"
    ratios = np.array([neighbour.amplitude_ratio for neighbour in alike], float)
    if all((neighbour.correlation or 0) < 0 for neighbour in alike):
        return [scale_finding(-1, f"The level falls when it rises at {names}, so the sensor of {whose} is inverted.")]
    if (ratios > _MOST_RATIO).all() or (ratios < 1 / _MOST_RATIO).all():
        ratio = float(f"{np.median(ratios):.2g}")
        evidence = f"The weather moves the level {ratio:g} times as far as at {names}. Check the `units` of {whose}."
        return [scale_finding(ratio, evidence)]
    return []
