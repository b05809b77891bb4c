"""Nights that go on from the published version, and leave its settled hours alone."""

import json
from collections import Counter

import numpy as np
import pandas as pd
import pytest
import xarray as xr
from support import GAUSSIAN, NO_FILL, START, as_series, night, record, station_entry, write_catalog, write_table

import tidemend
from tidemend import synthetic
from tidemend.products.recent import RecentProducts
from tidemend.records.hours import hour_of, iso
from tidemend.stages.progress import Pace
from tidemend.updates import settling
from tidemend.updates.decision import allowed_growth

DAY = 24
HOURS, LEVEL = record(800)
INDEX = np.arange(len(HOURS))
TIDE = synthetic.tide().of_species(1, 2, 4).predict(HOURS)
FIRST_NIGHT = 700


def during(first_day, days):
    return (first_day * DAY <= INDEX) & ((first_day + days) * DAY > INDEX)


def publish(folder, days, level=LEVEL, others=None, **entry):
    """The first so many days of the station, and of the `others`."""
    stations = {}
    for number, (name, values) in enumerate({"port": level, **(others or {})}.items()):
        cut = slice(round(days * DAY))
        stations[name] = station_entry(folder / f"{name}.csv", HOURS[cut], values[cut].round(3), fill=NO_FILL)
        stations[name] |= {"longitude": number / 10} | (entry if name == "port" else {})
    write_catalog(folder, stations=stations)
    return night(folder)


def full_check(result):
    return next((text for text in result.changes if text.startswith("checked in full")), "")


def shifts_and_failures(findings):
    return sorted((each["kind"], each["start"]) for each in findings if each["kind"] in ("step", "drift", "failure"))


def assert_settled_hours_stand(before, after):
    """Or the version names the cause."""
    span = slice(None, after["time"].values[-1] - np.timedelta64(60, "D"))
    names = ["flag", "failed_checks", "observed", "filled", "lower", "tide"]
    if not before[names].sel(time=span).equals(after[names].sel(time=span)):
        changes = json.loads(after.attrs["provenance"])["changes"]
        assert any("settled hours from" in text for text in changes), changes
        return False
    return True


@pytest.mark.slow
def test_a_station_with_faults_day_by_day_ends_as_one_full_run_does(tmp_path):
    level = LEVEL + 2 * (INDEX % 700 == 7) - 0.7 * TIDE * during(642, 6) + 0.4 * (INDEX >= 708 * DAY + 5)
    level[during(715, 4)] = level[715 * DAY - 1]
    level[during(722, 2) | during(630, 20) & ~during(640, 10)] = np.nan
    before, quiet_nights = None, 0
    for day in range(FIRST_NIGHT, FIRST_NIGHT + 32):
        result = publish(tmp_path, day, level, fill=GAUSSIAN)
        after = tidemend.open_station(tmp_path / "store", "port")
        if before is not None and result:
            has_stood = assert_settled_hours_stand(before, after)
            assert has_stood or full_check(result)
            quiet_nights += has_stood
        before = after
    assert quiet_nights >= 22
    whole = tidemend.reconstruct(as_series(HOURS, level.round(3))[: day * DAY], latitude=4, fill=GAUSSIAN)
    assert (after["flag"] == whole["flag"]).mean() >= 0.995
    found, expected = (shifts_and_failures(json.loads(each.attrs["findings"])) for each in (after, whole))
    assert found == expected
    assert [kind for kind, _ in found] == ["failure", "failure", "step"]


def test_a_night_of_dense_sensors_holds_what_a_full_run_holds(tmp_path):
    """The first sensor stepped long ago, and a third has stopped."""
    times = START + np.arange(204 * DAY * 4) / 4
    sea = synthetic.tide().predict(times) + np.interp(times, HOURS, LEVEL - synthetic.tide().predict(HOURS))
    sensors = sea + np.random.default_rng(0).normal(0, 0.003, (3, len(sea))) + [[0], [1], [2]]
    sensors[0] -= 0.5 * (times > START + 40 * DAY)
    sensors[1, [5000, -30]] += 3
    sensors[2, 3000:] = np.nan

    def run(folder, count):
        folder.mkdir(exist_ok=True)
        sources = [write_table(folder / f"{n}.csv", times[:count], sensors[n, :count].round(3)) for n in range(3)]
        write_catalog(folder, stations={"port": {"latitude": 4, "sources": sources, "fill": NO_FILL}})
        return night(folder)

    run(tmp_path / "nights", -2 * DAY * 4)
    result, _ = run(tmp_path / "nights", None), run(tmp_path / "once", None)
    assert not full_check(result)
    assert isinstance(result.analysis, RecentProducts)
    assert [len(each.hours) < len(times) for each in result.ingested.series] == [False, False, True]
    for group, tolerance in {None: 0.01, "readings": 0.002, "fine": 0.002, "daily": 0.002, "monthly": 0.002}.items():
        nightly, once = (
            tidemend.open_station(tmp_path / name / "store", "port", group=group) for name in ("nights", "once")
        )
        xr.testing.assert_allclose(
            nightly.drop_vars("tide", errors="ignore"), once.drop_vars("tide", errors="ignore"), atol=tolerance
        )
        assert nightly.attrs.get("sources") == once.attrs.get("sources")
    nightly, once = (
        tidemend.open_station(tmp_path / name / "store", "port", group="high_low") for name in ("nights", "once")
    )
    np.testing.assert_allclose(nightly["level"], once["level"], atol=0.002)


@pytest.fixture
def folder(tmp_path):
    publish(tmp_path, FIRST_NIGHT)
    return tmp_path


def test_a_revision_of_a_settled_reading_is_a_cause_and_one_of_a_recent_reading_needs_none(folder):
    recent = publish(folder, FIRST_NIGHT, LEVEL + 0.05 * (INDEX == 690 * DAY))
    assert not full_check(recent)
    assert recent.record.observed[690 * DAY] == pytest.approx(LEVEL[690 * DAY] + 0.05)
    old = publish(folder, FIRST_NIGHT, LEVEL + 0.05 * (INDEX == 100 * DAY))
    assert f"changed from {iso(HOURS[100 * DAY])}" in full_check(old)


def test_only_a_setting_of_the_checks_has_them_run_again(folder):
    renamed = publish(folder, FIRST_NIGHT, name="Port", datum_epoch=[2018, 2018])
    assert not full_check(renamed)
    assert renamed.analysis.datums.is_chosen
    assert "settings changed (checks)" in full_check(publish(folder, FIRST_NIGHT, checks={"spike": 0.3}))


def test_a_new_peak_reaches_the_extremes_on_its_first_night(folder):
    surge = 1.2 * np.exp(-(((INDEX - 700.5 * DAY) / 8) ** 2))
    publish(folder, FIRST_NIGHT + 2, LEVEL + surge)
    extremes = tidemend.open_station(folder / "store", "port", group="extremes")
    assert extremes["annual_maximum"].sel(year=2019) == (LEVEL + surge).round(3)[: 702 * DAY].max()


def test_a_gauge_that_stays_noisy_is_not_taken_for_sound_once_its_failure_is_old(tmp_path):
    level = LEVEL + 0.4 * np.random.default_rng(0).normal(size=len(LEVEL)) * (INDEX >= 550 * DAY)
    publish(tmp_path, FIRST_NIGHT, level)
    result = publish(tmp_path, FIRST_NIGHT + 2, level)
    assert not full_check(result)
    assert (result.flag[551 * DAY :] == 4).all()
    [failure] = (finding for finding in result.findings if finding.kind == "failure")
    assert hour_of(failure.end) == HOURS[702 * DAY]


@pytest.mark.parametrize("fault", ["clock", "summer time"])
def test_a_clock_that_has_long_been_wrong_stays_wrong_in_the_new_hours(tmp_path, fault):
    times = pd.DatetimeIndex(as_series(HOURS, LEVEL).index)
    is_summer = times.tz_localize("UTC").tz_convert("Europe/London").tz_localize(None) != times
    is_late = is_summer if fault == "summer time" else INDEX >= 500 * DAY
    level = np.where(is_late, np.roll(LEVEL, 1), LEVEL)
    publish(tmp_path, 660, level)
    result = publish(tmp_path, 670, level)  # the clocks go back on day 664
    assert not full_check(result)
    np.testing.assert_array_equal(result.flag[660 * DAY :] == 3, is_late[660 * DAY : 670 * DAY])


def test_neighbours_keep_their_settled_hours_and_show_a_small_new_step(tmp_path):
    weather = 4 * synthetic.weather(len(HOURS), np.random.default_rng(9))
    own = [0.15 * synthetic.weather(len(HOURS), np.random.default_rng(seed)) for seed in range(3)]
    port, east, west = (synthetic.tide().predict(HOURS + n) + weather + own[n] for n in range(3))
    port, others = port + 0.15 * (INDEX >= 705 * DAY), {"east": east + 0.2 * (INDEX >= 300 * DAY), "west": west}

    def run(days):
        result = publish(tmp_path, days, port, others)
        night(tmp_path, "east")
        return result

    before, after = run(FIRST_NIGHT), run(FIRST_NIGHT + 1)
    assert not full_check(after)
    for name in others:
        old, new = (each.record.guide_values(name)[: FIRST_NIGHT * DAY - 3] for each in (before, after))
        np.testing.assert_allclose(new, old, atol=2e-4)
    assert "it may have a step" in full_check(run(FIRST_NIGHT + 25))
    others["west"] = west + 0.3 * (INDEX == 50)
    assert "its neighbour west" in full_check(run(FIRST_NIGHT + 25))


def test_stations_that_were_published_together_are_not_trained_or_checked_together():
    phases = [settling.phase(f"uhslc_{number:03}") for number in range(600)]
    for years in (3, 6, 30):
        nights = Counter()
        for phase in phases:
            day, observed = 0, years * 8766
            while day < 2000:
                days = int(allowed_growth(observed, phase) // DAY) + 1
                day, observed = day + days, observed + days * DAY
                nights[day] += 1
        assert max(nights.values()) <= 600 / 20
    turns = Counter((settling.next_turn(phase, START) - START) // DAY for phase in phases)
    assert max(turns.values()) <= 600 / 20
    assert (min(turns), max(turns)) == (30, 119)


def test_the_time_left_follows_the_entries_that_had_work_to_do():
    pace = Pace(count=600, width=2)
    assert pace.after(None) == ("1 of 600 done", 1 / 600)
    assert pace.after(30)[0] == "2 of 600 done, about 2 h 30 min left"
