"""The nightly policy: refuse the new record, keep the published fills, refill some gaps, or retrain."""

from dataclasses import dataclass, field, replace
from enum import Enum, auto

import numpy as np

from tidemend.catalog.settings import Fill
from tidemend.fill.routing import route_lengths, scenarios_needed
from tidemend.fill.training import LEAST_OBSERVED_HOURS
from tidemend.records.arrays import Array
from tidemend.records.flags import Route
from tidemend.records.hours import HOURS_PER_MONTH, HOURS_PER_WEEK, HOURS_PER_YEAR, iso
from tidemend.records.readings import is_marked_loss
from tidemend.records.record import Record
from tidemend.records.spans import covered, runs
from tidemend.updates.changes import Changes, find_changes
from tidemend.updates.published import OWN_RECORD, Published, Trained, TrainingBasis, Unheeded

# Models are kept while the record is much what they were trained on, so that the fills of the past stand still.
_MOST_GROWTH_SHARE, _MOST_GROWTH_HOURS = 0.10, HOURS_PER_YEAR
_MOST_REVISED_SHARE = 0.02
# A driver's response changes little with more of it, and its latest weeks are revised as a matter of course.
_MOST_DRIVER_GROWTH_SHARE, _MOST_DRIVER_REVISED_SHARE = 0.5, 0.25
_REACH_HOURS = HOURS_PER_MONTH  # a change farther from a gap than this, and than its length, hardly moves its fill
_DRIVER_REACH_HOURS = HOURS_PER_WEEK  # the sea has answered the weather by then, and the gauge has seen it


@dataclass(frozen=True)
class Request:
    """How a run differs from a nightly one."""

    retrain: bool = False
    span: tuple[float, float] | None = None  # hours; gaps that are not wholly within it keep their published fills
    accept_fewer: bool = False  # readings that the files no longer hold are dropped
    accept_revision: bool = False  # the files may contradict what is stored

    @property
    def is_deliberate(self) -> bool:
        return self.retrain or self.accept_fewer or self.accept_revision


class Action(Enum):
    REFUSE = auto()  # publish nothing
    LEAVE_GAPS = auto()  # publish the observations, with no models and no fills
    KEEP = auto()  # the published models and every published fill stand
    REFILL = auto()  # the published models fill the gaps that are new, or near a change
    RETRAIN = auto()


@dataclass(frozen=True)
class Decision:
    action: Action
    reason: str = ""  # for the user: the refusal, or why the models are what they are
    changes: tuple[str, ...] = ()  # how the record differs from the published one
    reused: Trained | None = None  # for KEEP and REFILL
    kept_gaps: tuple[int, ...] = ()  # the first hours of the gaps whose published fills stand
    refilled: Array | None = None  # for REFILL: which hours
    unheeded: Unheeded = field(default_factory=dict)


def decide(published: Published | None, record: Record, settings: Fill, request: Request) -> Decision:
    """What to make of a newly checked `record`."""
    is_too_short_to_matter = len(record.hours) < LEAST_OBSERVED_HOURS and not record.missing.any()
    leaves_gaps = settings.method == "none" or is_too_short_to_matter
    if published is None:
        return Decision(Action.LEAVE_GAPS) if leaves_gaps else _retrain(_reason_for_first_model(request))

    changes = find_changes(published.record, record, published.unheeded)
    if refusal := _refusal(published.record, record, changes, request):
        return Decision(Action.REFUSE, refusal)
    described = tuple(changes.describe())
    if leaves_gaps:
        return Decision(Action.LEAVE_GAPS, changes=described)

    gaps = _gaps_to_fill(record, settings)
    was_filled = _was_filled(published, record.hours, gaps)
    if request.retrain or published.trained is None:
        kept = gaps[was_filled & _reaches_outside(record.hours[0] + gaps, request.span)]
        return replace(_retrain(_reason_for_first_model(request)), changes=described, kept_gaps=_starts(record, kept))
    if reason := _reason_to_retrain(published.trained, record, settings, changes):
        return replace(_retrain(reason), changes=described)

    basis = published.trained.basis
    stands = was_filled & _is_untouched(gaps, changes, published.trained)
    return Decision(
        Action.KEEP if stands.all() else Action.REFILL,
        f"reused the models of version {basis.version}",
        described,
        replace(published.trained, basis=replace(basis, revised_hours=basis.revised_hours + changes.rewritten_hours)),
        _starts(record, gaps[stands]),
        covered(gaps[~stands], len(record.hours)),
        changes.unheeded,
    )


def _retrain(because: str) -> Decision:
    return Decision(Action.RETRAIN, f"trained, because {because}")


def _reason_for_first_model(request: Request) -> str:
    return "a backfill asked for it" if request.retrain else "there was no model of this method"


def _refusal(old: Record, record: Record, changes: Changes, request: Request) -> str | None:
    had = int(np.isfinite(old.readings).sum())
    # Readings are kept when they leave a file. They can still be lost to a change of the settings that read it.
    if is_marked_loss(changes.lost_hours, had) and not request.accept_fewer:
        return (
            f"the result lacks {changes.lost_hours:,} of the {had:,} hourly readings that are published. "
            "If that is meant, run this station again with --accept-fewer"
        )
    if request.span:
        start, end = request.span
        outside = record.hours[changes.own.revised & ((record.hours < start) | (record.hours >= end))]
        if len(outside):
            return (
                f"observations from {iso(outside[0])} to {iso(outside[-1])} have changed outside the span, "
                "so the fills there would no longer meet them. Widen the span"
            )
    return None


def _reason_to_retrain(trained: Trained, record: Record, settings: Fill, changes: Changes) -> str | None:
    then = trained.basis
    now = TrainingBasis.of(record, settings, then.version)
    if then.recipe != now.recipe or then.observed_hours.keys() != now.observed_hours.keys():
        return "the fill settings, the guides or the method changed"
    for name, count in then.observed_hours.items():
        if name in changes.drivers:
            has_grown = now.observed_hours[name] - count > _MOST_DRIVER_GROWTH_SHARE * count
            if has_grown or changes.drivers[name].revised.sum() > _MOST_DRIVER_REVISED_SHARE * count:
                return f"the driver {name} has grown by half, or a quarter of it was revised"
        elif now.observed_hours[name] - count > min(_MOST_GROWTH_SHARE * count, _MOST_GROWTH_HOURS):
            return f"{name or 'the record'} has grown by a tenth or a year since training"
    if then.revised_hours + changes.rewritten_hours > _MOST_REVISED_SHARE * then.observed_hours[OWN_RECORD]:
        return f"over {_MOST_REVISED_SHARE:.0%} of the hours have been revised since training"
    if not set(scenarios_needed(record.missing, settings)) <= set(trained.model.scenarios):
        return "a gap needs a scenario that was not trained"
    return None


def _gaps_to_fill(record: Record, settings: Fill) -> Array:
    """Rows of indices [start, stop)."""
    gaps = runs(record.missing)
    return gaps[route_lengths(np.diff(gaps).ravel(), settings) != Route.NONE]


def _was_filled(published: Published, hours: Array, gaps: Array) -> Array:
    """Which gaps were published with the same extent, and filled."""
    starts, stops = gaps.T
    before = published.gaps.reindex(hours[starts])
    return ((before["length"] == stops - starts) & (before["route"] != Route.NONE.label)).to_numpy()


def _reaches_outside(gap_hours: Array, span: tuple[float, float] | None) -> Array:
    start, end = span or (-np.inf, np.inf)
    return (gap_hours[:, 0] < start) | (gap_hours[:, 1] > end)


def _is_untouched(gaps: Array, changes: Changes, trained: Trained) -> Array:
    """Which gaps lie far from every change in the record, and in the guides that the model uses."""
    used = {guide.name for guide in trained.model.gaussian.guides}
    in_levels = changes.in_any_of([changes.own, *(each for name, each in changes.neighbours.items() if name in used)])
    in_drivers = changes.in_any_of(each for name, each in changes.drivers.items() if name in used)
    reach = np.maximum(gaps[:, 1] - gaps[:, 0], _REACH_HOURS)
    return _is_far_from(in_levels, gaps, reach) & _is_far_from(in_drivers, gaps, _DRIVER_REACH_HOURS)


def _is_far_from(changed: Array, gaps: Array, reach: Array | int) -> Array:
    changed_before, size = np.r_[0, np.cumsum(changed)], len(changed)
    starts, stops = gaps.T
    return changed_before[(stops + reach).clip(0, size)] == changed_before[(starts - reach).clip(0, size)]


def _starts(record: Record, gaps: Array) -> tuple[int, ...]:
    return tuple(record.hours[gaps[:, 0]].tolist())
