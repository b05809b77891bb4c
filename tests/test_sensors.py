"""Sensors that stand side by side judge each other."""

import json

import numpy as np
import pandas as pd
import pytest
from support import (
    NO_FILL,
    as_series,
    checked,
    found,
    night,
    readings,
    record,
    verdicts,
    waiting,
    with_gaps,
    write_catalog,
    write_table,
)

import tidemend
from tidemend import synthetic
from tidemend.records.flags import Flag
from tidemend.records.hours import hour_of
from tidemend.report import sensor_plots

HOURS, LEVEL = record(300)
INDEX = np.arange(len(HOURS))
TIDE = synthetic.tide().of_species(1, 2, 4).predict(HOURS)
AT = 2000
DURING = (INDEX >= AT) & (INDEX < AT + 500)


def sensors(*levels):
    """Each on a zero of its own, with noise of its own."""
    noise = np.random.default_rng(0).normal(0, 0.003, (len(levels), len(HOURS)))
    return [readings(HOURS, (level + n + noise[n]).round(3), source=n + 1) for n, level in enumerate(levels)]


def judged(*series, **entry):
    return checked(*series, sources=[{"name": name} for name in ("float", "radar", "pressure")[: len(series)]], **entry)


def assert_sound(result, hours=slice(None)):
    assert (result.flag[hours] == Flag.GOOD).all()
    assert np.abs(result.observed - LEVEL)[hours].max() < 0.11  # what two sensors may differ by


FAULTS = {
    "a step": (LEVEL - 0.73 * (INDEX >= AT), "step"),
    "a small step": (LEVEL + 0.06 * (INDEX >= AT), "step"),
    "a step after an outage": (with_gaps(LEVEL + 0.15 * (INDEX >= AT), (AT - 200, 200)), "step"),
    "a drift": (LEVEL + 0.6 * np.clip((INDEX - AT) / 3000, 0, 1), "drift"),
    "a stuck float": (np.where(DURING, LEVEL[AT], LEVEL), "failure"),
    "a blocked well": (LEVEL - 0.4 * TIDE * DURING, "failure"),
    "a level that sinks": (LEVEL - DURING * (INDEX - AT) / 500, "failure"),
    "a late clock": (np.where(DURING, np.roll(LEVEL, 1), LEVEL), "failure"),
}


@pytest.mark.parametrize("fault", FAULTS)
@pytest.mark.parametrize("place", [0, 1])
def test_a_fault_of_one_sensor_is_blamed_on_it_and_costs_no_hour(fault, place):
    broken, kind = FAULTS[fault]
    series = sensors(*([broken, LEVEL] if place == 0 else [LEVEL, broken]))
    result = judged(*series)
    assert {(finding.kind, finding.source) for finding in waiting(result)} == {(kind, place + 1)}
    assert {finding.correction["source"] for finding in waiting(result)} == {("float", "radar")[place]}
    assert (result.flag == Flag.GOOD).all()
    error = result.observed - LEVEL
    assert np.ptp(error) < 0.12
    assert abs(np.median(error)) < 0.01  # on the first sensor's old zero
    assert result.fit_for_trends
    flags = verdicts(result, *series)
    assert (flags[place][np.abs(broken - LEVEL)[np.isfinite(broken)] > 0.12] >= Flag.SUSPECT).all()
    assert (flags[1 - place] == Flag.GOOD).all()


def test_a_sensor_that_never_worked_is_passed_over_unless_it_sets_the_datum():
    dead = np.zeros(len(HOURS))
    result = judged(*sensors(LEVEL, dead))
    assert_sound(result)
    assert [(finding.kind, finding.source) for finding in waiting(result)] == [("failure", 2)]
    with pytest.raises(
        tidemend.TidemendError, match=r"sets the station's datum, but none .* List another source first"
    ):
        judged(*sensors(dead, LEVEL))


def test_a_steps_correction_brings_the_first_sensor_back_and_its_dismissal_trusts_it():
    series = sensors(FAULTS["a step"][0], LEVEL)
    [step] = waiting(judged(*series))
    assert (hour_of(step.start), step.size) == (HOURS[AT], pytest.approx(-0.73, abs=0.01))
    mended, dismissed = (judged(*series, corrections=[entry]) for entry in (step.correction, step.dismissal))
    assert_sound(mended)
    assert not waiting(mended)
    assert (mended.harmonized.source == 1).all()
    assert not waiting(dismissed)
    assert (dismissed.harmonized.source[AT + 1 :] == 1).all()


def test_where_no_sound_sensor_reads_the_stepped_one_is_suspect_and_its_step_is_known():
    result = judged(*sensors(FAULTS["a step"][0], with_gaps(LEVEL, (5000, 100))))
    assert np.flatnonzero(result.flag != Flag.GOOD).tolist() == [*range(5000, 5100)]
    assert np.abs(result.record.truth - LEVEL).max() < 0.02
    assert len(waiting(result)) == 1


def test_a_small_drift_takes_a_third_sensor_to_blame_and_a_copy_is_no_third():
    drifting, sound, third = sensors(LEVEL - 0.1 * INDEX / len(INDEX), LEVEL, LEVEL)
    assert [(drift.kind, drift.source) for drift in waiting(judged(drifting, sound, third))] == [("drift", 1)]
    copy = readings(HOURS, drifting.level + 5, source=3)
    for result in (judged(drifting, sound), judged(drifting, sound, copy)):
        assert {(drift.kind, drift.source, drift.correction) for drift in waiting(result)} == {("drift", None, None)}
        assert not result.fit_for_trends


def test_two_sensors_in_one_blocked_well_do_not_outvote_the_one_outside():
    blocked = FAULTS["a blocked well"][0]
    result = judged(*sensors(blocked, LEVEL, blocked))
    assert {finding.source for finding in waiting(result)} == {1, 3}
    assert_sound(result)


def test_an_extreme_that_a_second_sensor_shows_is_the_sea_but_not_if_that_is_a_copy():
    surge = LEVEL + np.interp(INDEX, AT + np.arange(-3, 4), [0, 0.2, 1.5, 4, 1.8, 0.25, 0])
    first, second = sensors(surge, surge)
    witnessed = judged(first, second)
    assert (witnessed.flag == Flag.GOOD).all()
    assert {finding.kind for finding in witnessed.findings} == {"offset"}
    assert found(judged(first, readings(HOURS, first.level + 1, source=2)), "extreme")


def test_the_sensor_that_shows_the_top_of_a_surge_is_not_blamed_for_leaving_the_tide():
    surge = 2 * np.exp(-(((INDEX - AT) / 6) ** 2))
    result = judged(*sensors(LEVEL + surge, LEVEL + np.minimum(surge, 1.2)))
    assert result.observed[AT] == pytest.approx(LEVEL[AT] + 2, abs=0.02)
    assert {finding.kind for finding in waiting(result)} == {"extreme"}


def test_a_step_that_all_sensors_share_is_the_stations():
    stepped = LEVEL + 0.5 * (INDEX >= 5000)
    result = judged(*sensors(stepped, stepped))
    [step] = waiting(result)
    assert (step.kind, step.source, "source" in step.correction) == ("step", None, False)
    assert (result.flag[5000:] == Flag.SUSPECT).all()


def test_the_python_functions_take_a_column_for_each_sensor():
    columns = {"float": FAULTS["a step"][0], "spare": np.nan * LEVEL, "radar": LEVEL + 2}
    frame = pd.DataFrame({name: as_series(HOURS, level) for name, level in columns.items()})
    hourly = tidemend.analyse(frame, latitude=4)["hourly"]
    assert np.abs(hourly["observed"] - LEVEL).max() < 0.002
    [step] = (finding for finding in json.loads(hourly.attrs["findings"]) if not finding["applied"])
    assert step["source"] == 1
    mended = tidemend.reconstruct(frame, latitude=4, corrections=[step["correction"]], fill={"method": "none"})
    assert (mended["source"] == 1).all()


def test_a_run_takes_the_correction_of_one_sensor_and_its_report_shows_that_sensor(tmp_path, monkeypatch):
    levels = {"float": FAULTS["a step"][0], "radar": LEVEL + 2}
    sources = [write_table(tmp_path / f"{name}.csv", HOURS, level) for name, level in levels.items()]
    entry = {"latitude": 4, "sources": sources, "fill": NO_FILL}
    write_catalog(tmp_path, stations={"port": entry})
    drawn = []
    draw = sensor_plots._plot
    monkeypatch.setattr(sensor_plots, "_plot", lambda *given, **named: drawn.append(given[0]) or draw(*given, **named))
    [step] = waiting(night(tmp_path, draws=True))
    assert [np.ptp(differences[2]) for differences in drawn] == pytest.approx([0.73], abs=0.01)
    page = (tmp_path / "store" / "reports" / "stations" / "port.html").read_text()
    assert " m (float.csv), 2018" in page
    assert "or more that all its sensors share" in page
    write_catalog(tmp_path, stations={"port": entry | {"corrections": [step.correction]}})
    mended = night(tmp_path)
    assert not waiting(mended)
    assert np.abs(mended.record.observed - LEVEL).max() < 0.002
