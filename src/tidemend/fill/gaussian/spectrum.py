"""Estimate the spectrum of residuals that have gaps, with their cross-spectra.

Autocovariances over existing pairs need not give a positive spectrum, and have holes when readings are regular but
sparse. Expectation-maximization has neither fault: complete the series under the present spectrum, add the power
that a completion lacks, and smooth the periodogram again.
"""

from collections.abc import Sequence
from dataclasses import dataclass

import numpy as np
from scipy import fft
from scipy.ndimage import uniform_filter1d

from tidemend.fill.gaussian.conditioning import Conditioner, filtered, padded
from tidemend.records.arrays import Array
from tidemend.records.spans import run_lengths

_BIN = 4  # Fourier frequencies to a bin: gaps make closer ones depend on each other
_WIDTHS = (3, 7, 17, 41, 101, 251)  # in bins
_NOISE_FLOOR = 0.0003**2  # m²: rounding to millimetres
_RIDGE = 1e-4  # of each series' own power: it keeps two series that agree from making the spectrum singular
_TOLERANCE = 1e-3  # of the completions, whose errors the smoothing averages out
_LOSS_BINS = 61  # over which a smoothing's likelihood is summed
_LONGEST_BRIDGE_HOURS = 48  # in a first guess; in a longer gap the residual fades to zero
# Coherence is looked for at periods over this many hours, in bands of this share of the record, and at least so wide.
_SHORTEST_PERIOD_HOURS, _HOURS_PER_BAND_FREQUENCY, _LEAST_BAND_FREQUENCIES = 10, 250, 40
_BAND_WIDENINGS = np.array([1, 3, 9])  # a narrow band shows a tie at any lag, and a wide one a weak tie
_SLOWEST_FREQUENCIES = (15, 30, 60)  # bands of their own, since a river's tie may lie in no others
_CHANCE_DEVIATIONS, _SINGLE_CHANCE_DEVIATIONS = 3, 2  # for the best of many bands, and for one
_SLOW_BINS, _SAMPLED_BINS = 100, 1000  # what guides explain is worked out in the first bins, and in so many of the rest


@dataclass(frozen=True)
class Spectrum:
    """Bin × series × series, on even bins from 0 to half a cycle an hour. White noise has its variance throughout."""

    bins: Array

    def of(self, rows: Sequence[int]) -> "Spectrum":
        """That of some of the series."""
        return Spectrum(self.bins.take(rows, axis=1).take(rows, axis=2))

    def for_length(self, length: int) -> "Spectrum":
        """With its bins averaged, if it has several for each frequency of a real FFT of that length."""
        if len(self.bins) < length:
            return self
        edges = np.linspace(0, len(self.bins), length // 2 + 1).round().astype(int)
        return Spectrum(np.add.reduceat(self.bins, edges[:-1]) / np.diff(edges)[:, None, None])

    def power(self, length: int) -> Array:
        """The first series' own, at the frequencies of a real FFT of that length, like the results below."""
        return _on_frequencies(self.bins[:, 0, 0].real, length)

    def precision(self, length: int) -> Array:
        """Series × series × frequency: the inverse. Single precision halves the cost of using it."""
        return _on_frequencies(np.linalg.inv(self.bins).astype(np.complex64), length)

    def regression(self, targets: Sequence[int], given: Sequence[int], length: int) -> Array:
        """Target × given × frequency: the response that predicts some series from others."""
        response = np.linalg.solve(self.of(given).bins, self.bins.take(given, axis=1).take(targets, axis=2))
        return _on_frequencies(response.conj().mT.astype(np.complex64), length)

    def unexplained(self, given: Sequence[int]) -> "Spectrum":
        """That of the first series, less what the `given` others predict of it."""
        every = np.arange(len(self.bins))
        sampled = every[(every < _SLOW_BINS) | (every % (len(every) // _SAMPLED_BINS + 1) == 0)]
        joint = Spectrum(self.bins[sampled]).of([0, *given]).bins
        share = 1 / (np.linalg.inv(joint)[:, 0, 0] * joint[:, 0, 0]).real
        return Spectrum(self.bins[:, :1, :1] * np.interp(every, sampled, share)[:, None, None])


def _on_frequencies(bins: Array, length: int) -> Array:
    """From bin × … to … × frequency."""
    position = np.clip(fft.rfftfreq(length) * 2 * len(bins) - 0.5, 0, len(bins) - 1)
    below = np.minimum(position.astype(int), len(bins) - 2)
    share = (position - below).astype(bins.real.dtype)
    values = np.empty((*bins.shape[1:], len(position)), bins.dtype)
    for index in np.ndindex(bins.shape[1:]):
        column = np.ascontiguousarray(bins[:, *index])
        values[index] = column[below] * (1 - share) + column[below + 1] * share
    values[..., [0, -1]] = values[..., [0, -1]].real
    return values


def estimate_spectrum(
    residuals: Array, rng: np.random.Generator, *, rounds: int, start: Spectrum | None = None
) -> Spectrum:
    """The spectrum of `residuals` (series × hour, NaN in gaps), after that many `rounds` from `start` or a guess."""
    series = padded(residuals)
    missing = np.isnan(series)
    spectrum = start or _first_guess(series)
    for _ in range(rounds):
        conditioner = Conditioner(spectrum.precision(series.shape[1]), missing)
        root = np.linalg.cholesky(spectrum.bins).astype(np.complex64)
        draw = filtered(rng.standard_normal(series.shape), _on_frequencies(root, series.shape[1]))
        lacking = draw - conditioner.complete(draw, tolerance=_TOLERANCE)
        spectrum = _smooth(_periodogram(conditioner.complete(series, tolerance=_TOLERANCE)) + _periodogram(lacking))
    return spectrum


def coherence(pair: Array) -> float:
    """How closely two residuals keep in step in their best band, from 0 to 1, less what chance would give."""
    transforms = fft.rfft(_bridged(np.where(np.isnan(pair).any(axis=0), np.nan, pair)))
    turn = np.exp(1j * np.angle(transforms[0] * transforms[1].conj()))[: pair.shape[1] // _SHORTEST_PERIOD_HOURS]
    narrowest = max(_LEAST_BAND_FREQUENCIES, pair.shape[1] // _HOURS_PER_BAND_FREQUENCY)
    shared = np.isfinite(pair).all(axis=0).mean()
    anywhere = [
        np.abs(uniform_filter1d(turn, width, mode="constant")).max() - _CHANCE_DEVIATIONS / np.sqrt(width * shared)
        for width in narrowest * _BAND_WIDENINGS
    ]
    slowest = [
        abs(turn[1 : count + 1].mean()) - _SINGLE_CHANCE_DEVIATIONS / np.sqrt(count * shared)
        for count in _SLOWEST_FREQUENCIES
    ]
    return float(max(*anywhere, *slowest))


def _first_guess(series: Array) -> Spectrum:
    """Each guide's tie to the station is taken from the hours that the two share."""
    own = _rough(series[:1])[:, 0, 0].real
    gain, noise = np.ones((len(own), len(series)), complex), np.zeros((len(own), len(series)))
    for row in range(1, len(series)):
        pair = _rough(np.where(np.isnan(series[[0, row]]).any(axis=0), np.nan, series[[0, row]]))
        gain[:, row] = pair[:, 1, 0] / pair[:, 0, 0]
        noise[:, row] = (pair[:, 1, 1] - gain[:, row] * pair[:, 0, 1]).real
    shared = own[:, None, None] * gain[:, :, None] * gain[:, None, :].conj()
    return Spectrum(shared + noise[:, :, None] * np.eye(len(series)))


def _rough(series: Array) -> Array:
    bridged = _bridged(series)
    return _smooth(_periodogram(bridged) / np.mean(bridged[0] != 0).clip(1e-3)).bins


def _bridged(series: Array) -> Array:
    """Straight lines across short gaps, and a fade to zero in long ones."""
    rows = []
    for row in series:
        known = np.isfinite(row)
        nothing_near = uniform_filter1d((~known).astype(float), _LONGEST_BRIDGE_HOURS + 1, mode="constant") > 0.999
        anchors = known | (nothing_near & (run_lengths(~known) > _LONGEST_BRIDGE_HOURS))
        rows.append(np.interp(np.arange(len(row)), np.flatnonzero(anchors), np.nan_to_num(row[anchors])))
    return np.array(rows)


def _periodogram(series: Array) -> Array:
    transform = fft.rfft(series).T
    edges = np.linspace(0, len(transform), len(transform) // _BIN + 1).round().astype(int)
    members = edges[:-1, None] + np.arange(np.diff(edges).max())
    binned = transform.take(members, axis=0, mode="clip") * (members < edges[1:, None])[:, :, None]
    return binned.mT @ binned.conj() / (np.diff(edges)[:, None, None] * series.shape[1])


def _smooth(power: Array) -> Spectrum:
    """Blend smoothings of several widths by how well each predicts a left-out bin nearby (Whittle's likelihood).

    Tidal cusps and the steep low end so stay sharp, while flat stretches are averaged widely.
    """
    floor = (_NOISE_FLOOR + _RIDGE * np.einsum("fii->fi", power).real)[:, :, None] * np.eye(power.shape[1])
    power = power + floor
    candidates, losses = [], []
    for width in _WIDTHS:
        smooth = uniform_filter1d(uniform_filter1d(power, width, axis=0), width, axis=0)
        left_out = (smooth - power / width) / (1 - 1 / width)
        loss = np.linalg.slogdet(left_out)[1] + np.einsum("fii->f", np.linalg.solve(left_out, power)).real
        candidates.append(smooth)
        losses.append(uniform_filter1d(uniform_filter1d(loss, _LOSS_BINS), _LOSS_BINS) * _LOSS_BINS)
    weights = np.exp(np.min(losses, axis=0) - np.array(losses))
    return Spectrum(np.einsum("wf,wfij->fij", weights / weights.sum(axis=0), np.array(candidates)))
