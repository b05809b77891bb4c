"""What neighbours and drivers do for a fill, and what is claimed of it."""

import json
import shutil
from dataclasses import replace

import numpy as np
import pandas as pd
import pytest
from support import (
    GAUSSIAN,
    START,
    as_series,
    command,
    night,
    outcome,
    station_entry,
    with_gaps,
    write_catalog,
    write_table,
)

import tidemend
from tidemend import TidemendError, synthetic
from tidemend.fill.skill.measuring import Skill
from tidemend.records.flags import Route
from tidemend.records.spans import covered
from tidemend.records.statistics import rms
from tidemend.report.skill import weighted_coverage

HOURS = START + np.arange(500 * 24)
ESTUARY = synthetic.estuary(HOURS)
STARTS = np.arange(400, 11_700, 290)
GAPS = covered(np.c_[STARTS, STARTS + 48], len(HOURS))
LEVEL = as_series(HOURS, np.where(GAPS, np.nan, ESTUARY.level))
OUTSIDE = as_series(HOURS, ESTUARY.outside[0])


def filled(series=LEVEL, **guides):
    result = tidemend.reconstruct(series, latitude=4, fill=GAUSSIAN, **guides)
    return result.to_dataframe().assign(truth=ESTUARY.level[: len(series)]), pd.DataFrame(json.loads(result.gaps))


def error(hourly):
    return rms((hourly["filled"] - hourly["truth"])[hourly["flag"] == 8].to_numpy())


@pytest.fixture(scope="module")
def alone():
    return filled()[0]


def test_drivers_narrow_the_gaps_that_they_cover_and_the_intervals_hold_in_both_kinds(alone):
    lost = covered(np.c_[STARTS, STARTS + 48][::2], len(HOURS))
    hourly, gaps = filled(drivers=ESTUARY.drivers[~lost])
    assert error(hourly[~lost]) < 0.8 * error(alone[~lost])
    assert error(hourly[lost]) < 1.05 * error(alone[lost])
    width, held = hourly["upper"] - hourly["lower"], hourly["truth"].between(hourly["lower"], hourly["upper"])
    assert width[lost].mean() > 1.25 * width[GAPS & ~lost].mean()
    for some in (lost, GAPS & ~lost):  # each has only 20 gaps
        assert 0.87 < held[some].mean() < 0.995
    assert gaps["guides"][:2].tolist() == ["", "pressure, wind, discharge"]
    assert gaps["validated"][::2].all()  # tested without the drivers too


def test_drivers_that_do_not_help_do_no_harm(alone):
    unrelated = synthetic.estuary(HOURS, seed=1).drivers.assign(precipitation=0.0)
    pd.testing.assert_frame_equal(filled(drivers=unrelated)[0], alone)


def test_a_modelled_level_guides_like_a_neighbour(alone):
    hourly, gaps = filled(
        drivers=(
            as_series(HOURS, ESTUARY.level + synthetic.weather(len(HOURS), np.random.default_rng(5)) / 4)[::3] * 100
        )
        .to_frame("modelled_level")
        .to_xarray()
    )
    assert error(hourly) < 0.8 * error(alone)
    assert set(gaps["guides"]) == {"modelled_level"}


def test_a_neighbours_step_and_failure_do_not_reach_the_fill():
    broken = OUTSIDE + 0.5 * (np.arange(len(HOURS)) >= STARTS[30] + 20)
    broken.iloc[STARTS[10] - 30 : STARTS[10] + 80] += np.random.default_rng(0).normal(0, 0.6, 110)
    hourly, gaps = filled(neighbours={"cape": broken})
    assert (hourly["filled"] - hourly["truth"]).abs().max() < 0.3
    assert gaps["guides"][[9, 10]].tolist() == ["cape", ""]
    assert gaps["validated"][9]


@pytest.mark.parametrize(
    ("drivers", "message"),
    [
        (ESTUARY.drivers["pressure"], "expected a DataFrame"),
        (ESTUARY.drivers.rename(columns={"pressure": "baro"}), "baro is none of pressure"),
        (ESTUARY.drivers.drop(columns="wind_east"), "a wind is either"),
        (ESTUARY.drivers.reset_index(drop=True), "index of times"),
        (ESTUARY.drivers.assign(pressure=np.nan), "pressure holds no numbers"),
        (ESTUARY.drivers[5000:], "within the station's time"),
    ],
)
def test_wrong_drivers_are_told_what_is_expected(drivers, message):
    with pytest.raises(TidemendError, match=message):
        filled(LEVEL[:500], drivers=drivers)


def test_a_gap_longer_than_any_that_was_tested_is_not_validated():
    gaps = filled(as_series(HOURS[:6000], with_gaps(ESTUARY.level[:6000], (500, 24), (2000, 2000))))[1]
    assert gaps[["hours", "validated"]].to_numpy().tolist() == [[24, True], [2000, False]]


def test_a_claim_needs_the_length_the_route_the_guides_and_intervals_that_held():
    rows = [
        (24, "scenario_1", "wind", 240, 0.95),
        (168, "scenario_1", "wind", 336, 0.6),
        (720, "scenario_1", "", 720, 0.9),
    ]
    skill = Skill(
        *[None] * 3, pd.DataFrame(rows, columns=["gap_hours", "route", "guides", "scored_hours", "coverage"]), None
    )
    assert skill.vouches_for(20, Route.SCENARIO_1, "wind")
    assert skill.vouches_for(100, Route.SCENARIO_1, "")
    assert not skill.vouches_for(100, Route.SCENARIO_1, "wind")
    assert not skill.vouches_for(721, Route.SCENARIO_1, "")
    assert not skill.vouches_for(20, Route.SCENARIO_1, "pressure")
    assert not skill.vouches_for(20, Route.SCENARIO_2, "wind")
    assert not replace(skill, tests=skill.tests[:0]).vouches_for(1, Route.SCENARIO_1, "")


def test_the_headline_coverage_is_that_of_the_hours_that_were_filled():
    by_length = pd.Series({1: 1.0, 24: 0.9, 720: 0.5})
    assert weighted_coverage(by_length, np.array([1] * 100 + [900])) == pytest.approx(0.1 * 1.0 + 0.9 * 0.5)


def test_a_late_rolling_or_broken_driver_over_the_nights(tmp_path, monkeypatch):
    hours, air, early, late = HOURS[:3000], ESTUARY.drivers[["pressure"]][:3000].round(1), 500, 2900
    write_table(tmp_path / "port.csv", hours, with_gaps(ESTUARY.level[:3000], (early, 48), (late, 48)))
    air[:2800].to_csv(tmp_path / "air.csv")
    monkeypatch.setattr(
        "tidemend.cli.runs.run_inline", lambda path, *_, **__: shutil.copy(path, tmp_path / "catalog.yaml")
    )
    options = ("--latitude", 4, "--units", "m", "--timezone", "UTC", "--store", tmp_path / "store")
    command("fill", tmp_path / "port.csv", *options, "--driver", f"{tmp_path}/air.csv,timezone=UTC")
    first = night(tmp_path).fills
    assert first.gaps["guides"].tolist() == ["pressure", ""]
    assert night(tmp_path) is None

    air[2000:].to_csv(tmp_path / "air.csv")
    second = night(tmp_path)
    assert second.changes == ("200 hours changed in drivers", "reused the models of version 1")
    assert second.fills.gaps["guides"].tolist() == ["pressure", "pressure"]
    np.testing.assert_array_equal(second.fills.filled.level[:late], first.filled.level[:late])
    stored = tidemend.open_station(tmp_path / "store", "port", group="guides")["driver_value"].sel(driver="pressure")
    np.testing.assert_allclose(stored, air["pressure"], rtol=1e-6)

    (tmp_path / "air.csv").unlink()
    third = outcome(tmp_path)
    assert (third.result, third.warnings[0][:53]) == (
        "current",
        "used the archived values of a driver: no file matches",
    )

    mistyped = [{"kind": "table", "path": "aire.csv"}]
    write_catalog(
        tmp_path,
        stations={"port": station_entry(tmp_path / "port.csv", hours, second.record.observed, drivers=mistyped)},
    )
    with pytest.raises(TidemendError, match="no file matches"):
        night(tmp_path, accept_revision=True)
