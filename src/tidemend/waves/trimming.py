"""τ-trimming: forecast only as far ahead as the uncertainty stays low."""

from dataclasses import dataclass

import numpy as np
from scipy.ndimage import gaussian_filter1d

from tidemend.records.arrays import Array

_SMOOTHING_STEPS = 4  # of an interval's width, which ripples with each wave
_HISTOGRAM_SMOOTHING_STEPS = 2
_THRESHOLD_SHARE = 0.25  # of the way from the narrowest interval to the widest, as in the paper


@dataclass(frozen=True)
class Trimming:
    threshold: float  # δ₀, in metres
    horizons_s: Array  # τ: forecast × target
    moderate_s: float
    conservative_s: float


def _smoothed(width: Array) -> Array:
    return gaussian_filter1d(np.asarray(width, float), _SMOOTHING_STEPS, axis=-2, mode="nearest")


def trim(width: Array, step_s: float) -> Trimming:
    """The paper's rule, on the widths δ of past forecasts' 95% intervals (forecast × lead × target).

    δ₀ is the mean over the targets of δ_min + (δ_max − δ_min)/4, and τ the time that the smoothed δ spends below it.
    The moderate horizon is the mean of the targets' likeliest τ, and the conservative one the smallest τ of all.
    """
    least, most = width.min(axis=(0, 1)), width.max(axis=(0, 1))
    threshold = float(np.mean(least + _THRESHOLD_SHARE * (most - least)))
    steps = (_smoothed(width) < threshold).sum(axis=1)
    counts = np.array([np.bincount(own, minlength=width.shape[1] + 1) for own in steps.T], float)
    peaks = gaussian_filter1d(counts, _HISTOGRAM_SMOOTHING_STEPS, mode="constant").argmax(axis=1)
    return Trimming(threshold, steps * step_s, float(np.mean(peaks)) * step_s, float(steps.min()) * step_s)


def trusted_horizon_s(half_width: Array, tolerance_m: float, step_s: float) -> Array:
    """For each target of one forecast (lead × target): the time until its interval first exceeds the tolerance."""
    return np.cumprod(_smoothed(half_width) <= tolerance_m, axis=0).sum(axis=0) * step_s
