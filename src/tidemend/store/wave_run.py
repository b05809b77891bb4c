"""The schema of a wave run's version."""

import json
from collections.abc import Sequence
from dataclasses import asdict
from pathlib import Path
from typing import TYPE_CHECKING

import numpy as np
import xarray as xr

from tidemend.catalog.entries import WaveRun
from tidemend.catalog.settings import Forecast
from tidemend.store.named_arrays import as_dataset, fields_of, from_dataset
from tidemend.store.reading import load_group, load_upgraded
from tidemend.updates.provenance import Provenance
from tidemend.waves.forecaster import Forecaster
from tidemend.waves.gaussian import GaussianWaves
from tidemend.waves.nonlinear import CorrectedGaussian
from tidemend.waves.screening import Screen
from tidemend.waves.sea import Sea
from tidemend.waves.theory import predictable_until_s, sea_state

if TYPE_CHECKING:
    from tidemend.quality.verdicts import Verdict
    from tidemend.waves.networks import WaveNetwork

_KEPT_IN_THE_ROOT = ("trained_on", "scale", "units")


def _models(served: Forecaster, networks: Sequence["WaveNetwork"]) -> xr.Dataset:
    layout = {
        "served": served.model,
        "settings": served.settings.model_dump(mode="json", include=set(Forecast.model_fields)),
        **fields_of(served, "settings", "gaussian", "screen", "network", *_KEPT_IN_THE_ROOT),
        "linear": served.gaussian.linear,
        "correction": fields_of(served.gaussian, "linear"),
        "screen": served.screen,
        "networks": {network.name: fields_of(network, "settings") for network in networks},
    }
    return as_dataset(layout)


def run_settings(root: xr.Dataset) -> WaveRun:
    """The catalog's entry that made a version."""
    (entry,) = Provenance.of(root.attrs).settings.values()
    return WaveRun(**entry)


def load_forecaster(path: Path) -> Forecaster:
    saved = from_dataset(load_upgraded(path, "models"))
    settings, network = Forecast(**saved["settings"]), None
    if saved["served"] != "gaussian":
        from tidemend.waves.networks import WaveNetwork

        network = WaveNetwork(settings=settings, **saved["networks"][saved["served"]])
    gaussian = CorrectedGaussian(GaussianWaves(**saved["linear"]), **saved["correction"])
    root = load_group(path)
    run = run_settings(root)
    return Forecaster(
        settings,
        saved["probes"],
        saved["means"],
        gaussian,
        Screen(**saved["screen"]),
        network,
        saved["interval_factors"],
        root["elevation"].values[:, gaussian.targets],
        run.scale,
        run.units or "m",
    )


def wave_groups(
    title: str,
    sea: Sea,
    served: Forecaster,
    networks: Sequence["WaveNetwork"],
    study: xr.Dataset,
    verdicts: Sequence["Verdict"],
) -> dict[str, xr.Dataset]:
    state, positions = sea_state(sea.elevation, sea.step_s), np.asarray(sea.positions)
    slowest, fastest = state.group_velocities(sea.depth)
    mae = float(study["mae"].sel(model=served.model, rho=0, horizon="untrimmed").mean())
    headline = f"Hs {state.hs.mean():.2f} m, Tp {state.tp.mean():.1f} s; {served.model} serves, MAE {mae:.3f} m"
    root = xr.Dataset(
        {
            "elevation": (
                ("time", "probe"),
                sea.elevation,
                {"long_name": "free-surface elevation at full scale", "units": "m"},
            ),
            "position": ("probe", positions, {"long_name": "distance along the tank", "units": "m"}),
            "spectrum": (("frequency", "probe"), state.density, {"long_name": "variance density", "units": "m2 s"}),
            "hs": ("probe", state.hs, {"standard_name": "sea_surface_wave_significant_height", "units": "m"}),
            "tp": (
                "probe",
                state.tp,
                {"standard_name": "sea_surface_wave_period_at_variance_spectral_density_maximum", "units": "s"},
            ),
            "predictable_until": (
                "probe",
                predictable_until_s(positions, positions, fastest),
                {"long_name": "end of linear theory's predictable zone", "units": "s"},
            ),
        },
        {
            "time": ("time", sea.seconds, {"long_name": "time since the run began", "units": "s"}),
            "probe": list(sea.probes),
            "frequency": ("frequency", state.frequency_hz, {"units": "Hz"}),
        },
        {
            "title": title,
            "served": served.model,
            "history_s": served.settings.history_s,
            "group_velocity_range": [slowest, fastest],
            "expectations": json.dumps([asdict(verdict) for verdict in verdicts]),
            "summary": json.dumps({"headline": headline}),
        },
    )
    return {"": root, "models": _models(served, networks), "study": study}
