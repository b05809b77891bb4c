"""A night parses and compares only what has changed, and leaves the archive as one that does it all would."""

import os
import random
import time
from collections import Counter
from dataclasses import replace

import numpy as np
import pandas as pd
import pytest
from support import record, write_catalog

import tidemend
from tidemend.catalog.loading import load_catalog
from tidemend.flows.run import Run
from tidemend.records.archived import EVER
from tidemend.records.hours import to_times
from tidemend.records.readings import Quality
from tidemend.sources import delivering, remembering
from tidemend.stages.executor import Inline
from tidemend.store import blocks
from tidemend.store.archive import Archive
from tidemend.store.ingesting import read_archive
from tidemend.updates.decision import Request

HISTORIES = int(os.environ.get("TIDEMEND_TEST_HISTORIES", 1))
HOURS, LEVEL = record(400)
FILE_HOURS = 72
SOURCE = {"kind": "table", "path": "*.csv", "name": "gauge", "units": "m", "timezone": "UTC"}
DRIVER = {"kind": "table", "path": "*.csv", "name": "air", "timezone": "UTC", "columns": {"pressure": 2}}


@pytest.fixture(autouse=True)
def small_blocks(monkeypatch):
    monkeypatch.setattr(blocks, "_FULL_ROWS", 60)
    monkeypatch.setattr(blocks, "_FULL_DEPTH", 3)
    monkeypatch.setattr(blocks, "_RESTING_DEPTH", 2)
    monkeypatch.setattr("tidemend.store.archive._BATCHES_IN_A_PAGE", 3)
    monkeypatch.setattr("tidemend.sources.growth._AGAIN_HOURS", 6)
    monkeypatch.setattr("tidemend.sources.growth._LEAST_LINES_AGAIN", 8)
    monkeypatch.setattr("tidemend.disk.sync", lambda path: None)


class Folder:
    """A station's files, each as its rows of hour and level."""

    def __init__(self, path, files=6, **entry):
        self.path, self.files, self.size = path, {}, 0
        write_catalog(path, stations={"port": {"latitude": 4, "sources": [SOURCE]} | entry})
        self.catalog = load_catalog(path / "catalog.yaml")
        for _ in range(files):
            self.new_file()

    def put(self, name, rows):
        self.files[name] = rows
        heading = "preliminary level" if "p" in name else "level"
        lines = [f"{moment},{level:.3f}\n" for moment, level in zip(to_times(rows[:, 0]), rows[:, 1], strict=True)]
        (self.path / f"{name}.csv").write_text("".join([f"time,{heading}\n", *lines]))

    def remove(self, name):
        (self.path / f"{name}.csv").unlink()
        return self.files.pop(name)

    def next_rows(self, count, again=0):
        self.size += count
        return np.c_[HOURS, LEVEL][self.size - count - again : self.size]

    def new_file(self, again=0, tier=""):
        self.put(f"{self.size:05}{tier}", self.next_rows(FILE_HOURS, again))

    def night(self, store="store", **request):
        run = Run(self.catalog, self.path, self.path / store, Inline())
        run.requests["port"] = Request(**request)
        return run.archived("port")

    def change(self, what, draw):
        """Gives a change that undoes it, if the station may not get on without."""
        names = sorted(name for name, rows in self.files.items() if len(rows) > 30)
        name, last = draw.choice(names), names[-1]
        rows = self.files[name].copy()
        if what in ("new", "overlapping", "provisional"):
            self.new_file(again=30 * (what == "overlapping"), tier="p" * (what == "provisional"))
        elif what in ("grown", "rolled"):
            self.put(last, np.r_[self.files[last][24 * (what == "rolled") :], self.next_rows(24)])
        elif what == "after an outage":
            self.size += 70 * 24
            self.put(f"{self.size:05}", self.next_rows(draw.choice([20, 72])))
        elif what == "removed":
            self.remove(draw.choice([names[0], name]))
            self.new_file()
        elif what == "renamed":
            self.put(f"{name}b", self.remove(name))
        elif what == "thinned":
            self.put(name, np.delete(rows, slice(5, 15), axis=0))
        elif what == "revised":
            self.put(name, rows + np.outer(np.arange(len(rows)) < draw.choice([5, 40]), [0, 0.06]))
        elif what == "conflicting":
            self.put(f"{name}c", rows[3:5] + np.array([0, 0.5]))
        elif what in ("stray", "ahead"):
            self.put(name, np.r_[rows, [[rows[0, 0] + (-20_000 if what == "stray" else 500_000), 1]]])
        elif what == "header":
            self.put(f"{name}h", rows[:0])
        elif what == "broken":
            (self.path / f"{name}.csv").write_text("<html>Bad gateway</html>")
            return lambda: self.put(name, rows)
        elif what in ("misdated", "another zero"):
            before = {each: self.files[each] for each in (names[-4:] if what == "another zero" else [name])}
            for each, own in before.items():
                self.put(each, own + np.array([0, 0.4] if what == "another zero" else [-9000, 0]))
            return lambda: [self.put(*each) for each in before.items()]
        return None


CHANGES = ["new", "overlapping", "provisional", "grown", "rolled", "after an outage", "removed", "renamed", "thinned"]
CHANGES += ["revised", "conflicting", "stray", "ahead", "header", "broken", "misdated", "another zero", "new"]


def counted(monkeypatch, owner, name):
    """The arguments of the calls that are still to come."""
    calls, function = [], getattr(owner, name)
    monkeypatch.setattr(owner, name, lambda *given: calls.append(given) or function(*given))
    return calls


def assert_same_stations(one, other):
    assert (one.station, one.findings) == (other.station, other.findings)
    np.testing.assert_equal([vars(each) for each in one.series], [vars(each) for each in other.series])
    for ours, theirs in zip(one.drivers, other.drivers, strict=True):
        pd.testing.assert_series_equal(ours.series["pressure"], theirs.series["pressure"])


def since(station, hour):
    series = [each.part(each.hours >= hour) for each in station.series]
    return replace(station, series=[replace(r, kept_hours=r.kept_hours[r.kept_hours >= hour]) for r in series])


@pytest.mark.parametrize("seed", range(HISTORIES))
def test_the_archive_is_as_if_every_file_were_parsed_and_every_row_compared(tmp_path, monkeypatch, seed):
    draw, seen = random.Random(seed), Counter()
    folder = Folder(tmp_path, files=1 if seed % 3 == 2 else 6, drivers=[DRIVER] * (seed % 2))
    parsed = counted(monkeypatch, delivering, "_parts")

    def compare():
        accept_revision = draw.random() < 0.2
        parsed.clear()
        ours = folder.night(accept_revision=accept_revision)
        seen["parsed"] += len(parsed)
        parsed.clear()
        with monkeypatch.context() as patch:
            patch.setattr("tidemend.store.ingesting.load_known_files", lambda *_: {})
            patch.setattr("tidemend.store.receiving.admit_span", lambda *_: None)
            theirs = folder.night("whole", accept_revision=accept_revision)
        seen["all"] += len(parsed)
        assert (ours.problem, ours.warnings) == (theirs.problem, theirs.warnings)
        for name, source in ours.sources.items():
            other = theirs.sources[name]
            assert (source.files, source.descriptions) == (other.files, other.descriptions)
            assert [each.changed_from for each in source.batches] == [each.changed_from for each in other.batches]
        hour = HOURS[folder.size - draw.choice([0, 100, 300])]
        assert_same_stations(read_archive(ours, hour), since(read_archive(theirs), hour))

    compare()
    for what in draw.sample(CHANGES, len(CHANGES)):
        print(what)
        undo = folder.change(what, draw)
        compare()
        if undo:
            undo()
            compare()
    ours, theirs = (
        tidemend.open_archive(tmp_path / name, "port").drop(columns="arrived") for name in ("store", "whole")
    )
    pd.testing.assert_frame_equal(ours, theirs)
    assert seen["parsed"] < seen["all"]
    newest = ours.query("source == 'gauge' and use == 'used'").groupby("time").last().query("state < 2")
    in_blocks = Archive(tmp_path / "store", "port").held(folder.night().sources["gauge"]).tables["level"]
    for column in ("value", "quality", "state"):
        np.testing.assert_array_equal(in_blocks[column], newest[column])


def test_a_new_file_is_the_only_one_parsed_and_old_blocks_are_not_read(tmp_path, monkeypatch):
    folder = Folder(tmp_path, files=12, drivers=[DRIVER])
    old = {digest for block in folder.night().sources["gauge"].blocks[1:9] for digest in block.tables["level"]}
    parsed, read = counted(monkeypatch, delivering, "read_file"), counted(monkeypatch, Archive, "read")
    folder.new_file()
    station = read_archive(folder.night(), HOURS[folder.size - 100])
    assert [path.name for (path,) in parsed] == ["00864.csv"] * 2
    assert old and old.isdisjoint(digest for _, parts in read for digest in parts.get("level", ()))
    np.testing.assert_array_equal(station.series[0].level, LEVEL[folder.size - 100 : folder.size])
    np.testing.assert_array_equal(station.drivers[0].series["pressure"], LEVEL[: folder.size])

    for path in remembering.notes_folder(tmp_path / "store", "port").glob("excerpts-*"):
        path.write_text(path.read_text().replace("1", "2"))
    folder.new_file()
    np.testing.assert_array_equal(read_archive(folder.night()).series[0].level, LEVEL[: folder.size])


def test_an_old_file_that_comes_back_shows_the_provisional_readings_after_it_to_be_withdrawn(tmp_path):
    folder = Folder(tmp_path, files=0)
    for _ in range(8):
        folder.new_file(tier="p")
    folder.night()
    first, *_ = [folder.remove(name) for name in sorted(folder.files)[:5]]
    assert set(read_archive(folder.night()).series[0].quality) == {Quality.PROVISIONAL}
    folder.put("00000p", first)
    [series] = read_archive(folder.night()).series
    np.testing.assert_array_equal(series.hours[series.quality == Quality.BAD], HOURS[FILE_HOURS : 5 * FILE_HOURS])


def test_the_index_lists_only_the_latest_batches_and_old_marks_still_tell(tmp_path):
    folder = Folder(tmp_path, files=1)
    marks = [folder.night().mark()]
    for _ in range(7):
        folder.put("00000", folder.next_rows(24, again=24))
        archived = folder.night()
        marks.append(archived.mark())
    source, archive = archived.sources["gauge"], archived.archive
    assert (len(source.batches), len(archive.batches(source))) == (2, 8)
    assert [archived.changed_since(mark) for mark in marks] == [*HOURS[72:240:24], np.inf]

    index = archive.index()
    archive.forget(index, index.sources[0], lambda times: times < to_times(HOURS[10]))
    archive.check()
    assert folder.night().changed_since(marks[-1]) == EVER
    np.testing.assert_array_equal(read_archive(folder.night()).series[0].level, LEVEL[10:240])


def test_a_file_is_hashed_again_only_if_it_was_touched_or_in_a_backfill(tmp_path, monkeypatch):
    folder = Folder(tmp_path, files=2)
    hashed = counted(monkeypatch, remembering, "digest")

    def night(**request):
        hashed.clear()
        folder.night(**request)
        return len(hashed)

    monkeypatch.setattr(remembering, "_SETTLED_SECONDS", 3600)
    assert [night(), night()] == [2, 2]
    monkeypatch.setattr(remembering, "_SETTLED_SECONDS", -1)
    assert [night(), night(), night(retrain=True)] == [2, 0, 2]
    path, status = tmp_path / "00000.csv", (tmp_path / "00000.csv").stat()
    time.sleep(0.02)
    path.write_text(path.read_text().replace("level", "LEVEL"))
    os.utime(path, ns=(status.st_atime_ns, status.st_mtime_ns))
    assert night() == 1
