"""What users take from a store: exports, tide tables, forecasts and reports."""

import re
import subprocess
import sys
from pathlib import Path

import numpy as np
import pandas as pd
import pytest
import xarray as xr
from support import NO_FILL, cli, command, night, record, station_entry, table, with_gaps, write_catalog

import tidemend
from tidemend import synthetic
from tidemend.exports.csv_files import as_text
from tidemend.records.hours import to_hours
from tidemend.report.pages import write_index, write_report
from tidemend.store.versions import Entry


@pytest.fixture(scope="module")
def store(tmp_path_factory):
    """The year 2018, with a spike, and gaps of 3 hours, 2 days in January, 10 days in March, and all of October."""
    folder = tmp_path_factory.mktemp("outputs")
    hours, level = record(365)
    level = with_gaps(level + 2 * (hours == hours[50]), (7, 3), (218, 48), (1750, 240), (6500, 850))
    entry = station_entry(folder / "port.csv", hours, level, name="Port", datum="chart datum")
    entry["sources"][0]["credit"] = "synthetic"
    write_catalog(folder, stations={"port": entry})
    night(folder)
    return folder / "store"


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
    assert rows.columns.tolist() == [
        "time",
        "level",
        "flag",
        "fill_method",
        "lower",
        "upper",
        "lstm_weight",
        "validated",
    ]
    np.testing.assert_array_equal(rows[["lstm_weight", "validated"]][:2], [[np.nan, np.nan], [0, 1]])
    assert rows["fill_method"].tolist() == ["none", *["interpolation"] * 3, "none"]
    for line in ("version: 1", "datum: chart datum", "time_zone: UTC", "credit: synthetic"):
        assert f"# {line}" in text
    observed = table(export(store, "--observed-only"))
    assert (observed["level"].isna() == observed["flag"].isin([4, 9])).all()
    assert observed["upper"].isna().all()


def test_psmsl_means_count_missing_days(store):
    months = table(export(store, "--product", "psmsl")).set_index("month")
    assert months.loc[10].tolist() == [2018, -99999, 31]
    assert 10 <= months.loc[3, "missing_days"] <= 15
    assert abs(months.loc[3, "mean_mm"] - 1600) < 200
    assert table(export(store, "--product", "daily", "--observed-only"))["reconstructed_share"].max() == 0


def test_netcdf_passes_the_cf_checker(store, tmp_path):
    paths = [tmp_path / f"{product}.nc" for product in ("hourly", "daily", "monthly", "psmsl", "constituents")]
    for path in paths:
        export(store, "--product", path.stem, "-o", path)
    checker = Path(sys.executable).with_name("compliance-checker")
    done = subprocess.run([checker, "--test=cf:1.8", *paths], capture_output=True, text=True)
    assert done.returncode == 0, done.stdout + done.stderr
    assert xr.load_dataset(paths[-1])["amplitude"][0] == pytest.approx(0.72, abs=0.002)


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
    refusal = cli("inspect", path)
    assert (refusal.returncode, refusal.stderr.count("\n")) == (1, 1)


def test_forecast_writes_csv(released):
    rows = table(command("forecast", "sea", released / "sea.csv", "--store", released / "store"))
    assert rows.groupby("probe")["lead"].max().to_dict() == {"p3": 12, "p4": 12}
    assert rows["trusted"].iloc[0]


def open_report(page, entry, name):
    """Draw it, and reach it from the network's page with no request to anywhere and every image shown."""
    write_report(entry)
    write_index(entry.store)
    problems = []
    page.on("pageerror", problems.append)
    page.on("request", lambda request: request.url.startswith(("file:", "data:")) or problems.append(request.url))
    page.goto((entry.store / "reports" / "index.html").as_uri())
    page.get_by_role("link", name=name, exact=True).click()
    page.wait_for_load_state()
    assert page.evaluate("document.images.length > 3 && [...document.images].every(image => image.naturalWidth > 0)")
    return problems


def test_a_stations_report_works_offline_in_a_browser(store, page):
    problems = open_report(page, Entry(store, "stations", "port"), "Port")
    assert "gaps are filled" in page.inner_text("#verdict")
    assert "The LSTMs add nothing here" in page.inner_text("#verdict")
    assert "air pressure and wind, or a river's discharge would let it" in page.inner_text("body")
    series = page.locator("#series")
    assert series.get_attribute("data-span") == "2018-01-01 00:00 to 2018-12-31 23:00"
    page.get_by_role("link", name="2018-01-10 02:00").first.click()
    assert series.get_attribute("data-span") == "2018-01-09 02:00 to 2018-01-13 02:00"
    series.hover()
    assert "reconstructed, ±" in page.inner_text("#readout")
    assert page.pdf().startswith(b"%PDF")
    assert not problems


def test_a_wave_report_gives_each_model_its_own_figures(released, page):
    entry = Entry(released / "store", "waves", "sea")
    assert not open_report(page, entry, "sea")
    rows = [row.split("\t")[:2] for row in page.locator("table").first.locator("tr").all_inner_texts()[1:]]
    errors = entry.open("study")["validation_mae"].to_series()
    assert [[name, text.strip()] for name, text in rows] == [[name, f"{mae:.3f}"] for name, mae in errors.items()]
    assert list(errors.index) == ["gaussian", "TiDE", "LSTM"]


def test_names_from_files_stay_text_in_the_report(tmp_path, page):
    hours, level = record(200)
    markup = "</script><img src=x onerror=document.title='ran'>"
    level = level + 0.4 * (hours >= hours[3000])
    notes = [{"kind": "reject", "end": "2018-01-02", "note": markup}]
    entry = station_entry(
        tmp_path / "<b>.csv", hours, level, name=markup, datum=markup, corrections=notes, fill=NO_FILL
    )
    write_catalog(tmp_path, stations={"port": entry})
    night(tmp_path)
    assert not open_report(page, Entry(tmp_path / "store", "stations", "port"), markup)
    assert page.inner_text("h1") == markup
    assert page.locator("img[src=x]").count() == 0
    assert "Step in the level" in page.inner_text("#verdict")
    assert "kind: offset" in page.inner_text("#finding-1 pre")
