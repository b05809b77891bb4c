"""Files that roll, break or are swapped, and a store that is damaged: through the stages and the store."""

import json
import os
import re
import shutil
import subprocess
import time

import numpy as np
import pytest
import xarray as xr
import yaml
from support import (
    GAUSSIAN,
    NO_FILL,
    Watching,
    command,
    night,
    outcome,
    record,
    refusal,
    station_entry,
    with_gaps,
    write_catalog,
    write_table,
)

import tidemend
from tidemend.catalog.loading import load_catalog
from tidemend.errors import TidemendError
from tidemend.flows.turns import run_catalog
from tidemend.records.hours import iso
from tidemend.sources import delivering
from tidemend.store.backfills import RESUMABLE_SECONDS, Backfill
from tidemend.store.health import status
from tidemend.store.outcomes import Outcome, record_outcome
from tidemend.store.selection import entries_due
from tidemend.store.versions import Entry
from tidemend.updates.decision import Request
from tidemend.updates.provenance import Provenance

HOURS, TRUTH = record(70)
LEVEL = with_gaps(TRUTH, (300, 48))


def port(folder, group=None):
    return tidemend.open_station(folder / "store", "port", group=group)


def said(result):
    return " ".join(finding.evidence for finding in result.findings)


@pytest.fixture(scope="module")
def two_nights(tmp_path_factory):
    """A guided station whose file has begun to roll."""
    folder = tmp_path_factory.mktemp("nights")
    stations = {
        "port": station_entry(folder / "port.csv", HOURS[:-48], LEVEL[:-48], neighbours=["near"], fill=GAUSSIAN),
        "near": station_entry(folder / "near.csv", HOURS, np.roll(TRUTH, 2), fill=NO_FILL),
    }
    write_catalog(folder, stations=stations)
    night(folder)
    write_table(folder / "port.csv", HOURS[500:-24], LEVEL[500:-24])
    night(folder)
    return folder


@pytest.fixture
def folder(two_nights, tmp_path):
    return shutil.copytree(two_nights, tmp_path / "copy", symlinks=True)


@pytest.fixture
def entry(folder):
    return Entry(folder / "store", "stations", "port")


def test_rolled_readings_outlast_a_backfill_and_go_only_if_they_are_forgotten(folder):
    write_table(folder / "port.csv", HOURS[524:], LEVEL[524:])
    assert "the archive gives 476 reading(s)" in said(night(folder, retrain=True))
    np.testing.assert_array_equal(port(folder)["observed"], LEVEL)
    assert int(port(folder, "readings")["kept"].sum()) == 476
    assert night(folder) is None
    command("forget", "port", "--source", "port.csv", "--end", iso(HOURS[524]), "--yes", "--store", folder / "store")
    result = night(folder)
    assert "much of the published record has changed: 476 hours removed" in said(result)
    assert "trained, because" in result.changes[-1]
    np.testing.assert_array_equal(port(folder)["observed"], LEVEL[524:])


@pytest.mark.parametrize("fault", ["missing", "garbage", "half-written"])
def test_a_broken_neighbour_leaves_the_fills_as_they_are(folder, fault):
    before, near = port(folder), folder / "near.csv"
    text = near.read_text()
    near.unlink()
    if fault != "missing":
        near.write_text("<html>Bad gateway</html>" if fault == "garbage" else text[:3000])
    write_table(folder / "port.csv", HOURS[524:], LEVEL[524:])
    result = night(folder)
    assert ("used the archived readings of the neighbour near" in said(result)) == (fault != "half-written")
    assert result.changes[-1] == "reused the models of version 1"
    assert "settings" not in "".join(Provenance.of(port(folder).attrs).changes)
    xr.testing.assert_equal(port(folder)["filled"][:-24], before["filled"])
    assert night(folder) is None


def test_a_neighbour_that_leaves_the_catalog_is_missed_aloud(folder):
    stations = yaml.safe_load((folder / "catalog.yaml").read_text())["stations"]
    write_catalog(folder, stations={"port": stations["port"] | {"neighbours": []}})
    [told] = [warning for warning in outcome(folder).warnings if "near no longer guides the fills" in warning]
    before, now = map(int, re.findall(r"(\d+) mm", told))
    assert now > 2 * before


def test_a_renamed_station_keeps_its_history_and_a_dropped_one_is_not_healthy(folder, entry):
    night(folder, "near")
    stations = yaml.safe_load((folder / "catalog.yaml").read_text())["stations"]
    write_catalog(folder, stations={"harbour": stations["port"] | {"neighbours": [], "fill": NO_FILL}})
    assert "continues its archive" in outcome(folder, "harbour").warnings[0]
    np.testing.assert_array_equal(tidemend.open_station(entry.store, "harbour")["observed"], LEVEL[:-24])
    listed = json.loads(refusal("status", "--json", "--store", entry.store))
    assert {each["id"]: each["outcome"] for each in listed} == {
        "harbour": "published",
        "near": "failed",
        "port": "retired",
    }


def test_another_catalogs_stations_are_left_alone(folder, entry):
    stations = yaml.safe_load((folder / "catalog.yaml").read_text())["stations"]
    (folder / "other.yaml").write_text(
        yaml.safe_dump({"stations": {"twin": stations["port"] | {"neighbours": [], "fill": NO_FILL}}})
    )
    run_catalog(folder / "other.yaml", entry.store, Watching(), Request())
    assert (status(entry).outcome, len(tidemend.open_archive(entry.store, "port")) > 1000) == ("published", True)


def test_a_file_that_changes_while_it_is_read_does_not_count_as_current(folder, monkeypatch):
    def read_while_rewritten(path):
        whole = path.read_bytes()
        path.write_bytes(whole[: whole.rindex(b"\n", 0, len(whole) // 2) + 1])
        file = read_file(path)
        path.write_bytes(whole)
        return file

    write_table(folder / "port.csv", HOURS, LEVEL)
    read_file = delivering.read_file
    with monkeypatch.context() as patch:
        patch.setattr(delivering, "read_file", read_while_rewritten)
        night(folder)
    assert night(folder).changes[0] == "24 hours added"


def test_fill_does_not_take_one_gauges_file_for_anothers(tmp_path, monkeypatch):
    monkeypatch.setattr("tidemend.flows.station.report", lambda *_: None)
    for number, town in enumerate(("douala", "kribi")):
        (tmp_path / town).mkdir()
        write_table(tmp_path / town / "data.csv", HOURS[:200], TRUTH[:200] + number)
    options = ("--latitude", 4, "--units", "m", "--timezone", "UTC", "--store", tmp_path / "store")
    command("fill", tmp_path / "douala" / "data.csv", *options)
    assert "another id with --station" in refusal("fill", tmp_path / "kribi" / "data.csv", *options)
    assert "douala" in (tmp_path / "store" / "catalogs" / "data.yaml").read_text()
    command("fill", tmp_path / "kribi" / "data.csv", "--station", "kribi", *options)
    command("fill", (tmp_path / "douala").rename(tmp_path / "moved") / "data.csv", *options)
    write_table(tmp_path / "later.csv", HOURS[200:300], TRUTH[200:300])
    command("fill", tmp_path / "later.csv", "--station", "data", *options)
    np.testing.assert_array_equal(tidemend.open_station(tmp_path / "store", "data")["raw"], TRUTH[:300])


def damage(path, how):
    content = path.read_bytes()
    path.unlink()
    if how != "deleted":
        path.write_bytes(b"" if how == "emptied" else content[:-9] + bytes([content[-9] ^ 1]) + content[-8:])


@pytest.mark.parametrize("how", ["deleted", "emptied", "one bit"])
@pytest.mark.parametrize("name", ["filled/0", "time/0", ".zattrs", ".zmetadata", "SHA256SUMS"])
def test_a_damaged_version_is_refused_on_reading(entry, name, how):
    damage(entry.path() / name, how)
    assert "is damaged" in refusal("export", "port", "--store", entry.store)
    assert "1 version(s) are whole, and 1 damaged" in refusal("verify", "--store", entry.store)
    assert "is damaged" in refusal("versions", "port", "--restore", 2, "--store", entry.store)


@pytest.mark.parametrize("name", ["readings/level/0", ".zattrs"])
def test_the_next_run_rebuilds_it_from_the_archive(folder, entry, name):
    before = port(folder)
    subprocess.run(["shasum", "--algorithm=256", "--check", "--quiet", "SHA256SUMS"], cwd=entry.path(), check=True)
    damage(entry.path() / name, "emptied")
    assert f"version 2 was damaged ({name}" in said(night(folder))
    xr.testing.assert_equal(port(folder).drop_vars("tide"), before.drop_vars("tide"))  # that is fitted again
    assert "2 version(s) are whole, and 0 damaged" in command("verify", "--store", entry.store)


def test_a_rebuild_does_not_inherit_a_damaged_file_that_the_versions_share(folder, entry):
    write_table(folder / "port.csv", HOURS[524:], LEVEL[524:])
    night(folder)
    before, shared = port(folder), entry.path() / "gaps" / "hours" / "0"
    assert shared.samefile(entry.path(2) / "gaps" / "hours" / "0")
    shared.write_bytes(b"spoilt")
    assert "1 version(s) are whole, and 2 damaged" in refusal("verify", "--store", entry.store)
    assert "version 3 was damaged (gaps/hours/0" in said(night(folder))
    xr.testing.assert_equal(port(folder)["observed"], before["observed"])
    assert port(folder, "gaps")["hours"].values.tolist() == [48]
    assert "2 version(s) are whole, and 1 damaged" in refusal("verify", "--store", entry.store)


@pytest.mark.parametrize("lost", [["versions"], ["versions", "stations", "reports"], ["archive"]])
def test_the_versions_follow_from_the_archive_and_a_lost_archive_starts_from_them(folder, entry, lost):
    for name in lost:
        shutil.rmtree(entry.store / name)
    night(folder)
    np.testing.assert_array_equal(port(folder)["observed"], LEVEL[:-24])
    assert np.isfinite(port(folder)["filled"]).all()


def test_verify_writes_nothing(folder, entry):
    for lock in entry.store.rglob("*.lock"):
        lock.unlink()
    before = {path: path.lstat().st_mtime_ns for path in entry.store.rglob("*")}
    assert "2 archive(s) are whole" in command("verify", "--store", entry.store)
    assert {path: path.lstat().st_mtime_ns for path in entry.store.rglob("*")} == before


def test_a_disk_without_links_is_named_before_any_work(folder, monkeypatch):
    def refuse(*_, **__):
        raise PermissionError(1, "Operation not permitted")

    monkeypatch.setattr(os, "symlink", refuse)
    shutil.rmtree(folder / "store")
    with pytest.raises(TidemendError, match="without symbolic links"):
        night(folder)
    assert not list((folder / "store").iterdir())


@pytest.mark.parametrize("name", ["time/0", "filled/0", "readings/level/0"])
def test_a_lost_chunk_is_noticed_in_format_1_too(released, name):
    assert "of a format without checksums" in command("verify", "--store", released / "store")
    damage(released / "store" / "stations" / "port.zarr" / name, "deleted")
    assert "is lost" in refusal("export", "port", "--store", released / "store")


@pytest.mark.parametrize("name", ["outcome.json", "1.zarr/.zattrs"])
def test_an_empty_bookkeeping_file_fails_its_entry_alone(released, name):
    (released / "store" / "versions" / "stations" / "near" / name).write_bytes(b"")
    listed = json.loads(refusal("status", "--json", "--store", released / "store"))
    assert [entry["id"] for entry in listed if not entry["healthy"]] == ["near"]


def test_a_restored_version_stays_while_the_inputs_that_spoilt_it_do(folder, entry):
    assert "It stays so while" in command("versions", "port", "--restore", 1, "--store", entry.store)
    ended = outcome(folder)
    assert (ended.result, ended.warnings[0][:28]) == ("current", "the restored version 1 stays")
    write_table(folder / "port.csv", HOURS[-12:], LEVEL[-12:])
    assert "since version 1 was restored" in said(night(folder))
    np.testing.assert_array_equal(port(folder)["observed"], with_gaps(LEVEL, (len(LEVEL) - 24, 12)))


def test_a_retired_station_keeps_its_data_and_a_mistyped_one_is_forgotten(folder, entry):
    options, catalog = ("--store", entry.store), load_catalog(folder / "catalog.yaml")
    for name in ("port", "prot"):
        record_outcome(Entry(entry.store, "stations", name), Outcome(kind="stations", id=name, result="failed"))
    refusal("status", *options)
    command("retire", "prot", *options), command("retire", "port", *options)
    assert [(e["id"], e["outcome"]) for e in json.loads(command("status", "--json", *options))] == [("port", "retired")]
    assert [due.id for due in entries_due(entry.store, catalog, [], [])] == ["near"]
    assert "--undo" in refusal("run", "--station", "port", "--catalog", folder / "catalog.yaml", *options)
    assert port(folder).attrs["version"] == 2
    command("retire", "port", "--undo", *options)
    assert status(entry).outcome == "failed"


def test_a_backfills_mark_is_mended_if_empty_and_lapses_after_a_failure(tmp_path):
    backfill = Backfill(tmp_path, "all")
    backfill.begin()
    [mark] = (tmp_path / "backfills").glob("[!.]*")
    mark.write_text("")
    token = backfill.begin()
    backfill.end(has_failures=True)
    assert token and backfill.begin() == token
    os.utime(mark.with_suffix(".failed"), (0, time.time() - RESUMABLE_SECONDS - 1))
    assert backfill.begin() != token


def test_names_cannot_command_the_terminal(folder, entry):
    record_outcome(entry, Outcome(kind="stations", id="port", result="failed", message="no \x1b]0;title\x07.csv"))
    assert r"no \x1b]0;title\x07.csv" in refusal("status", "--store", entry.store)
    write_table(folder / "a\x1b[2J.csv", HOURS[:99], TRUTH[:99])
    assert r"a\x1b[2J.csv: 99" in command("inspect", folder / "a\x1b[2J.csv", "--units", "m", "--timezone", "UTC")


def test_a_store_is_no_url(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    assert "s3:// is not supported" in refusal("run", "--store", "s3://bucket/store")
    assert not list(tmp_path.iterdir())
