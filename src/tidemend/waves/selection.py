"""Fit the Gaussian forecaster, and calibrate and rank the models on validation data with lost samples."""

from dataclasses import dataclass, replace
from typing import TYPE_CHECKING, NamedTuple

import numpy as np

from tidemend.records.arrays import Array
from tidemend.waves.forecaster import CALIBRATED_LOSSES, Forecaster
from tidemend.waves.gaussian import GaussianWaves, fit_gaussian_waves
from tidemend.waves.masking import WINDOWS_S, lose_windows
from tidemend.waves.nonlinear import CorrectedGaussian, degraded_batches, learn_correction
from tidemend.waves.screening import fit_screen
from tidemend.waves.trimming import Trimming, trim
from tidemend.waves.windows import TRAINING_END, Windows

if TYPE_CHECKING:
    from tidemend.waves.networks import WaveNetwork

_NOISES = (0.001, 0.003, 0.01, 0.03, 0.1)  # shares of the sea's variance, from a simulated tank's to a flume's
_VALIDATION_FORECASTS = 120
_MASKS, _FORECASTS_PER_MASK = 16, 30  # for choosing among Gaussian models
_COVERAGE = 0.95


@dataclass(frozen=True)
class Candidate:
    forecaster: Forecaster
    validation_mae: float
    trimming: Trimming
    served_factors: Array  # its interval factors once it is served


def _error(model: CorrectedGaussian, windows: Windows) -> float:
    rng = np.random.default_rng(windows.settings.seed)
    batches = degraded_batches(model.linear, windows, "validation", _MASKS, _FORECASTS_PER_MASK, rng)
    errors = [model.forecast(windows.histories(at), solved)[0] - windows.futures(at) for at, solved in batches]
    return float(np.abs(errors).mean())


def fit_linear(windows: Windows) -> GaussianWaves:
    """On the training part, with the noise that does best on validation data."""
    linear = fit_gaussian_waves(windows, "training", noise=_NOISES[0])
    return min(
        (replace(linear, noise=noise) for noise in _NOISES),
        key=lambda m: _error(CorrectedGaussian(m, windows.targets, {}), windows),
    )


def add_correction(linear: GaussianWaves, windows: Windows) -> Forecaster:
    """The nonlinear correction is kept only if it helps on validation data."""
    models = CorrectedGaussian(linear, windows.targets, {}), learn_correction(linear, windows, "training")
    best = min(models, key=lambda model: _error(model, windows))
    return Forecaster(
        windows.settings,
        windows.sea.probes,
        windows.means,
        best,
        fit_screen(linear, windows),
        None,
        np.ones(len(CALIBRATED_LOSSES)),
        windows.sea.elevation[:, windows.targets],
    )


def refit(windows: Windows, noise: float) -> CorrectedGaussian:
    """On the whole run, for serving."""
    return learn_correction(fit_gaussian_waves(windows, "whole", noise=noise), windows, "whole")


def judge(base: Forecaster, network: "WaveNetwork | None", windows: Windows) -> Candidate:
    """Calibrate and trim a `network`, or without one the `base` itself. Every model meets the same histories."""
    forecaster = replace(base, network=network)
    unseen = _try(forecaster, windows, windows.origins("validation", _VALIDATION_FORECASTS))
    served_factors = unseen.factors
    if network is None:
        # The Gaussian model is served refitted on the whole run. How far its errors on unseen waves exceed those that
        # it was fitted to falls in proportion to the data, so the factors of this one would be too wide for it.
        fitted = _try(forecaster, windows, windows.origins("training", _VALIDATION_FORECASTS // 2))
        served_factors = fitted.factors * (unseen.factors / fitted.factors) ** TRAINING_END
    trimming = trim(2 * unseen.factors[0] * unseen.spreads[0], windows.settings.step_s)
    calibrated = replace(forecaster, interval_factors=unseen.factors)
    return Candidate(calibrated, float(unseen.errors.mean()), trimming, served_factors)


class _Tried(NamedTuple):
    """Share lost × forecast × lead × target."""

    errors: Array  # absolute
    spreads: Array

    @property
    def factors(self) -> Array:
        return np.quantile(self.errors / self.spreads, _COVERAGE, axis=(1, 2, 3))


def _try(forecaster: Forecaster, windows: Windows, origins: Array) -> _Tried:
    rng, histories = np.random.default_rng(windows.settings.seed), windows.histories(origins)
    errors, spreads = [], []
    for rho in CALIBRATED_LOSSES:
        steps = np.maximum(1, np.round(rng.choice(WINDOWS_S, len(origins)) / windows.settings.step_s)).astype(int)
        degraded = np.array(
            [lose_windows(history, rho, count, rng) for history, count in zip(histories, steps, strict=True)]
        )
        found = forecaster.forecast(degraded, screened=False)
        errors.append(np.abs(found.mean - windows.futures(origins)))
        spreads.append(found.half_width)
    return _Tried(np.array(errors), np.array(spreads))


def to_serve(candidates: list[Candidate], refitted: CorrectedGaussian) -> Forecaster:
    """The candidate with the least validation error, with the Gaussian model of the whole run in place of its own."""
    best = min(candidates, key=lambda candidate: candidate.validation_mae)
    gaussian = refitted if best.forecaster.gaussian.weights else replace(refitted, weights={})
    return replace(best.forecaster, gaussian=gaussian, interval_factors=best.served_factors)
