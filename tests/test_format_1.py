"""What users stored with the first release stays whole and usable. data/README.md describes the store."""

import io
import json
import shutil
import tarfile
from pathlib import Path

import numpy as np
import pandas as pd
import pytest
import xarray as xr
from typer.testing import CliRunner

import tidemend
from tidemend.cli.main import app

STATION_GROUPS = {"readings", "gaps", "guides", "models", "harmonics", "daily", "monthly", "datums"}
GROUPS = {
    "stations/port": STATION_GROUPS | {"skill", "harmonics_in_gaps"},
    "stations/stepped": STATION_GROUPS | {"skill"},
    "stations/near": STATION_GROUPS,
    "waves/sea": {"models", "study"},
    "waves/sea_networks": {"models", "study"},
}


@pytest.fixture
def released(tmp_path):
    with tarfile.open(Path(__file__).with_name("data") / "format_1.tar.xz") as archive:
        archive.extractall(tmp_path, filter="data")
    return tmp_path


def command(released, *arguments):
    done = CliRunner().invoke(app, [*arguments, "--store", str(released / "store")], catch_exceptions=False)
    assert done.exit_code == 0, done.output
    return done.stdout


@pytest.mark.parametrize("entry", GROUPS)
def test_every_group_opens_whole(released, entry):
    tree = xr.open_datatree(released / "store" / f"{entry}.zarr", engine="zarr", chunks=None).load()
    assert tree.attrs["format_version"] == 1
    assert set(tree.children) >= GROUPS[entry]
    kind, name = entry.split("/")
    for group in [None, *tree.children] if kind == "stations" else []:
        opened = tidemend.open_station(released / "store", name, group=group)
        xr.testing.assert_identical(opened, (tree[group] if group else tree).to_dataset(inherit=False))


@pytest.mark.parametrize(
    ("expected", "arguments"),
    [
        ("hourly", "export port --start 2018-02-10 --end 2018-02-15"),
        ("monthly", "export port --product monthly"),
        ("constituents", "export port --product constituents"),
        ("tide_table", "predict port --start 2030-01-01 --end 2030-01-08"),
    ],
)
def test_exports_are_those_of_the_release(released, expected, arguments):
    then = pd.read_csv(released / "expected" / f"{expected}.csv", comment="#")
    now = pd.read_csv(io.StringIO(command(released, *arguments.split())), comment="#")
    pd.testing.assert_frame_equal(now[then.columns], then, atol=1e-5)


@pytest.mark.parametrize(("run_id", "model"), [("sea", "gaussian"), ("sea_networks", "TiDE")])
def test_forecasts_are_those_of_the_release(released, run_id, model):
    forecast = tidemend.open_forecaster(released / "store", run_id).predict(pd.read_csv(released / "sea.csv"))
    then = pd.read_csv(released / "expected" / f"{run_id}_forecast.csv", index_col=["lead", "probe"])
    assert forecast.attrs["model"] == model
    np.testing.assert_allclose(forecast[list(then)].to_dataframe(), then, atol=1e-3)


def test_its_reports_can_be_drawn_again(released):
    shutil.rmtree(released / "store" / "reports")
    for name in ("port", "stepped", "near"):
        assert "current" in command(released, "versions", name, "--restore", "1")
    assert "Step in the level" in (released / "store" / "reports" / "stations" / "stepped.html").read_text()
    assert all(entry["healthy"] for entry in json.loads(command(released, "status", "--json")))


def test_a_night_runs_on_from_it(released, run):
    before = tidemend.open_station(released / "store", "port")
    shutil.copy(released / "port_next_night.csv", released / "port.csv")
    outcomes = run()
    assert [name for name, outcome in outcomes.items() if outcome.result != "current"] == ["port"]
    after = tidemend.open_station(released / "store", "port")
    assert (after.attrs["version"], after.sizes["time"]) == (2, before.sizes["time"] + 24)
    assert "reused the models of version 1" in after.attrs["provenance"]
    xr.testing.assert_equal(after["filled"][:12000], before["filled"][:12000])
    xr.testing.assert_identical(tidemend.open_station(released / "store", "port", version=1), before)
