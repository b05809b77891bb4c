"""The steps of training."""

from tidemend.fill import training
from tidemend.fill.gaussian.model import GaussianModel
from tidemend.fill.lstm.network import TrainedNetwork, TrainingResult
from tidemend.fill.skill.trials import Trial, Tried
from tidemend.fill.training import Holdout, NetworkPlan
from tidemend.stages import station
from tidemend.tasks.stage import stage
from tidemend.updates.published import Trained


@stage("hide gaps", "{routed.validated.ingested.id}")
def hold_out(routed: station.Routed) -> Holdout:
    return station.hold_out(routed)


@stage("train", "{label}")
def train_network(label: str, plan: NetworkPlan) -> TrainingResult[NetworkPlan]:
    return plan.train()


@stage("fill hidden gaps", "{label}")
def try_out(label: str, holdout: Holdout, networks: list[TrainedNetwork], trial: Trial) -> Tried:
    return training.try_out(holdout, networks, trial)


@stage("refit", "{label}")
def refit(label: str, holdout: Holdout) -> GaussianModel:
    return training.refit(holdout)


@stage("calibrate", "{label}")
def calibrate(
    label: str,
    holdout: Holdout,
    networks: list[TrainedNetwork],
    tried: list[Tried],
    refitted: GaussianModel,
    version: int,
) -> Trained:
    return station.as_trained(holdout, training.calibrate(holdout, networks, tried, refitted), version)
