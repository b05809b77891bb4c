"""Exports of several stations, on other datums, in other units and zones, and as Parquet."""

import subprocess
import sys
from pathlib import Path

import numpy as np
import pandas as pd
import pytest
import xarray as xr
from support import NO_FILL, START, command, night, record, refusal, station_entry, table, write_catalog, write_table

import tidemend
from tidemend import synthetic

FOOT = 0.3048


@pytest.fixture(scope="module")
def coast(tmp_path_factory):
    """`east` has most of 2018. `west` begins later and is too short for datums; it has two sensors, and corrections."""
    folder = tmp_path_factory.mktemp("coast")
    hours, level = record(300)
    east = station_entry(folder / "east.csv", hours, level, fill=NO_FILL, longitude=9.5, name="=East", datum="CD")
    times = START + 290 * 24 + np.arange(20 * 48) / 2
    sea = (synthetic.tide().predict(times) + np.random.default_rng(0).normal(0, 0.004, len(times))).round(3)
    sources = [
        write_table(folder / "radar.csv", times, sea + 3 * (np.arange(len(times)) == 101)),
        write_table(folder / "float.csv", times - 1 / 6, sea + 1) | {"offset": -1},
    ]
    corrections = [{"kind": "clock", "add_minutes": 10, "source": 2}, {"kind": "offset", "add": 0.25}]
    west = {"latitude": 5, "sources": sources, "corrections": corrections, "fill": NO_FILL}
    write_catalog(folder, stations={"east": east, "west": west})
    night(folder, "east")
    night(folder, "west")
    return folder / "store"


def export(store, *arguments):
    return command("export", *arguments, "--store", store)


def test_open_network_is_lazy_and_holds_each_stations_hours(coast):
    network, west = tidemend.open_network(coast), tidemend.open_station(coast, "west")
    assert network["observed"].dims == ("station", "time")
    assert (network["station"].values.tolist(), network["datum"].values[0]) == (["east", "west"], "CD")
    assert all(variable.chunks for variable in network.data_vars.values())
    for name in west:
        np.testing.assert_array_equal(network[name].sel(station="west", time=west["time"]), west[name])
    assert set(network["flag"].sel(station="west", time="2018-01").values) == {9}
    assert tidemend.open_network(coast, ["west"]).sizes == {"station": 1, "time": west.sizes["time"]}
    with pytest.raises(tidemend.TidemendError, match="no published north"):
        tidemend.open_network(coast, ["north"])


def test_a_file_of_several_stations_holds_what_each_gives_alone(coast, tmp_path):
    export(coast, "--all", "-o", tmp_path / "all.nc")
    export(coast, "west", "east", "-o", tmp_path / "all.parquet")
    both = xr.load_dataset(tmp_path / "all.nc").swap_dims(station="station_id")
    rows, text = pd.read_parquet(tmp_path / "all.parquet"), export(coast, "--all")
    for station in ("east", "west"):
        alone = table(export(coast, station))
        in_file = both.sel(station_id=station, time=pd.to_datetime(alone["time"]).dt.tz_localize(None).to_numpy())
        for other in (in_file, rows[rows["station"] == station], table(text).query("station == @station")):
            np.testing.assert_allclose(other["level"], alone["level"])
            np.testing.assert_array_equal(other["flag"], alone["flag"])
    assert (both.attrs["featureType"], both["station_id"].attrs["cf_role"]) == ("timeSeries", "timeseries_id")
    assert set(both["flag"].sel(station_id="west", time="2018-01").values) == {9}
    assert both["station_datum"].values[0] == rows.attrs["east datum"] == "CD"
    assert "# east title: '=East" in text


def test_files_of_several_stations_pass_the_cf_checker(coast, tmp_path):
    paths = [tmp_path / f"{product}.nc" for product in ("hourly", "readings", "monthly", "high-low", "datums", "trend")]
    for path in paths:
        export(coast, "--all", "--product", path.stem, "--timezone", "Europe/Rome", "--units", "ft", "-o", path)
    checker = Path(sys.executable).with_name("compliance-checker")
    done = subprocess.run([checker, "--test=cf:1.8", *paths], capture_output=True, text=True)
    assert done.returncode == 0, done.stdout + done.stderr
    assert set(xr.load_dataset(paths[0])["utc_offset"].isel(station=0).dropna("time").values) == {1, 2}
    turns = xr.load_dataset(paths[3])
    assert (turns["station_index"] == 1).sum() == len(table(export(coast, "west", "--product", "high-low")))


def test_all_leaves_out_a_station_that_lacks_the_datum_and_says_so(coast):
    text = export(coast, "--all", "--datum", "MLLW", "--product", "daily")
    assert set(table(text)["station"]) == {"east"}
    assert "# left_out: west (MLLW is withheld: only 20 days" in text
    assert "west: MLLW is withheld" in refusal("export", "east", "west", "--datum", "MLLW", "--store", coast)
    assert "every station is left out" in refusal("export", "--all", "--end", "2001-01-01", "--store", coast)


@pytest.mark.parametrize(
    ("arguments", "message"),
    [
        ("", "or else give --all"),
        ("east --all", "or else give --all"),
        ("--all --product gesla", "one station at a time"),
        ("east west --datum LD=1", "one station at a time"),
        ("east --datum NAVD88", "is no datum"),
        ("east --product psmsl --units ft", "is in mm"),
        ("east --timezone Mars", "no time zone"),
    ],
)
def test_what_cannot_be_exported_is_refused(coast, arguments, message):
    assert message in refusal("export", *arguments.split(), "--store", coast)


def test_readings_come_with_their_verdicts_on_the_stations_datum_and_clock(coast):
    rows = table(export(coast, "west", "--product", "readings"))
    radar, other = (rows[rows["source"] == number].set_index("time") for number in (1, 2))
    assert radar.index.tolist() == other.index.tolist()
    assert (radar["level"] - other["level"]).round(6).value_counts().to_dict() == {0: len(radar) - 1, 3: 1}
    assert np.flatnonzero(radar["flag"] == 4).tolist() == [101]
    assert (set(other["added"]), set(other["added_seconds"])) == ({-0.75}, {600})


def test_local_time_keeps_summer_time_and_months_stay_whole(coast):
    in_rome = ("east", "--timezone", "Europe/Rome")
    day = table(export(coast, *in_rome, "--start", "2018-03-25", "--end", "2018-03-26"))
    assert (len(day), *day["time"][1:3]) == (23, "2018-03-25T01:00:00+01:00", "2018-03-25T03:00:00+02:00")
    in_utc = table(export(coast, "east", "--start", "2018-03-24T23:00", "--end", "2018-03-25T22:00"))
    assert day["level"].tolist() == in_utc["level"].tolist()
    months = export(coast, "east", "--timezone", "-05:00", "--product", "monthly", "--start", "2018-02-01")
    assert table(months)["time"][0] == "2018-02-01T00:00:00Z"


def test_a_tide_table_on_a_chosen_datum_in_feet(coast, tmp_path):
    span = ("predict", "east", "--store", coast, "--start", "2031-01-01")
    mllw = table(export(coast, "east", "--product", "datums")).set_index("datum")["mean"]["MLLW"]
    text = command(*span, "--datum", "mllw", "--units", "ft")
    np.testing.assert_allclose(table(text)["level"] * FOOT + mllw, table(command(*span))["level"], atol=1e-3)
    assert "# datum: MLLW" in text
    in_python = tidemend.predict(tidemend.open_station(coast, "east"), "2031-01-01", datum="MLLW", units="ft")
    assert in_python["level"].tolist() == table(text)["level"].tolist()
    command(*span, "--datum", "LD=0.5", "--units", "cm", "-o", tmp_path / "table.html")
    assert "Centimetres above LD" in (tmp_path / "table.html").read_text()


def test_a_daily_mean_is_not_called_a_days_mean_and_gesla_has_no_nan(coast, tmp_path):
    export(coast, "east", "--product", "daily", "-o", tmp_path / "daily.nc")
    daily = xr.load_dataset(tmp_path / "daily.nc")
    assert (daily["mean"].attrs["cell_methods"], daily["station_id"].item()) == ("time: point", "east")
    assert "# LONGITUDE Unspecified" in export(coast, "west", "--product", "gesla")
