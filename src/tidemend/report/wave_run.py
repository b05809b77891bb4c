"""Gather what a wave run's page shows."""

import json
from pathlib import Path
from typing import Any

import xarray as xr
import yaml

from tidemend.report import wave_plots
from tidemend.report.figures import style
from tidemend.store.reading import load_group
from tidemend.store.wave_run import run_settings
from tidemend.updates.provenance import Provenance


def _model(study: xr.Dataset, name: str) -> dict[str, Any]:
    own = study.sel(model=name)
    short = own[["mae", "coverage", "flat_sea"]].isel(window_s=0).mean("trial")
    ends = list(dict.fromkeys(study["target"].values[[0, -1]]))

    def figures(target: str, rho: float) -> dict[str, Any]:
        part = short.sel(target=target, rho=rho)
        return {
            "target": target,
            "rho": rho,
            "mae": part["mae"].values,
            "coverage": float(part["coverage"][0]),
            "flat_sea": float(part["flat_sea"][0]),
        }

    untrimmed = short.sel(horizon="untrimmed")
    whole, all_probes = untrimmed.mean("target"), untrimmed.sel(rho=0)
    by_target = all_probes.assign(median_s=own["tau_s"].median("forecast"), least_s=own["tau_s"].min("forecast"))
    return {
        "name": name,
        "validation_mae": float(own["validation_mae"]),
        "mae": whole["mae"].values,
        "coverage": whole["coverage"].values,
        "flat_sea": float(whole["flat_sea"][0]),
        "trimmed_s": own["trimmed_s"].values,
        "targets": by_target.to_dataframe().reset_index().to_dict("records"),
        "threshold": float(own["threshold"]),
        "table": [[figures(target, rho) for rho in study["rho"].values] for target in ends],
        "layouts": list(zip(own["layout_mae"].mean("origin_s").values, own["layout_coverage"].values, strict=True)),
        "shifts": list(
            zip(
                own["shift_mae"].sel(horizon="untrimmed").values,
                own["shift_coverage"].values,
                own["shift_noticed"].values,
                strict=True,
            )
        ),
    }


def wave_page(path: Path) -> dict[str, Any]:
    root, study = load_group(path), load_group(path, "study")
    provenance, zone = Provenance.of(root.attrs), root["predictable_until"].sel(probe=study["target"].values)
    with style():
        return {
            "about": root.attrs,
            "hs": float(root["hs"].mean()),
            "tp": float(root["tp"].mean()),
            "scale": run_settings(root).scale,
            "probes": root.sizes["probe"],
            "span_s": root["time"].values[[0, -1]],
            "zone_s": (float(zone.min()), float(zone.max())),
            "targets": study["target"].values.tolist(),
            "layouts": study["layout"].values.tolist(),
            "sparse_layout": study.attrs["sparse_layout"],
            "shifts": study["shift_s"].values.tolist(),
            "models": [_model(study, name) for name in study["model"].values],
            "plots": {
                "examples": wave_plots.examples(root, study),
                "horizons": wave_plots.horizons(study),
                "zone": wave_plots.zone(root, study),
                "lost": wave_plots.lost_inputs(study),
                "offline": wave_plots.offline(study),
                "shifts": wave_plots.shifts(study),
            },
            "expectations": json.loads(root.attrs["expectations"]),
            "provenance": provenance,
            "settings": yaml.safe_dump(provenance.settings, sort_keys=False, allow_unicode=True),
        }
