"""What users take from a store: exports, tide tables, forecasts and reports."""

import re
import subprocess
import sys
from collections import Counter
from pathlib import Path
from typing import get_args

import numpy as np
import pandas as pd
import pytest
import xarray as xr
from support import NO_FILL, START, cli, command, night, refusal, station_entry, table, write_catalog

import tidemend
from tidemend import synthetic
from tidemend.exports.csv_files import as_text
from tidemend.exports.products import Product
from tidemend.records.hours import to_hours
from tidemend.tides.fit import Tide


def export(store, *options):
    return command("export", "port", "--store", store, *options)


def test_a_fill_never_passes_for_a_measurement(store):
    station = tidemend.open_station(store, "port")
    made = station["observed"].isnull()
    assert station["filled"].notnull().all()
    assert ((station["flag"] == 8) == made).all()
    assert (station["lower"].notnull() == made).all()
    assert np.flatnonzero(made & station["raw"].notnull()).tolist() == [50]


def test_hourly_exports_carry_their_marks_and_their_origin(store):
    text = export(store, "--start", "2018-01-01T06:00", "--end", "2018-01-01T11:00")
    rows = table(text)
    assert " ".join(rows) == "time level flag fill_method lower upper lstm_weight validated tide residual"
    np.testing.assert_allclose(rows["tide"] + rows["residual"], rows["level"], atol=2e-4)
    np.testing.assert_array_equal(rows[["lstm_weight", "validated"]][:2], [[np.nan, np.nan], [0, 1]])
    assert rows["fill_method"].tolist() == ["none", *["interpolation"] * 3, "none"]
    for line in ("version: 1", "datum: chart datum", "time_zone: UTC", "credit: synthetic"):
        assert f"# {line}" in text
    observed = table(export(store, "--observed-only"))
    assert (observed["level"].isna() == observed["flag"].isin([4, 9])).all()
    assert observed["upper"].isna().all()


def test_psmsl_means_count_missing_days(store):
    months = table(export(store, "--product", "psmsl")).set_index("month")
    assert months.loc[10].tolist() == [2018, -99999, 31, months.loc[1, "annual_mean_mm"]]
    assert 10 <= months.loc[3, "missing_days"] <= 15
    assert abs(months.loc[3, "mean_mm"] - 1600) < 200
    assert table(export(store, "--product", "daily", "--observed-only"))["reconstructed_share"].max() == 0


def test_netcdf_passes_the_cf_checker(store, tmp_path):
    paths = [tmp_path / f"{product}.nc" for product in get_args(Product) if product != "gesla"]
    for path in paths:
        export(store, "--product", path.stem, "-o", path)
    checker = Path(sys.executable).with_name("compliance-checker")
    done = subprocess.run([checker, "--test=cf:1.8", *paths], capture_output=True, text=True)
    assert done.returncode == 0, done.stdout + done.stderr
    assert xr.load_dataset(tmp_path / "constituents.nc")["amplitude"][0] == pytest.approx(0.72, abs=0.002)
    monthly = xr.load_dataset(tmp_path / "monthly.nc")
    assert monthly["mean"].attrs["cell_methods"] == "time: mean"
    assert monthly["time_bounds"][1].dt.strftime("%m-%d").values.tolist() == ["02-01", "03-01"]


def test_a_span_may_start_or_end_in_1970(store):
    assert "holds nothing" in refusal("export", "port", "--store", store, "--end", "1970-01-01")


def test_there_is_one_tide_whatever_fills_the_gaps(store):
    station = tidemend.open_station(store, "port")
    hourly = table(
        command("predict", "port", "--store", store, "--start", "2018-01-01", "--end", "2019-01-01", "--hourly")
    )
    np.testing.assert_allclose(hourly["level"], station["tide"], atol=6e-4)
    unfilled = tidemend.analyse(station["raw"], latitude=4)["hourly"]
    np.testing.assert_array_equal(unfilled["tide"], station["tide"])

    text = export(store, "--product", "constituents")
    rows, mean = table(text), float(re.search(r"# mean_level: (.*)", text)[1])
    coefficients = (rows["amplitude"] * np.exp(-1j * np.radians(rows["phase"]))).to_numpy()
    rebuilt = Tide(4, mean, tuple(rows["constituent"]), coefficients).predict(to_hours(station["time"]))
    np.testing.assert_allclose(rebuilt, station["tide"], atol=2e-4)
    assert "Greenwich lags" in text


def test_between_hourly_observations_a_level_is_reconstructed(store):
    rows = table(export(store, "--step", "30min", "--start", "2018-01-01T05:00", "--end", "2018-01-01T08:00"))
    assert rows["flag"].tolist() == [1, 8, 1, 8, 8, 8]
    assert (rows["lower"].notna() == (rows["flag"] == 8)).all()
    assert abs(rows["residual"][1] - rows["residual"][[0, 2]].mean()) < 2e-4
    pd.testing.assert_frame_equal(table(export(store, "--step", "1h")), table(export(store)), atol=1.1e-4)
    assert (
        table(export(store, "--step", "20min", "--observed-only"))["level"].count()
        == (table(export(store))["flag"] == 1).sum()
    )
    assert "is no step" in refusal("export", "port", "--store", store, "--step", "10")
    assert "goes with the series" in refusal("export", "port", "--store", store, "--step", "5min", "--product", "daily")


def test_dense_readings_come_back_as_observed_and_give_the_high_waters(tmp_path):
    minutes = START + np.arange(40 * 144) / 6
    level = (synthetic.tide().predict(minutes) + 0.02 * np.sin(4 * np.pi * minutes + 1)).round(3)
    rejected = {"kind": "reject", "start": "2018-01-02T00:05", "end": "2018-01-02T03:00"}
    corrections = [{"kind": "offset", "add": 1}, rejected]
    entry = station_entry(tmp_path / "port.csv", minutes, level, fill=NO_FILL, corrections=corrections)
    write_catalog(tmp_path, stations={"port": entry})
    night(tmp_path)
    rows = table(export(tmp_path / "store", "--step", "10min"))
    is_observed = rows["flag"] == 1
    np.testing.assert_allclose(rows["level"][is_observed], 1 + level[: len(rows)][is_observed], atol=1e-6)
    assert not is_observed[145:162].any()
    assert is_observed.mean() > 0.99
    assert table(export(tmp_path / "store", "--product", "high-low"))["level"].max() == pytest.approx(1 + level.max())


def test_no_fill_is_marked_for_use_in_gesla(store):
    lines = export(store, "--product", "gesla").splitlines()
    assert [line.startswith("#") for line in lines[40:42]] == [True, False]
    marks = Counter(tuple(line.split()[3:]) for line in lines[41:])
    assert marks == {("1", "1"): 8760 - 1142, ("2", "0"): 1142}


def test_a_product_that_is_withheld_says_why(store):
    for product in ("trend", "extremes"):
        assert re.search("# withheld: .*too short", export(store, "--product", product))


def test_a_tide_table_states_its_error_and_prints_a_month_to_a_page(store, tmp_path, page):
    arguments = ("predict", "port", "--store", store, "--start", "2031-01-01", "--end", "2031-03-01")
    assert re.search(r"# expected_error: 0\.\d\d m", command(*arguments))
    assert len(table(command(*arguments, "--step", "10min"))) == 59 * 144
    command(*arguments, "-o", tmp_path / "tides.html")
    page.goto((tmp_path / "tides.html").as_uri())
    assert page.locator("tbody tr").count() == 59
    assert page.locator("td.high").count() == 2 * (table(command(*arguments))["tide"] == "high").sum()
    assert page.pdf(format="A4").count(b"/Type /Page\n") == 2


@pytest.mark.parametrize("text", ["=1+1", "Port,=cmd()", "a;@SUM(A1)", "a\n=1", 'x,"=1"'])
def test_names_stay_text_in_a_spreadsheet(text):
    assert not re.search(r'(^|[,;\n])[ "]*[=@]', as_text(text))


def test_predict_gives_the_tide_in_the_zone_asked_for(store):
    arguments = ("predict", "port", "--store", store, "--start", "2031-03-30", "--end", "2031-03-31")
    arguments += ("--timezone", "Europe/Rome")
    hourly, turns = table(command(*arguments, "--hourly")), table(command(*arguments))
    assert len(hourly) == 23
    assert hourly["time"][[0, 2]].tolist() == ["2031-03-30T00:00+01:00", "2031-03-30T03:00+02:00"]
    for rows in (hourly, turns):
        truth = synthetic.tide().predict(to_hours(pd.to_datetime(rows["time"], utc=True).dt.tz_localize(None)))
        np.testing.assert_allclose(rows["level"], truth, atol=0.08)
    assert ((turns["level"] > 1.6) == (turns["tide"] == "high")).all()


def test_inspect_prints_rows_or_an_entry_or_a_clear_error(released):
    path = released / "near.csv"
    rows = table(command("inspect", path, "--units", "m", "--timezone", "+01:00", "--rows"))
    assert (rows.columns.tolist(), rows["time"][0]) == (["time", "level"], "2017-12-31T23:00:00Z")
    assert "timezone: '+10:00'" in command("inspect", path, "--units", "m", "--timezone", "+10:00")
    pd.read_csv(released / "sea.csv").eval("time = time / 10").to_csv(released / "tank.csv", index=False)
    assert "wave_runs:" in command("inspect", released / "tank.csv", "--units", "m")
    refused = cli("inspect", path)
    assert (refused.returncode, refused.stderr.count("\n")) == (1, 1)


def test_forecast_writes_csv(released):
    rows = table(command("forecast", "sea", released / "sea.csv", "--store", released / "store"))
    assert rows.groupby("probe")["lead"].max().to_dict() == {"p3": 12, "p4": 12}
    assert rows["trusted"].iloc[0]
