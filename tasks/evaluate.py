"""The stages of the paper's experiment."""

import pandas as pd

from tidemend.catalog.settings import Fill
from tidemend.fill import experiment, training
from tidemend.fill.model import FillModel
from tidemend.quality.network.witness import Witness
from tidemend.records.record import Record
from tidemend.stages.station import Occasion, Validated, validate_in_network
from tidemend.tasks.stage import stage


@stage("validate in network", "{validated.ingested.id}")
def guided_record(validated: Validated, witnesses: list[Witness], occasion: Occasion) -> Record:
    return validate_in_network(validated, witnesses, occasion).checked.record


@stage("hide gaps", "{name}")
def hold_out(name: str, record: Record, settings: Fill) -> training.Holdout:
    return experiment.training_holdout(record, settings)


@stage("inject gaps", "{name}, trial {trial}")
def inject(
    name: str, trial: int, model: FillModel, record: Record, settings: Fill, design: experiment.Design
) -> pd.DataFrame:
    return experiment.injected_gaps(name, trial, model, record, settings, design)


@stage("grow a gap", "{name}")
def grow(name: str, model: FillModel, record: Record, settings: Fill) -> pd.DataFrame:
    return experiment.growing_gap(name, model, record, settings)
