"""The order of a station's stages from harmonize to check. `flows/station.py` puts the store before and after them.

A Dask task costs tenths of a second, so stages that always follow each other are submitted as one.
"""

from collections import deque
from collections.abc import Callable, Sequence
from typing import TypeVar, cast

from tidemend.fill import training
from tidemend.fill.lstm.network import TrainedNetwork, TrainingResult
from tidemend.fill.methods import NetworkPlan
from tidemend.fill.skill.measuring import Calibrated
from tidemend.quality.network.reference import Reference
from tidemend.stages import station
from tidemend.stages.executor import Call, Executor, Pending
from tidemend.stages.night import Start, load_readings
from tidemend.stages.progress import tell
from tidemend.stages.station import Context, FullCheckDue, Result, Routed, Validated
from tidemend.updates.decision import Action

T = TypeVar("T")


def first_pass(call: Call, label: str, start: Start) -> Validated:
    """The stages that take each station alone."""
    start, ingested, settled = load_readings(start)
    harmonized = call(label, station.harmonize, ingested, settled)
    validated = call(label, station.validate, ingested, harmonized, start, settled)
    return (
        first_pass(call, label, start.in_full(validated.reason)) if isinstance(validated, FullCheckDue) else validated
    )


def in_network(call: Call, validated: Validated, witnesses: Sequence[Reference], context: Context) -> Validated:
    label = validated.ingested.id
    judged = call(label, station.validate_in_network, validated, witnesses, context)
    if isinstance(judged, FullCheckDue):
        return in_network(call, first_pass(call, label, validated.start.in_full(judged.reason)), witnesses, context)
    return judged


def second_pass(
    executor: Executor,
    label: str,
    validated: Pending[Validated] | Validated,
    witnesses: Sequence[Pending[Reference] | Reference],
    load_context: Callable[[], Context],
    finish: Callable[[Result], T],
) -> T:
    """The stages that draw on the neighbours' first pass.

    `load_context` and `finish` are called where the stages run, so a whole record travels only to be trained on.
    """
    tell(label, "validating against neighbours, and filling", 0.15)
    done = executor.submit_several(_up_to_training, executor.call, validated, list(witnesses), load_context, finish)
    if executor.compute(isinstance, done, Routed).result():
        retrained = train_model(executor, label, executor.submit(label, station.hide_gaps, done))
        tell(label, "filling, checking and publishing", 0.9)
        done = executor.submit_several(_fill_and_check, executor.call, done, retrained, finish)
    return cast(T, done.result())


def train_model(executor: Executor, label: str, holdout: Pending[training.Holdout]) -> Pending[Calibrated]:
    """The networks, the trials and the refit may each run on a worker of their own."""
    at_hand = holdout.result()
    refitted = executor.submit(label, training.refit, holdout)
    networks = train_networks(executor, label, training.network_plans(at_hand))
    tell(label, "calibrating on hidden gaps", 0.8)
    tried = [executor.submit(label, training.try_out, holdout, networks, trial) for trial in at_hand.trials()]
    return executor.submit(label, training.calibrate, holdout, networks, tried, refitted).checked()


def train_networks(executor: Executor, label: str, plans: Sequence[NetworkPlan]) -> list[TrainedNetwork]:
    """Those that are planned, and those that follow from them."""

    def start(plan: NetworkPlan) -> Pending[TrainingResult[NetworkPlan]]:
        hour = "" if plan.hour is None else f", hour {plan.hour:02}"
        network = f"{label} scenario {plan.scenario}{hour}"
        return executor.submit(network, type(plan).train, plan)

    tell(label, "training LSTMs", 0.2)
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


def _up_to_training(
    call: Call,
    validated: Validated,
    witnesses: list[Reference],
    load_context: Callable[[], Context],
    finish: Callable[[Result], T],
) -> Routed | T:
    """Or to the end, if no training is needed."""
    context = load_context()
    routed = call(validated.ingested.id, station.route, in_network(call, validated, witnesses, context), context)
    return routed if routed.decision.action is Action.RETRAIN else _fill_and_check(call, routed, None, finish)


def _fill_and_check(call: Call, routed: Routed, retrained: Calibrated | None, finish: Callable[[Result], T]) -> T:
    fills = call(routed.ingested.id, station.fill, routed, retrained)
    return finish(call(routed.ingested.id, station.check, routed, fills))
