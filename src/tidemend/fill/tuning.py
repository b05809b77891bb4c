"""The paper's Bayesian search for one scenario's hyperparameters."""

import time
from collections.abc import Callable
from dataclasses import dataclass, replace
from typing import Any

import numpy as np
import optuna

from tidemend.errors import TidemendError
from tidemend.fill.filling import draft
from tidemend.fill.hiding import hidden_lengths
from tidemend.fill.model import FillModel
from tidemend.fill.record import Record
from tidemend.fill.routing import route_of
from tidemend.fill.training import ACTIVATIONS
from tidemend.fill.trial import Trial, lessons, plan_trial
from tidemend.series import rms
from tidemend.settings import Fill

_LOOK_BACK_HOURS = {1: (24, 336, 24), 2: (336, 2016, 168), 3: (240, 1440, 24)}  # least, most, step
_SEARCHED = (
    "layers",
    "units",
    "activation",
    "batch_size",
    "learning_rate",
    "learning_rate_decay",
    "dropout",
    "l2",
    "look_back",
)


@dataclass(frozen=True)
class Tuned:
    settings: dict[str, Any]  # as the catalog takes them
    rmse: float
    present_rmse: float
    trials: int


def _suggest(trial: optuna.Trial, scenario: int) -> dict[str, Any]:
    least, most, step = _LOOK_BACK_HOURS[scenario]
    return {
        "layers": trial.suggest_int("layers", 1, 3),
        "units": trial.suggest_int("units", 8, 96, log=True),
        "activation": trial.suggest_categorical("activation", list(ACTIVATIONS)),
        "batch_size": trial.suggest_int("batch_size", 4, 128, log=True),
        "learning_rate": trial.suggest_float("learning_rate", 3e-4, 2e-2, log=True),
        "learning_rate_decay": trial.suggest_float("learning_rate_decay", 0.75, 1),
        "dropout": trial.suggest_float("dropout", 0, 0.4),
        "l2": trial.suggest_float("l2", 1e-7, 1e-3, log=True),
        "look_back": trial.suggest_int("look_back", least, most, step=step),
    }


def _error(trial: Trial, scenario: int) -> float:
    """RMSE on data that the network did not train on, and that no skill is reported on."""
    network = lessons(trial)[-1].learn()[0]  # of scenario 3's models, one stands for all, as in the paper
    if network is None:
        return np.inf
    if trial.settings.method == "paper":
        return float(np.sqrt(network.curve[:, 1].min()) * network.scaling[1])
    parts = draft(
        FillModel(trial.gaussian, (scenario,), (network,), np.ones(3), np.zeros(0)), trial.shown, trial.settings
    )
    at = (hidden_lengths(trial.gaps[::2], len(parts.routes)) > 0) & (parts.routes == route_of(scenario))
    return rms((parts.level(np.ones(3)) - trial.record.level)[at])


def tune(
    record: Record, settings: Fill, scenario: int, *, seconds: float, on_trial: Callable[[int, float], None]
) -> Tuned:
    """The first trial is the present settings. No other starts unless one of the usual length fits the budget."""
    started, name = time.monotonic(), f"scenario_{scenario}"
    base, present = plan_trial(record, settings, scenarios=(scenario,)), settings.network(scenario)
    optuna.logging.set_verbosity(optuna.logging.ERROR)
    study = optuna.create_study(sampler=optuna.samplers.GPSampler(seed=settings.seed, n_startup_trials=4))
    study.enqueue_trial({key: getattr(present, key) for key in _SEARCHED})
    errors: list[float] = []
    while not errors or (time.monotonic() - started) * (1 + 1 / len(errors)) < seconds:
        candidate = study.ask()
        network = present.model_copy(update=_suggest(candidate, scenario))
        error = _error(replace(base, settings=settings.model_copy(update={name: network})), scenario)
        if not errors and not np.isfinite(error):
            raise TidemendError(f"the record is too short to train and judge scenario {scenario}")
        errors.append(error if np.isfinite(error) else 2 * max(errors))
        study.tell(candidate, errors[-1])
        on_trial(len(errors), errors[-1])
    best = {
        key: float(f"{value:.3g}") if isinstance(value, float) else value for key, value in study.best_params.items()
    }
    return Tuned(best | {"look_back": f"{best['look_back']} h"}, study.best_value, errors[0], len(errors))
