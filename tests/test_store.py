import multiprocessing
import os
import resource
import shutil
import signal
import time
import uuid
from contextlib import contextmanager

import numpy as np
import pytest
import xarray as xr

import tidemend
from tidemend.errors import TidemendError
from tidemend.store.reading import FORMAT_VERSION, check_version
from tidemend.store.versions import GRACE_SECONDS, Entry

pytestmark = pytest.mark.filterwarnings("ignore:This process .* is multi-threaded")

SHARED = xr.Dataset({"c": ("time", np.arange(50_000))})


def write(store, count, most_bytes, pipe):
    entry = Entry(store, "stations", "port")
    signal.signal(signal.SIGXFSZ, signal.SIG_IGN)
    resource.setrlimit(resource.RLIMIT_FSIZE, (most_bytes, most_bytes))
    try:
        for _ in range(count):
            with entry.lock("run"):
                entry.tidy(keep=99)
                version = entry.next_version()
                values = version + np.random.default_rng(0).random(300_000)
                about = {"format_version": FORMAT_VERSION, "version": version, "run": uuid.uuid4().hex}
                root = xr.Dataset({"a": ("time", values), "b": ("time", values)}, attrs=about)
                entry.publish({"": root, "shared": SHARED}, keep=99, previous=entry.current_path())
            pipe.send(version)
    except TidemendError as error:
        pipe.send(str(error))


@contextmanager
def writer(store, count, most_bytes=10**9):
    """A process that publishes so many versions, and a pipe that gives each one's number or its error."""
    ours, theirs = multiprocessing.Pipe(duplex=False)
    process = multiprocessing.get_context("fork").Process(target=write, args=(store, count, most_bytes, theirs))
    process.start()
    theirs.close()
    try:
        yield process, ours
    finally:
        process.kill()
        process.join()


def assert_whole(store):
    dataset = tidemend.open_station(store, "port")
    assert (np.floor(dataset.to_dataarray()) == dataset.attrs["version"]).all()
    return dataset.attrs["version"]


def publish(entry, keep=99, run=None, version=None):
    version = version or entry.next_version()
    attributes = {"format_version": FORMAT_VERSION, "version": version, "run": run or f"run {version}"}
    entry.publish({"": xr.Dataset({"a": ("time", np.full(3, float(version)))}, attrs=attributes)}, keep=keep)


@pytest.fixture
def entry(tmp_path):
    return Entry(tmp_path / "store", "stations", "port")


def test_a_kill_at_any_moment_leaves_a_whole_version_and_is_cleared_up(entry):
    for delay in np.linspace(0, 0.1, 6):
        with writer(entry.store, 1000) as (_, published):
            published.recv()
            time.sleep(delay)
        assert_whole(entry.store)
    entry.tidy(keep=99)
    assert not list(entry.folder.glob(".scratch*"))
    assert entry.versions() == list(range(1, assert_whole(entry.store) + 1))
    for version in entry.versions():
        check_version(entry.path(version))
    assert (entry.path() / "shared/c/0").stat().st_nlink == len(entry.versions())


def test_racing_writers_and_a_reader_never_mix_versions(entry):
    publish(entry)
    with writer(entry.store, 8) as (one, ours), writer(entry.store, 8) as (other, theirs):
        while one.is_alive() or other.is_alive():
            assert_whole(entry.store)
        assert sorted(pipe.recv() for pipe in [ours, theirs] * 8) == list(range(2, 18))


def test_a_disk_that_takes_no_more_keeps_the_last_version(entry):
    publish(entry)
    with writer(entry.store, 1, most_bytes=20_000) as (_, said):
        assert "could not write to" in said.recv()
    assert (assert_whole(entry.store), entry.versions()) == (1, [1])


def test_publishing_is_safe_to_repeat_and_refuses_a_stale_version(entry):
    publish(entry, run="same", version=1)
    publish(entry, run="same", version=1)
    assert entry.versions() == [1]
    with pytest.raises(TidemendError, match="another run"):
        publish(entry, run="other", version=1)


def test_old_versions_go_after_their_grace_unless_pinned(entry):
    for _ in range(5):
        publish(entry, keep=1)
    entry.pin(2)
    assert entry.versions() == [1, 2, 3, 4, 5]
    for marker in entry.folder.glob("*.retired"):
        os.utime(marker, (0, time.time() - GRACE_SECONDS - 1))
    entry.tidy(keep=1)
    assert entry.versions() == [2, 4, 5]
    entry.restore(2)
    entry.tidy(keep=9)
    assert (assert_whole(entry.store), entry.open(version=5).attrs["version"], entry.next_version()) == (2, 5, 6)


@pytest.mark.parametrize("how", ["moved", "copied through links", "copied without links"])
def test_a_store_survives_its_travels(entry, tmp_path, how):
    publish(entry)
    shutil.copytree(entry.store, tmp_path / "copy", symlinks=how != "copied through links")
    shutil.rmtree(entry.store)
    copy = Entry(tmp_path / "copy", "stations", "port")
    if how == "copied without links":
        copy.link.unlink()
        copy.tidy(keep=9)
    assert xr.open_zarr(copy.link)["a"].values.tolist() == [1, 1, 1]
    publish(copy)
    assert (assert_whole(copy.store), copy.versions()) == (2, [1, 2])


@pytest.mark.parametrize("name", ["../outside", "/etc", "a/b", "..", ".hidden", "", "a\n"])
def test_ids_cannot_leave_the_store(tmp_path, name):
    with pytest.raises(TidemendError, match="is no id"):
        tidemend.open_station(tmp_path, name)
