"""What versions share, and that plain xarray reads the files that tidemend cuts into chunks."""

import os
import shutil
import warnings

import numpy as np
import pytest
import xarray as xr
from support import refusal

from tidemend.store.checksums import CheckedFiles, Damaged
from tidemend.store.parts import Continued, Kept
from tidemend.store.reading import FORMAT_VERSION, check_version, content_digest, groups, load_group
from tidemend.store.versions import Entry

CHUNK = 4096  # rows of eight bytes
START = np.datetime64("2000-01-01", "s")


def minute(number):
    return START + np.timedelta64(60 * number, "s")


def rows(first, stop, note="ok", **attributes):
    """Three rows have each time, so that some times lie in two chunks. The second chunk of `level` is empty."""
    numbers = np.arange(first, stop)
    variables = {
        "at": START + (numbers // 3 * 60).astype("timedelta64[s]"),
        "level": np.where(numbers // CHUNK == 1, np.nan, np.sin(numbers)),
        "flag": (numbers % 4).astype(np.uint8),
        "note": np.full(len(numbers), note),
    }
    return xr.Dataset({name: ("row", values) for name, values in variables.items()}, attrs=attributes)


@pytest.fixture
def entry(tmp_path):
    return Entry(tmp_path / "store", "stations", "port")


def publish(entry, format_version=FORMAT_VERSION, **named):
    version = entry.next_version()
    root = xr.Dataset(attrs={"format_version": format_version, "version": version, "run": str(version)})
    entry.publish({"": root, **named}, keep=99, previous=entry.current_path())
    return entry.path()


def own_chunks(version, group):
    return {f"{path.parent.name}/{path.name}" for path in version.glob(f"{group}/*/[0-9]*") if path.stat().st_nlink < 2}


def assert_holds(version, group, expected):
    check_version(version)
    xr.testing.assert_identical(load_group(version, group), expected)
    xr.testing.assert_identical(xr.open_zarr(version, group=group, consolidated=True).load(), expected)


def spoil(path):
    """In place, as a disk does, so every version that shares the file is damaged."""
    with path.open("r+b") as file:
        file.write(b"spoilt")


@pytest.fixture
def chunks_read(monkeypatch):
    names, read = [], CheckedFiles.read

    def noted(files, name):
        names.extend([name] * name[-1].isdigit())
        return read(files, name)

    monkeypatch.setattr(CheckedFiles, "read", noted)
    return names


def test_every_kind_of_array_reads_as_if_xarray_had_written_it(entry, tmp_path):
    times = np.array(["1969-12-31T23:59:59", "NaT", "2100-01-01"], "datetime64[s]")
    variables = {
        "times": ("x", times, {"long_name": "Skanör"}),
        "no_times": ("none", times[:0]),
        "text": ("x", ["", "é", "three"]),
        "truth": ("x", [True, False, True]),
        "codes": ("x", np.zeros(3, np.uint16), {"flag_masks": np.array([1, 2], np.uint16), "most": np.float32(2)}),
        "complex": ("x", [1j, 0, np.nan]),
        "scalar": ((), 1.5, {"units": "hours"}),
        "unknown": ((), np.nan),
        "empty": (("none", "x"), np.zeros((0, 3), np.float32)),
        "wide": (("long", "x"), np.arange(3.0 * (CHUNK + 1)).reshape(3, -1).T),
    }
    coordinates = {"x": ["a", "b", "c"], "label": ("x", [3, 2, 1])}
    dataset = xr.Dataset(variables, coordinates, {"size": np.int64(3), "lost": np.nan, "list": (1, 2)})
    seconds = {"units": "seconds since 1970-01-01", "calendar": "proleptic_gregorian", "dtype": "int64"}
    dataset.to_zarr(tmp_path / "plain", zarr_format=2, encoding={"times": seconds, "no_times": seconds})
    expected = xr.open_zarr(tmp_path / "plain").load()
    version = publish(entry, kinds=dataset)
    with warnings.catch_warnings(action="error"):
        opened = xr.open_zarr(version, group="kinds"), xr.open_zarr(version / "kinds", consolidated=False)
        for found in (*opened, load_group(version, "kinds")):
            xr.testing.assert_identical(found.load(), expected)
            assert all(found[name].dtype == expected[name].dtype for name in expected.variables)


@pytest.mark.parametrize("values", [np.array([1500], "datetime64[ms]"), np.array(["text", 1.5], object)])
def test_values_that_would_be_read_otherwise_are_refused(entry, values):
    with pytest.raises(ValueError, match=r"whole seconds|only text"):
        publish(entry, odd=xr.Dataset({"odd": ("row", values)}))
    assert not list(entry.folder.glob(".scratch*"))


@pytest.mark.parametrize("how", ["whole", "continued"])
def test_a_new_day_writes_only_the_last_chunks_and_each_version_stands_alone(entry, how):
    first = publish(entry, rows=rows(0, 3 * CHUNK + 9), other=rows(0, 5))
    longer = rows(0, 3 * CHUNK + 99, night=2)
    tail = Continued(longer.isel(row=slice(3 * CHUNK + 3, None)), "at", minute(CHUNK + 1))
    second = publish(entry, rows=longer if how == "whole" else tail, other=Kept(), never=Kept())
    assert own_chunks(second, "rows") == {"at/3", "level/3", "note/3", "flag/0"}
    assert (own_chunks(second, "other"), groups(second)) == (set(), ["other", "rows"])
    assert_holds(first, "rows", rows(0, 3 * CHUNK + 9))
    shutil.rmtree(first)
    assert_holds(second, "rows", longer)
    assert_holds(second, "other", rows(0, 5))


@pytest.mark.parametrize(
    ("before", "kept", "after", "note"),
    [
        (0, 0, 9, "ok"),
        (9, 9, CHUNK + 1, "ok"),  # it outgrows its one chunk
        (3 * CHUNK, 3 * CHUNK, 3 * CHUNK + 1, "ok"),
        (3 * CHUNK, 6, 6, "ok"),  # rows are only taken away
        (3 * CHUNK, 3 * CHUNK - 3, 3 * CHUNK, "a wider text"),
        (64 * CHUNK, 63 * CHUNK, 64 * CHUNK + 1, "k"),  # its chunks double
    ],
)
def test_a_continued_group_is_the_rows_before_and_the_tail(entry, before, kept, after, note):
    publish(entry, rows=rows(0, before))
    tail = rows(kept, after, note)
    version = publish(entry, rows=Continued(tail, "at", minute(kept // 3)))
    xr.testing.assert_identical(load_group(version, "rows"), xr.concat([rows(0, kept), tail], "row"))
    assert len(list(version.glob("rows/at/[0-9]*"))) <= 64
    xr.testing.assert_identical(load_group(version, "rows", between=("at", minute(kept // 3), None))["at"], tail["at"])


def test_a_tail_that_would_spoil_the_group_is_refused(entry):
    publish(entry, rows=rows(0, 9))
    for tail in (rows(6, 12), rows(9, 15).isel(row=slice(None, None, -1))):
        with pytest.raises(ValueError, match="in the order"):
            Continued(tail, "at", minute(3))
    with pytest.raises(ValueError, match="other variables"):
        publish(entry, rows=Continued(rows(9, 12).drop_vars("flag"), "at", minute(3)))
    publish(entry, format_version=3, rows=rows(0, 9))
    with pytest.raises(ValueError, match="newest format"):
        publish(entry, rows=Kept())


@pytest.mark.parametrize("format_version", [3, FORMAT_VERSION])
def test_part_of_a_group_is_read(entry, format_version):
    whole = rows(0, 2 * CHUNK + 2, sources="[]")
    version = publish(entry, format_version, rows=whole)
    astride, last = CHUNK // 3, (2 * CHUNK + 1) // 3
    for start, stop in [(None, astride), (astride, None), (astride, astride + 1), (-5, 0), (last, last + 9), (9, 3)]:
        ends = [None if end is None else minute(end) for end in (start, stop)]
        expected = whole.isel(row=slice(*(None if end is None else max(0, 3 * end) for end in (start, stop))))
        found = load_group(version, "rows", only=["level", "lacking"], between=("at", *ends))
        xr.testing.assert_identical(found, expected[["at", "level"]])


def test_the_last_rows_are_read_and_continued_without_the_others(entry, chunks_read):
    count = 30 * CHUNK + 9
    publish(entry, rows=rows(0, count), other=rows(0, 9))
    version = publish(entry, rows=Continued(rows(count, count + 3), "at", minute(count // 3)), other=Kept())
    assert load_group(version, "rows", between=("at", minute(count // 3 - 1), None)).sizes["row"] == 6
    assert set(chunks_read) == {"rows/at/30", "rows/level/30", "rows/note/30", "rows/flag/3"}


def test_rows_that_are_not_in_order_are_found_all_the_same_but_cannot_be_continued(entry):
    version = publish(entry, rows=xr.concat([rows(0, 2 * CHUNK)] * 2, "row"))
    found = load_group(version, "rows", between=("at", minute(1), minute(2)))
    xr.testing.assert_identical(found, xr.concat([rows(3, 6)] * 2, "row"))
    with pytest.raises(ValueError, match="not in order"):
        publish(entry, rows=Continued(rows(3, 6), "at", minute(1)))


def test_the_digest_of_some_rows_changes_with_them_and_not_with_later_chunks(entry):
    def digest(dataset):
        return content_digest(publish(entry, rows=dataset), "rows", only=["level"], between=("at", None, minute(9)))

    revised = rows(0, 3 * CHUNK)
    revised["level"][26] += 0.001
    assert digest(rows(0, 2 * CHUNK)) == digest(rows(0, 3 * CHUNK)) != digest(revised)


def test_a_disk_without_hard_links_gets_copies(entry, monkeypatch):
    def refuse(*_):
        raise PermissionError(1, "Operation not permitted")

    monkeypatch.setattr(os, "link", refuse)
    publish(entry, same=rows(0, 9), kept=rows(0, 6))
    version = publish(entry, same=rows(0, 9), kept=Kept())
    assert len(own_chunks(version, "*")) == 4
    assert_holds(version, "same", rows(0, 9))
    assert_holds(version, "kept", rows(0, 6))


def test_damage_to_a_shared_file_shows_in_each_version_and_is_not_inherited_by_one_that_has_the_values(entry):
    publish(entry, rows=rows(0, 6))
    publish(entry, rows=rows(0, 9))
    spoil(publish(entry, rows=Kept()) / "rows/level/0")
    with pytest.raises(Damaged, match="rows/level/0 has changed"):
        load_group(publish(entry, rows=Kept()), "rows")
    assert_holds(publish(entry, rows=rows(0, 9)), "rows", rows(0, 9))
    said = refusal("verify", "--store", entry.store)
    assert "2 version(s) are whole, and 3 damaged" in said
    assert all(f"{version}.zarr is damaged: rows/level/0" in said for version in (2, 3, 4))


def test_verify_reads_a_shared_file_once_and_still_sees_one_that_was_replaced(entry, chunks_read):
    publish(entry, rows=rows(0, 9))
    replaced = publish(entry, rows=Kept()) / "rows/flag/0"
    replaced.unlink()
    replaced.write_bytes(b"another")
    assert "1 version(s) are whole, and 1 damaged" in refusal("verify", "--store", entry.store)
    assert chunks_read.count("rows/at/0") == 1
