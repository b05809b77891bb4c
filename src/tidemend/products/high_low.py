"""The high and low waters that were observed, and their skew surges."""

import numpy as np
import pandas as pd

from tidemend.records.arrays import Array
from tidemend.records.hours import HOURS_PER_YEAR
from tidemend.records.statistics import running_mean
from tidemend.tides.extremes import measured_extremes

MEAN_LEVEL_HOURS = 3 * HOURS_PER_YEAR


def mean_level_shift(residual: Array) -> Array:
    """For each hour of a residual in metres: how far the mean level of those years lay above the tide's own."""
    return running_mean(residual, min(MEAN_LEVEL_HOURS, 2 * len(residual)))


def high_and_low_waters(readings: pd.Series, turns: pd.DataFrame, hours: Array, shift: Array) -> pd.DataFrame:
    """A row for each of the predicted `turns` that the `readings` show. Times are hours, and levels metres.

    The skew surge is the observed level less the predicted one, whenever within the tide each came. The prediction
    stands on the mean level of its time: that of the tide, plus the `shift` on `hours`.
    """
    measured = measured_extremes(readings.index.to_numpy(), readings.to_numpy(), turns)
    predicted = turns["level"] + np.interp(turns["hour"], hours, shift)
    columns = {
        "hour": measured["hour"],
        "level": measured["level"],
        "is_high": turns["is_high"],
        "predicted_hour": turns["hour"],
        "predicted_level": predicted,
        "skew_surge": measured["level"] - predicted,
    }
    return pd.DataFrame(columns).dropna().reset_index(drop=True)
