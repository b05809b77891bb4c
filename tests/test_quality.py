from dataclasses import replace
from pathlib import Path

import numpy as np
import pytest
from support import checked, found, readings, record

from tidemend import synthetic
from tidemend.catalog.checks import TABLE, Checks
from tidemend.catalog.zones import keeps_summer_time
from tidemend.records.censoring import Bias
from tidemend.records.flags import Flag
from tidemend.records.hours import hour_of, iso, realign
from tidemend.records.statistics import rms

HOURS, LEVEL = record(3 * 365)
INDEX = np.arange(len(HOURS))


def test_a_sound_record_has_no_findings_and_no_doubtful_hour():
    result = checked(readings(HOURS, LEVEL))
    assert not result.findings
    assert (result.flag == 1).all()


@pytest.mark.parametrize("moment", [5000, 20000])
def test_a_step_is_reported_and_mended_only_on_request(moment):
    stepped = readings(HOURS, LEVEL + 0.25 * (moment <= INDEX))
    result = checked(stepped)
    [step] = found(result, "step")
    assert (hour_of(step.start), step.size) == (HOURS[moment], pytest.approx(0.25, abs=0.03))
    np.testing.assert_allclose(result.observed, stepped.level, atol=1e-4)
    assert ((result.flag == Flag.SUSPECT) == ((moment > INDEX) if moment < 10000 else (moment <= INDEX)))[
        moment != INDEX
    ].all()
    mended = checked(stepped, corrections=[step.correction])
    assert np.ptp(mended.observed - LEVEL) < 0.03
    assert not found(mended, "step")
    accept = {"kind": "accept", "start": iso(HOURS[moment - 24]), "end": iso(HOURS[moment + 24])}
    assert not (checked(stepped, corrections=[accept]).flag == Flag.SUSPECT).any()


def test_the_side_without_a_benchmark_is_the_suspect_one_even_if_longer():
    result = checked(readings(HOURS, LEVEL + 0.3 * (INDEX >= 20000), untied=((HOURS[0], HOURS[19998]),)))
    assert (result.flag[:20000] == Flag.SUSPECT).all()
    assert (result.flag[20001:] == 1).all()


def test_a_clock_error_is_reported_and_its_correction_mends_it():
    late = (INDEX >= 9000) & (INDEX < 10000)
    series = readings(HOURS, np.where(late, np.roll(LEVEL, 1), LEVEL))
    result = checked(series)
    [error] = found(result, "clock")
    assert error.size == 60
    assert abs(hour_of(error.start) - HOURS[9000]) <= 3 >= abs(hour_of(error.end) - HOURS[10000])
    assert (result.flag[9005:9995] == Flag.SUSPECT).all()
    assert np.std((series.level - result.record.fault_offset - LEVEL)[late]) < 0.03
    np.testing.assert_allclose(
        checked(series, corrections=[error.correction]).observed[9005:9990], LEVEL[9005:9990], atol=1e-4
    )


def test_a_rivers_floods_and_lags_are_no_faults():
    flood = sum(3 * np.exp(-(((INDEX - peak) / 500) ** 2)) for peak in (3000, 11500, 20500))
    tide = synthetic.tide()
    level = LEVEL - tide.predict(HOURS) + flood + (tide.predict(HOURS - flood / 4) - tide.mean) / (1 + flood)
    result = checked(readings(HOURS, level))
    assert not result.findings
    assert (result.flag < Flag.SUSPECT).all()


def test_a_new_step_is_found_within_a_day():
    [step] = checked(readings(HOURS, LEVEL + 0.75 * (len(HOURS) - 12 <= INDEX))).findings
    assert (step.kind, hour_of(step.start), step.size) == ("step", HOURS[-12], pytest.approx(0.75, abs=0.05))


def stamped(minutes_late):
    """The record with its stamps that many minutes late."""
    return readings(
        HOURS, LEVEL + synthetic.tide().predict(HOURS - minutes_late / 60) - synthetic.tide().predict(HOURS)
    )


@pytest.mark.parametrize(
    ("zone", "first_year"), [("Europe/London", 2018), ("Australia/Sydney", 2018), ("Europe/London", 2019)]
)
def test_summer_time_is_named_with_the_zone_that_mends_it(zone, first_year):
    is_summer = keeps_summer_time(zone, HOURS) & (hour_of(f"{first_year}-01-01") <= HOURS)
    series = stamped(60 * is_summer)
    result = checked(series, offset_hours=10 if zone == "Australia/Sydney" else 0)
    [error] = [finding for finding in result.findings if finding.is_open]
    assert (error.kind, error.size) == ("clock", 60)
    assert f"`timezone: {zone}`" in error.evidence
    assert ((result.flag == Flag.SUSPECT) == is_summer).mean() > 0.99
    mended = checked(series, corrections=[error.correction])
    assert not found(mended, "clock")
    assert rms(mended.observed - realign(LEVEL, HOURS[0], mended.harmonized.hours)) < 0.02


def test_a_whole_year_half_an_hour_late_is_found_in_a_stormy_sea():
    storms = 4 * synthetic.weather(len(HOURS), np.random.default_rng(5))
    series = stamped(30 * (INDEX >= 2 * 8760))
    [error] = checked(replace(series, level=series.level + storms)).findings
    assert (error.kind, error.size) == ("clock", 30)
    assert abs(hour_of(error.start) - HOURS[2 * 8760]) < 72


@pytest.mark.parametrize(("start", "stop"), [(9000, 10_000), (22_000, len(HOURS))])
def test_a_clock_that_drifts_gets_a_correction_that_follows_it(start, stop):
    inside = (start <= INDEX) & (stop > INDEX)
    series = stamped(inside * 45 * (INDEX - start) / (stop - start))
    [error] = checked(series).findings
    assert (error.kind, error.size) == ("clock", pytest.approx(45, abs=4))
    mended = checked(series, corrections=[error.correction])
    assert rms((realign(mended.observed, HOURS[0], HOURS) - LEVEL)[inside]) < 0.02
    assert not found(checked(series, corrections=[error.dismissal]), "clock")


def test_where_the_tide_cannot_show_the_time_no_clock_is_said_to_be_checked():
    lake = checked(readings(HOURS[:2000], (LEVEL - 0.99 * synthetic.tide().predict(HOURS))[:2000]))
    assert not {scope.check: scope.ran for scope in lake.basis.scopes}["clock"]


def test_a_storm_that_delays_the_tide_is_no_clock_error():
    inside = (INDEX >= 9000) & (INDEX < 9130)
    storm = (
        inside
        * 6
        * synthetic.weather(len(HOURS), np.random.default_rng(5))[::-1]
        * np.sin((INDEX - 9000) / 130 * np.pi)
    )
    seiche = inside * 0.15 * np.sin(INDEX * 2 * np.pi / 7)
    series = stamped(18 * inside)
    assert found(checked(series), "clock")
    assert not found(checked(replace(series, level=series.level + storm + seiche)), "clock")


def test_an_inverted_sensor_and_units_too_small_are_remarked():
    surges = np.maximum(3 * synthetic.weather(len(HOURS), np.random.default_rng(4)), 0)
    assert not checked(readings(HOURS, LEVEL + surges)).findings
    for factor, cause in ((-1, "inverted"), (0.05, "`units`")):
        series = readings(HOURS, factor * (LEVEL + surges))
        [doubt] = found(checked(series), "scale")
        assert cause in doubt.evidence
        assert not found(checked(series, corrections=[doubt.dismissal]), "scale")


@pytest.mark.parametrize(("shoulder", "flag"), [(0, Flag.BAD), (0.12, Flag.SUSPECT)])
def test_a_peak_with_shoulders_is_doubted_but_is_no_spike(shoulder, flag):
    level = synthetic.tide().predict(HOURS) + np.random.default_rng(0).normal(0, 0.01, len(HOURS))
    level += 0.1 * np.sin(INDEX / 100)
    level[4999:5002] += [shoulder, 0.4, shoulder]
    assert checked(readings(HOURS, level)).flag[5000] == flag


def test_reject_and_accept_overrule_the_checks():
    level = LEVEL + 0.6 * (INDEX == 1000)
    spans = {"accept": (990, 1010), "reject": (2000, 2010)}
    corrections = [
        {"kind": kind, "start": iso(HOURS[a]), "end": iso(HOURS[b]), "note": "seen"} for kind, (a, b) in spans.items()
    ]
    result = checked(readings(HOURS, level), corrections=corrections)
    assert np.flatnonzero(np.isnan(result.observed)).tolist() == [*range(2000, 2010)]


TURNS = np.r_[False, np.diff(np.sign(np.diff(synthetic.tide().predict(HOURS)))) != 0, False]
RANDOM = np.random.default_rng(0).random(len(HOURS))
TIDES = Bias.HIGH_WATERS | Bias.LOW_WATERS


@pytest.mark.parametrize(
    ("kept", "biases"),
    [
        (np.quantile(LEVEL, 0.2) < LEVEL, Bias.MEANS | Bias.LOW_WATERS),
        (np.quantile(LEVEL, 0.975) > LEVEL, Bias.HIGH_WATERS),
        (np.isin(HOURS % 24, [6, 9, 12, 15, 18]), Bias.MEANS | TIDES),
        (HOURS % 6 == 0, TIDES),
        (TURNS, Bias.MEANS),
        (HOURS % 3 == 0, Bias.NONE),
        (HOURS % 24 != 0, Bias.NONE),
        (RANDOM < 0.9, Bias.NONE),
        (RANDOM < 0.1, Bias.NONE),
    ],
    ids=["dries", "tops out", "by day", "6-hourly", "turns", "3-hourly", "no midnight", "random", "scattered"],
)
def test_only_gaps_that_bias_a_result_are_censoring(kept, biases):
    result = checked(readings(HOURS[kept], LEVEL[kept]))
    assert result.basis.biases == biases
    assert [finding.kind for finding in result.findings if finding.is_open] == ["censored"] * bool(biases)
    assert not (result.flag == Flag.BAD).any()


def test_censoring_can_be_dismissed_by_name_or_by_its_span():
    series = readings(HOURS[HOURS % 24 > 9], LEVEL[HOURS % 24 > 9])
    [censored] = checked(series).findings
    for entry in (censored.dismissal, {"kind": "accept", "start": censored.start, "end": censored.end}):
        result = checked(series, corrections=[entry])
        assert (result.basis.biases, result.record.censored, found(result, "censored")) == (Bias.NONE, False, [])


def test_writing_out_the_default_threshold_of_steps_changes_nothing():
    calm = synthetic.tide().predict(HOURS) + np.random.default_rng(0).normal(0, 0.005, len(HOURS))
    series = readings(HOURS, calm + 0.06 * (HOURS[len(HOURS) // 2] <= HOURS))
    plain, written_out = checked(series), checked(series, checks={"step": 0.04})
    assert (written_out.basis.scopes, written_out.findings) == (plain.basis.scopes, plain.findings)
    assert (len(found(plain, "step")), len(found(checked(series, checks={"step": 0.02}), "step"))) == (0, 1)


def test_there_is_no_limit_to_the_number_of_steps():
    sizes = np.random.default_rng(0).choice([-0.5, -0.3, 0.3, 0.5], 18)
    steps = found(checked(readings(HOURS, LEVEL + np.r_[0, np.cumsum(sizes)][INDEX * 19 // len(INDEX)])), "step")
    assert [step.size for step in steps] == pytest.approx(sizes, abs=0.05)


def test_a_jump_that_fades_is_no_step():
    assert not found(
        checked(readings(HOURS, LEVEL + 0.2 * (INDEX >= 9000) * np.exp((9000 - INDEX).clip(max=0) / 400))), "step"
    )


def test_a_clock_correction_begins_where_the_lag_does():
    lag = np.interp(INDEX, [9000, 9400, 10_000, 10_001], [0, 25, 25, 0])
    series = stamped(lag)
    errors = found(checked(series), "clock")
    mended = checked(series, corrections=[error.correction for error in errors if error.correction])
    left = realign(mended.observed, HOURS[0], HOURS) - LEVEL
    for fortnight in np.split(np.arange(8000, 11_000), 10):
        assert rms(left[fortnight]) < max(0.025, rms((series.level - LEVEL)[fortnight]) / 2)


@pytest.mark.parametrize("tide_left", [0, 0.6], ids=["a lagoon that is shut", "ice"])
def test_what_damps_the_tide_in_every_winter_is_the_sea_and_in_one_winter_a_failure(tide_left):
    loss = (1 - tide_left) * synthetic.tide().of_species(1, 2, 4).predict(HOURS)
    winter = np.clip(20 * (np.cos(2 * np.pi * (INDEX - 4000) / 8766) - 0.7), 0, 1)
    assert (checked(readings(HOURS, LEVEL - loss * winter)).flag == Flag.GOOD).all()
    once = winter * (INDEX < 8766)
    assert (checked(readings(HOURS, LEVEL - loss * once)).flag[once == 1] == Flag.BAD).all()


def test_a_sea_that_is_high_for_a_part_of_a_damped_month_does_not_excuse_the_damping():
    tide, last_month = synthetic.tide().daily_and_faster(HOURS), len(HOURS) - 720 <= INDEX
    high_water = 1.2 * np.exp(-(((INDEX - len(HOURS) + 400) / 150) ** 2))
    result = checked(readings(HOURS, LEVEL + (high_water - 0.4 * tide) * last_month))
    assert np.mean(result.flag[last_month] >= Flag.SUSPECT) > 0.95


def test_misdated_days_are_suspect_and_are_not_called_a_tide_of_the_wrong_size():
    inside = (INDEX >= 9000) & (INDEX < 9120)
    result = checked(readings(HOURS, np.where(inside, np.roll(LEVEL, 7 * 24), LEVEL)))
    assert (result.flag[inside] >= Flag.SUSPECT).mean() > 0.9
    assert not any("wrong size" in finding.evidence for finding in result.findings)


def test_the_manual_lists_every_check_with_its_default_and_its_qartod_test():
    rows = [line.split(" | ") for line in (Path(__file__).parents[1] / "docs" / "quality.md").read_text().splitlines()]
    listed = {row[0].strip("| `"): row for row in rows if len(row) == 5}
    for name, about in TABLE.items():
        default = getattr(Checks(), name)
        assert listed[name][1].startswith("`true`" if default is True else f"{default:g}")
        assert listed[name][-1] == f"{about.qartod} |"
