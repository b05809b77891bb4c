"""Faults that reach the end of the record, decisions on them, and what a report claims that it could have seen."""

import numpy as np
import pytest
from support import checked, found, readings, record, waiting, with_gaps

from tidemend import synthetic
from tidemend.quality.places import measure_places
from tidemend.records.flags import Flag
from tidemend.records.hours import hour_of, realign

HOURS, LEVEL = record(400)
INDEX = np.arange(len(HOURS))
TIDE = synthetic.tide().of_species(1, 2, 4).predict(HOURS)
AT = 8000
NOISE = np.random.default_rng(0).normal(0, 1, len(HOURS))
LATE = LEVEL + synthetic.tide().predict(HOURS - 1) - synthetic.tide().predict(HOURS)


def after(hours, level, **entry):
    """The record as it stands so many hours after `AT`, from where it has that `level`."""
    return checked(readings(HOURS[: AT + hours], np.where(INDEX >= AT, level, LEVEL)[: AT + hours].round(3)), **entry)


FAULTS = {
    "a step": (LEVEL - 0.8, "step"),
    "a step after an outage": (with_gaps(LEVEL + 0.8, (AT, 10)), "step"),
    "a dead sensor": (LEVEL[AT - 1] + 0.003 * NOISE, "failure"),
    "noise": (LEVEL + 0.5 * NOISE, "failure"),
    "a blocked well": (LEVEL - 0.7 * TIDE, "failure"),
    "a late clock": (LATE, "clock"),
}


@pytest.mark.parametrize("fault", FAULTS)
def test_a_plain_fault_is_doubted_on_its_first_night_and_named_within_a_week(fault):
    level, kind = FAULTS[fault]
    is_wrong = (INDEX >= AT) & (np.abs(level - LEVEL) > 0.2)
    for hours in (20, 44, 7 * 24 + 20):
        result = after(hours, level)
        assert (result.flag[is_wrong[: AT + hours]] >= Flag.SUSPECT).mean() > 0.9
        assert (result.flag[: AT - 24] == Flag.GOOD).all()
        assert {finding.kind for finding in waiting(result)} in ({kind}, {"extreme"})
    assert [finding.kind for finding in waiting(result)] == [kind]


@pytest.mark.parametrize(("metres", "hours_to_rise"), [(1, 12), (2.5, 6), (-0.8, 12), (3, 2)])
def test_a_storm_at_its_peak_is_not_rejected_and_is_no_step(metres, hours_to_rise):
    surge = metres * np.exp(-(((INDEX - AT - 47) / hours_to_rise) ** 2))
    result = after(48, LEVEL + surge)
    assert result.flag.max() <= Flag.SUSPECT
    assert {finding.kind for finding in waiting(result)} <= {"extreme"}


def test_the_correction_of_a_clock_that_is_still_wrong_mends_the_next_nights():
    [error] = waiting(after(72, LATE))
    later = after(500, LATE, corrections=[error.correction])
    assert not waiting(later)
    assert np.nanmax(np.abs(realign(later.observed, HOURS[0], HOURS) - LEVEL)[AT + 3 :]) < 0.1


@pytest.mark.parametrize("decision", ["correction", "dismissal"])
def test_a_failure_that_goes_on_after_a_decision_is_a_new_finding(decision):
    level = FAULTS["a dead sensor"][0]
    [failure] = waiting(after(300, level))
    [again] = waiting(after(324, level, corrections=[getattr(failure, decision)]))
    assert (again.kind, again.start, again.size) == ("failure", failure.end, 24)


def test_the_dismissal_of_a_step_does_not_hide_a_later_one():
    [step] = waiting(after(48, LEVEL + 0.4))
    [later] = waiting(after(1500, LEVEL + 0.4 + 0.5 * (INDEX >= AT + 120), corrections=[step.dismissal]))
    assert (later.kind, hour_of(later.start)) == ("step", HOURS[AT + 120])


@pytest.mark.parametrize("minutes", [15, 60, 180])
def test_a_step_of_the_size_that_is_claimed_is_found_anywhere(minutes):
    hours = HOURS[0] + np.arange(len(HOURS) * 60 // minutes - 4) * minutes / 60
    stormy = 2 * synthetic.weather(len(HOURS), np.random.default_rng(3))
    level = synthetic.tide().predict(hours) + np.interp(hours, HOURS, stormy)
    outages = [2000, 4000, 6000]
    level[np.isin((hours - HOURS[0]) // 72, np.floor_divide(outages, 72))] = np.nan
    [claim] = (scope.smallest for scope in checked(readings(hours, level)).basis.scopes if scope.check == "step")
    assert claim < 1.5
    for number, moment in enumerate(HOURS[[*outages, 1111, 3333, 7777]] + 0.4):
        [step] = found(checked(readings(hours, level + (-1) ** number * claim * (hours >= moment))), "step")
        assert abs(hour_of(step.start) - moment) <= (72 if number < 3 else 3)


def test_a_step_across_an_outage_does_not_excuse_a_jump_before_the_outage():
    level = with_gaps(LEVEL + 0.4 * (INDEX == AT - 1) + 1.5 * (INDEX >= AT), (AT, 72))
    result = checked(readings(HOURS, level))
    assert found(result, "step")
    assert result.flag[AT - 2 : AT].tolist() == [Flag.GOOD, Flag.SUSPECT]


def test_the_limit_across_one_outage_is_lower_than_across_each_of_many():
    def limit_in_deviations(*starts):
        residual = with_gaps(LEVEL - TIDE, *((start, 30) for start in starts))
        hours = np.flatnonzero(np.isfinite(residual))
        places = measure_places(hours, residual[hours], np.zeros(len(hours) - 1, bool))
        outages = places.part(np.diff(hours) > 1)
        return np.median(outages.limit / outages.deviation)

    assert limit_in_deviations(AT) < 0.85 * limit_in_deviations(*range(200, len(HOURS) - 200, 72))
