"""Train a station's networks, each as a Dask task: scenario 3's 24 hourly models among them."""

from collections import deque

from tidemend.fill.lstm.network import TrainedNetwork, TrainingResult
from tidemend.fill.training import Holdout, NetworkPlan, network_plans
from tidemend.runtime.cluster import Cluster, Remote
from tidemend.runtime.progress import tell
from tidemend.tasks.train import train_network


def train_networks(cluster: Cluster, label: str, holdout: Remote[Holdout]) -> list[TrainedNetwork]:
    def start(plan: NetworkPlan) -> Remote[TrainingResult[NetworkPlan]]:
        hour = "" if plan.hour is None else f", hour {plan.hour:02}"
        return cluster.submit(train_network, f"{label} scenario {plan.scenario}{hour}", plan)

    # Scenario 3 goes first, because its hourly models wait for it.
    waiting = deque(map(start, sorted(network_plans(holdout.result()), key=lambda plan: -plan.scenario)))
    networks: list[TrainedNetwork] = []
    while waiting:
        share = len(networks) / (len(networks) + len(waiting) + 2)
        tell(label, f"training LSTMs, {len(waiting)} to go", 0.2 + 0.6 * share)
        result = waiting.popleft().result()
        networks += [result.network] if result.network else []
        waiting += map(start, result.following)
    return networks
