import numpy as np
import pandas as pd
import pytest
import utide
from support import START, record, with_gaps

from tidemend import synthetic
from tidemend.products.character import character, m2_by_year
from tidemend.products.datums import tidal_datums
from tidemend.products.harmonic_check import compare, compare_in_gaps
from tidemend.products.means import mean_levels, usable_level
from tidemend.records.censoring import Bias
from tidemend.records.flags import Check
from tidemend.records.hours import to_times
from tidemend.tides.extremes import predicted_extremes
from tidemend.tides.fit import Tide, fit_tide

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
    whole = compare(HOURS, observed, np.where(np.isnan(observed), fill, observed), latitude=4)
    in_gaps = compare_in_gaps(HOURS, pd.DataFrame({"truth": LEVEL, "fill": fill}, HOURS).iloc[4000:6000], whole.truth)
    assert (not whole.failures, not in_gaps.failures) == (passes, passes)
    assert ("M2" in whole.failures) != passes


def test_the_complex_error_is_the_papers():
    found = compare(HOURS, S2.predict(HOURS), S2.predict(HOURS - 3), latitude=4, names=("S2",))  # a quarter turn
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
    np.testing.assert_allclose(product_means(np.where(is_read, LEVEL, np.nan), is_read)[1]["mean"], whole, atol=0.001)
    wild = HOURS[1000] == HOURS
    usable = usable_level(LEVEL + 9 * wild, np.where(wild, 3, 1), wild * Check.EXTREME, fills_up_to=24)
    assert np.flatnonzero(np.isnan(usable)).tolist() == [1000]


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


def datums(level, biases=Bias.NONE):
    tide = fit_tide(HOURS, level, latitude=4)
    return tidal_datums(HOURS, level, np.isfinite(level), tide, biases=biases).table


def test_datums_of_a_tide_worked_out_on_paper():
    diurnal = 0.2 * np.cos(2 * np.pi * HOURS / 24)  # raises midnight's high water, and lowers noon's
    table = datums(S2.predict(HOURS) + diurnal)["mean"]
    assert table.tolist() == pytest.approx([3.2, 3.2, 3, 2, 0.995, 0.995, 0.995], abs=0.03)


def test_datums_are_withheld_with_a_reason():
    assert datums(with_gaps(LEVEL, (2000, 99999)))["withheld"].str.contains("needs 180").all()
    assert datums(with_gaps(LEVEL, (6000, 99999)))["mean"].isna().tolist() == [True, *[False] * 5, True]
    biased = {
        bias: datums(LEVEL, bias)["mean"].dropna().index.tolist() for bias in (Bias.LOW_WATERS, ~Bias.HIGH_WATERS)
    }
    assert biased == {Bias.LOW_WATERS: ["HAT", "MHHW", "MHW", "MSL"], ~Bias.HIGH_WATERS: ["MHHW", "MHW"]}
