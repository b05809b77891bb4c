"""What users stored with release 0.2.0 comes whole into the archive. data/README.md describes the store."""

import os
import shutil
import tarfile
from itertools import count

import numpy as np
import pandas as pd
import pytest
import xarray as xr
from support import DATA, command, ingested, night, table

import tidemend
from tidemend.errors import TidemendError
from tidemend.records.hours import to_hours
from tidemend.store.archive import Archive
from tidemend.store.migration import migrated_index


@pytest.fixture
def folder(tmp_path):
    """Its files hold only the next day."""
    with tarfile.open(DATA / "format_3.tar.xz") as archive:
        archive.extractall(tmp_path, filter="data")
    shutil.copytree(tmp_path / "next_night", tmp_path, dirs_exist_ok=True)
    return tmp_path


def ever_given(folder, name, file):
    return pd.concat(pd.read_csv(path, index_col=0) for path in (folder / "expected" / name, folder / file))


def test_it_opens_as_it_is(folder):
    options = ("--store", folder / "store")
    then = pd.read_csv(folder / "expected" / "hourly.csv", comment="#")
    pd.testing.assert_frame_equal(table(command("export", "port", *options)), then)
    assert "7 version(s) are whole" in command("verify", *options)
    command("versions", "port", "--restore", 3, *options)
    assert "near, pressure" in (folder / "store" / "reports" / "stations" / "port.html").read_text()
    forecast = tidemend.open_forecaster(folder / "store", "sea").predict(pd.read_csv(folder / "sea.csv"))
    then = pd.read_csv(folder / "expected" / "sea_forecast.csv", index_col=["lead", "probe"])
    np.testing.assert_allclose(forecast[list(then)].to_dataframe(), then, atol=1e-4)


def test_a_night_keeps_its_readings_drivers_models_and_fills_and_then_no_version_is_needed(folder):
    before, guides = (tidemend.open_station(folder / "store", "port", group=group) for group in (None, "guides"))
    result = night(folder)
    assert result.changes[0] == "24 hours added"
    assert result.changes[-1] == "reused the models of version 1"
    xr.testing.assert_equal(tidemend.open_station(folder / "store", "port")["filled"][:-24], before["filled"])

    shutil.rmtree(folder / "store" / "versions")
    shutil.rmtree(folder / "store" / "stations")
    result = night(folder)
    np.testing.assert_allclose(
        result.record.raw[~result.record.missing], ever_given(folder, "level.csv", "live.csv")["level"]
    )
    now = tidemend.open_station(folder / "store", "port", group="guides")
    np.testing.assert_allclose(now["driver_value"][:, :-36], guides["driver_value"][:, :-12], rtol=1e-5, atol=1e-4)
    np.testing.assert_allclose(
        now["driver_value"].sel(driver="pressure"), ever_given(folder, "met.csv", "met.csv")["Baro"]
    )


def test_the_readings_of_a_version_that_a_restore_undid_are_archived_too(folder):
    np.testing.assert_array_equal(
        ingested(folder, "near").series[0].level, ever_given(folder, "near.csv", "near.csv")["level"]
    )


def test_a_migration_may_be_interrupted_at_any_step(folder, monkeypatch):
    def rows():
        return tidemend.open_archive(folder / "store", "port").drop(columns="arrived")

    def replace_until_killed(*paths):
        if next(steps) == last_step:
            raise KeyboardInterrupt
        return replace(*paths)

    archive, replace, steps, last_step = Archive(folder / "store", "port"), os.replace, count(), -1
    monkeypatch.setattr(os, "replace", replace_until_killed)
    migrated_index(archive)
    whole, step_count = rows(), next(steps)
    assert step_count > 5
    for last_step in range(step_count):  # noqa: B007
        shutil.rmtree(archive.folder)
        steps = count()
        with pytest.raises(KeyboardInterrupt):
            migrated_index(archive)
        migrated_index(archive)
        pd.testing.assert_frame_equal(rows(), whole)


def test_a_damaged_version_is_not_passed_over_in_silence(folder):
    version = folder / "store" / "versions" / "stations" / "port" / "3.zarr"
    (version / "readings" / "level" / "0").unlink()
    with pytest.raises(TidemendError, match=r"3\.zarr is damaged.*may hold readings"):
        ingested(folder)
    shutil.rmtree(version)
    assert len(ingested(folder).series[0].hours) == (121 - 20 + 1) * 24 - 51


@pytest.mark.parametrize("how", ["a damaged fill", "no folder of versions"])
def test_the_readings_are_taken_from_whatever_is_left(folder, how):
    current = folder / "store" / "stations" / "port.zarr"
    if how == "a damaged fill":
        (current / "filled" / "0").unlink()
    else:  # as a copy of `stations` that followed its links
        version = current.resolve()
        current.unlink()
        version.rename(current)
        shutil.rmtree(folder / "store" / "versions")
    station = ingested(folder)
    assert (len(station.series[0].hours), len(station.drivers[0].series["pressure"])) == (103 * 24 - 51, 123 * 24)


def test_a_loggers_averages_that_it_took_for_instants_all_move_to_their_middles(folder):
    given = ever_given(folder, "level.csv", "live.csv")["level"].iloc[20 * 24 :]  # another source has the first days
    rows = (folder / "live.csv").read_text().partition("\n")[2]
    (folder / "live.csv").write_text("TOA5,Port\nTIMESTAMP,level\nTS,m\n,Avg\n" + rows)
    readings = ingested(folder).series[0]
    np.testing.assert_array_equal(readings.hours, to_hours(pd.to_datetime(given.index)) - 0.5)
    np.testing.assert_allclose(readings.level, given)
