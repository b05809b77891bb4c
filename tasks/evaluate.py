"""The stages of the paper's experiment."""

import pandas as pd

from tidemend.fill import experiment
from tidemend.fill import trial as trials
from tidemend.fill.model import FillModel, TrainedNetwork
from tidemend.fill.record import Record
from tidemend.settings import Fill
from tidemend.tasks.stage import stage


@stage("plan", "plan {name}")
def plan_variant(name: str, record: Record, settings: Fill) -> trials.Trial:
    return trials.plan_trial(
        experiment.training_part(record), settings, scenarios=(settings.scenario,) if settings.scenario else (1, 2, 3)
    )


@stage("calibrate", "calibrate {name}")
def calibrate_variant(name: str, trial: trials.Trial, networks: list[TrainedNetwork]) -> FillModel:
    return trials.conclude(trial, networks)[0]


@stage("inject gaps", "{name}, trial {number}")
def inject(
    name: str, number: int, model: FillModel, record: Record, settings: Fill, design: experiment.Design
) -> pd.DataFrame:
    return experiment.injected_gaps(name, number, model, record, settings, design)


@stage("grow a gap", "{name}, growing gap")
def grow(name: str, model: FillModel, record: Record, settings: Fill) -> pd.DataFrame:
    return experiment.growing_gap(name, model, record, settings)
