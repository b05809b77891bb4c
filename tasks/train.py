"""Decide whether to train, and train."""

from dataclasses import dataclass, replace

from tidemend.errors import TidemendError
from tidemend.fill import trial as trials
from tidemend.fill.model import TrainedNetwork
from tidemend.fill.record import Record
from tidemend.fill.reuse import Training, find_changes, reason_to_train
from tidemend.fill.trial import LEAST_OBSERVED_HOURS, Lesson, Trial
from tidemend.readings import is_marked_loss
from tidemend.series import iso
from tidemend.settings import Fill
from tidemend.store.fill_model import Trained
from tidemend.store.provenance import fingerprint
from tidemend.store.station import load_published
from tidemend.tasks.stage import Job, stage


@dataclass(frozen=True)
class Request:
    """How a run differs from a nightly one."""

    retrain: bool = False
    span: tuple[float, float] | None = None  # hours; gaps that are not wholly within it keep their published fills
    accept_fewer: bool = False


@dataclass(frozen=True)
class Plan:
    """A trial to train on, or a stored model to reuse, or neither if nothing is to be filled."""

    changes: list[str]
    trial: Trial | None = None
    reused: Trained | None = None


def _training(job: Job, record: Record, settings: Fill) -> Training:
    recipe = fingerprint(settings.model_dump(mode="json", exclude_unset=True), record.latitude, record.censored)
    return Training.on(record, recipe, job.version)


@stage("plan", "route and plan {job.entry.id}")
def plan(job: Job, record: Record, settings: Fill, request: Request) -> Plan:
    old = load_published(job.entry.path()) if job.entry.link.exists() else None
    observed, notes = int((~record.missing).sum()), []
    reason: str | None = "a backfill asked for it" if request.retrain else "there was no model"
    if old:
        changes = find_changes(old.record, record)
        published = int((~old.record.missing).sum())
        lost = published - (observed - int((changes.added & ~record.missing).sum()))
        if is_marked_loss(lost, published) and not request.accept_fewer:
            raise TidemendError(
                f"the result lacks {lost:,} of the {published:,} observations that are published, "
                "as if a file had gone missing. "
                "If that is meant, run again with --accept-fewer"
            )
        if request.span:
            outside = record.hours[
                changes.revised & ((record.hours < request.span[0]) | (record.hours >= request.span[1]))
            ]
            if len(outside):
                raise TidemendError(
                    f"observations from {iso(outside[0])} to {iso(outside[-1])} have changed outside the span, "
                    "so the fills there would no longer meet them. Widen the span"
                )
        counts = {
            "added": observed - published + lost,
            "revised": changes.revised.sum(),
            "removed": lost,
            "changed at neighbours": changes.at_neighbours.sum(),
        }
        notes = [f"{count:,} hours {what}" for what, count in counts.items() if count]
    if settings.method == "none" or (observed < LEAST_OBSERVED_HOURS and not record.missing.any()):
        return Plan(notes)
    if old and old.trained and not request.retrain:
        training = old.trained.training
        reason = reason_to_train(
            training, old.trained.model, _training(job, record, settings), changes, record, settings
        )
        if reason is None:
            training = replace(training, revised_hours=training.revised_hours + changes.rewritten_hours)
            return Plan(
                [*notes, f"reused the models of version {training.version}"],
                reused=replace(old.trained, training=training),
            )
    return Plan([*notes, f"trained, because {reason}"], trial=trials.plan_trial(record, settings))


@stage("train", "train {name}")
def train(name: str, lesson: Lesson) -> tuple[TrainedNetwork | None, list[Lesson]]:
    network, following = lesson.learn()
    return network, [*following]


@stage("calibrate", "calibrate {job.entry.id}")
def calibrate(job: Job, trial: Trial, networks: list[TrainedNetwork]) -> Trained:
    return Trained(*trials.conclude(trial, networks), _training(job, trial.record, trial.settings))
