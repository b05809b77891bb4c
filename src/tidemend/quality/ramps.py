"""Find where a difference between gauges slides from one level to another."""

from dataclasses import dataclass

import numpy as np
import pandas as pd

from tidemend.quality.limits import FAR
from tidemend.records.arrays import Array
from tidemend.records.statistics import typical_size

LEAST_DEVIATION_M = 0.005  # of a difference between two gauges
_LEAST_MEANS = 12


@dataclass(frozen=True)
class Ramp:
    start: int  # day
    stop: int
    size: float  # metres
    deviation: float  # of the means that it leaves

    @property
    def excess(self) -> float:
        """Its significance, as a multiple of what it needs."""
        return abs(self.size) / self.deviation / FAR


def best_ramp(days: Array, values: Array, *, mean_days: int, trend_a_day: float) -> Ramp | None:
    """The ramp that best explains the medians over `mean_days` of daily `values`. None if there are too few.

    Beside it the values may have a steady trend of about `trend_a_day` metres, as the land under a gauge has.
    """
    periods = pd.DataFrame({"day": days, "value": values}).groupby(days // mean_days)
    day, means = periods.median()[periods.size() >= mean_days / 3].to_numpy().T
    if len(day) < _LEAST_MEANS:
        return None
    noise = max(typical_size(np.diff(means)) / np.sqrt(2), LEAST_DEVIATION_M)
    # A last row holds the trend near zero. Means resemble their neighbours, so it counts their noise twice.
    baseline = np.linalg.qr(np.r_[np.c_[np.ones(len(day)), day], [[0, 2 * noise / trend_a_day]]])[0]

    def without_baseline(columns: Array) -> Array:
        columns = np.r_[columns, np.zeros_like(columns[:1])]
        return columns - baseline @ (baseline.T @ columns)

    # A ramp is the difference of two hinges, so all ramps are tried from the hinges' products.
    knots = np.r_[days[0], (day[1:] + day[:-1]) / 2, days[-1] + 1].round()
    hinges, left = without_baseline(np.maximum(day[:, None] - knots, 0)), without_baseline(means)
    gram, moments = hinges.T @ hinges, left @ hinges
    power = np.add.outer(np.diag(gram), np.diag(gram)) - 2 * gram
    slopes = np.subtract.outer(moments, moments) / np.where(power > 1e-6, power, np.inf)
    first, last = np.unravel_index(np.argmax(np.triu(slopes**2 * power, 2)), power.shape)
    size = float(slopes[first, last] * (knots[last] - knots[first]))
    unexplained = left - slopes[first, last] * (hinges[:, first] - hinges[:, last])
    return Ramp(int(knots[first]), int(knots[last]), size, max(typical_size(unexplained[:-1]), noise))
