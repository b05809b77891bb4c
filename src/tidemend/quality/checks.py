"""Per-hour checks. They work on the residual and compare each hour with the sea around it, so that surges stay."""

import numpy as np
from scipy.ndimage import median_filter

from tidemend.series import Array, robust_deviation, runs

GOOD, PROBABLY_GOOD, SUSPECT, BAD, RECONSTRUCTED, MISSING = 1, 2, 3, 4, 8, 9
FLAGS = {"good": 1, "probably_good": 2, "suspect": 3, "bad": 4, "reconstructed": 8, "missing": 9}
CHECKS = {
    "range": 1,
    "spike": 2,
    "rate_of_change": 4,
    "flat_line": 8,
    "step": 16,
    "clock": 32,
    "rejected_in_catalog": 64,
    "no_benchmark": 128,
}
REJECTING = CHECKS["range"] | CHECKS["spike"] | CHECKS["flat_line"] | CHECKS["rejected_in_catalog"]

_LEAST_JUMP = 0.15
_JUMP_DEVIATIONS = 7
_FARTHEST_NEIGHBOUR_HOURS = 13


def failed_checks(level: Array, tide: Array, valid_range: tuple[float, float] | None = None) -> Array:
    """For each hour, the sum of the CHECKS that it fails."""
    residual = level - tide
    if valid_range:
        outside = (level < valid_range[0]) | (level > valid_range[1])
    else:  # beyond the highest surges on record, and beyond this station's own floods
        outside = np.abs(residual - np.nanmedian(residual)) > max(10, 20 * robust_deviation(residual))
    flat = _flat_lines(level, tide)
    spike, sudden = _spikes_and_jumps(np.where(outside | flat, np.nan, residual))
    failures = {"range": outside, "flat_line": flat, "spike": spike, "rate_of_change": sudden}
    return sum((CHECKS[name] * failed for name, failed in failures.items()), np.zeros(len(level), int)).astype(np.uint8)


def _flat_lines(level: Array, tide: Array) -> Array:
    """Repeats of one value while the tide should have moved it. The first of them was a real reading."""
    known = np.flatnonzero(np.isfinite(level))
    repeats = (np.abs(np.diff(level[known])) < 1e-6) & (np.diff(known) <= 3)
    flat = np.zeros(len(level), bool)
    if repeats.all() or not repeats.any():
        flat[known[1:]] = repeats.any()
        return flat
    # In centimetres and with little tide, a real sea can stand still for hours.
    chance = max(repeats.mean(), 0.02)
    for start, stop in runs(repeats):
        at = known[start : stop + 1]
        if len(at) >= 5 and (np.ptp(tide[at]) > 0.15 or (len(at) >= 12 and chance ** (len(at) / 3) < 1e-6)):
            flat[at[1:]] = True
    return flat


def _spikes_and_jumps(residual: Array) -> tuple[Array, Array]:
    """Up to three hours that jump out and back are a spike, unless they crown a surge. Other jumps are only suspect."""
    spike, sudden = np.zeros(len(residual), bool), np.zeros(len(residual), bool)
    known = np.flatnonzero(np.isfinite(residual))
    if len(known) < 24:
        return spike, sudden
    values, spacing = residual[known], np.diff(known)
    change = np.diff(values)
    reach = np.sqrt(np.minimum(spacing, 6))
    roughness = np.maximum(
        1.5 * median_filter(np.abs(change / reach), 13, mode="mirror"), robust_deviation(change / reach)
    )
    limit = np.where(
        spacing <= _FARTHEST_NEIGHBOUR_HOURS, np.maximum(_LEAST_JUMP, _JUMP_DEVIATIONS * roughness) * reach, np.inf
    )
    jump = np.abs(change) > limit
    anomaly = (values - median_filter(values, 241, mode="mirror")) / (robust_deviation(values) + 0.01)
    for width in (1, 2, 3):
        for first in np.flatnonzero(jump[:-width] & jump[width:] & (change[:-width] * change[width:] < 0)) + 1:
            inside, sides = slice(first, first + width), [first - 1, first + width]
            excess = (values[inside] - values[sides].mean()) * np.sign(change[first - 1])
            returns = np.ptp(values[sides]) < excess.min() and not spike[known[first - 1 : first + width + 1]].any()
            on_a_surge = (anomaly[sides] * np.sign(change[first - 1])).min() > 4
            beyond_any_surge = excess.min() > 3 * np.abs(values[sides]).max() + 1
            spike[known[inside]] |= returns and (not on_a_surge or beyond_any_surge)
    # Beside a gap there is no way back, and a gauge's first or last reading is often wild.
    unseen = np.r_[True, np.isinf(limit), True]
    wild = np.r_[False, np.abs(change) > 2 * limit, False]
    calm = np.r_[False, np.abs(anomaly) < 4, False]
    spike[known] |= ((unseen[:-1] & wild[1:] & calm[2:]) | (unseen[1:] & wild[:-1] & calm[:-2])) & ~calm[1:-1]
    # Between sparse readings any jump is possible, so there a reading is judged against the residual's own range.
    sparse = np.r_[False, np.maximum(spacing[:-1], spacing[1:]) > 1, False] & (np.mean(spacing > 1) > 0.3)
    spike[known] |= sparse & (np.abs(anomaly) > 6) & (np.abs(median_filter(anomaly, 7, mode="mirror")) < 3)
    sudden[known[1:]] = jump & ~spike[known[1:]] & ~spike[known[:-1]]
    return spike, sudden
