"""The verdict on each reading of a sensor that reads every few minutes."""

from dataclasses import replace

import numpy as np
import pandas as pd
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st
from support import (
    NO_FILL,
    START,
    as_series,
    checked,
    command,
    found,
    night,
    readings,
    station_entry,
    verdicts,
    waiting,
    write_catalog,
)

import tidemend
from tidemend import synthetic
from tidemend.errors import TidemendError
from tidemend.quality.checks import clipping, flat_line
from tidemend.quality.series import Series
from tidemend.records.flags import Check, Flag
from tidemend.records.hours import hour_of, iso


def sea(minutes, days=40):
    hours, whole = START + np.arange(days * 1440 // minutes) * minutes / 60, START + np.arange(days * 24 + 1)
    rng = np.random.default_rng(minutes)
    weather = np.interp(hours, whole, synthetic.weather(len(whole), rng))
    return hours, (synthetic.tide().predict(hours) + weather + rng.normal(0, 0.003, len(hours))).round(3)


def judged(hours, level, **entry):
    series = readings(hours, level)
    result = checked(series, **entry)
    return result, verdicts(result, series)[0]


@pytest.mark.parametrize("minutes", [1, 6, 15, 30])
def test_a_sound_sensor_keeps_every_reading(minutes):
    result, flag = judged(*sea(minutes))
    assert (flag == Flag.GOOD).all()
    assert not result.findings


@pytest.mark.parametrize(("minutes", "share"), [(1, 0.45), (5, 0.3), (15, 0.1)])
def test_a_second_track_is_rejected_and_does_not_reach_the_hours(minutes, share):
    hours, level = sea(minutes)
    is_wrong = (np.random.default_rng(0).random(len(hours)) < share) & (np.abs(hours - START - 500) < 60)
    result, flag = judged(hours, level - 0.15 * is_wrong)
    assert (flag[is_wrong] == Flag.BAD).mean() > 0.97
    assert (flag[~is_wrong] == Flag.GOOD).mean() > 0.999
    assert np.nanpercentile(np.abs(result.observed - judged(hours, level)[0].observed), 99.5) < 0.01
    assert np.isin(hours[flag == Flag.BAD], result.fine.index).sum() == 0


@pytest.mark.parametrize(("minutes", "worst"), [(1, Flag.GOOD), (6, Flag.SUSPECT), (15, Flag.SUSPECT)])
@pytest.mark.parametrize("hours_since", [2, 200])
def test_a_tsunami_stays_and_dense_readings_bear_it_out(minutes, worst, hours_since):
    hours, level = sea(minutes)
    since = np.maximum(hours - hours[-1] + hours_since, 0)
    waves = 1.5 * np.minimum(since * 3, 1) * np.exp(-since / 15) * np.sin(since * 2 * np.pi * 60 / 34)
    result, flag = judged(hours, level + waves)
    assert flag.max() <= worst
    assert {finding.kind for finding in waiting(result)} <= {"extreme"}


@pytest.mark.parametrize(("minutes", "metres"), [(1, -5), (1, 0.15), (6, 0.3), (15, 1)])
def test_a_step_is_dated_to_the_reading_and_its_correction_mends_every_reading(minutes, metres):
    hours, level = sea(minutes)
    moment = hours[np.searchsorted(hours, START + 600.4)]
    stepped = level + metres * (hours >= moment)
    result, flag = judged(hours, stepped)
    [step] = waiting(result)
    assert (step.kind, step.start, step.size) == ("step", iso(moment), pytest.approx(metres, abs=0.02))
    assert (flag[hours >= moment] == Flag.SUSPECT).all()
    assert (flag[hours < moment - 1] == Flag.GOOD).all()
    assert not np.isin(result.fine.index, hours[(hours >= moment) & (hours < np.ceil(moment))]).any()
    mended, flag = judged(hours, stepped, corrections=[step.correction])
    assert (flag == Flag.GOOD).all()
    assert np.nanmax(np.abs(mended.observed - judged(hours, level)[0].observed)) < 0.02


@pytest.mark.parametrize("minutes", [6, 60])
@pytest.mark.parametrize(("metres", "expected"), [(8, Flag.BAD), (1, Flag.SUSPECT)])
def test_a_reading_that_jumps_before_a_gap_gets_a_flag_and_a_finding(minutes, metres, expected):
    hours, level = sea(minutes)
    last = np.searchsorted(hours, START + 500)
    level[last] += metres
    level[last + 1 : last + 48 * 60 // minutes] = np.nan
    result, flag = judged(hours, level)
    assert flag[last] == expected
    assert (np.delete(flag, last) == Flag.GOOD).all()
    assert any(hour_of(finding.start) == hours[last] for finding in result.findings)
    assert np.isnan(result.record.level[500]) or abs(result.record.level[500] - level[last - 1]) < 0.2


@pytest.mark.parametrize("minutes", [6, 60])
@pytest.mark.parametrize("tide_share", [1, 0.02])
def test_a_dead_sensor_with_a_little_noise_is_rejected_even_for_most_of_the_record(minutes, tide_share):
    hours, level = sea(minutes, days=90)
    level -= (1 - tide_share) * synthetic.tide().predict(hours)
    is_dead = hours > START + 30 * 24
    level[is_dead] = (level[~is_dead][-1] + np.random.default_rng(0).normal(0, 0.004, is_dead.sum())).round(3)
    result, flag = judged(hours, level)
    assert (flag[is_dead] == Flag.BAD).mean() > 0.995
    assert (flag[~is_dead] == Flag.GOOD).mean() > 0.97
    assert [finding.kind for finding in waiting(result)] == ["failure"]


@pytest.mark.parametrize("minutes", [6, 60])
@pytest.mark.parametrize("is_wild", [False, True])
def test_a_gauge_that_dries_at_every_tide_loses_only_the_dry_readings(minutes, is_wild):
    hours, level = sea(minutes, days=90)
    rng, bed = np.random.default_rng(0), np.quantile(level, 0.4)
    dry = bed - rng.uniform(3, 6, len(hours)) if is_wild else bed + rng.normal(0, 0.01, len(hours))
    result, flag = judged(hours, np.where(level < bed, dry, level).round(3))
    assert (flag[level < bed] == Flag.BAD).mean() > 0.99
    assert (flag[level > bed + 0.1] == Flag.GOOD).mean() > 0.99
    assert found(result, "censored")


@settings(max_examples=40)
@given(count=st.integers(1, 120), minutes=st.sampled_from([1, 10, 60, 180]), seed=st.integers(0, 99))
def test_a_few_odd_readings_get_verdicts_or_a_plain_refusal(count, minutes, seed):
    rng = np.random.default_rng(seed)
    hours = START + np.cumsum(rng.choice([1, 1, 1, 2, 50], count)) * minutes / 60
    level = rng.choice([np.zeros(count), synthetic.tide().predict(hours), rng.standard_cauchy(count)]).round(2)
    try:
        _, flag = judged(hours, level + rng.choice([0, 3]) * (rng.random(count) < 0.3))
    except TidemendError as error:
        assert "no hourly series" in str(error)
    else:
        assert len(flag) == count
        assert set(flag) <= {1, 3, 4}


def test_the_store_has_each_verdict_and_exports_rest_on_sound_readings(tmp_path):
    hours, level = sea(6, days=20)
    spiked = np.where(np.arange(len(hours)) == 1003, 9.0, level)
    moved = {"kind": "clock", "start": iso(hours[3000]), "end": iso(hours[3001]), "add_minutes": 6}
    entry = station_entry(tmp_path / "port.csv", hours, spiked, fill=NO_FILL, corrections=[moved])
    write_catalog(tmp_path, stations={"port": entry})
    night(tmp_path)
    stored = tidemend.open_station(tmp_path / "store", "port", group="readings")
    np.testing.assert_array_equal(stored["level"], spiked)
    assert np.flatnonzero(stored["flag"] != Flag.GOOD).tolist() == [1003, 3000]
    assert stored["failed_checks"].values[[1003, 3000]].tolist() == [Check.SPIKE, Check.REJECTED_IN_CATALOG]
    command("export", "port", "--store", tmp_path / "store", "--step", "6min", "--output", tmp_path / "out.csv")
    assert pd.read_csv(tmp_path / "out.csv", comment="#").filter(like="level").max().max() < level.max() + 0.01


def test_the_last_readings_of_a_surge_that_stops_the_gauge_reach_the_maxima():
    hours, level = sea(6)
    last = np.searchsorted(hours, START + 500.85)
    level = (level + 3 * np.exp(-(((hours - hours[last] - 1) / 5) ** 2)) * (hours <= hours[last])).round(3)
    level[last + 1 : last + 500] = np.nan
    assert np.nanargmax(level) > last - 4  # nearer to an hour that is missing than to one that is observed
    results = tidemend.analyse(as_series(hours, level), latitude=4)
    assert results["extremes"]["annual_maximum"].item() == np.nanmax(level)


@pytest.mark.parametrize("damping", [0.92, 0.97])
def test_the_top_of_a_flood_between_two_gaps_is_no_dead_sensor(damping):
    hours, level = sea(60, days=300)
    flood = np.interp(hours - START, [3000, 3600, 4400, 5000], [0, 1, 1, 0])
    level = (4 * flood + (level - level.mean()) * (1 - damping * flood)).round(3)
    since = hours - START
    level[((since > 3100) & (since < 3900)) | ((since > 4070) & (since < 4800))] = np.nan
    series = Series.of(hours, level, synthetic.tide().predict(hours))
    assert not flat_line.find(series, 5) + clipping.find(series, 0.08)


def test_checks_share_a_measure_only_if_they_ask_about_the_same_readings():
    asked = []

    def total(series):
        asked.append(len(series))
        return series.residual.sum()

    series = Series.of(np.arange(4.0), np.array([1.0, 2, 4, 8]), np.zeros(4))
    inner = np.array([False, True, True, False])
    assert [series.part(inner).measured(total) for _ in range(2)] == [6, 6]
    assert asked == [2]
    assert series.part(~inner).measured(total) == 9
    assert series.measured(total) == 15
    assert replace(series, expected=np.ones(4)).measured(total) == 11


def test_a_leap_that_no_squall_could_make_is_a_step_though_a_gale_then_lowers_the_sea():
    hours, level = sea(6)
    moment = hours[np.searchsorted(hours, START + 600.4)]
    gale = -1.2 * np.exp(-(((hours - moment - 7) / 5) ** 2))
    result, _ = judged(hours, (level + gale + 1.2 * (hours >= moment)).round(3))
    assert [step.start for step in found(result, "step")] == [iso(moment)]
