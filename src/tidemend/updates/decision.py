"""The nightly policy: keep the published fills, refill some gaps, or retrain."""

from dataclasses import dataclass, field, replace
from enum import Enum, auto

import numpy as np

from tidemend.catalog.settings import Fill
from tidemend.errors import TidemendError
from tidemend.fill.routing import route_lengths, scenarios_needed
from tidemend.fill.training import LEAST_OBSERVED_HOURS
from tidemend.records.arrays import Array
from tidemend.records.flags import Route
from tidemend.records.hours import HOURS_PER_MONTH, HOURS_PER_WEEK, HOURS_PER_YEAR, iso
from tidemend.records.record import Record
from tidemend.records.spans import covered, runs
from tidemend.updates.changes import Changes, find_changes
from tidemend.updates.published import OWN_RECORD, Published, SmallChanges, Trained, TrainingBasis
from tidemend.updates.settling import SETTLED_AFTER_HOURS, UNSTEADY_HOURS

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
    accept_revision: bool = False  # the files and the catalog may contradict the archive


class Action(Enum):
    LEAVE_GAPS = auto()  # publish the observations, with no models and no fills
    KEEP = auto()  # the published models and every published fill stand
    REFILL = auto()  # the published models fill the gaps that are new, or near a change
    RETRAIN = auto()


@dataclass(frozen=True)
class Decision:
    action: Action
    reason: str = ""  # for the user: why the models are what they are
    changes: tuple[str, ...] = ()  # how the record differs from the published one
    reused: Trained | None = None  # for KEEP and REFILL
    kept_gaps: tuple[int, ...] = ()  # the first hours of the gaps whose published fills stand
    refilled: Array | None = None  # for REFILL: which hours
    small_changes: SmallChanges = field(default_factory=dict)
    warnings: tuple[str, ...] = ()


def decide(published: Published | None, record: Record, settings: Fill, request: Request, phase: float = 1) -> Decision:
    """What to make of a newly checked `record`. Raises TidemendError if a backfill's span is too narrow.

    The station's `phase`, from 0 to 1, says how long it waits for a retraining: from half of the limit to all of it.
    """
    observed = int(np.isfinite(record.truth).sum())
    changes = find_changes(published.record, record, published.small_changes) if published else None
    if changes and request.span:
        _require_revisions_within(request.span, record.hours[changes.own.revised])
    if settings.method == "none" or observed < LEAST_OBSERVED_HOURS:
        decision = Decision(Action.LEAVE_GAPS, warnings=_why_unfilled(record, settings, observed))
    elif published and changes:
        decision = _update(published, record, settings, changes, request, phase)
    else:
        decision = _retrain(_reason_for_first_model(request))
    if not changes:
        return decision
    warnings = list(decision.warnings)
    if changes.own.revised.sum() + changes.lost_hours > _MOST_REVISED_SHARE * observed:
        warnings.append(f"much of the published record has changed: {', '.join(changes.describe())}")
    return replace(decision, changes=tuple(changes.describe()), warnings=tuple(warnings))


def _why_unfilled(record: Record, settings: Fill, observed: int) -> tuple[str, ...]:
    if not len(_gaps_to_fill(record, settings)):
        return ()
    return (f"its gaps stay empty: a fill needs {LEAST_OBSERVED_HOURS} observed hours, and it has {observed}",)


def _update(
    published: Published, record: Record, settings: Fill, changes: Changes, request: Request, phase: float
) -> Decision:
    gaps = _gaps_to_fill(record, settings)
    was_filled = _was_filled(published, record.hours, gaps)
    if request.retrain or published.trained is None:
        kept = gaps[was_filled & _reaches_outside(record.hours[0] + gaps, request.span)]
        return replace(_retrain(_reason_for_first_model(request)), kept_gaps=_starts(record, kept))
    if reason := _reason_to_retrain(published.trained, record, settings, changes, phase):
        return _retrain(reason)

    basis = published.trained.basis
    basis = replace(basis, revised_hours=basis.revised_hours + changes.rewritten_hours)
    published_end = int(published.record.hours[-1] + 1 - record.hours[0])
    stands = was_filled & _is_untouched(gaps, changes, published.trained, published_end)
    return Decision(
        Action.KEEP if stands.all() else Action.REFILL,
        f"reused the models of version {basis.version}",
        reused=replace(published.trained, basis=basis),
        kept_gaps=_starts(record, gaps[stands]),
        refilled=covered(gaps[~stands], len(record.hours)),
        small_changes=changes.small_changes,
    )


def allowed_growth(observed_hours: int, phase: float) -> float:
    """The hours that a record may gain before its models are trained again."""
    return min(_MOST_GROWTH_SHARE * observed_hours, _MOST_GROWTH_HOURS) * (1 + phase) / 2


def _retrain(because: str) -> Decision:
    return Decision(Action.RETRAIN, f"trained, because {because}")


def _reason_for_first_model(request: Request) -> str:
    return "a backfill asked for it" if request.retrain else "there was no model of this method"


def _require_revisions_within(span: tuple[float, float], revised_hours: Array) -> None:
    start, end = span
    outside = revised_hours[(revised_hours < start) | (revised_hours >= end)]
    if len(outside):
        raise TidemendError(
            f"observations from {iso(outside[0])} to {iso(outside[-1])} have changed outside the span, "
            "so the fills there would no longer meet them. Widen the span"
        )


def _reason_to_retrain(trained: Trained, record: Record, settings: Fill, changes: Changes, phase: float) -> str | None:
    then = trained.basis
    now = TrainingBasis.of(record, settings, then.version)
    if then.recipe != now.recipe or then.observed_hours.keys() != now.observed_hours.keys():
        return "the fill settings, the guides or the method changed"
    for name, count in then.observed_hours.items():
        if name in changes.drivers:
            has_grown = now.observed_hours[name] - count > _MOST_DRIVER_GROWTH_SHARE * count * (1 + phase) / 2
            if has_grown or changes.drivers[name].revised.sum() > _MOST_DRIVER_REVISED_SHARE * count:
                return f"the driver {name} has grown much, or a quarter of it was revised"
        elif now.observed_hours[name] - count > allowed_growth(count, phase):
            return f"{name or 'the record'} has grown since training"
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


def _is_untouched(gaps: Array, changes: Changes, trained: Trained, published_end: int) -> Array:
    """Which gaps lie far from every change in the record, and in the guides that the model uses.

    For a settled gap only changes in settled hours count. The hours that a record gains at its end, from the index
    `published_end` on, count only each time that those after the gap have doubled.
    """
    used = {guide.name for guide in trained.model.gaussian.guides}
    in_levels = changes.in_any_of([changes.own, *(each for name, each in changes.neighbours.items() if name in used)])
    in_drivers = changes.in_any_of(each for name, each in changes.drivers.items() if name in used)
    reach = np.maximum(gaps[:, 1] - gaps[:, 0], _REACH_HOURS)

    def is_far(counts: Array | bool) -> Array:
        of_levels = _is_far_from(in_levels & counts, gaps, reach)
        return of_levels & _is_far_from(in_drivers & counts, gaps, _DRIVER_REACH_HOURS)

    end, stops = len(in_levels), gaps[:, 1]
    index, edge, steady_end = np.arange(end), end - SETTLED_AFTER_HOURS, published_end - UNSTEADY_HOURS
    has_doubled = _doublings(end - stops, reach) != _doublings(published_end - stops, reach)
    may_wait = ~has_doubled & (stops < steady_end)
    is_recent_and_far = np.where(may_wait, is_far(index < steady_end), is_far(True))
    return np.where(stops <= edge, is_far(index < edge), is_recent_and_far)


def _doublings(hours_after: Array, reach: Array) -> Array:
    """For each gap, a number that rises whenever the hours after it double.

    It rises for the last time at the gap's `reach`, or a week before the gap is settled if that is sooner.
    """
    last = np.minimum(reach, SETTLED_AFTER_HOURS - HOURS_PER_WEEK)
    return np.floor(np.log2(np.clip(hours_after, 1, last) / last))


def _is_far_from(changed: Array, gaps: Array, reach: Array | int) -> Array:
    changed_before, size = np.r_[0, np.cumsum(changed)], len(changed)
    starts, stops = gaps.T
    return changed_before[(stops + reach).clip(0, size)] == changed_before[(starts - reach).clip(0, size)]


def _starts(record: Record, gaps: Array) -> tuple[int, ...]:
    return tuple(record.hours[gaps[:, 0]].tolist())
