"""Trends, extremes and datums of a chosen epoch."""

import json

import numpy as np
import pandas as pd
import pytest
from scipy import stats
from scipy.signal import lfilter
from support import as_series, command, night, station_entry, table, write_catalog

import tidemend
from tidemend import synthetic
from tidemend.products.extremes import return_levels
from tidemend.products.trend import sea_level_trend
from tidemend.records.hours import hour_of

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
    assert "too short" in sea_level_trend(pd.Series(level, MONTHS)[:110]).withheld


@pytest.mark.parametrize(("shape", "distribution"), [(0, "Gumbel"), (-0.3, "generalized extreme value")])
def test_return_levels_are_those_of_the_distribution_that_the_maxima_came_from(shape, distribution):
    truth = stats.genextreme(shape, 2, 0.2)
    found = return_levels(truth.ppf((np.arange(80) + 0.5) / 80))
    expected = truth.isf(1 / found.table.index)
    assert found.distribution == distribution
    np.testing.assert_allclose(found.table["level"], expected, rtol=0.02)
    assert ((found.table["lower"] < expected - 0.02) & (expected + 0.02 < found.table["upper"])).all()
    assert return_levels(truth.ppf(np.linspace(0.1, 0.9, 12))).table.index.max() == 25
    assert "too short" in return_levels(np.arange(9.0)).withheld


HOURS = np.arange(int(hour_of("2005-01-01")), int(hour_of("2017-01-01")))
RISE = 0.01 * (HOURS - HOURS[-1]) / 8766
TRUTH = as_series(HOURS, (synthetic.sea_level(HOURS) + RISE).round(3))
LEVEL = TRUTH.drop(TRUTH["2010-09-01":"2010-10-31"].index).drop(TRUTH["2012-02-01":"2012-09-30"].index)


@pytest.fixture(scope="module")
def store(tmp_path_factory):
    folder = tmp_path_factory.mktemp("long_term")
    level = LEVEL.reindex(TRUTH.index).to_numpy()
    entry = station_entry(folder / "port.csv", HOURS, level, fill={"method": "none"}, datum_epoch=[2005, 2007])
    write_catalog(folder, stations={"port": entry})
    night(folder)
    return folder / "store"


def export(store, product):
    return table(command("export", "port", "--store", store, "--product", product))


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
    years = export(store, "maxima").set_index("year")
    assert years["annual_maximum"].tolist() == LEVEL.groupby(LEVEL.index.year).max().tolist()
    assert years.index[years["may_lie_in_gap"]].tolist() == [2010, 2012]
    assert years.index[years["adjusted_maximum"].isna()].tolist() == [2012]
    assert (years["adjusted_maximum"] - years["annual_maximum"])[2005] == pytest.approx(0.11, abs=0.05)
    levels = export(store, "extremes").set_index("return_period")
    assert levels["level"][2] == pytest.approx(years["adjusted_maximum"].median(), abs=0.03)
    turns = export(store, "high-low").query("tide == 'high'")
    assert abs(turns["skew_surge"][:2000].mean() - turns["skew_surge"][-2000:].mean()) < 0.02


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
