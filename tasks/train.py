"""The three steps of training."""

from tidemend.fill.lstm.network import TrainedNetwork, TrainingResult
from tidemend.fill.training import Holdout, NetworkPlan
from tidemend.stages import station
from tidemend.store.publishing import Job
from tidemend.tasks.stage import stage
from tidemend.updates.published import Trained


@stage("hide gaps", "{routed.validated.ingested.id}")
def hold_out(routed: station.Routed) -> Holdout:
    return station.hold_out(routed)


@stage("train", "{label}")
def train_network(label: str, plan: NetworkPlan) -> TrainingResult[NetworkPlan]:
    return plan.train()


@stage("calibrate", "{job.entry.id}")
def calibrate(job: Job, holdout: Holdout, networks: list[TrainedNetwork]) -> Trained:
    return station.calibrate(holdout, networks, job.version)
