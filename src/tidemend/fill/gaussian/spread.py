"""The spread: the standard deviation of the Gaussian estimate's error, before calibration."""

import numpy as np
from scipy import fft
from scipy.ndimage import uniform_filter1d

from tidemend.fill.gaussian.conditioning import gap_variance, padded_length
from tidemend.fill.gaussian.guides import working_sets
from tidemend.fill.gaussian.model import Estimate, GaussianModel
from tidemend.records.arrays import Array
from tidemend.records.hours import HOURS_PER_WEEK, HOURS_PER_YEAR
from tidemend.records.record import Record
from tidemend.records.spans import run_lengths, runs
from tidemend.records.statistics import rms

# What a record shorter than a year cannot show: constituents not yet separated, as a share of the tide's standard
# deviation, and the least seasonal cycle. That grows with a gap's length, up to about a season.
_UNSEEN_TIDE_SHARE, _UNSEEN_SEASON_M, _UNSEEN_HOURS = 0.25, 0.1, 2000
_DOUBLING_HOURS = 250  # a short record also fits its tide too well: one this long needs twice the spread
# The sea around a gap sets this share of its scale, and half of that in a gap of this length. The season sets the rest.
_LOCAL_SHARE, _LOCAL_HOURS = 0.85, 100
_MOST_SURPRISE = 6  # deviations: one wild hour must not widen a fortnight
_PRIOR_SHARE = 0.05  # where a smaller share of the hours around is known, the usual roughness takes over


def stationary_spread(model: GaussianModel, record: Record) -> Array:
    """For each hour, in metres, from the spectrum alone, given the guides that were working in that hour."""
    unknown = np.isnan(record.level)
    gaps, sets = runs(unknown), working_sets(model.guides, record)
    variance = np.zeros(len(unknown))
    for working_set in np.unique(sets[unknown]):
        at = unknown & (sets == working_set)
        so_far = np.r_[0, np.cumsum(at)]
        power = model.unexplained(working_set).power(padded_length(len(unknown)))
        variance[at] = gap_variance(power, unknown, gaps[so_far[gaps[:, 1]] > so_far[gaps[:, 0]]])[at]
    return np.sqrt(variance)


def spread(model: GaussianModel, record: Record, estimate: Estimate, stationary: Array) -> Array:
    """The `stationary` spread, scaled by how rough the sea was around short gaps and is in the season of long ones."""
    known = np.isfinite(record.level)
    lengths = run_lengths(~known)
    local_share = _LOCAL_SHARE / (1 + lengths / _LOCAL_HOURS)
    local = _local_roughness(model, estimate.residual, known)
    middles = (np.arange(len(model.seasons)) + 0.5) * HOURS_PER_YEAR / len(model.seasons)
    seasonal = np.sqrt(np.interp(record.hours, middles, model.seasons, period=HOURS_PER_YEAR))
    scale = local**local_share * seasonal ** (1 - local_share)
    scale *= 1 + _DOUBLING_HOURS / model.known_hours

    unseen_season = max(_UNSEEN_SEASON_M, 2 * rms(estimate.residual[known]))
    unseen = np.hypot(_UNSEEN_TIDE_SHARE * np.std(estimate.tide), unseen_season) * np.minimum(
        lengths / _UNSEEN_HOURS, 1
    )
    unseen_share_of_year = max(0, 1 - model.known_hours / HOURS_PER_YEAR)
    result = np.hypot(stationary * scale, unseen * unseen_share_of_year)

    # A level from a reading up to half an hour away is as far off as the residual moves in that time.
    covariance = fft.irfft(model.spectrum.bins[:, 0, 0].real)
    return np.where(known & record.missing, np.sqrt(covariance[0] - covariance[1]), result)


def _local_roughness(model: GaussianModel, residual: Array, known: Array) -> Array:
    """The whitened residual's RMS in the fortnight around each hour, as a multiple of the usual."""
    length = fft.next_fast_len(len(residual), real=True)
    surprise = fft.irfft(fft.rfft(residual, length) / np.sqrt(model.spectrum.power(length)), length)
    surprise = surprise[: len(residual)] * known
    power = np.minimum(surprise**2 / (rms(surprise[known]) ** 2 + 1e-12), _MOST_SURPRISE**2)

    def smoothed(values: Array) -> Array:
        return uniform_filter1d(uniform_filter1d(values, HOURS_PER_WEEK + 1), HOURS_PER_WEEK + 1)

    return np.sqrt((smoothed(power) + _PRIOR_SHARE) / (smoothed(known * 1.0) + _PRIOR_SHARE))
