"""Of a long file that has grown only the end is parsed, and the archive is as if all of it had been."""

import gzip

import numpy as np
import pandas as pd
import pytest
from support import record, write_catalog

from tidemend.catalog.loading import load_catalog
from tidemend.flows.run import Run
from tidemend.records.hours import to_times
from tidemend.sources import formats
from tidemend.stages.executor import Inline
from tidemend.store.ingesting import read_archive

HOURS, LEVEL = record(130)
TIMES = pd.date_range("2021-07-01", periods=len(HOURS), freq="h", tz="UTC")  # Europe's summer time ends on day 122
OLD = 118 * 24


def plain(moment, level):
    return f"{moment:%Y-%m-%d %H:%M},{level:.3f}\n"


def french(moment, level):
    return f"{moment.tz_convert('Europe/Paris'):%d/%m/%Y %H:%M};{level:.3f}\r\n".replace(".", ",")


STYLES = {
    "plain": ("time,level\n", plain, {}),
    "local time": ("Marégraphe\r\ndate;niveau\r\n", french, {"timezone": "Europe/Paris"}),
    "no last line end": ("time,level", lambda *row: "\n" + plain(*row).strip(), {}),
    "provisional": ("time,preliminary level\n", plain, {}),
    "means": ("time,level\n", plain, {"stamps": "end"}),
    "utf-16": ("time,level\n", plain, {"encoding": "utf-16"}),
    "gzip": ("time,level\n", plain, {"path": "gauge.csv.gz"}),
}


class Logger:
    def __init__(self, folder, monkeypatch, style="plain"):
        self.text, self.line, settings = STYLES[style]
        self.source = {"kind": "table", "path": "gauge.csv", "units": "m", "timezone": "UTC"} | settings
        self.folder, self.patch, self.size = folder, monkeypatch, 0
        monkeypatch.setattr("tidemend.disk.sync", lambda path: None)
        write_catalog(folder, stations={"port": {"latitude": 4, "sources": [self.source]}})
        self.add(OLD)
        assert not self.night_is_short()

    def add(self, count, level=None):
        rows = slice(self.size, self.size + count)
        self.text += "".join(map(self.line, TIMES[rows], LEVEL[rows] if level is None else [level] * count))
        self.size += count

    def night_is_short(self):
        """Whether no long text was parsed, in a night that must end as one that parses everything does."""
        content = self.text.encode(self.source.get("encoding", "utf-8"))
        is_packed = self.source["path"].endswith(".gz")
        (self.folder / self.source["path"]).write_bytes(gzip.compress(content) if is_packed else content)
        parse, sizes = formats.parse, []
        with self.patch.context() as patch:
            patch.setattr(formats, "parse", lambda file, given: sizes.append(len(file.data)) or parse(file, given))
            ours = self.archived("store")
        with self.patch.context() as patch:
            patch.setattr("tidemend.store.ingesting.load_known_files", lambda *_: {})
            theirs = self.archived("whole")
        assert (ours.problem, ours.warnings) == (theirs.problem, theirs.warnings)
        [self.series], [expected] = read_archive(ours).series, read_archive(theirs).series
        np.testing.assert_equal(vars(self.series), vars(expected))
        return max(sizes) < len(content) / 3

    def archived(self, store):
        catalog = load_catalog(self.folder / "catalog.yaml")
        return Run(catalog, self.folder, self.folder / store, Inline()).archived("port")


@pytest.mark.parametrize("style", STYLES)
def test_only_the_end_is_parsed_however_the_file_is_saved(tmp_path, monkeypatch, style):
    logger = Logger(tmp_path, monkeypatch, style)
    for hours in (24, 1, 6 * 24):
        logger.add(hours)
        assert logger.night_is_short()
    np.testing.assert_allclose(logger.series.level, LEVEL[: logger.size])


def test_blanks_and_sentinels_are_counted_with_the_earlier_ones(tmp_path, monkeypatch):
    logger = Logger(tmp_path, monkeypatch)
    for level in (np.nan, None, -9999, None):
        logger.add(5, level)
        assert logger.night_is_short()
    assert "10 values are blank, sentinels or skipped" in logger.series.notes
    assert to_times(logger.series.hours)[-1] == TIMES[logger.size - 1].tz_localize(None)


ODDITIES = {
    "a garbled line": lambda text: text + "2021-13-45 99:00,1.0\n",
    "an old time again": lambda text: text + plain(TIMES[50], 9.0),
    "an old line edited": lambda text: text.replace(plain(TIMES[50], LEVEL[50]), plain(TIMES[50], LEVEL[50] + 0.002)),
    "a new header": lambda text: text + "time,level\n",
}


@pytest.mark.parametrize("oddity", ODDITIES)
def test_anything_odd_has_the_whole_file_parsed_for_one_night(tmp_path, monkeypatch, oddity):
    logger = Logger(tmp_path, monkeypatch)
    logger.text = ODDITIES[oddity](logger.text)
    logger.add(24)
    assert not logger.night_is_short()
    logger.add(24)
    assert logger.night_is_short()


def test_a_line_that_was_half_written_is_read_when_it_is_whole(tmp_path, monkeypatch):
    logger = Logger(tmp_path, monkeypatch)
    logger.add(24)
    whole, logger.text = logger.text, logger.text[:-3]
    logger.night_is_short()
    logger.text = whole
    logger.add(24)
    logger.night_is_short()
    np.testing.assert_allclose(logger.series.level, LEVEL[: logger.size])
    assert not logger.series.warnings


def test_a_line_far_from_the_end_that_changes_how_the_rest_is_read_is_not_lost(tmp_path, monkeypatch):
    """As in a format that may change its units with a new block."""
    parse = formats.parse

    def stateful(file, given):
        parsed = parse(file, given)
        parsed.values[:] *= 1 + (plain(TIMES[500], LEVEL[500]).encode() in file.data)
        return parsed

    monkeypatch.setattr(formats, "parse", stateful)
    logger = Logger(tmp_path, monkeypatch)
    logger.add(24)
    assert not logger.night_is_short()
    np.testing.assert_allclose(logger.series.level, 2 * LEVEL[: logger.size])
