"""Revise a station's diagnosis by its neighbours: find steps, drifts and failures, and clear real surges."""

from collections.abc import Sequence
from dataclasses import dataclass, replace

import numpy as np

from tidemend.catalog.checks import Checks
from tidemend.quality.checks import excursion, noise
from tidemend.quality.diagnosis import Diagnosis
from tidemend.quality.limits import CLEAR, FEW, PLAIN
from tidemend.quality.network.differences import Change
from tidemend.quality.network.homogenizing import OWN, Attribution, Homogenized, homogenize
from tidemend.quality.network.reference import Reference
from tidemend.quality.places import WINDOW_HOURS, Reach
from tidemend.quality.series import Series
from tidemend.quality.shifts import Drift, Step
from tidemend.quality.timing import high_pass
from tidemend.records.arrays import Array
from tidemend.records.events import Event
from tidemend.records.findings import FindingKind
from tidemend.records.hours import HOURS_PER_DAY
from tidemend.records.spans import best_division
from tidemend.records.statistics import rms, running_mean, typical_size

_RESET_SHARE = 0.35  # a step within it of a drift's size, and near its end, is the reset
# A neighbour bears out an extreme if within these hours it goes clearly the same way, and by this share of it.
_TRAVEL_HOURS, _SURGE_SHARE = 9, 0.4


@dataclass(frozen=True)
class Revision:
    diagnosis: Diagnosis
    neighbour_offsets: dict[str, Array]  # on the station's hours: the metres that each one's steps and drifts add


def revise(found: Diagnosis, own: Reference, judges: Sequence[Reference], checks: Checks) -> Revision:
    """`own` is the station as `found` leaves it, and `judges` are the neighbours that see its weather."""
    if not judges:
        return Revision(found, {})
    hours, gauges = found.harmonized.hours, [own, *judges]
    daily = np.column_stack([gauge.daily_surge(hours) for gauge in gauges])
    own_steps = [_by_day(step) for step in found.steps]
    network = homogenize(daily, own_steps, least_step=checks.least("step"), least_drift=checks.least("drift"))
    offsets = np.repeat(network.offsets, HOURS_PER_DAY, axis=0)[: len(hours)]
    predicted = _predicted_surge(gauges, hours, daily, network)
    difference = own.surge - predicted

    names = [gauge.name for gauge in gauges]
    ours = [blame for blame in network.blames if blame.gauge == OWN]
    steps = [
        replace(
            step, size=step.rise_in(found.step_offset) + left.size, deviation=np.fmin(step.deviation, left.deviation)
        )
        for step, left in zip(found.steps, network.own_steps, strict=True)
    ]
    steps += [_step(blame, difference, names) for blame in ours if not blame.change.is_gradual]
    drifts = [_drift(blame, found.size, names) for blame in ours if blame.change.is_gradual]
    revised = replace(
        _with_shifts(_cleared(found, own, judges), steps, drifts, checks.least("step")),
        step_reach=_better(found.step_reach, network.step_reach),
        smallest_drift=network.smallest_drift,
        network_difference=difference + found.step_offset + found.given.offset,
    )
    is_culprit = np.repeat(_is_culprit(network), HOURS_PER_DAY)[: len(hours)]
    against = Series.of(hours, np.where(revised.is_sound, own.surge - offsets[:, OWN], np.nan), predicted)
    found_against = excursion.find(against, checks.least("excursion"), (excursion.DAYS,)) if len(against) else []
    departures = [
        replace(event, evidence=f"{event.evidence} The neighbours show nothing like it.")
        for event in found_against
        if is_culprit[event.within(hours)].mean() >= 1 / 2
    ]
    revised = replace(revised, own_events=(*revised.own_events, *departures))
    return Revision(revised, dict(zip(names[1:], offsets.T[1:], strict=True)))


def _better(alone: Reach, together: Reach) -> Reach:
    """To daily means an outage of under a day is none."""
    across_outages = np.fmin(alone.across_outages, np.fmax(together.across_outages, together.unbroken))
    return Reach(float(np.fmin(alone.unbroken, together.unbroken)), float(across_outages))


def _by_day(step: Step) -> Change:
    last, first = step.last_before // HOURS_PER_DAY, step.first_after // HOURS_PER_DAY
    return Change(min(last, first - 1), first, step.size, step.deviation, is_gradual=False)


def _predicted_surge(gauges: Sequence[Reference], hours: Array, daily: Array, network: Homogenized) -> Array:
    """The station's hourly surge by each day's regression on its neighbours, without any gauge's steps and drifts."""
    comparison, day = network.comparison, np.arange(len(hours)) // HOURS_PER_DAY
    weights = -comparison.precision[:, OWN] * comparison.variance[:, [OWN]]
    of_day = daily[:, OWN] - network.offsets[:, OWN] - comparison.difference[:, OWN]
    within_day = sum(
        np.nan_to_num(weights[day, column] * (gauge.surge_on(hours) - daily[day, column]))
        for column, gauge in enumerate(gauges)
        if column != OWN
    )
    return of_day[day] + within_day


def _is_culprit(network: Homogenized) -> Array:
    """The days on which two or more neighbours are there, and none of them is as far out as the station."""
    comparison = network.comparison
    distance = np.nan_to_num(np.abs(comparison.difference) / np.sqrt(comparison.variance))
    return (distance.argmax(axis=1) == OWN) & (np.isfinite(comparison.anomaly).sum(axis=1) > 2)


def _step(blame: Attribution, difference: Array, names: Sequence[str]) -> Step:
    """Placed between the two readings that best divide the hourly difference around its day."""
    change = blame.change
    first = max(0, (change.start + 1) * HOURS_PER_DAY - FEW * HOURS_PER_DAY)
    known = first + np.flatnonzero(np.isfinite(difference[first : change.stop * HOURS_PER_DAY + FEW * HOURS_PER_DAY]))
    place = best_division(np.sign(change.size) * difference[known])
    witnesses = tuple(names[gauge] for gauge in blame.witnesses)
    sides = int(known[place]), int(known[place + 1])
    return Step(*sides, change.size, change.deviation, witnesses, blame.is_certain, is_dated_by_day=True)


def _drift(blame: Attribution, size: int, names: Sequence[str]) -> Drift:
    change, witnesses = blame.change, tuple(names[gauge] for gauge in blame.witnesses)
    stop = min(size, change.stop * HOURS_PER_DAY)
    return Drift(change.start * HOURS_PER_DAY, stop, change.size, change.deviation, witnesses, blame.is_certain)


def _with_shifts(found: Diagnosis, new_steps: list[Step], new_drifts: list[Drift], least: float) -> Diagnosis:
    """With these in place of its own, but for the small and the dismissed. A step that resets a drift is its end."""
    is_accepted = found.harmonized.accepts(FindingKind.STEP)
    steps = [step for step in new_steps if abs(step.size) >= least and not step.is_covered_by(is_accepted)]
    drifts = []
    for drift in new_drifts:
        for step in steps:
            is_near = abs(step.first_after - drift.stop) <= WINDOW_HOURS[-1] and step.first_after > drift.start
            if is_near and abs(step.size + drift.size) <= _RESET_SHARE * abs(drift.size):
                steps.remove(step)
                drift = replace(drift, stop=step.first_after, size=-step.size, holds=False)
                break
        if not found.harmonized.dismisses(FindingKind.DRIFT, slice(drift.start, drift.stop)):
            drifts.append(drift)
    in_order = {step.first_after: step for step in sorted(steps, key=lambda step: step.first_after)}
    return replace(found, steps=tuple(in_order.values()), drifts=tuple(drifts))


def _cleared(found: Diagnosis, own: Reference, judges: Sequence[Reference]) -> Diagnosis:
    """Without the extremes that neighbours bear out, and the jumps into and out of them."""
    hours, is_borne_out = found.harmonized.hours, np.zeros(found.size, bool)
    for event in found.events:
        if event.kind == FindingKind.EXTREME and _is_borne_out(event, own, judges):
            span = event.within(hours)
            is_borne_out[span.start : span.stop + 1] = True
    return replace(found, is_borne_out=is_borne_out)


def _is_borne_out(event: Event, own: Reference, judges: Sequence[Reference]) -> bool:
    """Whether a neighbour saw the extreme too: a swing as rough, or a level as far out."""
    first, last = int(np.ceil(event.start)), int(np.ceil(event.stop)) - 1
    around = np.arange(first - WINDOW_HOURS[-1], last + WINDOW_HOURS[-1])
    during = (around >= first - _TRAVEL_HOURS) & (around <= last + _TRAVEL_HOURS)

    def anomaly(surge: Array) -> Array:
        return surge - np.nanmedian(surge) if np.isfinite(surge[during]).any() else np.full(len(surge), np.nan)

    theirs = [anomaly(judge.surge_on(around)) for judge in judges]
    if event.symptom == noise.OSCILLATION:
        quick = [np.diff(high_pass(surge), prepend=np.nan) for surge in theirs]
        return any(rms(changes[during]) >= PLAIN * typical_size(changes) for changes in quick)
    ours = anomaly(own.surge_on(around))[(around >= first) & (around <= last)]
    if not np.isfinite(ours).any():
        return False
    peak = ours[np.nanargmax(np.abs(ours))]
    reached = [(np.sign(peak) * np.nan_to_num(running_mean(surge, 3))[during]).max() for surge in theirs]
    return any(
        height >= max(CLEAR * typical_size(surge), _SURGE_SHARE * abs(peak))
        for height, surge in zip(reached, theirs, strict=True)
    )
