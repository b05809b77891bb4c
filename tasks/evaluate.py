"""The stages of the paper's experiment."""

import pandas as pd

from tidemend.catalog.settings import Fill
from tidemend.fill import experiment, training
from tidemend.fill.lstm.network import TrainedNetwork
from tidemend.fill.model import FillModel
from tidemend.records.record import Guide, Record
from tidemend.stages.station import Validated
from tidemend.tasks.stage import stage


@stage("gather guides", "{validated.ingested.id}")
def guided_record(validated: Validated, guides: list[Guide]) -> Record:
    return validated.checked.as_record(guides)


@stage("hide gaps", "{name}")
def hold_out(name: str, record: Record, settings: Fill) -> training.Holdout:
    return experiment.training_holdout(record, settings)


@stage("calibrate", "{name}")
def calibrate(name: str, holdout: training.Holdout, networks: list[TrainedNetwork]) -> FillModel:
    return training.calibrate(holdout, networks).model


@stage("inject gaps", "{name}, trial {trial}")
def inject(
    name: str, trial: int, model: FillModel, record: Record, settings: Fill, design: experiment.Design
) -> pd.DataFrame:
    return experiment.injected_gaps(name, trial, model, record, settings, design)


@stage("grow a gap", "{name}")
def grow(name: str, model: FillModel, record: Record, settings: Fill) -> pd.DataFrame:
    return experiment.growing_gap(name, model, record, settings)
