"""Trends, extremes and datums of a chosen epoch."""

import json
import re
from typing import get_args

import numpy as np
import pandas as pd
import pytest
from scipy.signal import lfilter
from support import as_series, command, night, station_entry, table, write_catalog

import tidemend
from tidemend import synthetic
from tidemend.catalog.extremes import Extremes
from tidemend.exports.products import Product
from tidemend.products.extremes import HIGH, Observations, return_levels
from tidemend.products.peaks import whole_years, years_of
from tidemend.products.trend import Trend, sea_level_trend
from tidemend.records.hours import hour_of, to_hours

MONTHS = pd.date_range("1980", periods=480, freq="MS")


def test_the_trends_interval_holds_under_autocorrelation_seasons_and_gaps():
    rng, held = np.random.default_rng(0), []
    for _ in range(150):
        level = (
            0.003 * np.arange(480) / 12 + 0.2 * np.sin(MONTHS.month) + lfilter([0.03], [1, -0.6], rng.normal(size=480))
        )
        trend = sea_level_trend(pd.Series(level, MONTHS).mask((MONTHS.year < 1990) & (MONTHS.month < 4)))
        held.append(abs(trend.rate - 0.003) < trend.margin)
    assert 0.9 < np.mean(held) < 0.99
    assert "span 9.2 years, and must span 10" in sea_level_trend(pd.Series(level, MONTHS)[:110]).withheld
    assert "needs 80 monthly means, and has 48" in sea_level_trend(pd.Series(level, MONTHS)[::10]).withheld


HOURS = np.arange(int(hour_of("2005-01-01")), int(hour_of("2017-01-01")))
RISE = 0.01 * (HOURS - HOURS[-1]) / 8766
TRUTH = as_series(HOURS, (synthetic.sea_level(HOURS) + RISE).round(3))
LEVEL = TRUTH.drop(TRUTH["2010-09-01":"2010-10-31"].index).drop(TRUTH["2012-02-01":"2012-09-30"].index)


@pytest.fixture(scope="module")
def store(tmp_path_factory):
    folder = tmp_path_factory.mktemp("long_term")
    level = LEVEL.reindex(TRUTH.index).to_numpy()
    entry = station_entry(folder / "port.csv", HOURS, level, fill={"method": "none"}, datum_epoch=[2005, 2007])
    entry["extremes"] = {"known_peaks": [{"time": "1990-02-01", "level": 3.2, "note": "=<b>mark</b> #1"}]}
    write_catalog(folder, stations={"port": entry})
    night(folder, draws=True)
    return folder / "store"


def export(store, product, *options):
    return table(command("export", "port", "--store", store, "--product", product, *options))


def test_the_trend_the_annual_means_and_the_mean_levels_of_table_and_epoch(store):
    [trend] = export(store, "trend").itertuples()
    assert trend.lower < 10 < trend.upper < 16
    annual = export(store, "annual").set_index("year")["mean"]
    assert annual.index[annual.isna()].tolist() == [2010, 2012]
    assert annual[2008] == pytest.approx(TRUTH["2008"].mean(), abs=0.001)
    assert export(store, "psmsl").query("year == 2008")["annual_mean_mm"].unique() == pytest.approx(
        annual[2008] * 1000, abs=1
    )
    assert export(store, "datums").set_index("datum")["mean"]["MSL"] == pytest.approx(TRUTH[:"2007"].mean(), abs=0.002)
    predicted = tidemend.predict(tidemend.open_station(store, "port"), "2017-01-01", "2018-01-01", step="1h")
    assert predicted["level"].mean() == pytest.approx(TRUTH["2014":].mean(), abs=0.003)
    assert "from 2014-01-01 to 2016-12-31" in predicted.attrs["mean_level"].replace("2013-12-31", "2014-01-01")


def test_extremes_are_of_observations_and_say_where_a_gap_may_hide_one(store):
    years = export(store, "maxima").set_index("year").drop(1990)
    assert years["annual_maximum"].tolist() == LEVEL.groupby(LEVEL.index.year).max().tolist()
    assert years.index[years["may_lie_in_gap"]].tolist() == [2010, 2012]
    assert years.index[years["adjusted_maximum"].isna()].tolist() == [2012]
    assert (years["adjusted_maximum"] - years["annual_maximum"])[2005] == pytest.approx(0.11, abs=0.05)
    levels = export(store, "extremes").set_index("return_period")
    assert levels["level"][2] == pytest.approx(years["adjusted_maximum"].median(), abs=0.03)
    turns = export(store, "high-low").query("tide == 'high'")
    assert abs(turns["skew_surge"][:2000].mean() - turns["skew_surge"][-2000:].mean()) < 0.02


def test_the_report_and_the_exports_name_the_model_the_years_and_the_known_peak(store):
    text = command("export", "port", "--store", store, "--product", "extremes")
    page = (store / "reports" / "stations" / "port.html").read_text()
    for words in ("generalized extreme value", "1990, 2005 to 2011, 2013 to 2016"):
        assert words in text
        assert words in page
    assert "# years_left_out: 2012" in text
    assert "known from the catalog: =&lt;b&gt;mark" in page
    assert export(store, "peaks").query("is_known")["note"].tolist() == ["'=<b>mark</b> no. 1"]
    [rate], low = export(store, "trend")["rate"], export(store, "low-extremes")
    np.testing.assert_allclose(low["level_2050"] - low["level"], rate / 1000 * (2050 - 2016), atol=2e-4)
    assert low["level"].is_monotonic_decreasing


@pytest.mark.parametrize("product", [name for name in get_args(Product) if name not in ("gesla", "psmsl")])
def test_levels_move_with_the_datum_and_differences_only_with_the_units(store, product):
    span = ("--end", "2005-02-01") if product in ("hourly", "readings", "daily", "high-low") else ()
    plain = export(store, product, *span).select_dtypes(float)
    moved = export(store, product, *span, "--datum", "LD=1", "--units", "cm")
    assert len(plain)
    for name, values in plain.items():
        if product == "trend":
            expected = values / (1 if name == "autocorrelation" else 10)
        elif re.search("residual|surge|amplitude|added", name):
            expected = 100 * values
        else:
            expected = values if re.search("share|phase|frequency", name) else 100 * (values - 1)
        np.testing.assert_allclose(moved[name], expected, atol=2e-4, err_msg=name)


def test_hat_and_lat_are_the_extremes_of_the_tide_table():
    products = tidemend.analyse(TRUTH["2013":], latitude=4)
    turns = tidemend.predict(products, "1998-01-01", "2017-01-01")["level"]
    extremes = products["datums"]["mean"].sel(datum=["HAT", "LAT"])
    assert extremes.values.tolist() == pytest.approx([turns.max(), turns.min()], abs=1e-3)


def test_an_open_step_withholds_them_all_with_its_reason():
    stepped = TRUTH[:"2006"] + 0.6 * (TRUTH[:"2006"].index >= "2006-06-01")
    products = tidemend.analyse(stepped, latitude=4, datum_epoch=(2005, 2005))
    reason = "a finding of kind step is open"
    assert [products[name].attrs["withheld"] for name in ("annual", "trend", "extremes", "high_low")] == [reason] * 4
    assert set(products["datums"]["withheld"].values) == {reason}
    assert not products["annual"]["mean"].count() + products["extremes"]["annual_maximum"].count()
    assert reason in tidemend.predict(products).attrs["mean_level"]
    [step] = json.loads(products["hourly"].attrs["findings"])
    assert tidemend.analyse(stepped, latitude=4, corrections=[step["correction"]])["annual"]["mean"].count() == 2


@pytest.mark.slow
def test_providence_agrees_with_noaa(shared):
    level = pd.read_csv(shared / "providence" / "hourly.csv.gz", index_col="time", parse_dates=True)["level_mm"] / 1000
    datums = tidemend.analyse(level["1983":"2001"], latitude=41.807, datum_epoch=(1983, 2001))["datums"]["mean"]
    theirs = json.loads((shared / "providence" / "noaa_datums.json").read_text())["datums"]
    for name, tolerance in {"MHHW": 0.02, "MHW": 0.02, "MSL": 0.02, "MLW": 0.02, "MLLW": 0.02, "HAT": 0.05}.items():
        assert float(datums.sel(datum=name)) == pytest.approx(theirs[name] - theirs["MLLW"], abs=tolerance)
    monthly = pd.read_csv(shared / "providence" / "noaa_monthly.csv", skipinitialspace=True).query("Year < 2021")
    trend = sea_level_trend(
        monthly["MSL"].set_axis(pd.to_datetime(monthly[["Year", "Month"]].assign(Day=1))).asfreq("MS")
    )
    assert (trend.rate, trend.margin) == pytest.approx((0.0024, 0.00023), abs=0.00003)


def test_providence_with_the_hurricane_that_its_file_lacks_agrees_with_pyextremes(shared):
    """The checks of 82 years would take a minute, and they reject none of these maxima."""
    from pyextremes import EVA

    level = pd.read_csv(shared / "providence" / "hourly.csv.gz", index_col="time", parse_dates=True)["level_mm"] / 1000
    readings, hours = level.dropna().set_axis(to_hours(level.dropna().index)), whole_years(to_hours(level.index))
    hourly = pd.DataFrame({"year": years_of(hours), "observed": readings.reindex(hours).to_numpy(), "expected": 0.0})
    observations = Observations(readings, readings, hourly.assign(lower=np.nan, upper=np.nan))
    settings = Extremes(known_peaks=[{"time": "1938-09-21", "level": 5.34}])
    ours = return_levels(observations, HIGH, settings, Trend(0.00239, 0.00024), "").table["level"][100]

    by_year = level.groupby(level.index.year)
    maxima = pd.concat([pd.Series({1938: 5.34}), by_year.max()[by_year.count() > 0.75 * 8766]])
    maxima = (maxima + 0.00239 * (2020 - maxima.index)).set_axis(pd.to_datetime(maxima.index.astype(str)))
    theirs = EVA.from_extremes(maxima, method="BM", block_size="365.2425D")
    theirs.fit_model(distribution="genextreme")
    assert ours == pytest.approx(theirs.get_return_value(100)[0], abs=0.01)
    assert round(ours, 1) == 4.2


@pytest.mark.slow
def test_canaverals_maxima_hold_irma_before_anyone_decides(shared):
    path = shared.parent / "bench" / "readings" / "records" / "canaveral.csv.gz"
    level = pd.read_csv(path, index_col="time", parse_dates=True)["level_mm"] / 1000
    extremes = tidemend.analyse(level["2007":], latitude=28.4)["extremes"]
    assert extremes["annual_maximum"].sel(year=2017) == level.max()
    assert extremes["level"].sel(return_period=25) > level["2007":"2016"].max()
