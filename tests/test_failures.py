"""Each way in which a gauge breaks, and the seas that must not pass for one, planted in a synthetic record."""

import numpy as np
import pytest
from support import START, checked, found, readings, record, with_gaps

from tidemend import synthetic
from tidemend.records.flags import Check, Flag
from tidemend.records.hours import hour_of, iso

HOURS, LEVEL = record(400)
INDEX = np.arange(len(HOURS))
TIDE = synthetic.tide().of_species(1, 2, 4).predict(HOURS)
AT = 5000
SINCE = np.maximum(INDEX - AT, 0)


def within(length, start=AT):
    return (start <= INDEX) & (start + length > INDEX)


def judged(level, **settings):
    return checked(readings(HOURS, level), **settings)


def noise(metres):
    return np.random.default_rng(0).normal(0, metres, len(HOURS))


BROKEN = {
    "noise": (LEVEL + noise(1.5), 400),
    "noise for a third of the record": (LEVEL + 2 + noise(1), 3200),
    "a level that sinks": (LEVEL - SINCE / 50, 96),
    "a level that slides up": (LEVEL + SINCE / 300, 400),
    "a level that is displaced": (LEVEL + 1.2, 60),
    "a blocked well": (LEVEL - 0.6 * TIDE, 500),
    "a well that is slightly blocked": (LEVEL - 0.3 * TIDE, 900),
    "a well that is blocked for a season": (LEVEL - 0.6 * TIDE, 2500),
    "a leak that cuts off the high waters": (np.minimum(LEVEL, 1.4 + noise(0.04)), 200),
    "a span in feet": (LEVEL * 3.28, 600),
    "a stuck sensor": (np.full(len(HOURS), LEVEL[AT - 1]), 16),
}


@pytest.mark.parametrize("kind", BROKEN)
def test_a_failure_is_rejected_stays_in_raw_and_is_one_finding(kind):
    broken, length = BROKEN[kind]
    level = np.where(within(length), broken, LEVEL).round(3)
    result = judged(level)
    [failure] = [finding for finding in result.findings if finding.is_open]
    assert failure.kind == "failure"
    assert failure.size == hour_of(failure.end) - hour_of(failure.start)
    assert (result.flag[(hour_of(failure.start) <= HOURS) & (hour_of(failure.end) > HOURS)] == Flag.BAD).all()
    assert (result.flag[np.abs(level - LEVEL) > 0.35] == Flag.BAD).all()
    assert (result.flag[~within(length + 72, AT - 36)] == Flag.GOOD).all()
    np.testing.assert_allclose(result.harmonized.raw, level)
    assert result.fit_for_trends == (failure.size <= 720)


def test_a_failure_is_confirmed_by_its_correction_or_overruled_by_its_dismissal():
    level = LEVEL + within(900) * noise(1)
    [failure] = found(judged(level), "failure")
    confirmed, dismissed = (judged(level, corrections=[entry]) for entry in (failure.correction, failure.dismissal))
    assert (confirmed.flag[within(900)] == Flag.BAD).all()
    assert (dismissed.flag[within(900)] == Flag.PROBABLY_GOOD).all()
    assert not any(finding.is_open for finding in (*confirmed.findings, *dismissed.findings))
    assert confirmed.fit_for_trends


def test_clipping_costs_only_the_hours_at_the_limit():
    level = np.where(within(700), np.minimum(LEVEL, 2.1), LEVEL)
    result = judged(level)
    [clipping] = found(result, "failure")
    assert "ceiling of 2.10 m" in clipping.evidence
    assert (result.flag[LEVEL - level > 0.1] == Flag.BAD).mean() > 0.95
    assert (result.flag[level < 2.05] == Flag.GOOD).all()


@pytest.mark.parametrize(("metres", "kind", "flag"), [(-3, "failure", 4), (3, "failure", 4), (0.55, "extreme", 3)])
def test_a_lone_wild_reading_anchors_nothing(metres, kind, flag):
    result = judged(with_gaps(LEVEL + metres * (INDEX == AT), (AT - 200, 200), (AT + 1, 60)))
    assert [(finding.kind, finding.size) for finding in result.findings] == [(kind, 1)]
    assert result.flag[AT] == flag
    assert np.isnan(result.record.level[AT])


FLOOD = 12 * np.exp(-(((INDEX - AT) / 150) ** 2))
REAL = {
    "a hurricane": LEVEL + 3 * np.exp(-np.abs(INDEX - AT) / 4),
    "a wind that empties the bay": LEVEL - 0.7 * np.exp(-(((INDEX - AT) / 10) ** 2)),
    "a flood that drowns the tide": LEVEL + FLOOD - TIDE * FLOOD / (1 + FLOOD),
    "a tsunami": LEVEL + 2.5 * (INDEX >= AT) * np.exp(-SINCE / 18) * np.sin(SINCE * 2 * np.pi * 60 / 23),
    "a surge of three hours": LEVEL + np.interp(INDEX, AT + np.arange(-3, 4), [0, 0.2, 1.5, 4, 1.8, 0.25, 0]),
    "a surge that stops the gauge": (LEVEL + np.interp(INDEX, AT + np.arange(-3, 1), [0, 0.15, 0.25, 4]))[: AT + 1],
}


@pytest.mark.parametrize(
    ("kind", "is_doubtful"),
    [(kind, kind not in ("a hurricane", "a wind that empties the bay")) for kind in REAL],
)
def test_a_real_extreme_stays_and_opens_a_finding_if_it_may_be_a_fault(kind, is_doubtful):
    level = REAL[kind].round(3)
    result = checked(readings(HOURS[: len(level)], level))
    np.testing.assert_allclose(result.observed, level)
    assert {finding.kind for finding in result.findings} == ({"extreme"} if is_doubtful else set())
    assert result.record.is_doubtful[AT + (kind == "a tsunami")] == is_doubtful


def test_a_dismissed_extreme_counts_again():
    [extreme] = judged(REAL["a tsunami"]).findings
    result = judged(REAL["a tsunami"], corrections=[extreme.dismissal])
    assert not result.record.is_doubtful.any()
    assert not found(result, "extreme")


def test_spikes_are_rejected_and_named():
    level = LEVEL.copy()
    level[[1000, 2000, 2001, 3000]] += [0.5, -1, -1, 40]
    result = judged(level)
    assert np.flatnonzero(result.flag == Flag.BAD).tolist() == [1000, 2000, 2001, 3000]
    [spikes] = result.findings
    assert not spikes.is_open
    assert f"{level[3000]:.2f} m at {iso(HOURS[3000])}" in spikes.evidence


def test_a_night_whose_readings_are_all_rejected_gives_a_warning():
    level = np.where(len(HOURS) - 25 <= INDEX, LEVEL[-25], LEVEL)
    assert "every one of the 24 hours read since" in found(judged(level), "input")[0].evidence


@pytest.mark.parametrize(
    ("checks", "is_found"), [({"noise": True}, True), ({"noise": 0.5}, False), ({"noise": False}, False)]
)
def test_a_station_can_set_a_threshold_or_turn_a_check_off(checks, is_found):
    result = judged(LEVEL + within(400) * noise(0.15), checks=checks)
    assert bool(found(result, "failure")) == is_found
    assert {scope.check: scope.ran for scope in result.basis.scopes}["noise"] == bool(checks["noise"])


DENSE = START + np.arange(40 * 1440) / 60
SMOOTH = synthetic.tide().predict(DENSE) + np.interp(DENSE, HOURS, LEVEL - synthetic.tide().predict(HOURS))


@pytest.mark.parametrize("how", ["reject", "valid_range", "by itself"])
def test_what_is_left_out_does_not_reach_the_hours_beside_it(how):
    minutes = 6 if how == "by itself" else 110
    wrong = (np.arange(len(DENSE)) - 30_005) // minutes == 0
    first, stop = DENSE[wrong][0], DENSE[wrong][-1] + 1 / 60
    level, settings = {
        "reject": (SMOOTH + 0.3 * wrong, {"corrections": [{"kind": "reject", "start": iso(first), "end": iso(stop)}]}),
        "valid_range": (SMOOTH * ~wrong, {"valid_range": [0.05, 9]}),
        "by itself": (SMOOTH * ~wrong, {}),
    }[how]
    result, clean = checked(readings(DENSE, level), **settings), checked(readings(DENSE, SMOOTH))
    assert np.nanmax(np.abs(result.observed - clean.observed)) < 0.01
    assert np.flatnonzero(result.flag != Flag.GOOD).tolist() == ([] if how == "by itself" else [501])
    assert result.failed_checks[501] == {"reject": Check.REJECTED_IN_CATALOG, "valid_range": Check.RANGE}.get(how, 0)
    assert np.isfinite(result.harmonized.raw).all()


def test_noise_under_the_stated_least_is_not_rejected():
    assert not found(judged(LEVEL + within(2000) * noise(0.075)), "failure")


def test_a_level_that_sinks_within_a_stormy_seas_range_is_a_failure_if_it_jumps_back():
    stormy = LEVEL + 3 * synthetic.weather(len(HOURS), np.random.default_rng(1))
    result = judged(stormy - within(120) * SINCE / 100)
    assert [finding.kind for finding in result.findings if finding.is_open] == ["failure"]
    assert (result.flag[AT + 100 : AT + 120] == Flag.BAD).all()


def test_a_surge_that_collapses_within_an_hour_is_the_sea():
    stormy = LEVEL + 3 * synthetic.weather(len(HOURS), np.random.default_rng(1))
    result = judged(stormy + within(12) * SINCE / 10)
    assert not any(finding.is_open for finding in result.findings)
    assert result.flag.max() <= Flag.SUSPECT
