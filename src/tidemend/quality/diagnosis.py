"""Everything that is wrong with one station's record, as far as the record alone shows it.

A fault bends the tide that it is judged by, and widens the scales that thresholds come from. So the search is repeated
on a tide and scales without what it has found, until it finds the same again.
"""

from dataclasses import dataclass, field, replace
from functools import cached_property

import numpy as np

from tidemend.catalog.checks import Checks
from tidemend.catalog.zones import keeps_summer_time
from tidemend.errors import TidemendError
from tidemend.quality.clock import ClockError, find_clock_errors
from tidemend.quality.failures.damping import find_damping, seems_misscaled
from tidemend.quality.failures.events import Event, Symptom, mask_of, merge_failures
from tidemend.quality.failures.excursions import find_excursions
from tidemend.quality.failures.noise import find_noise
from tidemend.quality.failures.plateaus import find_clipping, find_flat_lines
from tidemend.quality.failures.residual import Residual
from tidemend.quality.shifts import Drift, Step, step_offsets
from tidemend.quality.spikes import find_spikes
from tidemend.quality.steps import find_steps, least_step_alone
from tidemend.quality.summer_time import find_summer_time
from tidemend.records.arrays import Array
from tidemend.records.findings import FindingKind
from tidemend.records.flags import Check
from tidemend.records.harmonized import Harmonized
from tidemend.records.hours import HOURS_PER_DAY, HOURS_PER_YEAR, MINUTES_PER_HOUR
from tidemend.records.spans import first_valid, runs
from tidemend.tides import basis
from tidemend.tides.basis import Species
from tidemend.tides.fit import Tide, fit_tide, fit_tide_robustly

_MOST_ROUNDS = 4
_SETTLED_SHARE = 0.02  # of the marked hours may still change in the last round
_MOST_HOURS_THAT_HIDE_DAMPING = 5 * HOURS_PER_YEAR
_LEAST_HOURS_FOR_DETAIL = 2 * HOURS_PER_YEAR  # then the small shallow-water tides are fitted too


@dataclass(frozen=True)
class Diagnosis:
    """Indices and masks are on the harmonized hours. Steps, drifts and clock errors that are dismissed are left out."""

    harmonized: Harmonized
    tide: Tide  # fitted without the faults
    spikes: dict[Check, Array] = field(default_factory=dict)
    events: tuple[Event, ...] = ()
    clock_errors: tuple[ClockError, ...] = ()
    steps: tuple[Step, ...] = ()  # in time order
    drifts: tuple[Drift, ...] = ()
    smallest_step: float = np.nan  # metres, that the search could have found
    smallest_drift: float = np.nan
    smallest_lag_minutes: float = np.nan
    network_difference: Array | None = None  # metres by hour: the level less what the neighbours predict

    @property
    def size(self) -> int:
        return len(self.harmonized.hours)

    @cached_property
    def level(self) -> Array:
        """The readings that the catalog and the provider let through, in metres."""
        harmonized = self.harmonized
        excluded = harmonized.rejected | harmonized.out_of_range | harmonized.is_marked
        return np.where(excluded, np.nan, first_valid([harmonized.raw, harmonized.off_hour_level]))

    @cached_property
    def is_sound(self) -> Array:
        """Which hours have a reading that is no spike, and lies in no failure or extreme."""
        marked = mask_of(self.events, self.size) | self.spikes.get(Check.SPIKE, False)
        return np.isfinite(self.level) & ~marked

    @cached_property
    def lag_minutes(self) -> Array:
        """By which each hour's stamp is late."""
        lag = np.zeros(self.size)
        for error in self.clock_errors:
            applies = keeps_summer_time(error.zone, self.harmonized.hours) if error.zone else True
            lag += error.lag_minutes(self.size) * applies
        return lag

    @cached_property
    def clock_offset(self) -> Array:
        """What the clock errors add to the level, in metres."""
        offset = np.zeros(self.size)
        for start, stop in runs(self.lag_minutes != 0):
            hours, lag = self.harmonized.hours[start:stop], self.lag_minutes[start:stop] / MINUTES_PER_HOUR
            offset[start:stop] = self.tide.predict(hours - lag) - self.tide.predict(hours)
        return offset

    @cached_property
    def step_offset(self) -> Array:
        return step_offsets([step for step in self.steps if step.is_blamed], self.is_sound, self.harmonized.untied)

    @cached_property
    def drift_offset(self) -> Array:
        return sum((drift.offset(self.size) for drift in self.drifts if drift.is_blamed), np.zeros(self.size))

    @property
    def fault_offset(self) -> Array:
        return self.clock_offset + self.step_offset + self.drift_offset


def diagnose(harmonized: Harmonized, checks: Checks, *, latitude: float, offset_hours: float) -> Diagnosis:
    """Search a harmonized series. `offset_hours` is how far east of UTC the station's clocks are thought to be."""
    level = Diagnosis(harmonized, Tide(latitude, 0, (), np.zeros(0))).level
    if np.isnan(level).all():
        raise TidemendError("the catalog's `corrections` or `valid_range` reject every reading")
    found = _first_guess(harmonized, level, checks, latitude)
    for number in range(_MOST_ROUNDS):
        before, found = found, _search(found, checks, offset_hours)
        if not found.is_sound.any() or (number and _is_settled(before, found)) or number == _MOST_ROUNDS - 1:
            break
        found = replace(found, tide=_refit(found))
    return found


def _first_guess(harmonized: Harmonized, level: Array, checks: Checks, latitude: float) -> Diagnosis:
    """A tide and the sound hours for the first round, which judges afresh whatever is left out here."""
    hours, events = harmonized.hours, list[Event]()
    if np.isfinite(level).sum() < _MOST_HOURS_THAT_HIDE_DAMPING:
        misscaled = seems_misscaled(level, hours, latitude=latitude, least=checks.least("damping"))
        events = [Event(np.arange(*span), Symptom.DAMPING, False, "") for span in runs(misscaled)]
    tide = fit_tide_robustly(hours, np.where(mask_of(events, len(hours)), np.nan, level), latitude=latitude)
    spikes = find_spikes(level - tide.predict(hours), least=checks.least("spike"))
    return Diagnosis(harmonized, tide, spikes, tuple(events))


def _is_settled(before: Diagnosis, after: Diagnosis) -> bool:
    def marks(found: Diagnosis) -> Array:
        return ~found.is_sound & np.isfinite(found.level) | (found.lag_minutes != 0) | (found.step_offset != 0)

    return (marks(before) != marks(after)).sum() <= _SETTLED_SHARE * marks(after).sum()


def _refit(found: Diagnosis) -> Tide:
    """On the sound hours at their true times, and on one zero."""
    sound, hours = found.is_sound, found.harmonized.hours - found.lag_minutes / MINUTES_PER_HOUR
    names = basis.EXTENDED if sound.sum() >= _LEAST_HOURS_FOR_DETAIL else basis.STANDARD
    return fit_tide(hours[sound], (found.level - found.step_offset)[sound], latitude=found.tide.latitude, names=names)


def _search(previous: Diagnosis, checks: Checks, offset_hours: float) -> Diagnosis:
    """One round. What loses the tide is found first, since it would pass for anything else."""
    hours, level, tide = previous.harmonized.hours, previous.level, previous.tide
    predicted = tide.predict(hours)
    clipping = find_clipping(level, predicted, least=checks.least("clipping"))
    level = np.where(mask_of(clipping, len(hours)), np.nan, level)
    stuck = find_flat_lines(level, predicted, least=checks.least("flat_line"))
    level = np.where(mask_of(stuck, len(hours)), np.nan, level)

    residual = Residual(level - previous.fault_offset, predicted, previous.is_sound)
    noise = find_noise(residual, least=checks.least("noise"))
    spikes = find_spikes(level - previous.clock_offset - predicted, least=checks.least("spike"))
    spikes[Check.SPIKE] &= ~mask_of(noise, len(hours))  # in a tsunami every reading looks like one
    level = np.where(spikes[Check.SPIKE] | mask_of(noise, len(hours)), np.nan, level)
    residual = Residual(level - previous.fault_offset, predicted, previous.is_sound)
    carrier = tide.of_species(Species.DIURNAL, Species.SEMIDIURNAL).analytic(hours)
    damping = find_damping(residual, carrier, least=checks.least("damping"))
    level = np.where(mask_of(damping, len(hours)), np.nan, level)

    found = with_events(Diagnosis(previous.harmonized, tide, spikes), [*clipping, *stuck, *noise, *damping])
    level = np.where(found.is_sound, level, np.nan)
    found = _with_clock_errors(found, level, previous, checks, offset_hours)
    found = _with_steps(found, np.where(_in_long_failure(previous), np.nan, level), checks)
    residual = Residual(level - found.fault_offset, predicted, previous.is_sound)
    return with_events(found, find_excursions(residual, least=checks.least("excursion")))


def _in_long_failure(found: Diagnosis) -> Array:
    """Its first and last days are often only displaced, and would pass for steps."""
    return mask_of([e for e in found.events if e.is_failure and e.symptom is not Symptom.DISPLACED], found.size)


def with_events(found: Diagnosis, more: list[Event]) -> Diagnosis:
    """Failures close together become one, and take in the extremes that touch them."""
    events = [*found.events, *more]
    has_reading = np.isfinite(found.level)
    failures = merge_failures([event for event in events if event.is_failure], has_reading)
    failed = mask_of([event for event in failures if event.symptom is not Symptom.CLIPPING], found.size)
    extremes: list[Event] = []
    for event in sorted((event for event in events if not event.is_failure), key=lambda event: -len(event.at)):
        if failed[max(0, event.at[0] - HOURS_PER_DAY) : event.at[-1] + HOURS_PER_DAY].any():
            failures.append(replace(event, is_failure=True))
        elif not mask_of(extremes, found.size)[event.at].all():
            extremes.append(event)
    return replace(found, events=(*merge_failures(failures, has_reading), *sorted(extremes, key=lambda e: e.at[0])))


def _with_clock_errors(
    found: Diagnosis, level: Array, previous: Diagnosis, checks: Checks, offset_hours: float
) -> Diagnosis:
    harmonized, least = found.harmonized, checks.least("clock")
    level = level - previous.step_offset
    summer = find_summer_time(level, harmonized.hours, found.tide, offset_hours=offset_hours)
    if summer and abs(summer.minutes) >= least:
        found = replace(found, clock_errors=(summer,))
        if not any(error.zone for error in previous.clock_errors):  # the tide has absorbed it, and must be refitted
            found = replace(found, tide=_refit(found))
    search = find_clock_errors(level - found.clock_offset, harmonized.hours, found.tide, least=least)
    errors = [*found.clock_errors, *search.errors]
    kept = [error for error in errors if not harmonized.dismisses(FindingKind.CLOCK, slice(error.start, error.stop))]
    return replace(found, clock_errors=tuple(kept), smallest_lag_minutes=search.smallest)


def _with_steps(found: Diagnosis, level: Array, checks: Checks) -> Diagnosis:
    harmonized, tide = found.harmonized, found.tide
    residual = level - found.clock_offset - tide.predict(harmonized.hours)
    if np.isfinite(level).sum() < 2 * HOURS_PER_YEAR:  # the seasonal constituents would have taken much of a step
        residual += tide.of_species(Species.LONG_PERIOD).predict(harmonized.hours)
    search = find_steps(residual, harmonized.untied, least=least_step_alone(checks.least("step")))
    steps = tuple(step for step in search.steps if not is_dismissed(step, harmonized))
    return replace(found, steps=steps, smallest_step=search.smallest)


def is_dismissed(step: Step, harmonized: Harmonized) -> bool:
    """An `accept` must touch both its sides, so that one which ends at a repair does not hide a step made there."""
    return bool(harmonized.accepts(FindingKind.STEP)[[step.last_before, step.first_after]].all())
