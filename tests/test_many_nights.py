"""A seeded history of bad nights and edits of the catalog, with the store's promises checked after each.

TIDEMEND_TEST_HISTORIES=20 TIDEMEND_TEST_NIGHTS=50 draws 1,000 nights.
"""

import copy
import os
import random
import re
import shutil
import sys
import time
import traceback
from collections import Counter

import numpy as np
import pytest
import xarray as xr
import yaml
from support import GAUSSIAN, NO_FILL, Watching, as_series, command, outcome, record, with_gaps, write_catalog

import tidemend
from tidemend import synthetic
from tidemend.errors import TidemendError
from tidemend.flows.station import publish
from tidemend.records.hours import iso, to_hours
from tidemend.stages.station import check
from tidemend.store.checksums import Damaged
from tidemend.store.health import status
from tidemend.store.ingesting import ingest
from tidemend.store.reading import check_version
from tidemend.store.versions import GRACE_SECONDS, Entry

HISTORIES = int(os.environ.get("TIDEMEND_TEST_HISTORIES", 1))
NIGHTS = int(os.environ.get("TIDEMEND_TEST_NIGHTS", 14))
FIRST_DAYS, ROLLING_HOURS = 50, 10 * 24
OLD_GAP = slice(100, 148)  # over 30 days from any hour that a night may change
GOOD_FILES = ["whole", "rolled", "rolled", "rolled", "truncated", "half-written", "mended"]
BAD_FILES = ["feet", "zero", "hour", "other", "overwritten", "missing", "garbage"]
EDITS = ["second source", "second source", "order", "name", "path", "fresh file", "offset", "driver"]
CHANGES_THE_DISK = ("os.rename", "os.symlink", "os.remove", "os.rmdir", "os.utime", "shutil.rmtree")
TABLE = {"kind": "table", "units": "m", "timezone": "UTC"}
STAFF_ZERO = 0.5  # of the second source
KILLED, CRASHED = 9, 1


class Killing(Watching):
    """One stage runs in a process that dies, with no clearing up, just before one of its steps on the disk."""

    def __init__(self, stage, after_steps):
        super().__init__()
        self.stage, self.after_steps, self.status = stage, after_steps, 0

    def call(self, label, function, /, *arguments):
        if (function, label) != (self.stage, "port"):
            return super().call(label, function, *arguments)
        if child := os.fork():
            self.status = os.waitstatus_to_exitcode(os.waitpid(child, 0)[1])
            raise TidemendError("the run was killed")
        try:
            sys.addaudithook(self.count)
            function(*arguments)
        except BaseException:
            traceback.print_exc()
            os._exit(CRASHED)
        os._exit(0)

    def count(self, event, arguments):
        if event in CHANGES_THE_DISK:
            # Zarr's own files are hundreds of steps that are all alike.
            self.after_steps -= 0.004 if "/" in str(arguments[0]).partition(".scratch-")[2] else 1
            if self.after_steps < 0:
                os._exit(KILLED)


class History:
    def __init__(self, folder, seed):
        self.folder, self.draw, self.seen = folder, random.Random(seed), Counter()
        self.entry = Entry(folder / "store", "stations", "port")
        self.hours, truth = record(FIRST_DAYS + NIGHTS + 1, seed)
        self.truth = {
            "radar": with_gaps(truth, (OLD_GAP.start, OLD_GAP.stop - OLD_GAP.start), (250, 48)),
            "float": with_gaps(truth + STAFF_ZERO, (0, 200), (350, len(truth))).round(3),
            "air": (1013 - 100 * (truth - synthetic.tide().predict(self.hours))).round(1),
        }
        self.near = (1.1 * truth + synthetic.weather(len(truth), np.random.default_rng(99)) / 5).round(3)
        self.size, self.corrections = FIRST_DAYS * 24, []
        # The catalog's entries by sensor, in their order.
        self.sources = {"radar": TABLE | {"path": "radar.csv", "offset": 0}}
        self.driver = {"kind": "table", "path": "air.csv", "timezone": "UTC", "columns": {"pressure": 2}}
        self.in_files = {}  # by sensor: the hours and the values that its file gives
        self.ever_read = {sensor: set() for sensor in self.truth}  # pairs of hour and value
        self.owed = {sensor: np.full(len(truth), np.nan) for sensor in self.truth}  # what must be in use
        self.first_read = np.full(len(truth), np.nan)  # of the radar
        self.fill, self.has_cause = None, True  # the old gap's, and whether it may change
        self.pinned, self.is_damaged = {}, False

    def happens(self, what, chance):
        happens = self.draw.random() < chance
        self.seen[what] += happens
        return happens

    def write(self, path, state, hours, values):
        """Gives the rows that can be read from it."""
        (self.folder / path).unlink(missing_ok=True)
        hours, values = hours[np.isfinite(values)], values[np.isfinite(values)]
        text = "\0" * 99 if state == "garbage" else as_series(hours, values).to_csv()
        if state == "half-written":
            text, hours, values = text[: text.rindex(".")], hours[:-1], values[:-1]
        if state != "missing":
            (self.folder / path).write_text(text)
        return (hours[:0], values[:0]) if state in ("missing", "garbage") else (hours, values)

    def write_radar(self, state):
        first = {"whole": 0, "truncated": 0, "fresh": self.size - 24}.get(state, self.size - ROLLING_HOURS)
        span = slice(first, self.draw.randrange(30, self.size) if state == "truncated" else self.size)
        level, age = self.truth["radar"], self.hours[self.size] - self.hours
        level = {
            "feet": level / 0.3048,
            "zero": level + 0.3,
            "other": synthetic.sea_level(self.hours + 1003),
            "overwritten": level + 0.06 * (age < 150),
            "mended": level + 0.06 * ((age > 60) & (age < 70)),
        }.get(state, level)
        rows = self.hours[span] + (state == "hour"), level[span].round(3)
        self.in_files["radar"] = self.write(self.sources["radar"]["path"], state, *rows)

    def write_files(self, own, near="whole", air="whole"):
        self.write_radar(own)
        self.in_files["float"] = self.write("float.csv", "whole", self.hours, self.truth["float"])
        last = self.draw.randrange(100, self.size) if near == "half-written" else self.size
        self.write("near.csv", near, self.hours[:last], self.near[:last])
        span = slice(self.size - ROLLING_HOURS if air == "rolled" else 0, self.size)
        self.in_files["air"] = self.write(self.driver["path"], air, self.hours[span], self.truth["air"][span])

    def write_catalog(self):
        port = {"sources": list(self.sources.values()), "drivers": [self.driver], "corrections": self.corrections}
        port |= {"latitude": 4, "neighbours": ["near"], "fill": GAUSSIAN}
        near = {"latitude": 4, "sources": [TABLE | {"path": "near.csv"}], "fill": NO_FILL}
        write_catalog(self.folder, stations={"port": port, "near": near})

    def edit(self, what):
        fresh = f"{what} {self.seen[what]} {self.draw.randrange(10**6)}"
        if what == "second source" and not self.sources.pop("float", None):
            self.sources["float"] = TABLE | {"path": "float.csv", "offset": -STAFF_ZERO}
        elif what == "order":
            self.sources = dict(reversed(self.sources.items()))
        elif what == "name" and not (self.draw.random() < 0.5 and self.sources["radar"].pop("name", None)):
            self.sources["radar"]["name"] = fresh
        elif what in ("path", "fresh file"):
            self.sources["radar"]["path"] = f"{fresh}.csv"
        elif what == "offset":
            self.sources["radar"]["offset"] = -1.5
        elif what == "driver":
            self.driver |= self.draw.choice([{"path": f"{fresh}.csv"}, {"name": fresh}, {"missing": [-self.size]}])
        self.has_cause |= what == "second source"
        self.seen[what] += 1

    def night(self):
        has_new_day = self.happens("a new day", 0.75)
        self.size += 24 * has_new_day
        own = self.draw.choice(BAD_FILES if self.happens("a bad file", 0.2) else GOOD_FILES)
        near = (
            self.draw.choice(["missing", "garbage", "half-written"])
            if self.happens("a bad neighbour", 0.3)
            else "whole"
        )
        air = self.draw.choice(
            ["missing", "garbage"] if self.happens("a bad driver", 0.15) else ["rolled"] * 4 + ["whole"]
        )
        if self.happens("a correction", 0.1):
            rejected = {"kind": "reject", "start": iso(self.hours[160]), "end": iso(self.hours[170])}
            self.corrections = self.draw.choice([[], [rejected], [{"kind": "offset", "add": 0.5}]])
            self.has_cause = True
        before = copy.deepcopy((self.sources, self.driver))
        edit = self.draw.choice(EDITS) if self.happens("an edit", 0.5) else None
        if edit:
            self.edit(edit)
        if own in GOOD_FILES:
            own = {"offset": "rolled", "fresh file": "fresh"}.get(edit, own)
        self.write_files(own, near, air)
        print(f"{self.size} hours: file {own}, neighbour {near}, driver {air}, edit {edit}")
        if self.happens("the neighbour's own turn", 0.1) and near == "whole":
            self.write_catalog()
            assert outcome(self.folder, "near").result != "failed"
        if self.happens("a kill", 0.2):
            self.kill()

        refusal = self.run(is_sound=own not in BAD_FILES)
        assert refusal or own not in BAD_FILES, f"a file that is {own} was taken"
        assert refusal or edit != "offset", "readings that only the archive holds were moved"
        if refusal:
            self.seen["a refusal"] += 1
            has_no_driver = edit == "driver" and air in ("missing", "garbage")
            if own in BAD_FILES or has_no_driver or edit == "offset":
                self.sources, self.driver = before
            else:
                self.follow(refusal)
                assert not self.run(is_sound=True)
        self.meddle()
        self.check_store()

    def follow(self, refusal):
        """Do what the message says. Only an edit may be refused on a night with sound files."""
        if doubt := re.search(r"add `(name: .*?)` to that entry", refusal):
            self.sources["radar"] |= yaml.safe_load(doubt[1])
            self.seen["a name that had to be added"] += 1
        elif self.happens("a source that only the archive holds", 0.5):
            entry = re.search(r"with the source `(.*?)`", refusal)[1]
            self.sources["float"] = yaml.safe_load(entry) | {"offset": -STAFF_ZERO}
        else:
            assert "tidemend forget port --source float.csv" in refusal
            self.forget("float", "float.csv", 0, len(self.hours) - 1)

    def forget(self, sensor, name, first, last):
        span = ("--start", iso(self.hours[first]), "--end", iso(self.hours[last]))
        command("forget", "port", "--source", name, *span, "--yes", "--store", self.entry.store)
        gone = {row for row in self.ever_read[sensor] if self.hours[first] <= row[0] < self.hours[last]}
        self.ever_read[sensor] -= gone
        self.owed[sensor][first:last], self.has_cause = np.nan, True
        self.seen["forget"] += 1

    def kill(self):
        stage = self.draw.choice([ingest, publish])
        killing, version = Killing(stage, self.draw.uniform(0, 6)), self.entry.current_version()
        self.write_catalog()
        outcome(self.folder, executor=killing)
        assert killing.status in (0, KILLED)
        self.seen[f"a death in {stage.__name__}"] += killing.status == KILLED
        if self.entry.current_version() != version:
            self.is_damaged, self.has_cause = False, True
        self.check_store()

    def run(self, *, is_sound):
        """Gives the refusal, if there is one."""
        self.write_catalog()
        executor = Watching()
        ended = outcome(self.folder, executor=executor)
        print("  ", ended.result, ended.message)
        listed = [sensor for sensor, entry in (self.sources | {"air": self.driver}).items() if "path" in entry]
        for sensor in listed:
            hours, values = self.in_files[sensor]
            self.ever_read[sensor] |= set(zip(hours.tolist(), values.tolist(), strict=True))
            is_in_doubt = ended.result == "failed" and (sensor == "air" or "no longer lists" in ended.message)
            if (is_sound or sensor != "radar") and not is_in_doubt:
                self.owed[sensor][hours - self.hours[0]] = values
        self.first_read = np.where(np.isnan(self.first_read), self.owed["radar"], self.first_read)
        if ended.result == "published":
            self.is_damaged = False
            self.check_version(executor.results[check, "port"])
        assert ended.result == "failed" or not self.is_damaged
        self.check_store()
        return ended.message

    def meddle(self):
        if self.happens("an hour's wait", 0.3):
            for marker in self.entry.folder.glob("*.retired"):
                os.utime(marker, (0, time.time() - GRACE_SECONDS - 1))
        if self.happens("an empty bookkeeping file", 0.1):
            self.draw.choice(sorted(path for path in self.entry.folder.iterdir() if path.is_file())).write_bytes(b"")
        version = self.entry.current_version()
        if self.is_damaged or version is None:
            return
        if self.happens("a restore", 0.15):
            self.entry.restore(self.draw.choice([n for n in self.entry.versions() if is_whole(self.entry.path(n))]))
            self.has_cause = True
        elif self.happens("a pin", 0.1):
            self.entry.pin(version)
            self.pinned[version] = self.entry.open()
        elif self.happens("the loss of all versions", 0.05):
            shutil.rmtree(self.entry.folder)
            self.pinned, self.is_damaged, self.has_cause = {}, True, True
        elif version not in self.pinned and self.happens("damage", 0.15):
            files = sorted(path for path in self.entry.path().rglob("*") if path.is_file())
            path = self.draw.choice(self.draw.choice([files, [path for path in files if path.name == "0"]]))
            path.unlink()
            if self.draw.random() < 0.5:
                path.write_bytes(self.draw.choice([b"", b"\0" * 64]))
            self.is_damaged = self.has_cause = True

    def check_store(self):
        archive = tidemend.open_archive(self.entry.store, "port")
        archived = set(zip(to_hours(archive["time"]).tolist(), archive["value"].tolist(), strict=True))
        for sensor, rows in self.ever_read.items():
            assert rows <= archived, f"{len(rows - archived)} values of {sensor} are not in the archive"
        for version, content in self.pinned.items():
            xr.testing.assert_identical(self.entry.open(version=version), content)
        status(self.entry)
        assert self.is_damaged or is_whole(self.entry.path())

    def check_version(self, result):
        """A new version holds all that is owed, as it was read and on the same zero."""
        self.seen["a version"] += 1
        hourly, readings = self.entry.open(), self.entry.open("readings")
        at = (to_hours(hourly["time"].values) - self.hours[0]).astype(int)
        added = sum(correction.get("add", 0) for correction in self.corrections)
        raw = np.full(len(at), np.nan)
        for place, (sensor, entry) in enumerate(self.sources.items(), 1):
            own, owed = readings.isel(reading=readings["source"].values == place), self.owed[sensor]
            np.testing.assert_array_equal(to_hours(own["reading_time"].values), self.hours[np.isfinite(owed)])
            np.testing.assert_array_equal(own["level"], owed[np.isfinite(owed)])
            raw = np.where(np.isnan(raw), owed[at] + entry["offset"] + added, raw)
        np.testing.assert_allclose(hourly["raw"], raw, atol=1e-6)
        assert np.isfinite(hourly["filled"]).all()
        pressure = self.entry.open("guides")["driver_value"].sel(driver="pressure").values
        is_owed = np.isfinite(self.owed["air"][at])
        np.testing.assert_allclose(pressure[is_owed], self.owed["air"][at][is_owed], rtol=1e-6)
        is_revised = (np.abs(self.owed["radar"] - self.first_read) > 0.01).any()
        assert any(finding.kind == "revision" and finding.is_open for finding in result.findings) == is_revised

        fill = hourly["filled"].values[OLD_GAP]
        if not self.has_cause and not re.search("has grown|over 2%", result.changes[-1]):
            np.testing.assert_array_equal(fill, self.fill, "a fill has changed without cause")
            self.seen["a fill that had to stay"] += 1
        self.fill, self.has_cause = fill, False


def is_whole(path):
    try:
        check_version(path)
    except Damaged:
        return False
    return True


@pytest.mark.slow
@pytest.mark.filterwarnings("ignore:This process .* is multi-threaded")
@pytest.mark.parametrize("seed", range(HISTORIES))
def test_no_night_loses_a_reading(tmp_path, seed):
    history = History(tmp_path, seed)
    history.write_files("whole")
    assert not history.run(is_sound=True)
    for _ in range(NIGHTS):
        history.night()
    print(dict(history.seen))
    assert all(history.seen[what] for what in ("a version", "a refusal", "an edit", "a fill that had to stay"))
