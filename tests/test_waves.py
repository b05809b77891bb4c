from dataclasses import replace

import numpy as np
import pandas as pd
import pytest

from tidemend import synthetic
from tidemend.catalog.settings import Forecast
from tidemend.errors import TidemendError
from tidemend.waves import masking, selection
from tidemend.waves.sea import Sea
from tidemend.waves.trimming import trim
from tidemend.waves.windows import Windows

POSITIONS = np.arange(10) * 25.0
PROBES = tuple(f"p{number}" for number in range(1, 11))
SETTINGS = {"targets": ["p9", "p10"], "step_s": 1, "history_s": 40, "horizon_s": 20, "max_steps": 60}


def sea(count, **options):
    noise = np.random.default_rng(0).normal(0, 0.01, (count, len(PROBES)))
    return pd.DataFrame(synthetic.sea(np.arange(count), POSITIONS, **options) + noise, columns=PROBES)


WINDOWS = Windows(Sea(PROBES, sea(4000).to_numpy(), 1, positions=POSITIONS), Forecast(**SETTINGS))
UNSEEN = sea(1500, seed=1)


@pytest.fixture(scope="module")
def forecaster():
    return selection.judge(selection.add_correction(selection.fit_linear(WINDOWS), WINDOWS), None, WINDOWS).forecaster


def score(forecaster, seen):
    origins = range(50, 1400, 30)
    results = [forecaster.predict(seen.iloc[origin - 40 : origin]) for origin in origins]
    truth = np.array([UNSEEN[["p9", "p10"]].iloc[origin : origin + 20] for origin in origins])
    mean, lower, upper = (np.array([result[name] for result in results]) for name in ("mean", "lower", "upper"))
    return np.abs(mean - truth).mean() / np.abs(truth).mean(), np.mean((lower < truth) & (truth < upper)), results


@pytest.mark.parametrize(("rho", "most"), [(0, 0.15), (0.5, 0.3)])
def test_lost_samples_are_unknown_not_zero(forecaster, rho, most):
    seen = pd.DataFrame(masking.lose_windows(UNSEEN.to_numpy(), rho, 25, np.random.default_rng(0)), columns=PROBES)
    error, coverage, results = score(forecaster, seen)
    assert error < most
    assert 0.88 < coverage < 0.995
    assert not any(result["dropped"].any() or result["unfamiliar_sea"] for result in results)


def test_probes_that_drift_together_are_dropped(forecaster):
    error, _, results = score(forecaster, UNSEEN.assign(p1=UNSEEN["p1"].shift(3), p2=UNSEEN["p2"].shift(3)))
    assert np.mean([result.attrs["dropped"] == ["p1", "p2"] for result in results]) > 0.85
    assert error < 0.3


def test_the_horizon_follows_the_probes_and_the_tolerance(forecaster):
    history = UNSEEN.iloc[:40]
    whole = forecaster.predict(history, tolerance_m=0.3)
    assert (forecaster.predict(history[["p9", "p10"]], tolerance_m=0.3)["horizon"] < whole["horizon"]).all()
    assert (forecaster.predict(history, tolerance_m=0.01)["horizon"] < whole["horizon"]).all()
    blind = forecaster.predict(history * np.nan, tolerance_m=99)
    assert (blind["horizon"] == 0).all()
    assert (blind["upper"] > 1).all()
    assert forecaster.predict(history, tolerance_m=0.3).identical(whole)
    with pytest.raises(TidemendError, match="P1"):
        forecaster.predict(history.rename(columns=str.upper))


@pytest.mark.parametrize("other", [{"hs": 9}, {"tp": 18}, {"hs": 0.3}])
def test_another_sea_is_noticed(forecaster, other):
    assert forecaster.predict(sea(40, **other))["unfamiliar_sea"]


def test_the_model_with_the_least_validation_error_is_served(forecaster):
    candidates = [
        selection.Candidate(replace(forecaster, probes=(name,)), error, None, None)
        for name, error in {"fair": 0.2, "best": 0.1, "poor": 0.3}.items()
    ]
    assert selection.to_serve(candidates, forecaster.gaussian).probes == ("best",)


def test_the_intervals_of_a_short_run_are_those_of_the_model_that_is_served():
    short = replace(WINDOWS, sea=replace(WINDOWS.sea, elevation=WINDOWS.sea.elevation[:900]))
    linear = selection.fit_linear(short)
    candidate = selection.judge(selection.add_correction(linear, short), None, short)
    served = selection.to_serve([candidate], selection.refit(short, linear.noise))
    as_calibrated = replace(served, interval_factors=candidate.forecaster.interval_factors)
    assert 0.92 < score(served, UNSEEN)[1] < score(as_calibrated, UNSEEN)[1] - 0.005


def test_a_single_lost_sample_is_bridged_and_a_longer_loss_is_left_whole():
    elevation = WINDOWS.sea.elevation.copy()
    elevation[[100, 200, 201], 0] = np.nan
    bridged = replace(WINDOWS, sea=replace(WINDOWS.sea, elevation=elevation)).elevation[:, 0]
    assert np.flatnonzero(np.isnan(bridged)).tolist() == [200, 201]
    assert bridged[100] == pytest.approx(bridged[[99, 101]].mean())


def test_trimming_on_widths_worked_out_on_paper():
    lead = np.arange(101)[None, :, None] / 100
    found = trim(np.concatenate([lead, lead, lead, np.minimum(2 * lead, 1)]) + 1e-3 * (lead > 0), 0.5)
    assert found.threshold == pytest.approx(0.25, abs=1e-3)
    assert (found.moderate_s, found.conservative_s) == (12.5, 6.5)


@pytest.mark.slow
@pytest.mark.parametrize("name", ["TiDE", "LSTM"])
def test_the_networks_learn_to_forecast_through_lost_inputs(name):
    from tidemend.waves.networks import train_network

    settings = Forecast(**SETTINGS | {"max_steps": 450, "hidden_size": 32, "learning_rate": 0.01})
    network, origins = train_network(name, replace(WINDOWS, settings=settings)), WINDOWS.origins("study", 100)
    futures = WINDOWS.futures(origins)
    for rho, most in ((0, 0.25), (0.5, 0.5)):
        seen = masking.lose_windows(WINDOWS.elevation, rho, 25, np.random.default_rng(0))
        error = network.forecast(WINDOWS.histories(origins, seen))[0] - futures
        assert np.abs(error).mean() < most * np.abs(futures).mean()
