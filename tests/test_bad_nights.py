"""Files that roll, break or are swapped, and a store that is damaged: through the stages and the store."""

import json
import os
import shutil
import subprocess
import time

import numpy as np
import pytest
import xarray as xr
from support import (
    GAUSSIAN,
    NO_FILL,
    command,
    night,
    record,
    refusal,
    staged,
    station_entry,
    with_gaps,
    write_catalog,
    write_table,
)

import tidemend
from tidemend.catalog.loading import load_catalog
from tidemend.errors import TidemendError
from tidemend.sources import station as station_sources
from tidemend.store.backfills import RESUMABLE_SECONDS, Backfill
from tidemend.store.outcomes import Outcome, record_outcome, status
from tidemend.store.selection import entries_due
from tidemend.store.versions import Entry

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
    record_outcome(Entry(folder / "store", "stations", "port"), Outcome(kind="stations", id="port", result="published"))
    return folder


@pytest.fixture
def folder(two_nights, tmp_path):
    return shutil.copytree(two_nights, tmp_path / "copy", symlinks=True)


@pytest.fixture
def entry(folder):
    return Entry(folder / "store", "stations", "port")


def test_rolled_readings_outlast_a_backfill_and_go_only_with_consent(folder):
    write_table(folder / "port.csv", HOURS[524:], LEVEL[524:])
    assert "kept 476 reading(s)" in said(night(folder, backfill="token"))
    np.testing.assert_array_equal(port(folder)["observed"], LEVEL)
    assert night(folder) is None
    result = night(folder, accept_fewer=True)
    assert "dropped 476 reading(s)" in said(result)
    assert result.changes[0] == "476 hours removed"
    assert "trained, because" in result.changes[-1]
    np.testing.assert_array_equal(port(folder)["observed"], LEVEL[524:])


@pytest.mark.parametrize("fault", ["missing", "garbage", "half-written"])
def test_a_broken_neighbour_leaves_the_fills_as_they_are(folder, fault):
    before, near = port(folder), folder / "near.csv"
    text = near.read_text()
    near.unlink()
    if fault != "missing":
        near.write_text("<html>Bad gateway</html>" if fault == "garbage" else text[:3000])
    result = night(folder)
    assert "neighbour near" in said(result) and "stored" in said(result)
    assert result.changes == ("reused the models of version 1",)
    xr.testing.assert_equal(port(folder), before)
    assert night(folder) is None
    near.write_text(text)
    assert night(folder).changes == ("reused the models of version 1",)


def test_a_file_that_changes_while_it_is_read_does_not_count_as_current(folder, monkeypatch):
    def read_while_rewritten(path):
        whole = path.read_bytes()
        path.write_bytes(whole[: whole.rindex(b"\n", 0, len(whole) // 2) + 1])
        file = read_file(path)
        path.write_bytes(whole)
        return file

    write_table(folder / "port.csv", HOURS, LEVEL)
    read_file = station_sources.read_file
    with monkeypatch.context() as patch:
        patch.setattr(station_sources, "read_file", read_while_rewritten)
        night(folder)
    assert night(folder).changes[0] == "24 hours added"


def test_fill_does_not_take_one_gauges_file_for_anothers(tmp_path, monkeypatch):
    def run(catalog, *_, **__):
        shutil.copy(catalog, tmp_path / "catalog.yaml")
        night(tmp_path, catalog.stem, accept_revision=True)

    monkeypatch.setattr("tidemend.cli.runs.run_pipeline", run)
    for number, town in enumerate(("douala", "kribi")):
        (tmp_path / town).mkdir()
        write_table(tmp_path / town / "data.csv", HOURS[:200], TRUTH[:200] + number)
    options = ("--latitude", 4, "--units", "m", "--timezone", "UTC", "--store", tmp_path / "store")
    command("fill", tmp_path / "douala" / "data.csv", *options)
    assert "another id with --station" in refusal("fill", tmp_path / "kribi" / "data.csv", *options)
    assert "douala" in (tmp_path / "store" / "catalogs" / "data.yaml").read_text()
    command("fill", tmp_path / "kribi" / "data.csv", "--station", "kribi", *options)
    command("fill", (tmp_path / "douala").rename(tmp_path / "moved") / "data.csv", *options)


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


@pytest.mark.parametrize("name", ["filled/0", ".zattrs"])
def test_the_next_run_rebuilds_it_with_the_readings_that_only_it_held(folder, entry, name):
    before = port(folder)
    subprocess.run(["shasum", "--algorithm=256", "--check", "--quiet", "SHA256SUMS"], cwd=entry.path(), check=True)
    damage(entry.path() / name, "emptied")
    assert f"version 2 was damaged ({name}" in said(night(folder))
    xr.testing.assert_equal(port(folder), before)
    assert "2 version(s) are whole, and 0 damaged" in command("verify", "--store", entry.store)


def test_a_rebuild_does_not_ask_again_for_what_was_dropped_with_consent(folder, entry):
    night(folder, accept_fewer=True)
    before = port(folder)
    damage(entry.path() / "filled/0", "emptied")
    night(folder)
    xr.testing.assert_equal(port(folder)["observed"], before["observed"])


@pytest.mark.parametrize("lost", ["readings/level/0", ""])
def test_where_the_readings_are_lost_it_says_how_to_restore(folder, entry, lost):
    damage(entry.path() / lost, "deleted") if lost else shutil.rmtree(entry.path())
    with pytest.raises(TidemendError, match=r"tidemend versions port --restore N"):
        night(folder)
    command("versions", "port", "--restore", 1, "--store", entry.store)
    night(folder)
    np.testing.assert_array_equal(port(folder)["observed"], LEVEL[:-24])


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
    job, result = staged(folder)
    assert result is None
    assert "the restored version 1 stays" in job.warnings[0]
    write_table(folder / "port.csv", HOURS[524:], LEVEL[524:])
    assert "since version 1 was restored" in said(night(folder))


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
