"""The demo, and what users take from its store."""

import io
import re
import subprocess
import sys
from pathlib import Path

import numpy as np
import pandas as pd
import pytest
import xarray as xr
from support import cli, record, station_entry, write_catalog

import tidemend
from tidemend import synthetic
from tidemend.export import Selection, as_text, select, to_csv, to_netcdf
from tidemend.series import to_hours


def table(text):
    return pd.read_csv(io.StringIO(text), comment="#")


def exported(demo, product, **options):
    return select(demo.store / "stations" / "demo.zarr", Selection(product, **options))


def test_the_demo_takes_every_route_and_prints_true_errors_without_logs(demo):
    errors = dict(re.findall(r"(interpolation|scenario_\d) +\d+ +(\d+)", demo.output))
    assert errors.keys() == {"interpolation", "scenario_1", "scenario_2", "scenario_3"}
    assert max(map(int, errors.values())) < 120
    assert "synthetic" in demo.output
    assert demo.errors == ""


def test_a_fill_never_passes_for_a_measurement(demo):
    station = tidemend.open_station(demo.store, "demo")
    made = station["observed"].isnull()
    assert station["filled"].notnull().all()
    assert ((station["flag"] == 8) == made).all()
    assert (station["lower"].notnull() == made).all()
    assert int((made & station["raw"].notnull()).sum()) >= 10  # the spikes


def test_hourly_exports_carry_their_marks_and_their_origin(demo):
    text = cli(
        "export", "demo", "--store", demo.store, "--start", "2021-03-04T06:00", "--end", "2021-03-04T11:00"
    ).stdout
    rows = table(text)
    assert rows.columns.tolist() == ["time", "level", "flag", "fill_method", "lower", "upper"]
    assert rows["fill_method"].tolist() == ["none", *["interpolation"] * 3, "none"]
    assert all(
        f"# {line}" in text for line in ("version: 1", "datum: chart datum", "time_zone: UTC", "credit: synthetic")
    )
    observed = table(to_csv(exported(demo, "hourly", observed_only=True), "hourly"))
    assert (observed["level"].isna() == observed["flag"].isin([4, 9])).all()
    assert observed["upper"].isna().all()


def test_psmsl_means_count_missing_days(demo):
    months = table(to_csv(exported(demo, "psmsl"), "psmsl")).set_index(["year", "month"])
    assert months.loc[(2023, 10)].tolist() == [-99999, 31]
    assert 10 <= months.loc[(2023, 3), "missing_days"] <= 15
    assert abs(months.loc[(2023, 3), "mean_mm"] - 1600) < 200
    assert (exported(demo, "daily", observed_only=True)["reconstructed_share"].fillna(0) == 0).all()


def test_netcdf_passes_the_cf_checker(demo, tmp_path):
    paths = [tmp_path / f"{product}.nc" for product in ("hourly", "daily", "monthly", "psmsl", "constituents")]
    for path in paths:
        to_netcdf(exported(demo, path.stem), path)
    checker = Path(sys.executable).with_name("compliance-checker")
    done = subprocess.run([checker, "--test=cf:1.8", *paths], capture_output=True, text=True)
    assert done.returncode == 0, done.stdout + done.stderr
    assert xr.load_dataset(paths[-1])["amplitude"][0] == pytest.approx(0.72, abs=0.002)


@pytest.mark.parametrize("text", ["=1+1", "Port,=cmd()", "a;@SUM(A1)", "a\n=1", 'x,"=1"'])
def test_names_stay_text_in_a_spreadsheet(text):
    assert not re.search(r'(^|[,;\n])[ "]*[=@]', as_text(text))


def test_predict_gives_the_tide_in_the_zone_asked_for(demo):
    arguments = (
        "predict",
        "demo",
        "--store",
        demo.store,
        "--start",
        "2031-03-30",
        "--end",
        "2031-03-31",
        "--timezone",
        "Europe/Rome",
    )
    hourly, turns = table(cli(*arguments, "--hourly").stdout), table(cli(*arguments).stdout)
    assert (len(hourly), hourly["time"][0], hourly["time"][2]) == (
        23,
        "2031-03-30T00:00+01:00",
        "2031-03-30T03:00+02:00",
    )
    for rows in (hourly, turns):
        truth = synthetic.tide().predict(to_hours(pd.to_datetime(rows["time"], utc=True).dt.tz_localize(None)))
        np.testing.assert_allclose(rows["level"], truth, atol=0.06)
    assert ((turns["level"] > 1.6) == (turns["tide"] == "high")).all()


def test_inspect_prints_rows_or_an_entry_or_a_clear_error(demo):
    path = demo.folder / "float.csv"
    rows = table(cli("inspect", path, "--timezone", "+01:00", "--rows").stdout)
    assert (rows.columns.tolist(), rows["time"][0]) == (["time", "level"], "2021-01-01T00:00:00Z")
    assert "timezone: '+10:00'" in cli("inspect", path, "--timezone", "+10:00").stdout
    refusal = cli("inspect", path)
    assert (refusal.returncode, refusal.stderr.count("\n")) == (1, 1)
    assert "wave_runs:" in cli("inspect", demo.folder / "sea.csv", "--units", "m").stdout


def test_forecast_writes_csv(demo):
    rows = table(cli("forecast", "demo_sea", demo.folder / "sea.csv", "--store", demo.store).stdout)
    assert rows.groupby("probe")["lead"].max().to_dict() == {"p5": 30, "p6": 30}
    assert rows["trusted"].iloc[0]


def test_the_reports_work_offline_in_a_browser(demo, page):
    problems = []
    page.on("pageerror", problems.append)
    page.on("request", lambda request: request.url.startswith(("file:", "data:")) or problems.append(request.url))
    for name in ("Demo sea", "Demo harbour"):
        page.goto((demo.store / "reports" / "index.html").as_uri())
        page.get_by_role("link", name=name).click()
        page.wait_for_load_state()
        assert page.evaluate(
            "document.images.length > 5 && [...document.images].every(image => image.naturalWidth > 0)"
        )
    assert "gaps are filled" in page.inner_text("#verdict")
    series = page.locator("#series")
    assert series.get_attribute("data-span") == "2021-01-01 00:00 to 2024-12-31 23:00"
    page.get_by_role("link", name="2021-06-10 02:00").first.click()
    assert series.get_attribute("data-span") == "2021-06-09 02:00 to 2021-06-13 02:00"
    series.hover()
    assert "reconstructed, ±" in page.inner_text("#readout")
    assert page.pdf().startswith(b"%PDF")
    assert not problems


def test_names_from_files_stay_text_in_the_report(run, tmp_path, page):
    hours, level = record(200)
    attack = "</script><img src=x onerror=document.title='ran'>"
    level = level + 0.4 * (hours >= hours[3000])
    notes = [{"kind": "reject", "end": "2018-01-02", "note": attack}]
    entry = station_entry(
        tmp_path / "<b>.csv", hours, level, name=attack, datum=attack, corrections=notes, fill={"method": "none"}
    )
    write_catalog(tmp_path, stations={"port": entry})
    assert run()["port"].result == "published"
    page.goto((tmp_path / "store" / "reports" / "stations" / "port.html").as_uri())
    assert page.inner_text("h1") == attack
    assert page.locator("img[src=x]").count() == 0
    assert "Step in the level" in page.inner_text("#verdict")
    assert "kind: offset" in page.inner_text("#finding-1 pre")
