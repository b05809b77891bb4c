"""A trained model with its screening and its calibration, ready to forecast."""

from collections.abc import Sequence
from dataclasses import dataclass
from functools import cache
from typing import TYPE_CHECKING, NamedTuple

import numpy as np
import pandas as pd
import xarray as xr
from threadpoolctl import ThreadpoolController

from tidemend.catalog.settings import Forecast
from tidemend.errors import TidemendError
from tidemend.records.arrays import Array
from tidemend.waves import scoring
from tidemend.waves.matching import match
from tidemend.waves.nonlinear import CorrectedGaussian
from tidemend.waves.screening import Screen, Solver
from tidemend.waves.trimming import trusted_horizon_s

if TYPE_CHECKING:
    from tidemend.waves.networks import WaveNetwork  # darts takes seconds to import

CALIBRATED_LOSSES = (0.0, 0.5, 0.75)  # shares of the inputs
_TOLERATED_SHARE_OF_HS = 0.25
# A forecast alternates between numpy's, scipy's and torch's thread pools, which then fight over the cores.
_thread_pools = cache(ThreadpoolController)


@dataclass(frozen=True)
class Forecasts:
    mean: Array  # forecast × lead × target
    half_width: Array
    dropped: list[list[int]]
    strain: Array  # the misfit that is left, as a multiple of a sound probe's limit


class Served(NamedTuple):
    """Forecasts as a user gets them, at full scale."""

    mean: Array  # forecast × lead × target, on the probes' own zero
    half_width: Array
    horizon_s: Array  # forecast × target
    dropped: Array  # forecast × probe
    unfamiliar: Array  # for each forecast


@dataclass(frozen=True)
class Forecaster:
    settings: Forecast
    probes: tuple[str, ...]
    means: Array
    gaussian: CorrectedGaussian  # it screens the probes, whichever model forecasts
    screen: Screen
    network: "WaveNetwork | None"
    interval_factors: Array  # spreads that hold 95% of the errors, with each of CALIBRATED_LOSSES
    trained_on: Array  # time × target: the run's elevations, by which a score knows them again
    scale: float = 1.0  # the Froude scale of the run's file
    units: str = "m"  # of the run's file

    @property
    def model(self) -> str:
        return self.network.name if self.network else "gaussian"

    @property
    def step_s(self) -> float:
        return self.settings.step_s

    @property
    def hs(self) -> float:
        """The training's significant height, in metres at full scale."""
        return 4 * self.gaussian.linear.variance**0.5

    @property
    def period_s(self) -> float:
        """The middle of the training's mean periods, at full scale."""
        shortest, longest = self.screen.familiar[:, 1]
        return float(np.sqrt(shortest * longest))

    @property
    def default_tolerance_m(self) -> float:
        return _TOLERATED_SHARE_OF_HS * self.hs

    def forecast(self, histories: Array, *, screened: bool = True) -> Forecasts:
        """Many forecasts, from histories about still water."""
        linear, solve = self.gaussian.linear, Solver(self.gaussian.linear)
        histories, parts, dropped, strain = histories.copy(), [], [], np.zeros(len(histories))
        for number, history in enumerate(histories if screened or not self.network else ()):
            if screened:
                solved, probes, strain[number] = self.screen.drop_drifted(linear, history, solve)
            else:
                solved, probes = solve(np.isfinite(history[linear.lags])), []
            history[:, probes] = np.nan
            dropped.append(probes)
            if not self.network:
                parts.append(self.gaussian.forecast(history[None], solved))
        mean, spread = (
            self.network.forecast(histories) if self.network else map(np.concatenate, zip(*parts, strict=True))
        )
        factors = np.interp(np.isnan(histories).mean(axis=(1, 2)), CALIBRATED_LOSSES, self.interval_factors)
        return Forecasts(mean, spread * factors[:, None, None], dropped, strain)

    def serve(self, histories: Array, tolerance_m: float | None = None) -> Served:
        """From histories as the probes give them: forecast × step × probe, in metres at full scale."""
        tolerance_m = self.default_tolerance_m if tolerance_m is None else tolerance_m
        histories = histories - self.means
        with _thread_pools().limit(limits=1):
            found = self.forecast(histories)
        dropped = np.array([np.isin(np.arange(len(self.probes)), probes) for probes in found.dropped])
        histories = np.where(dropped[:, None], np.nan, histories)
        half_width, unfamiliar, horizons = found.half_width.astype(float), [], []
        for number, (history, strain) in enumerate(zip(histories, found.strain, strict=True)):
            unfamiliar.append(self.screen.is_unfamiliar(history, self.step_s) or strain > 1)
            if unfamiliar[-1]:  # the calibration no longer holds
                height = 4 * np.sqrt(np.nanmean(history**2))
                half_width[number] *= max(1, height / self.hs, np.sqrt(strain))
            horizon = trusted_horizon_s(half_width[number], tolerance_m, self.step_s)
            horizons.append(horizon * np.isfinite(history).any())
        mean = found.mean + self.means[self.gaussian.targets]
        return Served(mean, half_width, np.array(horizons), dropped, np.array(unfamiliar))

    def predict(
        self,
        history: pd.DataFrame,
        tolerance_m: float | None = None,
        *,
        scale: float | None = None,
        units: str | None = None,
        positions: Sequence[float] | Array | None = None,
    ) -> xr.Dataset:
        """Forecast what follows the last row of `history`, in metres and seconds at the history's scale.

        Args:
            history: A column for each probe, and a column or index `time` in seconds. Without times it must be at full
                scale, with a row for each `step_s`, oldest first. NaN, an absent column and rows short of a whole
                history count as lost.
            tolerance_m: The `horizon` is the lead up to which the half-width of the 95% interval stays within this.
                It is at the history's scale, and by default a quarter of the training's Hs.
            scale: The history's Froude scale, or 1 for full scale. By default the run's or 1, as the waves' period
                shows. If it does not, the scale is asked for.
            units: Those of the elevations. By default metres, or the run's if the waves' height shows that.
            positions: Each probe's x, in metres at the history's scale. Probes are then matched by place, not by name.

        Returns:
            `mean`, `lower`, `upper`, `horizon`, `dropped` and `unfamiliar_sea`. The attributes `scale`, `input_units`,
            `matched_by` and `warnings` say how the history was read.
        """
        if tolerance_m is not None and not tolerance_m >= 0:
            raise TidemendError("the tolerance must be 0 metres or more")
        recording = match(self, history, scale=scale, units=units, positions=positions)
        lengths, times = recording.scale, recording.scale**0.5
        tolerance_m = self.default_tolerance_m / lengths if tolerance_m is None else tolerance_m
        latest = recording.history(len(recording.sea.elevation) - 1, self.step_s, self.settings.history_steps)
        served = self.serve(latest[None], tolerance_m * lengths)

        mean, half_width = served.mean[0] / lengths, served.half_width[0] / lengths
        warnings = list(recording.warnings)
        if served.unfamiliar[0]:
            warnings.append(
                "this sea is unlike the one that the model was trained on. "
                f"It was read in {recording.units} at 1:{recording.scale:g}"
            )
        metres = {"units": "m"}
        return xr.Dataset(
            {
                "mean": (("lead", "probe"), mean, metres),
                "lower": (("lead", "probe"), mean - half_width, metres),
                "upper": (("lead", "probe"), mean + half_width, metres),
                "horizon": ("probe", served.horizon_s[0] / times, {"units": "s"}),
                "dropped": ("input_probe", served.dropped[0]),
                "unfamiliar_sea": bool(served.unfamiliar[0]),
            },
            {
                "lead": ("lead", self.step_s * np.arange(1, len(mean) + 1) / times, {"units": "s"}),
                "probe": list(self.settings.targets),
                "input_probe": list(self.probes),
            },
            {
                "model": self.model,
                **recording.about,
                "tolerance_m": tolerance_m,
                "dropped": [self.probes[probe] for probe in np.flatnonzero(served.dropped[0])],
                "warnings": warnings,
            },
        )

    def score(
        self,
        run: pd.DataFrame,
        *,
        scale: float | None = None,
        units: str | None = None,
        positions: Sequence[float] | Array | None = None,
        forecasts: int = 200,
    ) -> xr.Dataset:
        """Forecast from many moments of another run as `predict` does, and compare with what followed.

        Args:
            run: A table as for `predict`, without the tank's start-up.
            scale: As for `predict`.
            units: As for `predict`.
            positions: As for `predict`.
            forecasts: How many forecasts to spread evenly over the run.

        Returns:
            For each target that the run has, in metres and seconds at the run's scale: the mean absolute error `mae`,
            that of forecasting a `flat_sea`, the 95% interval's `coverage`, the median `horizon`, the `trusted_mae`
            within each forecast's horizon, and `mae_by_lead`. The attribute `warnings` says what limits the score.
        """
        return scoring.score(self, match(self, run, scale=scale, units=units, positions=positions), forecasts)
