"""Which peaks count, and the return levels that follow from them."""

import numpy as np
import pandas as pd
import pytest
from pydantic import ValidationError
from scipy import optimize, stats

from tidemend.catalog.extremes import Extremes
from tidemend.products.extremes import HIGH, LOW, Observations, in_design_year, return_levels
from tidemend.products.peaks import years_of
from tidemend.products.return_levels import Fit, Sample
from tidemend.products.trend import Trend
from tidemend.records.hours import hour_of

CENTURY = np.array([100])
HOURS = np.arange(int(hour_of("1990-01-01")), int(hour_of("2010-01-01")))
STEADY = Trend(rate=0.0, margin=0.0)


def sea(hours):
    """A tide, and a storm of its own size every 200 hours, of either sign."""
    storms = np.random.default_rng(0).laplace(0, 0.15, len(HOURS) // 200 + 1)
    since = hours - HOURS[0]
    return np.cos(since / 1.977) + storms[(since // 200).astype(int)] * np.exp(-(((since % 200 - 100) / 12) ** 2))


SEA = pd.Series(sea(HOURS), HOURS.astype(float))


def storm(time, metres):
    return metres * np.exp(-(((HOURS - hour_of(time)) / 15) ** 2))


def levels(readings=SEA, side=HIGH, *, doubted=(), trend=STEADY, **settings):
    hourly = pd.DataFrame({"year": years_of(HOURS), "observed": readings.reindex(HOURS).to_numpy(), "expected": 0.0})
    observations = Observations(readings, readings.drop(list(doubted)), hourly.assign(lower=np.nan, upper=np.nan))
    return return_levels(observations, side, Extremes(**settings), trend, "")


def during(start, end):
    return HOURS[(hour_of(start) <= HOURS) & (hour_of(end) > HOURS)]


@pytest.mark.parametrize(("method", "shape"), [("gumbel", 0), ("gev", 0.15), ("pot", -0.1)])
def test_each_methods_interval_holds_the_true_level(method, shape):
    rng, held = np.random.default_rng(0), []
    for _ in range(300):
        if method == "pot":
            storms = stats.genpareto(shape, 2, 0.2)
            sample = Sample.over_threshold(storms.rvs(rng.poisson(3 * 40), rng), 2, 40)
            truth = storms.isf(-np.log(0.99) / 3)
        else:
            maxima = stats.genextreme(-shape, 2, 0.2)
            sample, truth = Sample.of_annual_maxima(maxima.rvs(40, rng)), maxima.isf(0.01)
        [found] = Fit.of(sample, has_shape=method != "gumbel").table(CENTURY).itertuples()
        held.append(found.lower < truth < found.upper)
    assert 0.9 <= np.mean(held) <= 0.98


def test_the_levels_are_scipys_and_the_interval_is_that_of_the_same_model():
    maxima = stats.genextreme(-0.2, 2, 0.2).rvs(60, np.random.default_rng(1))
    general, gumbel = (Fit.of(Sample.of_annual_maxima(maxima), has_shape=each).table(CENTURY) for each in (True, False))
    best = stats.genextreme.fit(maxima)
    assert general["level"][100] == pytest.approx(stats.genextreme.isf(0.01, *best), abs=0.003)
    assert gumbel["level"][100] == pytest.approx(stats.gumbel_r.isf(0.01, *stats.gumbel_r.fit(maxima)), abs=0.003)
    assert gumbel["upper"][100] < general["upper"][100] - 0.5

    def misfit(point, level):
        shape, scale = point
        return stats.genextreme.nnlf((shape, level - stats.genextreme.isf(0.01, shape, 0, scale), scale), maxima)

    for end in general.loc[100, ["lower", "upper"]]:
        least = optimize.minimize(misfit, [-0.3, 0.3], args=(end,), method="Nelder-Mead").fun
        assert least - stats.genextreme.nnlf(best, maxima) == pytest.approx(1.92, abs=0.01)


def test_peaks_over_a_threshold_agree_with_scipys_pareto_fit():
    found = levels(distribution="pot", storms_a_year=2)
    threshold, peaks = found.method["threshold"], found.peaks["adjusted"]
    assert (len(peaks), peaks.min() > threshold) == (40, True)
    theirs = stats.genpareto.isf(-np.log(1 - 1 / 50) / 2, *stats.genpareto.fit(peaks, floc=threshold))
    assert found.table["level"][50] == pytest.approx(theirs, abs=0.005)


def test_a_doubted_peak_is_in_and_the_level_without_it_stands_beside():
    plain, stormy = levels(), levels(SEA + storm("2001-09-11", 2), doubted=during("2001-09-09", "2001-09-13"))
    assert stormy.years.index[stormy.years["is_doubted"]].tolist() == [2001]
    assert stormy.table["level"][50] > plain.table["level"][50] + 0.3
    np.testing.assert_allclose(stormy.table["level_without_doubted"], plain.table["level"], atol=0.002)


@pytest.mark.parametrize("distribution", ["gev", "pot"])
def test_a_storm_at_new_year_counts_once(distribution):
    found = levels(SEA + storm("2000-01-01", 2), distribution=distribution)
    assert (found.peaks["level"] > 2.3).sum() == (found.years["level"] > 2.3).sum() == 1


def test_a_year_whose_storm_stopped_the_gauge_counts_and_an_ordinary_short_one_does_not():
    readings = (SEA + storm("2001-05-01", 2)).drop([*during("2001-05-02", "2002-01-01"), *during("2005-02-01", "2006")])
    years = levels(readings).years
    assert years.index[years["adjusted"].isna()].tolist() == [2005]


def test_a_known_peak_takes_the_place_of_the_storm_that_the_gauge_missed():
    stormy = SEA + storm("2001-09-11", 2)
    peak = {"time": "2001-09-11", "level": stormy.max(), "note": "flood mark"}
    known = levels(stormy.drop(during("2001-09-10T18:00", "2002")), known_peaks=[peak])
    np.testing.assert_allclose(known.table["level"], levels(stormy).table["level"], atol=0.002)
    assert known.peaks.query("is_known")["note"].tolist() == ["flood mark"]
    assert known.years["level"][2001] < known.years["known"][2001]


def test_a_flood_from_long_before_the_gauge_is_the_greatest_of_all_those_years():
    recent, old = (levels(known_peaks=[{"time": time, "level": 3.5}]) for time in ("1989-03-01", "1790-03-01"))
    assert old.method["historic_years"] == 199
    assert levels().table["level"][50] < old.table["level"][50] < recent.table["level"][50] - 0.2


def test_a_known_peak_in_other_units_or_in_the_future_is_refused():
    assert "Give it in metres" in levels(known_peaks=[{"time": "1938-09-21", "level": 17.5}]).withheld
    with pytest.raises(ValidationError, match="future"):
        Extremes(known_peaks=[{"time": "2138-09-21", "level": 5}])


@pytest.mark.parametrize("distribution", ["gev", "pot"])
def test_low_waters_are_the_high_ones_of_the_sea_upside_down(distribution):
    peak, rising = {"time": "1980-01-01", "level": 2.5}, Trend(rate=0.004, margin=0.001)
    high = levels(SEA, HIGH, trend=rising, distribution=distribution, known_peaks=[peak])
    sinking, trough = Trend(rate=-0.004, margin=0.001), peak | {"level": -2.5}
    low = levels(-SEA, LOW, trend=sinking, distribution=distribution, known_peaks=[trough, peak])
    np.testing.assert_allclose(low.table[["level", "upper", "lower"]], -high.table[["level", "lower", "upper"]])
    np.testing.assert_allclose(low.peaks["adjusted"], -high.peaks["adjusted"])
    assert low.method.get("threshold", 0) == -high.method.get("threshold", 0)


def test_years_of_dense_readings_are_fitted_as_the_hourly_years_are():
    minutes = np.arange(hour_of("2004-01-01") * 6, HOURS[-1] * 6) / 6
    dense = pd.Series(sea(minutes) + 0.2 * np.sin(minutes * 2 * np.pi), minutes)  # a seiche that the hours do not show
    mixed, hourly = levels(pd.concat([SEA[: minutes[0] - 1], dense])), levels()
    assert (mixed.years["level"] - hourly.years["level"])[2005] > 0.1
    np.testing.assert_allclose(mixed.table, hourly.table, atol=0.002)


def test_a_design_year_adds_the_trend_and_its_doubt():
    trend = Trend(rate=0.005, margin=0.002)
    found = levels(trend=trend)
    later = in_design_year(found, trend, 2109) - found.table[["level", "lower", "upper"]]
    np.testing.assert_allclose(later["level"], 0.5)
    assert later["lower"][2] < 0.4 < 0.6 < later["upper"][2]


def test_a_short_record_gives_short_periods_or_none():
    assert levels(SEA[: hour_of("2002")]).table.index.max() == 25
    assert "too short" in levels(SEA[: hour_of("1999")]).withheld
