import numpy as np
import pandas as pd
import pytest
import utide
from support import START, record, with_gaps

from tidemend import synthetic
from tidemend.products.character import character, m2_by_year
from tidemend.products.datums import tidal_datums
from tidemend.products.harmonic_check import compare, compare_in_gaps
from tidemend.products.means import annual_means, mean_levels, usable_level
from tidemend.records.censoring import Bias
from tidemend.records.flags import Check
from tidemend.records.hours import to_times
from tidemend.records.spans import covered
from tidemend.records.statistics import rms
from tidemend.tides import basis, normal_equations
from tidemend.tides.extremes import measured_extremes, predicted_extremes
from tidemend.tides.fit import Tide, fit_tide
from tidemend.tides.station import station_tide

HOURS, LEVEL = record(730)
TIDE = synthetic.tide()
S2 = Tide(4, 2.0, ("S2",), np.array([1 + 0j]))  # high at noon and midnight


def test_the_fit_is_utides():
    theirs = utide.solve(to_times(HOURS), LEVEL, lat=50, trend=False, conf_int="none", verbose=False)
    ours = fit_tide(HOURS, LEVEL, latitude=50)
    assert set(ours.names) == set(theirs.name)
    order = [ours.names.index(name) for name in theirs.name]
    np.testing.assert_allclose(ours.coefficients[order], theirs.A * np.exp(-1j * np.radians(theirs.g)), atol=1e-4)
    between = HOURS[:2000] + 0.3
    np.testing.assert_allclose(
        ours.predict(between), utide.reconstruct(to_times(between), theirs, verbose=False).h, atol=5e-4
    )


@pytest.mark.parametrize(
    "hours",
    [
        HOURS[np.random.default_rng(0).random(len(HOURS)) < np.linspace(0, 1, len(HOURS))],
        np.sort(np.r_[HOURS[:500], HOURS[200:300] + 0.25]),
        np.r_[HOURS[:500], HOURS[100:700]],
        HOURS[:500][::-1],
        HOURS[:500] - START - 250,
        HOURS[:1],
    ],
    ids=["gaps", "between the hours", "repeated", "reversed", "around 1970", "one"],
)
def test_the_quick_sums_are_those_of_the_whole_design_matrix(hours):
    level = np.random.default_rng(1).normal(size=len(hours))
    design = basis.design(hours, basis.LEADERS, 50)
    sums = normal_equations.sums(hours, level, basis.LEADERS, 50)
    np.testing.assert_allclose(sums.gram, design.T @ design, atol=1e-8)
    np.testing.assert_allclose(sums.moment, level @ design, atol=1e-8)
    np.testing.assert_allclose(sums.columns, design.sum(axis=0), atol=1e-8)


@pytest.mark.parametrize(
    "kept",
    [
        HOURS < START + 720,
        (HOURS < START + 360) | (HOURS > START + 17000),
        HOURS % 3 == 0,
        np.isin(HOURS % 24, [6, 9, 12, 15, 18]),
    ],
)
def test_poor_sampling_gives_no_wild_constituent_even_on_the_equator(kept):
    tide = fit_tide(HOURS, np.where(kept, LEVEL, np.nan), latitude=0)
    assert tide.amplitude.max() == pytest.approx(0.72, abs=0.15)
    assert np.std(tide.predict(HOURS) - LEVEL) < 0.25


@pytest.mark.parametrize(
    ("fill", "passes"),
    [
        (TIDE.predict(HOURS), True),
        (TIDE.mean + 0.9 * (TIDE.predict(HOURS) - TIDE.mean), False),
        (TIDE.predict(HOURS - 1 / 3), False),
    ],
    ids=["sound", "damped", "shifted"],
)
def test_the_harmonic_check_can_fail(fill, passes):
    observed = with_gaps(LEVEL, (4000, 9000))
    whole = compare(
        HOURS, observed, np.where(np.isnan(observed), fill, observed), fit_tide(HOURS, observed, latitude=4)
    )
    in_gaps = compare_in_gaps(HOURS, pd.DataFrame({"truth": LEVEL, "fill": fill}, HOURS).iloc[4000:6000], whole.truth)
    assert (not whole.failures, not in_gaps.failures) == (passes, passes)
    assert ("M2" in whole.failures) != passes


def test_weather_in_a_few_scattered_gaps_does_not_fail_a_true_tide():
    hours, failures = HOURS[:5000], 0
    for rng in map(np.random.default_rng, range(40)):
        level = TIDE.predict(hours) + 2 * synthetic.weather(len(hours), rng) + rng.normal(0, 0.1, len(hours))
        starts = rng.integers(0, 4800, 12)
        at = covered(np.c_[starts, starts + rng.choice([24, 72, 168], 12)], len(hours))
        hidden = pd.DataFrame({"truth": level, "fill": TIDE.predict(hours)}, hours)[at]
        failures += bool(compare_in_gaps(hours, hidden, fit_tide(hours, level, latitude=4)).failures)
    assert failures <= 5  # 2 are expected


def test_the_complex_error_is_the_papers():
    found = compare(HOURS, S2.predict(HOURS), S2.predict(HOURS - 3), S2)  # a quarter turn
    assert found.complex_error == pytest.approx([1], abs=1e-3)


def test_the_tides_character_and_m2_by_year():
    assert character(TIDE)["form_factor"] == pytest.approx(0.18 / 0.96)
    assert (character(TIDE)["regime"], character(TIDE)["asymmetry"]) == (
        "semidiurnal",
        "the rise is quicker than the fall",
    )
    m2 = Tide(4, 0, ("M2",), TIDE.coefficients[:1]).predict(HOURS)
    by_year = m2_by_year(HOURS, LEVEL + 0.1 * m2 * (HOURS >= START + 8760), TIDE)
    assert by_year["m2_amplitude"].tolist() == pytest.approx([0.72, 0.792], abs=0.003)


def test_high_and_low_waters():
    turns = predicted_extremes(S2, START + 1, START + 25)
    assert (turns["hour"] - START).tolist() == pytest.approx([6, 12, 18, 24], abs=0.01)
    assert turns["level"].tolist() == pytest.approx([1, 3, 1, 3], abs=0.003)


def of(**constituents):
    return Tide(52, 0, tuple(constituents), np.array(list(constituents.values()), complex))


@pytest.mark.parametrize(
    ("tide", "least", "most"),
    [
        (of(M2=0.8, S2=0.2, M4=0.3), 705, 706),
        (of(M2=0.8, S2=0.2, M4=-0.3, M6=0.1), 705, 706),
        (of(K1=0.5, O1=0.2, M2=0.03), 365, 367),
        (of(M2=0.15, K1=0.5, O1=0.3), 380, 650),
    ],
    ids=["double low", "double high", "diurnal", "mixed"],
)
def test_each_tide_has_one_high_and_one_low_water(tide, least, most):
    turns = predicted_extremes(tide, START, START + 8760)
    assert least <= turns["is_high"].sum() <= most
    assert (np.diff(turns["is_high"])).all()
    assert (np.diff(turns["level"]) * np.where(turns["is_high"], 1, -1)[1:] > 0.025).all()
    minutes = START + np.arange(8760 * 12) / 12
    measured = measured_extremes(minutes, tide.predict(minutes), turns)["level"][1:-1]
    assert (measured - turns["level"][1:-1]).abs().quantile(0.99) < 0.002


def test_a_turn_that_a_gap_may_hide_is_not_measured():
    turns = predicted_extremes(S2, START + 1, START + 40)
    measured = measured_extremes(HOURS, with_gaps(S2.predict(HOURS), (13, 1)), turns)
    assert measured["hour"].sub(START).fillna(0).tolist() == [6, 0, 18, 24, 30, 36]


def test_a_month_predicts_the_next_season_by_inference_and_says_how_well():
    tide = of(M2=2.2, S2=0.7j, K2=0.19j, T2=0.04j, N2=0.4, NU2=0.08, K1=0.3, P1=0.1, O1=0.2, **{"2N2": 0.05})
    level = tide.predict(HOURS) + synthetic.weather(len(HOURS), np.random.default_rng(0))
    month, later = slice(1416, 2160), slice(3600, 4400)
    its = station_tide(HOURS[month], level[month], latitude=52, is_censored=False)
    assert set(its.tide.inferred) >= {"K2", "T2", "P1", "NU2"}
    assert np.std(its.tide.predict(HOURS[later]) - tide.predict(HOURS[later])) < 0.06
    assert 1 < its.expected_error / rms(its.tide.predict(HOURS[later]) - level[later]) < 3


def test_a_tide_that_cannot_be_predicted_says_why():
    def why(kept):
        return station_tide(HOURS, np.where(kept, LEVEL, np.nan), latitude=4, is_censored=False).withheld

    assert "too short" in why(HOURS < START + 100)
    assert "usually 6 h apart" in why(HOURS % 6 == 0)


def product_means(level, observed, failed=0, biases=Bias.NONE):
    usable = usable_level(level, np.where(observed, 1, 8), np.zeros(len(level), int) + failed, fills_up_to=24)
    means = mean_levels(HOURS, usable, observed, TIDE, fills_up_to=24, biases=biases)
    return means.daily, means.monthly


def test_daily_means_are_centred_on_noon_and_free_of_the_tide():
    daily, _ = product_means(
        TIDE.of_species(1, 2, 4).predict(HOURS) + (HOURS - START) / 24000, np.ones(len(HOURS), bool)
    )
    np.testing.assert_allclose(daily["mean"][3:-3], (np.arange(730)[3:-3] + 0.5) / 1000, atol=1e-6)


def test_readings_every_three_hours_give_means_and_doubtful_hours_do_not_enter_them():
    whole = product_means(LEVEL, np.ones(len(HOURS), bool))[1]["mean"]
    is_read = HOURS % 3 == 0
    np.testing.assert_allclose(
        product_means(np.where(is_read, LEVEL, np.nan), is_read)[1]["mean"][:-1], whole[:-1], atol=0.001
    )
    wild = HOURS[1000] == HOURS
    usable = usable_level(LEVEL + 9 * wild, np.where(wild, 3, 1), wild * Check.EXTREME, fills_up_to=24)
    assert np.flatnonzero(np.isnan(usable)).tolist() == [1000]


def test_a_day_may_lack_a_quarter_of_its_weight_and_a_year_one_month():
    whole = product_means(LEVEL, np.ones(len(HOURS), bool))[1]
    is_read = (HOURS % 24 > 1) & (HOURS % 120 > 9)
    monthly = product_means(np.where(is_read, LEVEL, np.nan), is_read)[1]
    assert monthly["missing_days"][1:-1].max() == 0
    np.testing.assert_allclose(monthly["mean_psmsl"][1:-1], whole["mean_psmsl"][1:-1], atol=0.003)
    whole.loc[whole.index[[3, 14, 15]], "mean_psmsl"] = np.nan
    annual = annual_means(whole)
    assert (annual["months"].tolist(), annual["mean"].notna().tolist()) == ([11, 10], [True, False])


def test_long_fills_and_unresolved_steps_stay_out_of_the_means():
    gaps = [(24 * 40, 24), (24 * 65, 24 * 8), (24 * 92, 24 * 20)]  # in February, March and April
    observed = np.isfinite(with_gaps(LEVEL, *gaps))
    daily, monthly = product_means(LEVEL, observed, Check.STEP * (HOURS >= START + 24 * 365))
    assert daily["reconstructed_share"].iloc[40] > 0.4
    assert monthly["missing_days"].iloc[1] == 1
    assert monthly["mean"].notna()[:5].tolist() == [True, True, False, False, True]
    assert monthly["mean_psmsl"].notna()[:5].tolist() == [True, True, True, False, True]
    assert monthly["mean_psmsl"][12:].isna().all()
    assert product_means(LEVEL, observed, biases=Bias.MEANS)[1]["mean"].isna().all()


PLAIN = ["HAT", "MHHW", "MHW", "MSL", "MLW", "MLLW", "LAT"]


def datums(level, biases=Bias.NONE):
    tide = fit_tide(HOURS, level, latitude=4)
    return tidal_datums(HOURS, level, np.isfinite(level), tide, biases=biases).table


def test_datums_of_a_tide_worked_out_on_paper():
    diurnal = 0.2 * np.cos(2 * np.pi * HOURS / 24)  # raises midnight's high water, and lowers noon's
    table = datums(S2.predict(HOURS) + diurnal)["mean"]
    assert table[PLAIN].tolist() == pytest.approx([3.2, 3.2, 3, 2, 0.995, 0.995, 0.995], abs=0.03)
    of_springs = datums(of(M2=1, S2=0.3).predict(HOURS))["mean"][["MHWS", "MHWN", "MLWN", "MLWS"]]
    assert of_springs.tolist() == pytest.approx([1.3, 0.7, -0.7, -1.3], abs=0.02)
    assert "mainly semidiurnal" in datums(of(K1=1, O1=0.5, M2=0.2).predict(HOURS))["withheld"]["MHWS"]


def test_datums_are_withheld_with_a_reason():
    assert datums(with_gaps(LEVEL, (2000, 99999)))["withheld"].str.contains("needs 180").all()
    assert datums(with_gaps(LEVEL, (6000, 99999)))["mean"][PLAIN].isna().tolist() == [True, *[False] * 5, True]
    biased = {
        bias: datums(LEVEL, bias)["mean"].dropna().index.tolist() for bias in (Bias.LOW_WATERS, ~Bias.HIGH_WATERS)
    }
    assert biased == {
        Bias.LOW_WATERS: ["HAT", "MHWS", "MHHW", "MHW", "MHWN", "MSL"],
        ~Bias.HIGH_WATERS: ["MHHW", "MHW"],
    }


def test_a_years_datums_do_not_depend_on_its_place_in_the_19_years_or_on_when_a_day_begins():
    def datums_of(tide, hours, late_by=0):
        level = tide.predict(hours)
        fitted = fit_tide(hours + late_by, level, latitude=52)
        found = tidal_datums(hours + late_by, level, np.ones(len(hours), bool), fitted, biases=Bias.NONE)
        return found.table["mean"][["MHHW", "MHW", "MLW", "MLLW"]]

    mixed, year = of(M2=0.7, S2=0.2j, N2=0.14, K1=0.75j, O1=0.45, P1=0.24j), HOURS[:8766]
    first = datums_of(mixed, year - 3 * 8766)
    np.testing.assert_allclose(datums_of(mixed, year + 6 * 8766), first, atol=0.003)
    np.testing.assert_allclose(datums_of(mixed, year - 3 * 8766, late_by=3), first, atol=0.003)


def test_a_record_of_summers_says_so_and_its_errors_allow_for_the_winters():
    hours = START + np.arange(5 * 8766)
    season = np.cos(2 * np.pi * (hours - START) / 8766)
    weather = synthetic.weather(len(hours), np.random.default_rng(0)) * 2 * (1.5 + 0.5 * season)
    level = of(M2=0.7, S2=0.2, K1=0.1, O1=0.1).predict(hours) - 0.08 * season + weather
    summers = np.where(pd.DatetimeIndex(to_times(hours)).month.isin([6, 7, 8, 9]), level, np.nan)
    its = station_tide(hours, summers, latitude=52, is_censored=False)
    assert "lack October to May" in its.mean_level
    assert 0.7 < rms(level - its.tide.predict(hours)) / its.expected_error < 1.1
    found = tidal_datums(hours, summers, np.isfinite(summers), its.tide, biases=Bias.NONE)
    assert found.unseen_months == "October to May"
    assert abs(found.table["mean"]["MSL"] - level.mean()) < 0.06 < found.expected_error


@pytest.mark.parametrize("days", [7, 365])
def test_a_lake_has_no_high_waters_in_a_table_of_any_length(days):
    lake = of(SA=0.2, SSA=0.05, M2=0.004, K1=0.003)
    assert predicted_extremes(lake, START, START + 24 * days).empty
