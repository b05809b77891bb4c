"""What users stored with the first release stays whole and usable. data/README.md describes the store."""

import json
import shutil

import numpy as np
import pandas as pd
import pytest
import xarray as xr
import yaml
from support import TINY, command, ingested, night, refusal, table, write_catalog

import tidemend
from tidemend.fill.gaps import empty_gap_table
from tidemend.store.station import load_published

STATION_GROUPS = {"readings", "gaps", "guides", "models", "harmonics", "daily", "monthly", "datums"}
GROUPS = {
    "stations/port": STATION_GROUPS | {"skill", "harmonics_in_gaps"},
    "stations/stepped": STATION_GROUPS | {"skill"},
    "stations/near": STATION_GROUPS,
    "waves/sea": {"models", "study"},
    "waves/sea_networks": {"models", "study"},
}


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
    [("hourly", "export port --start 2018-02-10 --end 2018-02-15"), ("monthly", "export port --product monthly")],
)
def test_exports_are_those_of_the_release(released, expected, arguments):
    then = pd.read_csv(released / "expected" / f"{expected}.csv", comment="#")
    now = table(command(*arguments.split(), "--store", released / "store"))
    pd.testing.assert_frame_equal(now[then.columns], then, atol=1e-5)


def test_its_tide_is_fitted_afresh_and_is_much_the_same(released):
    def both(expected, arguments):
        then = pd.read_csv(released / "expected" / f"{expected}.csv", comment="#")
        return then, table(command(*arguments.split(), "--store", released / "store"))[then.columns]

    then, now = both("tide_table", "predict port --start 2030-01-01 --end 2030-01-08")
    pd.testing.assert_frame_equal(now[["level", "tide"]], then[["level", "tide"]], atol=0.06)
    then, now = both("constituents", "export port --product constituents")
    pd.testing.assert_frame_equal(
        now[["constituent", "amplitude"]][:3], then[["constituent", "amplitude"]][:3], atol=0.006
    )
    assert "annual_mean_mm" in command("export", "port", "--product", "psmsl", "--store", released / "store")
    assert "Run the station again" in refusal("export", "port", "--product", "trend", "--store", released / "store")


@pytest.mark.parametrize(("run_id", "model"), [("sea", "gaussian"), ("sea_networks", "TiDE")])
def test_forecasts_are_those_of_the_release(released, run_id, model):
    forecast = tidemend.open_forecaster(released / "store", run_id).predict(pd.read_csv(released / "sea.csv"))
    then = pd.read_csv(released / "expected" / f"{run_id}_forecast.csv", index_col=["lead", "probe"])
    assert forecast.attrs["model"] == model
    np.testing.assert_allclose(forecast[list(then)].to_dataframe(), then, atol=1e-3)


def test_its_fills_can_be_kept_but_not_their_claim_to_be_validated(released):
    published = load_published(released / "store" / "stations" / "port.zarr")
    assert set(published.gaps) == set(empty_gap_table(published.record))
    assert np.isfinite(published.filled.level).all()
    rows = table(command("export", "port", "--store", released / "store")).query("flag == 8")
    assert (rows["validated"].max(), rows["lstm_weight"].max() > 0) == (0, True)


def test_its_reports_can_be_drawn_again(released):
    store = released / "store"
    shutil.rmtree(store / "reports")
    assert "current" in command("versions", "stepped", "--restore", 1, "--store", store)
    page = (store / "reports" / "stations" / "stepped.html").read_text()
    assert "Step in the level" in page
    assert "One step ahead" in page
    assert [entry["healthy"] for entry in json.loads(command("status", "--json", "--store", store))] == [True] * 5


def test_a_night_runs_on_from_it(released):
    before = tidemend.open_station(released / "store", "port")
    shutil.copy(released / "port_next_night.csv", released / "port.csv")
    catalog = yaml.safe_load((released / "catalog.yaml").read_text())
    catalog["stations"]["port"]["fill"] = TINY
    write_catalog(released, **catalog)
    assert night(released).changes[0] == "24 hours added"
    after = tidemend.open_station(released / "store", "port")
    assert (after.attrs["version"], after.sizes["time"]) == (2, before.sizes["time"] + 24)
    xr.testing.assert_equal(after["raw"][:-24], before["raw"])
    xr.testing.assert_identical(tidemend.open_station(released / "store", "port", version=1), before)


def test_its_readings_come_into_the_archive(released):
    lines = (released / "port_next_night.csv").read_text().splitlines(keepends=True)
    (released / "port.csv").write_text("".join([lines[0], *lines[-48:]]))
    assert (
        ingested(released).series[0].level.tolist() == pd.read_csv(released / "port_next_night.csv")["level"].tolist()
    )
