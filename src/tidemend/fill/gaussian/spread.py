"""The spread: the standard deviation of the Gaussian estimate's error, before calibration."""

import numpy as np
from scipy import fft
from scipy.ndimage import uniform_filter1d

from tidemend.fill.gaussian.conditioning import gap_variance, padded_length
from tidemend.fill.gaussian.guides import rows_of
from tidemend.fill.gaussian.model import Estimate, GaussianModel
from tidemend.records.arrays import Array
from tidemend.records.hours import HOURS_PER_WEEK, HOURS_PER_YEAR
from tidemend.records.record import Record
from tidemend.records.spans import run_lengths
from tidemend.records.statistics import rms

# What a record shorter than a year cannot show: constituents not yet separated, as a share of the tide's standard
# deviation, and the least seasonal cycle. That grows with a gap's length, up to about a season.
_UNSEEN_TIDE_SHARE, _UNSEEN_SEASON_M, _UNSEEN_HOURS = 0.25, 0.1, 2000
_DOUBLING_HOURS = 250  # a short record also fits its tide too well: one this long needs twice the spread
# The sea around a gap sets this share of its scale, and half of that in a gap of this length. The season sets the rest.
_LOCAL_SHARE, _LOCAL_HOURS = 0.85, 100
_MOST_SURPRISE = 6  # deviations: one wild hour must not widen a fortnight
_PRIOR_SHARE = 0.05  # where a smaller share of the hours around is known, the usual roughness takes over
_MONTHS = 12
_PRIOR_MONTH_HOURS = 2000  # a month seen in few years stays near the overall variance


def stationary_spread(model: GaussianModel, record: Record) -> Array:
    """For each hour, in metres, from the spectrum alone. A guide narrows it only as far as it had values itself."""
    unknown = np.isnan(record.level)
    spectrum = model.spectrum.on(padded_length(len(unknown)))
    alone = gap_variance(spectrum[:, 0, 0].real, unknown)
    presence: dict[tuple[int, ...], Array] = {}  # from 0 to 1, by the spectrum's rows for a guide, or for all of them
    for name, rows in rows_of(model.guides).items():
        own = spectrum[:, rows[0], rows[0]].real
        unknown_share = gap_variance(own, np.isnan(record.guide_values(name))) / own.mean()
        presence[0, *rows] = 1 - np.sqrt(unknown_share).clip(0, 1)
    if len(presence) > 1:
        presence[tuple(range(spectrum.shape[1]))] = np.min(list(presence.values()), axis=0)
    variance = alone
    for known_rows, share in presence.items():
        unexplained = 1 / np.linalg.inv(spectrum[:, list(known_rows)][:, :, list(known_rows)])[:, 0, 0].real
        variance = np.minimum(variance, share * gap_variance(unexplained, unknown) + (1 - share) * alone)
    return np.sqrt(variance)


def spread(model: GaussianModel, record: Record, estimate: Estimate) -> Array:
    """The stationary spread, scaled by how rough the sea was around short gaps and is in the season of long ones."""
    known = np.isfinite(record.level)
    lengths = run_lengths(~known)
    local_share = _LOCAL_SHARE / (1 + lengths / _LOCAL_HOURS)
    local = _local_roughness(model, estimate.residual, known)
    seasonal = _seasonal_roughness(record.hours, estimate.residual, known)
    scale = local**local_share * seasonal ** (1 - local_share)
    scale *= 1 + _DOUBLING_HOURS / model.known_hours

    unseen_season = max(_UNSEEN_SEASON_M, 2 * rms(estimate.residual[known]))
    unseen = np.hypot(_UNSEEN_TIDE_SHARE * np.std(estimate.tide), unseen_season) * np.minimum(
        lengths / _UNSEEN_HOURS, 1
    )
    unseen_share_of_year = max(0, 1 - model.known_hours / HOURS_PER_YEAR)
    result = np.hypot(stationary_spread(model, record) * scale, unseen * unseen_share_of_year)

    # A level from a reading up to half an hour away is as far off as the residual moves in that time.
    covariance = fft.irfft(model.spectrum.bins[:, 0, 0].real)
    return np.where(known & record.missing, np.sqrt(covariance[0] - covariance[1]), result)


def _local_roughness(model: GaussianModel, residual: Array, known: Array) -> Array:
    """The whitened residual's RMS in the fortnight around each hour, as a multiple of the usual."""
    length = fft.next_fast_len(len(residual), real=True)
    surprise = fft.irfft(fft.rfft(residual, length) / np.sqrt(model.spectrum.on(length)[:, 0, 0].real), length)
    surprise = surprise[: len(residual)] * known
    power = np.minimum(surprise**2 / (rms(surprise[known]) ** 2 + 1e-12), _MOST_SURPRISE**2)

    def smoothed(values: Array) -> Array:
        return uniform_filter1d(uniform_filter1d(values, HOURS_PER_WEEK + 1), HOURS_PER_WEEK + 1)

    return np.sqrt((smoothed(power) + _PRIOR_SHARE) / (smoothed(known * 1.0) + _PRIOR_SHARE))


def _seasonal_roughness(hours: Array, residual: Array, known: Array) -> Array:
    """The residual's RMS at each hour's time of year, as a multiple of the usual."""
    month = (hours % HOURS_PER_YEAR * _MONTHS // HOURS_PER_YEAR).astype(int)[known]
    power = residual[known] ** 2 / (rms(residual[known]) ** 2 + 1e-12)
    total, count = np.bincount(month, power, _MONTHS), np.bincount(month, None, _MONTHS)
    monthly = (total + _PRIOR_MONTH_HOURS) / (count + _PRIOR_MONTH_HOURS)
    monthly = (np.roll(monthly, 1) + 2 * monthly + np.roll(monthly, -1)) / 4
    middles = (np.arange(_MONTHS) + 0.5) * HOURS_PER_YEAR / _MONTHS
    return np.sqrt(np.interp(hours, middles, monthly, period=HOURS_PER_YEAR))
