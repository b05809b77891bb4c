"""Train a station's fill model, with each network and each pass over hidden gaps as a Dask task."""

from collections import deque

from tidemend.fill.lstm.network import TrainedNetwork, TrainingResult
from tidemend.fill.training import Holdout, NetworkPlan, network_plans
from tidemend.runtime.cluster import Cluster, Remote
from tidemend.runtime.progress import tell
from tidemend.tasks.train import calibrate, refit, train_network, try_out
from tidemend.updates.published import Trained


def train(cluster: Cluster, label: str, holdout: Remote[Holdout], *, version: int) -> Remote[Trained]:
    """The steps of `fill.training.train`."""
    at_hand = holdout.result()
    refitted = cluster.submit(refit, label, holdout)
    networks = _train_networks(cluster, label, network_plans(at_hand))
    tell(label, "calibrating on hidden gaps", 0.8)
    tried = [cluster.submit(try_out, label, holdout, networks, trial) for trial in at_hand.trials()]
    return cluster.submit(calibrate, label, holdout, networks, tried, refitted, version).checked()


def _train_networks(cluster: Cluster, label: str, plans: list[NetworkPlan]) -> list[TrainedNetwork]:
    def start(plan: NetworkPlan) -> Remote[TrainingResult[NetworkPlan]]:
        hour = "" if plan.hour is None else f", hour {plan.hour:02}"
        return cluster.submit(train_network, f"{label} scenario {plan.scenario}{hour}", plan)

    # Scenario 3 goes first, because its hourly models wait for it.
    waiting = deque(map(start, sorted(plans, key=lambda plan: -plan.scenario)))
    networks: list[TrainedNetwork] = []
    while waiting:
        share = len(networks) / (len(networks) + len(waiting) + 2)
        tell(label, f"training LSTMs, {len(waiting)} to go", 0.2 + 0.6 * share)
        result = waiting.popleft().result()
        networks += [result.network] if result.network else []
        waiting += map(start, result.following)
    return networks
