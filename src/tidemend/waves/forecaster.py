"""A trained model with its screening and its calibration, ready to forecast."""

from dataclasses import dataclass
from functools import cache
from typing import TYPE_CHECKING

import numpy as np
import pandas as pd
import xarray as xr
from threadpoolctl import ThreadpoolController

from tidemend.catalog.settings import Forecast
from tidemend.errors import TidemendError
from tidemend.records.arrays import Array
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


@dataclass(frozen=True)
class Forecaster:
    settings: Forecast
    probes: tuple[str, ...]
    means: Array
    gaussian: CorrectedGaussian  # it screens the probes, whichever model forecasts
    screen: Screen
    network: "WaveNetwork | None"
    interval_factors: Array  # spreads that hold 95% of the errors, with each of CALIBRATED_LOSSES

    @property
    def model(self) -> str:
        return self.network.name if self.network else "gaussian"

    @property
    def step_s(self) -> float:
        return self.settings.step_s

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

    def predict(self, history: pd.DataFrame, tolerance_m: float | None = None) -> xr.Dataset:
        """Forecast what follows the last row of `history`.

        It has a column for each probe and a row for each step, oldest first, in full-scale metres. NaN, an absent
        column and rows short of a whole history count as lost. The `horizon` is the lead up to which the half-width
        of the 95% interval stays within `tolerance_m`, by default a quarter of the training's Hs.
        """
        if tolerance_m is not None and not tolerance_m >= 0:
            raise TidemendError("the tolerance must be 0 metres or more")
        values = self._values(history)
        with _thread_pools().limit(limits=1):
            found = self.forecast(values[None])
        values[:, found.dropped[0]] = np.nan
        mean, half_width = found.mean[0].astype(float), found.half_width[0].astype(float)
        deviation = self.gaussian.linear.variance**0.5
        unfamiliar = self.screen.is_unfamiliar(values, self.step_s) or found.strain[0] > 1
        if unfamiliar:  # the calibration no longer holds
            half_width *= max(1, np.sqrt(np.nanmean(values**2)) / deviation, np.sqrt(found.strain[0]))
        tolerance = _TOLERATED_SHARE_OF_HS * 4 * deviation if tolerance_m is None else tolerance_m
        horizon = trusted_horizon_s(half_width, tolerance, self.step_s) * np.isfinite(values).any()
        mean += self.means[self.gaussian.targets]
        dropped, metres = [self.probes[probe] for probe in found.dropped[0]], {"units": "m"}
        return xr.Dataset(
            {
                "mean": (("lead", "probe"), mean, metres),
                "lower": (("lead", "probe"), mean - half_width, metres),
                "upper": (("lead", "probe"), mean + half_width, metres),
                "horizon": ("probe", horizon, {"units": "s"}),
                "dropped": ("input_probe", np.isin(self.probes, dropped)),
                "unfamiliar_sea": bool(unfamiliar),
            },
            {
                "lead": ("lead", self.step_s * np.arange(1, len(mean) + 1), {"units": "s"}),
                "probe": list(self.settings.targets),
                "input_probe": list(self.probes),
            },
            {"model": self.model, "tolerance_m": tolerance, "dropped": dropped},
        )

    def _values(self, history: pd.DataFrame) -> Array:
        if unknown := [str(column) for column in history.columns if column not in (*self.probes, "time")]:
            raise TidemendError(
                f"the history has {', '.join(unknown)}, but the run's probes are {', '.join(self.probes)}"
            )
        recent = (
            history.iloc[-self.settings.history_steps :]
            .reindex(columns=list(self.probes))
            .to_numpy(float, na_value=np.nan)
        )
        values = np.pad(recent, ((self.settings.history_steps - len(recent), 0), (0, 0)), constant_values=np.nan)
        return np.where(np.isfinite(values), values - self.means, np.nan)
