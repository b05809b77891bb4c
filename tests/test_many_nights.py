"""A seeded history of bad nights, with the store's promises checked after each.

TIDEMEND_TEST_HISTORIES=20 TIDEMEND_TEST_NIGHTS=50 draws 1,000 nights.
"""

import os
import random
import sys
import time
from collections import Counter

import numpy as np
import pytest
import xarray as xr
from support import GAUSSIAN, NO_FILL, as_series, record, staged, with_gaps, write_catalog

from tidemend import synthetic
from tidemend.errors import TidemendError
from tidemend.records.hours import iso, to_hours
from tidemend.store.checksums import Damaged
from tidemend.store.outcomes import status
from tidemend.store.reading import check_version
from tidemend.store.versions import GRACE_SECONDS, Entry

HISTORIES = int(os.environ.get("TIDEMEND_TEST_HISTORIES", 1))
NIGHTS = int(os.environ.get("TIDEMEND_TEST_NIGHTS", 14))
FIRST_DAYS, ROLLING_HOURS = 50, 20 * 24
OLD_GAP = slice(200, 248)  # over 30 days from any new day
GOOD_FILES, SWAPS = (
    ["whole", "rolled", "rolled", "rolled", "truncated", "half-written"],
    ["feet", "zero", "hour", "other"],
)
CHANGES_THE_DISK = ("os.rename", "os.symlink", "os.remove", "os.rmdir", "os.utime", "shutil.rmtree")


def killed_while(action, after_steps):
    """Do it in a process that dies, with no clearing up, just before one of its steps on the disk."""
    if child := os.fork():
        return os.waitpid(child, 0)[1] != 0

    def count(event, arguments):
        nonlocal after_steps
        # Zarr's own files are hundreds of steps that are all alike.
        is_a_chunk = ".scratch-" in str(arguments[0]) and "/" in str(arguments[0]).partition(".scratch-")[2]
        if event in CHANGES_THE_DISK and (after_steps := after_steps - (0.004 if is_a_chunk else 1)) < 0:
            os._exit(9)

    try:
        sys.addaudithook(lambda event, arguments: arguments and count(event, arguments))
        action()
    finally:
        os._exit(0)


class History:
    def __init__(self, folder, seed):
        self.folder, self.draw = folder, random.Random(seed)
        self.entry = Entry(folder / "store", "stations", "port")
        self.hours, truth = record(FIRST_DAYS + NIGHTS + 1, seed)
        self.level = with_gaps(truth, (OLD_GAP.start, OLD_GAP.stop - OLD_GAP.start))
        self.near = (1.1 * truth + synthetic.weather(len(truth), np.random.default_rng(99)) / 5).round(3)
        self.air = (1013 - 100 * (truth - synthetic.tide().predict(self.hours))).round()
        self.size, self.corrections = FIRST_DAYS * 24, []
        self.owed = np.zeros(0)  # the hours of the readings that have been published
        self.fill, self.has_cause = None, True  # the old gap's, and whether it may change
        self.pinned, self.is_damaged, self.seen = {}, False, Counter()

    def text(self, level, span, late=0):
        return as_series(self.hours[span] + late, level[span]).dropna().to_csv()

    def write_files(self, own, near, air="whole"):
        span = slice(0 if own in ("whole", "truncated") else self.size - ROLLING_HOURS, self.size)
        level = {"feet": self.level / 0.3048, "zero": self.level + 0.3}.get(own, self.level)
        level = synthetic.sea_level(self.hours + 1003).round(3) if own == "other" else level
        texts = {"port": self.text(level, span, late=own == "hour"), "near": self.text(self.near, slice(self.size))}
        if own == "truncated":
            texts["port"] = self.text(level, slice(self.draw.randrange(30, self.size)))
        if own == "half-written":
            texts["port"] = texts["port"][: texts["port"].rindex(".")]
        if near == "half-written":
            texts["near"] = texts["near"][: texts["near"].rindex(",", 0, self.draw.randrange(2000, len(texts["near"])))]
        texts["air"] = self.text(self.air, slice(self.size - ROLLING_HOURS if air == "rolled" else 0, self.size))
        for name, state in (("port", own), ("near", near), ("air", air)):
            (self.folder / f"{name}.csv").unlink(missing_ok=True)
            if state != "missing":
                (self.folder / f"{name}.csv").write_text("\0" * 99 if state == "garbage" else texts[name])
        common = {"kind": "table", "units": "m", "timezone": "UTC"}
        stations = {name: {"latitude": 4, "sources": [common | {"path": f"{name}.csv"}]} for name in ("port", "near")}
        stations["port"]["drivers"] = [
            {"kind": "table", "path": "air.csv", "timezone": "UTC", "columns": {"pressure": 2}}
        ]
        stations["port"] |= {"neighbours": ["near"], "fill": GAUSSIAN, "corrections": self.corrections}
        stations["near"] |= {"fill": NO_FILL}
        write_catalog(self.folder, stations=stations)

    def happens(self, what, chance):
        happens = self.draw.random() < chance
        self.seen[what] += happens
        return happens

    def night(self):
        self.size += 24 * self.happens("a new day", 0.75)
        own = self.draw.choice([*SWAPS, "missing", "garbage"] if self.happens("a bad file", 0.2) else GOOD_FILES)
        near = (
            self.draw.choice(["missing", "garbage", "half-written"])
            if self.happens("a bad neighbour", 0.3)
            else "whole"
        )
        if self.happens("a correction", 0.1):
            rejected = {"kind": "reject", "start": iso(self.hours[260]), "end": iso(self.hours[270])}
            self.corrections = self.draw.choice([[], [rejected], [{"kind": "offset", "add": 0.5}]])
            self.has_cause = True
        air = self.draw.choice(["rolled", "missing", "garbage"]) if self.happens("a bad driver", 0.3) else "whole"
        self.write_files(own, near, air)
        print(f"{self.size} hours; the file is {own}, the neighbour's {near}, and the driver's {air}")
        if self.happens("the neighbour's own turn", 0.15) and near == "whole":
            job, result = staged(self.folder, "near")
            result and job.publish_station(result)
        self.run(own, air)
        self.check()
        self.meddle()
        self.check()

    def run(self, own, air):
        consents = own in ("whole", "rolled") and self.happens("--accept-fewer", 0.06)
        self.has_cause |= consents
        try:
            job, result = staged(self.folder, accept_fewer=consents)
        except TidemendError as error:
            self.seen["a refusal"] += 1
            if "--restore N" in str(error):
                assert self.is_damaged
                self.restore_or_rebuild()
            elif consents and "air.csv" in str(error):  # with that consent, nothing stored stands in
                assert air in ("missing", "garbage")
            else:
                assert own not in GOOD_FILES, error
            return
        assert own in GOOD_FILES, f"a file that is {own} was taken"
        if result is None:
            assert not self.is_damaged
            return
        print("  ", *result.changes)
        if self.happens("a kill", 0.2):
            killed_while(lambda: job.publish_station(result), self.draw.uniform(0, 6))
        else:
            job.publish_station(result)
        if self.entry.current_version() == job.version:
            self.seen["a version"] += 1
            self.is_damaged, self.owed = False, self.owed[: 0 if consents else None]
            self.has_cause |= "has grown" in result.changes[-1]
            self.check()
            # A record that was cut is not settled while its old gap, or its neighbour, may yet come back.
            self.has_cause = not result.record.guides or bool(np.isnan(self.fill).any())

    def restore_or_rebuild(self):
        """What the refusal tells an operator to do. Either is consent to lose what only the damaged version held."""
        self.owed, self.has_cause, self.is_damaged = self.owed[:0], True, False
        for version in reversed(self.entry.versions()):
            try:
                return self.entry.restore(version)
            except Damaged:
                continue
        self.write_files("whole", "whole")
        job, result = staged(self.folder, accept_fewer=True)
        job.publish_station(result)

    def meddle(self):
        version = self.entry.current_version()
        if self.happens("an hour's wait", 0.3):
            for marker in self.entry.folder.glob("*.retired"):
                os.utime(marker, (0, time.time() - GRACE_SECONDS - 1))
        if self.happens("an empty bookkeeping file", 0.1):
            self.draw.choice(sorted(path for path in self.entry.folder.iterdir() if path.is_file())).write_bytes(b"")
        if self.is_damaged or version in self.pinned:
            return
        if self.happens("a pin", 0.1):
            self.entry.pin(version)
            self.pinned[version] = self.entry.open()
        elif self.happens("damage", 0.15):
            files = sorted(path for path in self.entry.path().rglob("*") if path.is_file())
            path = self.draw.choice(self.draw.choice([files, [path for path in files if path.name == "0"]]))
            path.unlink()
            if self.draw.random() < 0.5:
                path.write_bytes(self.draw.choice([b"", b"\0" * 64]))
            self.is_damaged = self.has_cause = True

    def check(self):
        for version, content in self.pinned.items():
            check_version(self.entry.path(version))
            xr.testing.assert_identical(self.entry.open(version=version), content)
        status(self.entry)
        try:
            hourly, readings = self.entry.open(), self.entry.open("readings")
        except Damaged:
            assert self.is_damaged
            return
        hours = to_hours(readings["reading_time"].values)
        np.testing.assert_array_equal(readings["level"], self.level[(hours - self.hours[0]).astype(int)])
        np.testing.assert_array_equal(to_hours(hourly["time"].values[np.isfinite(hourly["raw"].values)]), hours)
        assert np.isfinite(hourly["filled"]).all()
        assert np.isin(self.owed, hours).all(), "an observation was lost without consent"
        self.owed = hours
        fill = hourly["filled"].reindex(time=as_series(self.hours, self.level).index[OLD_GAP]).values
        if not self.has_cause:
            np.testing.assert_array_equal(fill, self.fill, "a fill has changed without cause")
            self.seen["a fill that had to stay"] += 1
        self.fill = fill


@pytest.mark.slow
@pytest.mark.filterwarnings("ignore:This process .* is multi-threaded")
@pytest.mark.parametrize("seed", range(HISTORIES))
def test_no_night_makes_the_archive_worse(tmp_path, seed):
    history = History(tmp_path, seed)
    history.write_files("whole", "whole")
    job, result = staged(tmp_path)
    job.publish_station(result)
    history.check()
    history.has_cause = False
    for _ in range(NIGHTS):
        history.night()
    print(dict(history.seen))
    assert history.seen["a version"] and history.seen["a fill that had to stay"]
