"""What is wrong with a station's hours, as far as its own record shows it.

The checks compare the hours with a fitted tide, and with limits from the record itself. Faulty hours distort both. So
the search is repeated without what it has found, until it finds the same again.
"""

from dataclasses import dataclass, replace
from functools import cached_property

import numpy as np

from tidemend.catalog.checks import Checks, Stage
from tidemend.catalog.zones import keeps_summer_time
from tidemend.errors import TidemendError
from tidemend.quality.assessment import Settled
from tidemend.quality.changes import find_changes
from tidemend.quality.clock import ClockError, find_clock_errors
from tidemend.quality.flagging import CLEARED_BY_A_WITNESS, EXCLUDED, as_bits, upheld, without
from tidemend.quality.places import Reach
from tidemend.quality.running import merged, run_checks
from tidemend.quality.series import Series
from tidemend.quality.shifts import Drift, Step, beside_steps, step_offsets
from tidemend.quality.summer_time import find_summer_time
from tidemend.records.arrays import Array
from tidemend.records.events import DISPLACED, Event, bits_of
from tidemend.records.findings import FindingKind
from tidemend.records.flags import Check, fails
from tidemend.records.harmonized import CheckedReadings, Harmonized
from tidemend.records.hours import HOURS_PER_YEAR, MINUTES_PER_HOUR, around
from tidemend.records.spans import first_valid, runs
from tidemend.records.standing import Standing
from tidemend.tides import basis
from tidemend.tides.basis import Species
from tidemend.tides.fit import Tide, fit_tide, fit_tide_robustly

_MOST_ROUNDS = 4
_SETTLED_SHARE = 0.02  # of the marked hours may still change in the last round
_LONG_RECORD_HOURS = 2 * HOURS_PER_YEAR  # it shows the seasons apart from a step, and the small shallow-water tides
_LEAST_STEP_ALONE_M = 0.08  # the sea's own monthly means differ by as much
_IN_READINGS = Check.SPIKE | Check.FAILURE | Check.EXTREME


@dataclass(frozen=True)
class Diagnosis:
    """Indices and masks are on the harmonized hours. Steps, drifts and clock errors that are dismissed are left out."""

    harmonized: Harmonized
    tide: Tide  # fitted without the faults
    own_events: tuple[Event, ...] = ()  # those that the readings' checks have not found
    displaced: tuple[Event, ...] = ()  # the spans between two steps that are too close for a zero of their own
    clock_errors: tuple[ClockError, ...] = ()
    steps: tuple[Step, ...] = ()  # in time order
    drifts: tuple[Drift, ...] = ()
    is_borne_out: Array | bool = False  # a neighbour shows the same extreme
    step_reach: Reach = Reach()  # noqa: RUF009 (it is frozen)
    smallest_drift: float = np.nan  # metres, that the search could have found
    smallest_lag_minutes: float = np.nan
    network_difference: Array | None = None  # metres by hour: the level less what the neighbours predict
    standing: Standing | None = None  # the faults that an earlier check has found, which the search takes as given

    @cached_property
    def given(self) -> Standing:
        return self.standing or Standing.none(self.size)

    @property
    def size(self) -> int:
        return len(self.harmonized.hours)

    @cached_property
    def level(self) -> Array:
        """The hours that the catalog, the provider and the readings' checks let through, in metres."""
        harmonized = self.harmonized
        is_excluded = fails(upheld(harmonized.failed, harmonized.accepted), EXCLUDED)
        is_out = is_excluded | fails(harmonized.failed, _IN_READINGS)
        level = first_valid([harmonized.raw, harmonized.off_hour_level]) - harmonized.sensor_offset
        return np.where(is_out, np.nan, level - self.given.offset)

    @cached_property
    def events(self) -> list[Event]:
        """Those of the readings and of the hours, merged."""
        harmonized = self.harmonized
        own = []
        for event in (*self.displaced, *self.own_events):
            span = event.within(harmonized.hours)
            early = harmonized.regridded[span].any() / 2  # such an hour stands for the readings on both its sides
            own.append(replace(event, start=event.start - early, stop=event.stop - early, source=self.source_in(span)))
        return merged([*harmonized.events, *own], harmonized.hours[np.isfinite(harmonized.raw)])

    def source_in(self, span: slice) -> int | None:
        """The source that gave those hours, if no other gave or bore out any."""
        places = np.unique(self.harmonized.place[span])
        is_alone = (places > 0).sum() == 1 and not self.harmonized.is_witnessed[span].any()
        return int(places[-1]) if is_alone else None

    @cached_property
    def event_bits(self) -> Array:
        """What each hour fails by the events that cover whole spans of its source."""
        hours, failed = self.harmonized.hours, np.zeros(self.size, np.uint16)
        spans = [event for event in self.events if event.only is None]
        for source in {event.source for event in spans}:
            applies = source is None or np.isin(self.harmonized.place, [0, source])
            failed |= bits_of((event for event in spans if event.source == source), hours) * applies
        return without(failed, CLEARED_BY_A_WITNESS, self.harmonized.is_witnessed | self.is_borne_out)

    @cached_property
    def shift_bits(self) -> Array:
        """What each hour fails in every source."""
        harmonized = self.harmonized
        masks = {
            Check.STEP: self.step_offset != 0,
            Check.DRIFT: self.drift_offset != 0,
            Check.CLOCK: self.lag_minutes != 0,
            Check.NO_BENCHMARK: harmonized.untied & ~harmonized.accepted[None],
        }
        return as_bits(masks) | without(self.given.failed, Check.CLOCK)

    @cached_property
    def is_explained(self) -> Array:
        """Where a jump or an extreme needs no more doubt: a neighbour shows it too, or it is a step."""
        is_step = beside_steps(self.steps, self.size) | self.given.is_beside_a_step
        return self.is_borne_out | (is_step & ~fails(self.harmonized.failed, Check.EXTREME))

    @cached_property
    def failed(self) -> Array:
        """For each hour, the sum of the checks that it fails."""
        in_readings = without(self.harmonized.failed, CLEARED_BY_A_WITNESS, self.is_explained)
        return in_readings | self.event_bits | self.shift_bits

    def failed_by(self, readings: CheckedReadings) -> Array:
        """For each of a series' readings: its own failed checks, and those of the hours on both its sides."""
        before, after = around(readings.hours, self.harmonized.hours)
        is_cleared = self.is_explained[before] & self.is_explained[after]
        spans = [event for event in self.events if event.only is None and event.source in (None, readings.source)]
        is_witnessed = self.harmonized.is_witnessed[before] & self.harmonized.is_witnessed[after]
        in_spans = without(bits_of(spans, readings.hours), CLEARED_BY_A_WITNESS, is_witnessed)
        failed = without(readings.failed | in_spans, CLEARED_BY_A_WITNESS, is_cleared)
        return failed | self.shift_bits[before] | self.shift_bits[after]

    @cached_property
    def is_sound(self) -> Array:
        """Which hours have a level that is no spike, and lies in no failure or extreme."""
        return np.isfinite(self.level) & (self.event_bits == 0)

    @cached_property
    def lag_minutes(self) -> Array:
        """By which each hour's stamp is late."""
        lag = self.given.lag_minutes.copy()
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
        """What all the faults add to `raw`."""
        return self.harmonized.sensor_offset + self.clock_offset + self.zero_offset

    @property
    def zero_offset(self) -> Array:
        """What the station's steps and drifts add."""
        return self.given.offset + self.step_offset + self.drift_offset


def diagnose(harmonized: Harmonized, checks: Checks, *, latitude: float, offset_hours: float) -> Diagnosis:
    """Search a harmonized series. `offset_hours` is how far east of UTC the station's clocks are thought to be."""
    is_open = np.isfinite(harmonized.raw) & ~fails(upheld(harmonized.failed, harmonized.accepted), EXCLUDED)
    if not is_open.any():
        raise TidemendError("the catalog's `corrections` or `valid_range` reject every reading")
    found = Diagnosis(harmonized, Tide(latitude, float(np.median(harmonized.raw[is_open])), (), np.zeros(0)))
    if np.isnan(found.level).all():
        return found
    # The small constituents beside the large ones would take up a fault of months. The large ones alone cannot.
    level = found.level - step_offsets(_leaps(found, found.level), found.is_sound, harmonized.untied)
    found = replace(found, tide=fit_tide_robustly(harmonized.hours, level, latitude=latitude, names=basis.LEADERS))
    for number in range(_MOST_ROUNDS):
        before, found = found, _search(found, checks, offset_hours)
        if not found.is_sound.any() or (number and _is_settled(before, found)) or number == _MOST_ROUNDS - 1:
            break
        found = replace(found, tide=_refit(found))
    return found


def diagnose_recent(harmonized: Harmonized, checks: Checks, settled: Settled, *, offset_hours: float) -> Diagnosis:
    """As `diagnose`, for a record's last years. Its tide is known, and so are its faults before them."""
    found = Diagnosis(harmonized, settled.tide, standing=settled.standing_on(harmonized.hours))
    for _ in range(_MOST_ROUNDS if np.isfinite(found.level).any() else 0):
        before, found = found, _search(found, checks, offset_hours)
        if not found.is_sound.any() or _is_settled(before, found):
            break
    return found


def _is_settled(before: Diagnosis, after: Diagnosis) -> bool:
    earlier, later = ((found.failed > 0) & np.isfinite(found.level) for found in (before, after))
    return (earlier != later).sum() <= _SETTLED_SHARE * later.sum()


def _refit(found: Diagnosis) -> Tide:
    """On the sound hours at their true times, and on one zero."""
    sound, hours = found.is_sound, found.harmonized.hours - found.lag_minutes / MINUTES_PER_HOUR
    names = basis.EXTENDED if sound.sum() >= _LONG_RECORD_HOURS else basis.STANDARD
    return fit_tide(hours[sound], (found.level - found.step_offset)[sound], latitude=found.tide.latitude, names=names)


def _search(previous: Diagnosis, checks: Checks, offset_hours: float) -> Diagnosis:
    """One round. Clock errors and steps are looked for first, since they can be taken out and would hide the rest."""
    harmonized, hours = previous.harmonized, previous.harmonized.hours
    level = np.where(fails(previous.event_bits, Check.FAILURE), np.nan, previous.level)
    # A span between two steps is now a gap to the search for steps, which therefore cannot find it again.
    found = Diagnosis(harmonized, previous.tide, displaced=previous.displaced, standing=previous.standing)
    found = _with_clock_errors(found, level, previous, checks, offset_hours)
    found = _with_steps(found, level, checks)
    level = np.where(bits_of(found.displaced, hours), np.nan, found.level - found.clock_offset - found.step_offset)
    series = Series.of(hours, level, found.tide.predict(hours), is_sound=previous.is_sound)
    series = replace(series, is_smooth=harmonized.is_smooth[np.isfinite(level)])
    events = run_checks(Stage.HOURS, series, checks)
    unwitnessed = (event for event in events if harmonized.is_witnessed[event.within(hours)].mean() < 1 / 2)
    return replace(found, own_events=tuple(unwitnessed))


def _with_clock_errors(
    found: Diagnosis, level: Array, previous: Diagnosis, checks: Checks, offset_hours: float
) -> Diagnosis:
    harmonized, least = found.harmonized, checks.least("clock")
    level = level - previous.step_offset
    summer = find_summer_time(level - found.clock_offset, harmonized.hours, found.tide, offset_hours=offset_hours)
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
    known = np.flatnonzero(np.isfinite(residual))
    if len(known) < _LONG_RECORD_HOURS:  # the seasonal constituents would have taken much of a step
        residual += tide.of_species(Species.LONG_PERIOD).predict(harmonized.hours)
    # Without neighbours the threshold is doubled, as far as the sea itself calls for.
    least = max(checks.least("step"), min(2 * checks.least("step"), _LEAST_STEP_ALONE_M))
    marks = known[1:][np.diff(harmonized.untied[known])].tolist()
    changes = find_changes(
        residual,
        least=least,
        is_blurred=harmonized.regridded,
        known=_leaps(found, level),
        marks=marks,
        is_accepted=harmonized.accepts(FindingKind.STEP),
    )
    first = harmonized.hours[0]
    evidence = "It steps twice within a fortnight."
    displaced = (Event(first + s.start, first + s.stop, Check.FAILURE, DISPLACED, evidence) for s in changes.displaced)
    return replace(
        found, steps=tuple(changes.steps), displaced=(*found.displaced, *displaced), step_reach=changes.reach
    )


def _leaps(found: Diagnosis, level: Array) -> list[Step]:
    """Those of the readings' leaps that show in the station's `level`. Another sensor may have taken over."""
    hours, steps = found.harmonized.hours, []
    for leap in sorted(found.harmonized.leaps, key=lambda leap: leap.hour):
        after = int(np.searchsorted(hours, leap.hour))
        if 0 < after < len(hours):
            sides = [after - 1, after]
            [shown] = np.diff(level[sides] - found.tide.predict(hours[sides]))
            if abs(shown / leap.size - 1) < 1 / 2:
                steps.append(Step(after - 1, after, leap.size, leap.deviation, moment=leap.hour))
    return steps
