"""The paper's measures of error, and the baselines that a fill has to beat."""

import numpy as np

from tidemend.records.arrays import Array
from tidemend.records.spans import straight_line
from tidemend.records.statistics import rms


def scores(truth: Array, estimate: Array) -> dict[str, float]:
    """RMSE in metres, MAPE in per cent, and R² = 1 − Σ error² / Σ (truth − its mean)².

    MAPE depends on the datum, and leaves out levels of exactly zero.
    """
    error, nonzero, variance = estimate - truth, truth != 0, float(np.var(truth))
    return {
        "rmse": rms(error),
        "mape": float(100 * np.mean(np.abs(error[nonzero] / truth[nonzero]))) if nonzero.any() else np.nan,
        "r2": 1 - rms(error) ** 2 / variance if variance > 0 else np.nan,
    }


def baselines(level: Array, tide: Array) -> dict[str, Array]:
    """Three simple fills of an hourly `level`, given the predicted `tide`. All are in metres."""
    return {
        "straight_line": straight_line(level),
        "tide": tide,
        "tide_plus_residual": tide + straight_line(level - tide),
    }
