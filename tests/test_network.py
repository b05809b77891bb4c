"""Stations judged by their neighbours."""

import json
from dataclasses import replace
from functools import cache

import numpy as np
import pytest
from support import NO_FILL, START, checked, found, night, readings, station_entry, with_gaps, write_catalog

import tidemend
from tidemend import synthetic
from tidemend.catalog.entries import Catalog
from tidemend.quality.network.choice import choose
from tidemend.quality.network.reference import Reference
from tidemend.records.flags import Flag
from tidemend.records.hours import hour_of
from tidemend.records.statistics import rms
from tidemend.sources.download import Cache
from tidemend.sources.services.known import Services
from tidemend.stages.network import StationMap

HOURS = START + np.arange(3 * 8760)
INDEX = np.arange(len(HOURS))
WEATHER = 4 * synthetic.weather(len(HOURS), np.random.default_rng(0))  # too stormy for a small step to show alone
AT = 17_000


@cache
def gauge(number):
    own = 0.15 * synthetic.weather(len(HOURS), np.random.default_rng(number + 1))
    return synthetic.tide().predict(HOURS + number) + number + (1 + number / 20) * np.roll(WEATHER, number) + own


def as_witness(name, level):
    return Reference.of(name, checked(readings(HOURS, level)).diagnosis)


@cache
def sound(number):
    return as_witness(f"sound {number}", gauge(number))


def judged(level, *witnesses, **settings):
    return checked(readings(HOURS, level), witnesses=witnesses or [sound(1), sound(2), sound(3)], **settings)


def test_a_sound_network_has_no_findings_and_says_what_it_could_have_seen():
    patchy = as_witness("patchy", with_gaps(gauge(4), (0, 9000), (20_000, 2000)))
    together, alone = judged(gauge(0), sound(1), sound(2), patchy), checked(readings(HOURS, gauge(0)))
    assert not together.findings
    assert together.fit_for_trends
    smallest = [{scope.check: scope.smallest for scope in result.basis.scopes} for result in (together, alone)]
    assert smallest[0]["step"] < 0.12 < 0.2 < smallest[1]["step"]
    assert (smallest[0]["drift"] < 0.1, smallest[1]["drift"]) == (True, None)


def test_a_small_step_is_blamed_on_its_own_gauge_and_does_not_reach_the_neighbours_fills():
    stepped = gauge(0) + 0.06 * (INDEX >= AT)
    result = judged(stepped)
    [step] = result.findings
    assert (step.kind, step.size) == ("step", pytest.approx(0.06, abs=0.02))
    assert abs(hour_of(step.start) - HOURS[AT]) < 48
    assert (result.flag[AT + 48 :] == Flag.SUSPECT).all()
    assert not result.fit_for_trends
    for entry in (step.correction, step.dismissal):
        settled = judged(stepped, corrections=[entry])
        assert (found(settled, "step"), settled.fit_for_trends) == ([], True)

    beside = judged(gauge(1), as_witness("stepped", stepped), sound(2), sound(3))
    assert not beside.findings
    assert rms(beside.record.guide_values("stepped") - gauge(0)) < 0.02


def test_a_step_and_its_way_back_across_an_outage_are_measured_by_the_neighbours():
    moved = with_gaps(gauge(0) - 0.9 * ((INDEX >= 9000) & (INDEX < 11_000)) + 0.12 * (INDEX >= 11_000), (10_500, 900))
    assert [step.size for step in judged(moved).findings] == pytest.approx([-0.9, 1.02], abs=0.04)


def test_a_gauge_that_is_listed_twice_does_not_vouch_for_itself():
    stepped = gauge(0) + 0.12 * (INDEX >= AT)
    twins = as_witness("stepped", stepped), as_witness("the same on another zero", stepped.round(3) + 1)
    assert (judged(gauge(1), *twins).flag == Flag.GOOD).all()
    [step] = judged(stepped, twins[1], sound(1), sound(2)).findings
    assert step.size == pytest.approx(0.12, abs=0.02)


def test_with_only_two_gauges_both_get_a_finding_and_no_hour_is_flagged():
    stepped = gauge(0) + 0.15 * (INDEX >= AT)
    results = judged(stepped, sound(1)), judged(gauge(1), as_witness("stepped", stepped))
    assert [found(result, "step")[0].size for result in results] == pytest.approx([0.15, -0.15], abs=0.03)
    assert all((result.flag == Flag.GOOD).all() and not result.fit_for_trends for result in results)


@pytest.mark.parametrize("is_reset", [False, True])
def test_a_drift_is_found_and_its_correction_follows_it(is_reset):
    slide = -0.2 * np.clip((INDEX - 9000) / 11_000, 0, 1) * ((INDEX < 20_000) | (not is_reset))
    result = judged(gauge(0) + slide)
    [drift] = result.findings
    assert (drift.kind, drift.size) == ("drift", pytest.approx(-0.2, abs=0.04))
    assert (result.flag[13_000:19_000] == Flag.SUSPECT).all()
    assert not result.fit_for_trends
    mended = judged(gauge(0) + slide, corrections=[drift.correction])
    assert rms(mended.observed - gauge(0)) < 0.025
    assert not any(finding.is_open for finding in mended.findings)
    assert not found(judged(gauge(0) + slide, corrections=[drift.dismissal]), "drift")


def test_sinking_land_is_no_drift():
    assert not judged(gauge(0) + 0.008 * INDEX / 8760).findings


def test_a_failure_too_small_to_show_alone_is_found_at_its_own_gauge():
    sunk = gauge(0) - 0.45 * np.sin(np.pi * np.clip((INDEX - AT) / 170, 0, 1))
    assert not checked(readings(HOURS, sunk)).findings
    result = judged(sunk)
    assert [finding.kind for finding in result.findings] == ["failure"]
    assert (result.flag[AT + 40 : AT + 130] == Flag.BAD).all()
    assert not judged(gauge(1), as_witness("sunk", sunk), sound(2), sound(3)).findings


def test_an_extreme_that_a_neighbour_saw_is_cleared():
    surge = np.interp(INDEX, AT + np.arange(-3, 4), [0, 0.2, 1.5, 5, 1.8, 0.25, 0])
    assert found(judged(gauge(0) + surge), "extreme")
    cleared = judged(gauge(0) + surge, as_witness("struck", gauge(1) + np.roll(surge, 2)), sound(2))
    assert not cleared.findings
    assert cleared.flag[AT] == Flag.GOOD


@pytest.mark.parametrize("factor", [-1, 0.1, 3.28])
def test_neighbours_show_an_inverted_sensor_and_wrong_units(factor):
    [doubt] = found(judged(gauge(0) * factor), "scale")
    assert doubt.size == pytest.approx(factor, rel=0.15)
    assert not found(judged(gauge(1), as_witness("wrong", gauge(0) * factor), sound(2), sound(3)), "scale")


def test_the_most_coherent_are_chosen_and_a_near_tie_does_not_change_the_choice():
    stranger = as_witness("stranger", synthetic.sea_level(HOURS, seed=99))
    jitter = np.random.default_rng(0).normal(0, 0.002, (5, len(HOURS)))
    candidates = [stranger, *(replace(sound(1), name=f"near {n}", level=sound(1).level + jitter[n]) for n in range(5))]
    first = choose(sound(2), candidates, HOURS, are_named=False)
    assert [(n.judges, n.guides) for n in first] == [(False, False), *[(True, True)] * 4, (True, False)]
    reordered = candidates[::-1]
    assert {n.id for n in choose(sound(2), reordered, HOURS, are_named=False) if not n.guides} == {"stranger", "near 0"}
    assert choose(sound(2), reordered, HOURS, are_named=False, before=first) == first[::-1]
    assert all(n.guides for n in choose(sound(2), candidates, HOURS, are_named=True))


def test_candidates_are_the_nearest_with_a_position_unless_the_catalog_names_them(tmp_path):
    entry = {"sources": [{"kind": "table", "path": "unused"}]}
    stations = {f"s{n}": entry | {"latitude": 0, "longitude": 179 + n / 4} for n in range(12)}
    stations |= {
        "west": entry | {"latitude": 0, "longitude": -181.1 + 360},
        "far": entry | {"latitude": 6, "longitude": 179},
        "nowhere": entry | {"latitude": 0},
        "named": entry | {"latitude": 40, "longitude": 0, "neighbours": ["far"]},
    }
    stations["s1"] |= {"neighbours": []}
    network = StationMap(Catalog(stations=stations), Services(Cache(tmp_path), ""))
    assert network.candidates("s0") == ["west", *(f"s{n}" for n in range(1, 8))]
    assert [network.candidates(name) for name in ("far", "nowhere", "s1", "named")] == [[], [], [], ["far"]]


def test_a_run_stores_the_choice_and_the_difference(tmp_path):
    stations = {
        name: station_entry(tmp_path / f"{name}.csv", HOURS[:3000], gauge(n)[:3000], longitude=n / 10, fill=NO_FILL)
        for n, name in enumerate(["port", "near"])
    }
    write_catalog(tmp_path, stations=stations)
    night(tmp_path)
    [chosen] = json.loads(tidemend.open_station(tmp_path / "store", "port").attrs["neighbours"])
    assert (chosen["id"], chosen["judges"], chosen["guides"]) == ("near", True, True)
    assert tidemend.open_station(tmp_path / "store", "port", group="network")["difference"].std() < 0.03


def test_a_gauge_in_a_strait_takes_the_sea_at_each_end_and_no_stranger():
    south, north, far = (4 * synthetic.weather(len(HOURS), np.random.default_rng(seed)) for seed in (11, 12, 13))
    own = as_witness("strait", gauge(1) - np.roll(WEATHER, 1) * 1.05 + 0.85 * south + 0.15 * north)
    seas = {"south": south, "north": north, "far": far}
    chosen = choose(own, [as_witness(name, sea.round(3)) for name, sea in seas.items()], HOURS, are_named=False)
    assert [(each.judges, each.guides) for each in chosen] == [(True, True), (True, True), (False, False)]
    assert chosen[1].correlation < 0.3
