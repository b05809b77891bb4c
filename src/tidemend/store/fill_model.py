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
from tidemend.store.named_arrays import as_dataset, fields_of, from_dataset
from tidemend.store.reading import load_group, load_upgraded
from tidemend.tides.fit import Tide
from tidemend.updates.published import Trained, TrainingBasis

_TEST_COLUMNS = {"gap_hours": int, "route": str, "guides": str, "scored_hours": int, "coverage": float}


def models_group(trained: Trained | None) -> xr.Dataset:
    if trained is None:
        return as_dataset({"fill": None})
    gaussian = trained.model.gaussian
    parts = fields_of(trained.model, "gaussian") | fields_of(gaussian)
    return as_dataset({"fill": parts | {"training": trained.basis, "spectrum": gaussian.spectrum.bins}})


def load_trained(path: Path) -> Trained | None:
    """None if the version has no models that can fill again."""
    saved = from_dataset(load_upgraded(path, "models"))["fill"]
    if saved is None or "training" not in saved:
        return None
    gaussian = GaussianModel(
        Tide(**saved["tide"]),
        tuple(map(_guide, saved["guides"])),
        Spectrum(saved["spectrum"]),
        Interaction(**saved["interaction"]) if saved["interaction"] else None,
        saved["seasons"],
        saved["known_hours"],
    )
    networks = tuple(
        TrainedNetwork(**network | {"settings": Network(**network["settings"])}) for network in saved["networks"]
    )
    model = FillModel(gaussian, saved["scenarios"], networks, saved["lstm_weights"], saved["interval_factors"])
    return Trained(model, _load_skill(load_group(path, "skill")), TrainingBasis(**saved["training"]))


def _guide(saved: dict[str, Any]) -> GuideModel:
    cycles = tuple(Tide(**cycle) for cycle in saved["cycles"])
    converted: dict[str, Any] = {"kind": GuideKind(saved["kind"]), "cycles": cycles}
    return GuideModel(**saved | converted)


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
