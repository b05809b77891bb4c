"""The paper's Bayesian search for one scenario's hyperparameters."""

import time
from collections.abc import Callable
from dataclasses import dataclass, replace
from typing import Any

import numpy as np
import optuna
from optuna.distributions import BaseDistribution, CategoricalDistribution, FloatDistribution, IntDistribution

from tidemend.catalog.settings import Fill
from tidemend.errors import TidemendError
from tidemend.fill.lstm.optimizer import ACTIVATIONS
from tidemend.fill.model import FULL_WEIGHTS
from tidemend.fill.skill.trials import HiddenFills, Trial
from tidemend.fill.training import Holdout, hold_out, network_plans, try_out
from tidemend.records.flags import Route
from tidemend.records.record import Record
from tidemend.records.statistics import rms

_LOOK_BACK_HOURS = {1: (24, 720, 24), 2: (336, 2016, 168), 3: (240, 2880, 24)}  # by scenario: least, most, step
_RANDOM_TRIALS = 4  # before the Gaussian process has something to go on


@dataclass(frozen=True)
class Tuned:
    settings: dict[str, Any]  # as the catalog takes them
    rmse: float  # metres
    present_rmse: float
    trials: int


def _search_space(scenario: int) -> dict[str, BaseDistribution]:
    least, most, step = _LOOK_BACK_HOURS[scenario]
    return {
        "layers": IntDistribution(1, 3),
        "units": IntDistribution(8, 96, log=True),
        "activation": CategoricalDistribution(list(ACTIVATIONS)),
        "batch_size": IntDistribution(4, 128, log=True),
        "learning_rate": FloatDistribution(3e-4, 2e-2, log=True),
        "learning_rate_decay": FloatDistribution(0.75, 1),
        "dropout": FloatDistribution(0, 0.4),
        "l2": FloatDistribution(1e-7, 1e-3, log=True),
        "look_back": IntDistribution(least, most, step=step),
    }


def validation_error(holdout: Holdout, scenario: int) -> float:
    """The RMSE in metres of a scenario's network on data that it did not train on, and that no skill is reported on."""
    plans = network_plans(holdout)
    network = plans[0].train().network if plans else None  # of scenario 3's models, the first stands for all
    if network is None:
        return np.inf
    if (error := holdout.method.own_error(network)) is not None:
        return error
    tried = HiddenFills.joined([try_out(holdout, [network], Trial(layout)) for layout in range(len(holdout.layouts))])
    judged = tried.where(~tried.hours["is_test"] & (tried.parts.routes == Route.of_scenario(scenario)))
    return rms(judged.errors(FULL_WEIGHTS))


def tune(
    record: Record,
    settings: Fill,
    scenario: int,
    *,
    seconds: float,
    on_trial: Callable[[int, float], None],
    clock: Callable[[], float] = time.monotonic,
) -> Tuned:
    """Search for `seconds`, calling `on_trial` with each trial's number and RMSE.

    The first trial is the present settings. No other starts unless one of the usual length fits the budget.
    """
    started, space = clock(), _search_space(scenario)
    holdout, present = hold_out(record, settings, scenarios=(scenario,)), settings.network(scenario)
    optuna.logging.set_verbosity(optuna.logging.ERROR)
    study = optuna.create_study(sampler=optuna.samplers.GPSampler(seed=settings.seed, n_startup_trials=_RANDOM_TRIALS))
    study.enqueue_trial({key: getattr(present, key) for key in space})
    errors: list[float] = []
    while not errors or (clock() - started) * (1 + 1 / len(errors)) < seconds:
        trial = study.ask(space)
        tried = settings.model_copy(update={f"scenario_{scenario}": present.model_copy(update=_rounded(trial.params))})
        error = validation_error(replace(holdout, settings=tried), scenario)
        if not errors and not np.isfinite(error):
            raise TidemendError(f"the record is too short to train and judge scenario {scenario}")
        errors.append(error if np.isfinite(error) else 2 * max(errors))
        study.tell(trial, errors[-1])
        on_trial(len(errors), errors[-1])
    best = _rounded(study.best_params)
    return Tuned(best | {"look_back": f"{best['look_back']} h"}, study.best_value, errors[0], len(errors))


def _rounded(values: dict[str, Any]) -> dict[str, Any]:
    """As they will be printed, so that the settings that are offered are the ones that were tried."""
    return {key: float(f"{value:.3g}") if isinstance(value, float) else value for key, value in values.items()}
