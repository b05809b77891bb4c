"""A fill model and its skill as groups of plain arrays, and back."""

import json
from dataclasses import asdict
from pathlib import Path
from typing import Any

import numpy as np
import pandas as pd
import xarray as xr

from tidemend.catalog.settings import Network
from tidemend.fill.gaussian.guides import GuideModel
from tidemend.fill.gaussian.interaction import Interaction
from tidemend.fill.gaussian.model import GaussianModel
from tidemend.fill.gaussian.spectrum import Spectrum
from tidemend.fill.lstm.network import TrainedNetwork
from tidemend.fill.model import FillModel
from tidemend.fill.skill.measuring import ESTIMATORS, Skill
from tidemend.records.record import GuideKind
from tidemend.store.packing import Packer, pack_tide, unpack, unpack_tide
from tidemend.store.reading import load_group, read_attributes
from tidemend.updates.provenance import METHOD_VERSION, Provenance
from tidemend.updates.published import Trained, TrainingBasis

_TEST_COLUMNS = {"gap_hours": int, "route": str, "guides": str, "scored_hours": int, "coverage": float}


def describe(trained: Trained, packer: Packer) -> dict[str, Any]:
    """The model's layout, with its arrays handed to `packer`."""
    model, gaussian = trained.model, trained.model.gaussian
    return {
        "training": asdict(trained.basis),
        "tide": pack_tide(gaussian.tide, packer),
        "guides": [
            vars(guide) | {"cycles": [pack_tide(c, packer) for c in guide.cycles], "mixing": packer.add(guide.mixing)}
            for guide in gaussian.guides
        ],
        "spectrum": packer.add(gaussian.spectrum.bins),
        "interaction": gaussian.interaction and {k: packer.add(v) for k, v in vars(gaussian.interaction).items()},
        "seasons": packer.add(gaussian.seasons),
        "known_hours": gaussian.known_hours,
        "scenarios": model.scenarios,
        "lstm_weights": packer.add(model.lstm_weights),
        "interval_factors": packer.add(model.interval_factors),
        "networks": [
            {
                "scenario": network.scenario,
                "hour": network.hour,
                "settings": network.settings.model_dump(mode="json"),
                "weights": {name: packer.add(values) for name, values in network.weights.items()},
                "scaling": packer.add(network.scaling),
                "curve": packer.add(network.curve),
                "scores": network.scores,
                "has_learnt": network.has_learnt,
            }
            for network in model.networks
        ],
    }


def load_trained(path: Path) -> Trained | None:
    """None if the version has no models, or those of an earlier method."""
    saved = unpack(load_group(path, "models")).get("fill")
    if saved is None or Provenance.of(read_attributes(path)).method_version != METHOD_VERSION:
        return None
    gaussian = GaussianModel(
        unpack_tide(saved["tide"]),
        tuple(
            GuideModel(**guide | {"kind": GuideKind(guide["kind"]), "cycles": tuple(map(unpack_tide, guide["cycles"]))})
            for guide in saved["guides"]
        ),
        Spectrum(saved["spectrum"]),
        Interaction(**saved["interaction"]) if saved["interaction"] else None,
        saved["seasons"],
        saved["known_hours"],
    )
    networks = tuple(
        TrainedNetwork(**network | {"settings": Network(**network["settings"])}) for network in saved["networks"]
    )
    model = FillModel(gaussian, tuple(saved["scenarios"]), networks, saved["lstm_weights"], saved["interval_factors"])
    return Trained(model, _load_skill(load_group(path, "skill")), TrainingBasis(**saved["training"]))


def skill_group(trained: Trained) -> xr.Dataset:
    by_length, by_scenario, hidden = trained.skill.by_length, trained.skill.by_scenario, trained.skill.hidden
    by_guide, tests, networks = trained.skill.by_guide, trained.skill.tests, trained.model.networks
    epochs = max((len(network.curve) for network in networks), default=0)
    curves = np.full((len(networks), epochs, 2), np.nan)
    for row, network in enumerate(networks):
        curves[row, : len(network.curve)] = network.curve
    metres = {"units": "m"}
    variables = {
        "rmse": (("gap_hours", "estimator"), by_length[list(ESTIMATORS)].to_numpy(float), metres),
        "coverage": (
            "gap_hours",
            by_length["coverage"].to_numpy(float),
            {"long_name": "share of the truth within the 95% interval"},
        ),
        "route": ("gap_hours", by_length["route"].to_numpy(str)),
        "hours": ("gap_hours", by_length["scored_hours"].to_numpy(int), {"long_name": "hidden hours scored"}),
        "trained": ("scenario", by_scenario["trained"].to_numpy(bool)),
        "lstm_weight": ("scenario", by_scenario["weight"].to_numpy(float)),
        "lstm_gain": (
            "scenario",
            by_scenario["gain"].to_numpy(float),
            {"long_name": "1 - RMSE / RMSE of the Gaussian estimate alone"},
        ),
        "rmse_without": (
            ("gap_hours", "left_out"),
            by_guide.reindex(by_length.index).to_numpy(float),
            {"long_name": "RMSE in the same gaps, with guides left out", **metres},
        ),
        **{f"test_{name}": ("test", tests[name].to_numpy(dtype)) for name, dtype in _TEST_COLUMNS.items()},
        "hidden_truth": ("hidden_hour", hidden["truth"].to_numpy(), metres),
        "hidden_fill": ("hidden_hour", hidden["fill"].to_numpy(), metres),
        "training_loss": (("network", "epoch"), curves[..., 0]),
        "validation_loss": (("network", "epoch"), curves[..., 1]),
    }
    coordinates = {
        "gap_hours": by_length.index.to_numpy(int),
        "estimator": list(ESTIMATORS),  # not "method", which xarray's sel takes for its own argument
        "left_out": by_guide.columns.to_numpy(str),
        "scenario": by_scenario.index.to_numpy(int),
        "hidden_hour": ("hidden_hour", hidden.index.to_numpy(int), {"long_name": "hours from 1970, UTC"}),
        "network": np.array([network.name for network in networks], str),
    }
    if any(network.scores for network in networks):
        coordinates["split"] = splits = ["train", "test"]
        for measure in ("rmse", "mape", "r2"):
            variables[f"one_step_{measure}"] = (
                ("network", "split"),
                [[n.scores[split][measure] for split in splits] for n in networks],
            )
    return xr.Dataset(variables, coordinates, {"training": json.dumps(asdict(trained.basis))})


def _load_skill(group: xr.Dataset) -> Skill:
    def table(**columns: str) -> pd.DataFrame:
        """Those variables, under the names that a Skill gives them."""
        return pd.DataFrame({name: group[variable].to_series() for name, variable in columns.items()})

    return Skill(
        by_length=table(route="route", scored_hours="hours", coverage="coverage").join(group["rmse"].to_pandas()),
        by_scenario=table(trained="trained", weight="lstm_weight", gain="lstm_gain"),
        by_guide=group["rmse_without"].to_pandas(),
        tests=table(**{name: f"test_{name}" for name in _TEST_COLUMNS}),
        hidden=table(truth="hidden_truth", fill="hidden_fill"),
    )
