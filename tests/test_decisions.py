"""Findings' ids and ranks, decisions on them, and what differs between two versions."""

import json
import re
import shutil
from concurrent.futures import ThreadPoolExecutor

import numpy as np
import pytest
import yaml
from support import (
    NO_FILL,
    command,
    night,
    outcome,
    record,
    refusal,
    station_entry,
    station_with_faults,
    waiting,
    write_catalog,
)

import tidemend
from tidemend import synthetic
from tidemend.catalog.entries import Correction
from tidemend.catalog.loading import load_catalog
from tidemend.errors import TidemendError
from tidemend.records.finding_ids import identified
from tidemend.records.findings import Finding
from tidemend.store.deciding import Decider
from tidemend.store.versions import Entry


@pytest.fixture(scope="module")
def published(tmp_path_factory):
    station_with_faults(folder := tmp_path_factory.mktemp("faults"))
    return folder


class Port:
    def __init__(self, folder):
        self.folder, self.store = folder, folder / "store"
        self.catalog, self.decisions = folder / "catalog.yaml", folder / "catalog.decisions.yaml"
        self.step, self.failure = (finding["id"] for finding in self.findings())

    def findings(self, *options):
        return json.loads(command("findings", "--json", "--store", self.store, *options))

    def decide(self, *words):
        return command("decide", "port", *words, "--store", self.store)

    def refusal(self, *words):
        return refusal("decide", "port", *words, "--store", self.store)

    def corrections(self):
        return load_catalog(self.catalog).stations["port"].corrections


@pytest.fixture
def port(published, tmp_path):
    return Port(shutil.copytree(published, tmp_path / "port", symlinks=True))


def test_decisions_are_applied_by_the_next_run_and_an_undo_brings_the_finding_back(port):
    before = tidemend.open_station(port.store, "port")
    assert [finding["kind"] for finding in port.findings()] == ["step", "failure"]
    assert "moves 1,800 hours, and the mean level by -0.1" in port.findings()[0]["effect"]
    assert "add −0.4" in port.decide(port.step, "correct", "--why", "New bracket", "--who", "Awa")
    assert [finding["id"] for finding in port.findings()] == [port.failure]
    port.decide(port.failure, "reject")
    [decision, _] = port.findings("--decided")
    assert (decision["who"], decision["why"], decision["finding"]["kind"]) == ("Awa", "New bracket", "step")

    assert not waiting(night(port.folder))
    error = tidemend.open_station(port.store, "port")["observed"] - record(200)[1]
    assert np.abs(error).max() < 0.03
    said = command("diff", "port", "--store", port.store)
    assert "1,800 observed hours have another level (2018-05-06 00:00 to 2018-07-19 23:00): typically by 0.4" in said
    assert f"finding {port.step} has closed" in said
    assert "Changed at port: 1,800 observed hours" in command("status", "--store", port.store)

    port.decide(port.step, port.failure, "undo", "--why", "Too hasty")
    assert {finding.id for finding in waiting(night(port.folder))} == {port.step, port.failure}
    np.testing.assert_array_equal(tidemend.open_station(port.store, "port")["observed"], before["observed"])
    assert "no hour, product or open finding differs" in command("diff", "port", 1, 3, "--store", port.store)
    assert [entry["why"] for entry in yaml.safe_load(port.decisions.read_text())[-2:]] == ["Too hasty"] * 2


def test_a_decision_may_change_the_span_and_the_size(port):
    port.decide(port.step, "correct", "--start", "2018-05-06T01:00", "--size", -0.39)
    [correction] = port.corrections()
    assert (correction.add, correction.start.hour, correction.end) == (-0.39, 1, None)
    assert "has no size" in port.refusal(port.failure, "reject", "--size", 1)


def test_of_several_decisions_none_is_recorded_if_one_cannot_be(port):
    assert "no open finding zz9zz" in port.refusal(port.step, "zz9zz", "accept")
    assert "no decision" in port.refusal(port.step, "undo")
    assert "one of correct, accept, reject, undo" in port.refusal(port.step, "mend")
    assert not port.decisions.exists()
    port.decide(port.step, "accept", "--who", "Awa")
    assert "Awa has already decided" in port.refusal(port.failure, port.step, "reject")
    assert len(port.corrections()) == 1


@pytest.mark.parametrize(
    "why", ["a: [b\n- station: x # '\"", "${HOME} 1e5 \x1b[2J\x85", "Marée n° 7 — 潮", "2020-13-45"]
)
def test_a_reason_stays_text_and_comments_in_the_file_stay(port, why):
    port.decisions.write_text("# Ask Awa first")
    port.decide(port.step, "accept", "--why", why)
    assert [correction.note for correction in port.corrections()] == [why]
    assert port.decisions.read_text().startswith("# Ask Awa first\n")
    assert "\x1b" not in command("findings", "--decided", "--store", port.store)


def test_a_file_of_decisions_that_cannot_be_added_to_or_applied_is_named(port):
    port.decisions.write_text("[]")
    assert "cannot add to" in port.refusal(port.step, "accept")
    assert port.decisions.read_text() == "[]"
    port.decisions.write_text("- {station: port}")
    with pytest.raises(TidemendError, match=r"catalog\.decisions\.yaml: 0\.id: Field required"):
        port.corrections()


def test_people_who_decide_at_once_lose_nothing_and_only_one_settles_a_finding(port):
    def decide(number):
        decider = Decider(Entry(port.store, "stations", "port"), port.catalog, f"keeper {number}")
        decider.mark(Correction(kind="reject", start=f"2018-03-{number + 1:02}", end=f"2018-03-{number + 2:02}"))
        try:
            return len(decider.decide([port.step], "accept"))
        except TidemendError:
            return 0

    with ThreadPoolExecutor(6) as threads:
        assert sum(threads.map(decide, range(6))) == 1
    assert len(port.corrections()) == 7


def test_a_renamed_station_keeps_its_decisions(port):
    port.decide(port.step, "correct")
    port.catalog.write_text(port.catalog.read_text().replace("port:", "harbour:"))
    assert [finding.kind for finding in waiting(night(port.folder, "harbour"))] == ["failure"]


def test_an_id_lasts_while_a_finding_grows_moves_or_is_renamed_and_is_never_given_to_another():
    def finding(kind, start, end=None, **more):
        return Finding(kind=kind, start=f"2020-{start}", end=end and f"2020-{end}", evidence="", **more)

    first = [finding("extreme", "03-01", "03-02"), finding("step", "05-10"), finding("failure", "06-01", "06-02")]
    extreme, step, gone = identified(first, version=1)
    later = [
        finding("step", "05-03"),
        finding("failure", "02-28", "03-09"),
        finding("failure", "06-01", "06-02", source=2),
        finding("failure", "07-01", "07-02"),
    ]
    second = identified(later, [extreme, step, gone], version=2)
    assert [(each.id, each.first_version) for each in second[:2]] == [(step.id, 1), (extreme.id, 1)]
    assert [each.first_version for each in second[2:]] == [2, 2]
    assert len({gone.id, *(each.id for each in second)}) == 5


def test_a_doubted_peak_that_is_its_years_highest_comes_before_longer_faults(tmp_path):
    hours, level = record(365)
    top = level.argmax()
    level[top] += 0.4
    level[top - 9 : top] = level[top + 1 : top + 10] = np.nan
    level[2000:2100] = level[2000]
    write_catalog(tmp_path, stations={"port": station_entry(tmp_path / "port.csv", hours, level, fill=NO_FILL)})
    night(tmp_path)
    peak, failure = json.loads(command("findings", "port", "--json", "--store", tmp_path / "store"))
    assert (peak["kind"], failure["kind"]) == ("extreme", "failure")
    second, highest = np.sort(level[np.isfinite(level)])[-2:]
    assert f"the hourly maximum of 2018 by {highest - second:.2f} m" in peak["effect"]


def test_a_night_says_what_a_revision_did_to_the_trend(tmp_path):
    hours = np.arange(350_000, 350_000 + 11 * 8766)
    level = synthetic.sea_level(hours).round(3)
    write_catalog(tmp_path, stations={"port": station_entry(tmp_path / "port.csv", hours, level, fill=NO_FILL)})
    night(tmp_path)
    station_entry(tmp_path / "port.csv", hours, (level + 0.014 * (hours >= hours[-20_000])).round(3))
    hours_changed, trend, *_ = outcome(tmp_path).changes
    assert hours_changed.startswith("20,000 observed hours have another level") and "by 0.014 m" in hours_changed
    now, before = map(float, re.fullmatch(r"the trend is (\S+) mm a year \(it was (\S+) mm a year\)", trend).groups())
    assert now - before == pytest.approx(1.26, abs=0.15)  # 6 f (1 − f) × 14 mm in 11 years, for the last fifth
