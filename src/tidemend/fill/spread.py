"""The standard deviation of the Gaussian estimate's error, before calibration."""

import numpy as np
from scipy import fft
from scipy.ndimage import uniform_filter1d

from tidemend.fill.conditioning import gap_variance, padded
from tidemend.fill.gaussian import Estimate, GaussianModel
from tidemend.fill.record import Record
from tidemend.series import HOURS_PER_YEAR, Array, rms, run_lengths

# What a record shorter than a year cannot show: constituents not yet separated, as a share of the tide's
# standard deviation, and the least seasonal cycle in metres. It also knows its own spectrum poorly, and fits its tide
# too well: one of this many hours needs twice the spread.
_UNSEEN_TIDE, _UNSEEN_SEASON, _DOUBLING_HOURS = 0.25, 0.1, 250


def stationary_spread(model: GaussianModel, record: Record) -> Array:
    """From the spectrum alone. A neighbour narrows it only as far as that neighbour was itself observing."""
    unknown = np.isnan(record.level)
    spectrum = model.spectrum.on(padded(unknown[None] * 1.0).shape[1])
    alone = gap_variance(spectrum[:, 0, 0].real, unknown)
    present: dict[tuple[int, ...], Array] = {}  # by the rows of the spectrum that a neighbour, or all of them, bring
    for number, name in enumerate(model.neighbours):
        row = 1 + 2 * number
        own = spectrum[:, row, row].real
        present[0, row, row + 1] = 1 - np.sqrt(gap_variance(own, np.isnan(record.neighbours[name])) / own.mean()).clip(
            0, 1
        )
    if len(present) > 1:
        present[tuple(range(spectrum.shape[1]))] = np.min(list(present.values()), axis=0)
    variance = alone
    for rows, share in present.items():
        unexplained = 1 / np.linalg.inv(spectrum[:, list(rows)][:, :, list(rows)])[:, 0, 0].real
        variance = np.minimum(variance, share * gap_variance(unexplained, unknown) + (1 - share) * alone)
    return np.sqrt(variance)


def spread(model: GaussianModel, record: Record, estimate: Estimate) -> Array:
    """The stationary spread, scaled by how rough the sea was around short gaps and is in the season of long ones."""
    known = np.isfinite(record.level)
    lengths = run_lengths(~known)
    residual = estimate.residuals[0]
    nearby = 0.85 / (1 + lengths / 100)
    scale = _local_roughness(model, residual, known) ** nearby * _seasonal_roughness(record, residual, known) ** (
        1 - nearby
    )
    scale *= 1 + _DOUBLING_HOURS / model.known_hours
    unseen = np.hypot(_UNSEEN_TIDE * np.std(estimate.tide), max(_UNSEEN_SEASON, 2 * rms(residual[known]))) * np.minimum(
        lengths / 2000, 1
    )
    result = np.hypot(stationary_spread(model, record) * scale, unseen * max(0, 1 - model.known_hours / HOURS_PER_YEAR))
    # A hint is a reading up to half an hour away: it is as far off as the residual moves in that time.
    covariance = fft.irfft(model.spectrum.bins[:, 0, 0].real)
    return np.where(known & record.missing, np.sqrt(covariance[0] - covariance[1]), result)


def _local_roughness(model: GaussianModel, residual: Array, known: Array) -> Array:
    length = fft.next_fast_len(len(residual), real=True)
    surprise = fft.irfft(fft.rfft(residual, length) / np.sqrt(model.spectrum.on(length)[:, 0, 0].real), length)
    surprise = surprise[: len(residual)] * known
    power = np.minimum(surprise**2 / (rms(surprise[known]) ** 2 + 1e-12), 36)
    total, count = (uniform_filter1d(uniform_filter1d(x, 169), 169) for x in (power, known * 1.0))
    return np.sqrt((total + 0.05) / (count + 0.05))


def _seasonal_roughness(record: Record, residual: Array, known: Array) -> Array:
    month = (record.hours % HOURS_PER_YEAR * 12 // HOURS_PER_YEAR).astype(int)
    power = residual[known] ** 2 / (rms(residual[known]) ** 2 + 1e-12)
    prior_hours = 2000  # a month seen in few years stays near the overall variance
    monthly = (np.bincount(month[known], power, 12) + prior_hours) / (np.bincount(month[known], None, 12) + prior_hours)
    monthly = (np.roll(monthly, 1) + 2 * monthly + np.roll(monthly, -1)) / 4
    return np.sqrt(np.interp(record.hours, (np.arange(12) + 0.5) * HOURS_PER_YEAR / 12, monthly, period=HOURS_PER_YEAR))
