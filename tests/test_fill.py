from dataclasses import replace

import numpy as np
import pytest
from support import TINY, checked, readings, record, with_gaps

from tidemend import synthetic
from tidemend.errors import TidemendError
from tidemend.fill import calibration
from tidemend.fill.conditioning import Conditioner, gap_variance
from tidemend.fill.filling import draft, fill_gaps
from tidemend.fill.hiding import hidden_lengths
from tidemend.fill.record import Record
from tidemend.fill.routing import GAUSSIAN, NONE, route_lengths
from tidemend.fill.trial import plan_trial, train
from tidemend.fill.tuning import tune
from tidemend.preparation import to_record
from tidemend.series import rms
from tidemend.settings import Fill

HOURS, LEVEL = record(2 * 365)
QUICK = Fill(**TINY)
DAYS = [(start, 72) for start in range(500, 17000, 600)]


def filled(known, settings=QUICK, **extra):
    known = known if isinstance(known, Record) else Record(HOURS[: len(known)], 4, known, **extra)
    model, proof = train(known, settings)
    return fill_gaps(model, known, settings), model, proof


def error(result, truth=LEVEL):
    return rms((result.level - truth[: len(result.level)])[result.routes > 0])


def coverage(result, truth=LEVEL):
    truth = truth[: len(result.level)]
    return ((result.lower <= truth) & (truth <= result.upper))[result.routes > 0].mean()


def test_routes_by_length():
    lengths = np.array([0, 1, 5, 6, 720, 721, 2160, 2161, 43830, 43831])
    assert route_lengths(lengths, Fill()).tolist() == [0, 1, 1, 2, 2, 3, 3, 4, 4, 0]
    assert route_lengths(lengths, Fill(scenario=2, max_gap="90 days")).tolist() == [0, 1, 1, 3, 3, 3, 3, 0, 0, 0]


def test_conditioning_is_the_textbook_solution():
    spectrum = 1 / (1.05 - np.cos(2 * np.pi * np.fft.rfftfreq(200))) ** 2
    lags = np.abs(np.subtract.outer(np.arange(200), np.arange(200)))
    covariance, series = np.fft.irfft(spectrum)[lags], np.random.default_rng(0).normal(size=200).cumsum()
    missing = np.isnan(with_gaps(series, (80, 9), (92, 3)))
    gain = covariance[missing][:, ~missing] @ np.linalg.inv(covariance[~missing][:, ~missing])
    complete = Conditioner(spectrum[:, None, None], missing[None]).complete(series[None], tolerance=1e-10)
    np.testing.assert_allclose(complete[0, missing], gain @ series[~missing], atol=1e-6)
    variance = np.diag(covariance[missing][:, missing] - gain @ covariance[~missing][:, missing])
    np.testing.assert_allclose(gap_variance(spectrum, missing)[missing], variance, rtol=1e-4)


def test_fills_beat_the_baselines_meet_their_edges_and_keep_their_promise():
    result, model, proof = filled(with_gaps(LEVEL, *DAYS))
    assert model.scenarios == (1,)
    assert error(result) < 0.05
    assert 0.88 < coverage(result) < 0.995
    edges = [hour for start, hours in DAYS for hour in (start, start + hours - 1)]
    assert rms((result.level - LEVEL)[edges]) < 0.015
    short = proof.by_length.loc[:24]
    assert (short["fill"] < short["tide"]).all()
    assert short["fill"].mean() < 1.02 * short["tide_plus_residual"].mean() < short["straight_line"].mean()


def test_hidden_gaps_reach_nothing_that_is_fitted():
    known = Record(HOURS, 4, LEVEL)
    trial = plan_trial(known, QUICK)
    hidden = hidden_lengths(trial.gaps, len(HOURS)) > 0
    other = plan_trial(replace(known, observed=LEVEL + 5 * hidden), QUICK)
    np.testing.assert_array_equal(other.gaussian.tide.coefficients, trial.gaussian.tide.coefficients)
    np.testing.assert_array_equal(other.gaussian.spectrum.bins, trial.gaussian.spectrum.bins)


def test_neighbours_help_at_their_lag_through_their_own_gaps_and_a_stranger_is_left_out():
    surge, rng = LEVEL - synthetic.tide().predict(HOURS), np.random.default_rng(1)
    near = [
        synthetic.tide().predict(HOURS + 1) + 0.7 * np.roll(surge, lag) + rng.normal(0, 0.004, len(HOURS))
        for lag in (5, -9)
    ]
    neighbours = {
        "early": with_gaps(near[0], (8000, 99999)),
        "late": with_gaps(near[1], (0, 9000)),
        "stranger": record(730, seed=9)[1],
    }
    result, model, _ = filled(with_gaps(LEVEL, *DAYS), neighbours=neighbours)
    assert set(model.gaussian.neighbours) == {"early", "late"}
    assert error(result) < 0.025
    width = result.upper - result.lower
    assert width[8300 + 36] > 2 * width[5300 + 36]  # neither neighbour saw the first
    assert coverage(result) > 0.88


def test_the_lstm_learns_a_nonlinear_interaction_that_the_gaussian_estimate_cannot():
    tide, surge = synthetic.tide().predict(HOURS), 3 * synthetic.weather(len(HOURS), np.random.default_rng(2))
    truth = tide + surge + 0.8 * np.abs(surge) * (tide > 1.9)
    settings = Fill(scenario_1={"max_steps": 300, "units": 16, "look_back": "72 h"})
    known = Record(HOURS, 4, with_gaps(truth, *DAYS), neighbours={"offshore": tide + surge})
    result, model, proof = filled(known, settings)
    alone = rms((draft(model, known, settings).gaussian - truth)[known.missing])
    assert error(result, truth) < 0.95 * alone
    assert proof.by_scenario.loc[1, "gain"] > 0.05


def test_a_correction_that_is_noise_gets_no_weight():
    rng, at = np.random.default_rng(0), np.flatnonzero(np.arange(9000) % 30 < 20)
    truth, noise = rng.normal(size=(2, len(at)))
    assert calibration.lstm_weight(at, truth, noise) == 0
    assert calibration.lstm_weight(at, truth, truth + noise) == pytest.approx(0.5, abs=0.05)


def test_scenario_3_has_24_models_and_no_saw_tooth():
    known = Record(HOURS, 4, with_gaps(LEVEL, (9000, 2500)))
    settings = Fill(scenario_3={"units": 4, "max_steps": 10, "batch_size": 2})
    _, model, _ = filled(known, settings)
    assert {network.hour for network in model.networks} == {None, *range(24)}
    # Give each hour's model a bias of its own, alternating in sign.
    biased = [
        replace(n, weights=n.weights | {"output.bias": np.float32([0 if n.hour is None else (-1) ** n.hour])})
        for n in model.networks
    ]
    parts = draft(replace(model, networks=tuple(biased), lstm_weights=np.ones(3)), known, settings)
    assert np.abs(np.diff(parts.correction[9100:11400], 2)).max() < 0.002


def test_a_gap_across_an_unresolved_step_says_so():
    stepped = with_gaps(LEVEL + 0.6 * (np.arange(len(HOURS)) >= 12020), (12000, 40), (3000, 40), (15000, 40))
    result = filled(to_record(checked(readings(HOURS, stepped)), {}, latitude=4))[0]
    for extra, gap in (
        (0, slice(12000, 12040)),
        (0.6, slice(12000, 12040)),
        (0, slice(3000, 3040)),
        (0.6, slice(15000, 15040)),
    ):
        assert np.mean((result.lower[gap] < LEVEL[gap] + extra) & (LEVEL[gap] + extra < result.upper[gap])) > 0.8
    assert np.nanmax((result.upper - result.lower)[15000:]) < 0.4


RIVER = 4 + 12 * synthetic.weather(len(HOURS), np.random.default_rng(3)) + 0.01 * LEVEL
HARD = {
    "a month": (LEVEL[:720], [(300, 30), (500, 2)]),
    "two months a year apart": (LEVEL[:9500], [(720, 8000)]),
    "more gap than data": (LEVEL, [(start, 500) for start in range(200, 17000, 700)]),
    "no complete look-back": (LEVEL, [(start, 8) for start in range(50, 17400, 90)]),
    "a gap next to the start": (LEVEL, [(1, 800)]),
    "a river": (RIVER, DAYS),
}


@pytest.mark.parametrize("case", HARD)
@pytest.mark.parametrize("method", ["hybrid", "paper"])
def test_hard_records_get_sound_fills(case, method):
    truth, gaps = HARD[case]
    result = filled(with_gaps(truth, *gaps), Fill(method=method, **TINY))[0]
    assert np.isfinite(result.level).all()
    assert np.abs(result.level - truth).max() < np.ptp(truth)
    assert coverage(result, truth) > 0.8


def test_fallbacks_are_recorded_and_too_little_data_is_refused():
    assert filled(with_gaps(LEVEL[:720], (300, 30)))[0].routes[300] == GAUSSIAN
    assert filled(with_gaps(LEVEL, (1, 30)), Fill(method="paper", **TINY))[0].routes[1] == GAUSSIAN
    result = filled(with_gaps(LEVEL, (3000, 241)), Fill(max_gap="10 days"))[0]
    assert (result.routes[3000], np.isnan(result.level).sum()) == (NONE, 241)
    with pytest.raises(TidemendError, match="only 190 hours"):
        filled(with_gaps(LEVEL[:200], (50, 10)))


def test_the_papers_networks_learn_and_its_short_gaps_are_straight():
    small = {"units": 16, "max_steps": 500, "learning_rate": 0.01, "dropout": 0}
    settings = Fill(
        method="paper",
        one_daily_model=True,
        scenario_1_up_to="24 h",
        scenario_2_up_to="72 h",
        scenario_1=small | {"look_back": "26 h"},
        scenario_2=small | {"look_back": "168 h"},
        scenario_3=small,
    )
    result, model, _ = filled(with_gaps(LEVEL, (2000, 3), (2200, 12), (2500, 48), (2900, 96)), settings)
    assert result.routes[[2000, 2200, 2500, 2900]].tolist() == [1, 2, 3, 4]
    np.testing.assert_allclose(result.level[1999:2004], np.linspace(LEVEL[1999], LEVEL[2003], 5), atol=1e-4)
    assert [network.scores["test"]["rmse"] < 0.15 for network in model.networks] == [True] * 3
    assert error(result) < 0.5 * np.std(LEVEL)


def test_tuning_gives_settings_that_the_catalog_takes():
    errors = []
    settings = Fill(method="paper", scenario_2={"max_steps": 5})
    tuned = tune(
        Record(HOURS[:4000], 4, LEVEL[:4000]), settings, 2, seconds=4, on_trial=lambda _, rmse: errors.append(rmse)
    )
    assert (tuned.rmse, tuned.present_rmse) == (min(errors), errors[0])
    assert len(Fill(scenario_2=tuned.settings).scenario_2.model_fields_set) == 9
