from dataclasses import replace

import numpy as np
import pytest
from scipy.signal import find_peaks
from support import START, TINY, checked, readings, record, train, with_gaps

from tidemend import synthetic
from tidemend.catalog.settings import Fill
from tidemend.errors import TidemendError
from tidemend.fill.filling import components, fill_gaps
from tidemend.fill.gaussian.conditioning import Conditioner, gap_variance
from tidemend.fill.gaussian.model import estimate
from tidemend.fill.gaussian.spectrum import Spectrum
from tidemend.fill.routing import route_lengths
from tidemend.fill.skill.calibration import lstm_weight
from tidemend.fill.skill.hiding import layouts
from tidemend.fill.skill.trials import HiddenFills
from tidemend.fill.training import Holdout, calibrate, hold_out, network_plans, try_out
from tidemend.records.flags import Route
from tidemend.records.hours import to_hours
from tidemend.records.record import Guide, GuideKind, Record
from tidemend.records.spans import covered, runs
from tidemend.records.statistics import rms
from tidemend.stages.executor import Inline
from tidemend.stages.sequence import train_networks

HOURS, LEVEL = record(2 * 365)
QUICK = Fill(**TINY)
DAYS = [(start, 72) for start in range(500, 17000, 600)]


def known(level, kind=GuideKind.GAUGE, **guides):
    guides = tuple(Guide(name, kind, START, values) for name, values in guides.items())
    return Record(HOURS[: len(level)], 4, level, guides=guides)


def filled(record, settings=QUICK, *, networks=False):
    """Without `networks`, every gap gets the Gaussian estimate."""
    holdout = hold_out(record, settings, scenarios=None if networks else ())
    calibrated = train(holdout)
    return fill_gaps(calibrated.model, record, settings), calibrated.model, calibrated.skill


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
    complete = Conditioner(1 / spectrum[None, None], missing[None]).complete(series[None], tolerance=1e-10)
    np.testing.assert_allclose(complete[0, missing], gain @ series[~missing], atol=1e-6)
    variance = np.diag(covariance[missing][:, missing] - gain @ covariance[~missing][:, missing])
    np.testing.assert_allclose(gap_variance(spectrum, missing, runs(missing))[missing], variance, rtol=1e-4)


def test_gaps_that_lie_alike_have_one_variance_and_one_beside_another_gap_has_more():
    spectrum = 1 / (1.05 - np.cos(2 * np.pi * np.fft.rfftfreq(1000))) ** 2
    missing = np.isnan(with_gaps(np.zeros(1000), (100, 9), (400, 9), (700, 9), (710, 9)))
    variance = gap_variance(spectrum, missing, runs(missing))
    np.testing.assert_array_equal(variance[100:109], variance[400:409])
    assert variance[708] > 1.2 * variance[108]


def test_a_long_records_spectrum_keeps_its_narrow_peaks_power_in_a_short_part():
    power = 1 + 1000.0 * (np.arange(10_000) == 4321)
    short = Spectrum(power[:, None, None] + 0j).for_length(1000)
    assert short.power(1000).mean() == pytest.approx(power.mean(), rel=0.01)
    assert short.power(1000).argmax() == 216


def test_fills_beat_the_baselines_meet_their_edges_and_keep_their_promise():
    result, _, skill = filled(known(with_gaps(LEVEL, *DAYS)))
    assert error(result) < 0.05
    assert 0.88 < coverage(result) < 0.995
    edges = [hour for start, length in DAYS for hour in (start, start + length - 1)]
    assert rms((result.level - LEVEL)[edges]) < 0.015
    short = skill.by_length.loc[:24]
    assert (short["fill"] < short["tide"]).all()
    assert short["fill"].mean() < 1.02 * short["tide_plus_residual"].mean() < short["straight_line"].mean()


@pytest.mark.parametrize("method", ["hybrid", "paper"])
def test_the_gaps_that_report_skill_reach_nothing_that_is_fitted(method):
    settings, level = Fill(method=method, scenario_1={**TINY["scenario_1"], "look_back": "24 h"}), LEVEL[:5000]

    def trained(level):
        holdout = hold_out(known(level), settings, scenarios=(1,))
        return holdout, train_networks(Inline(), "test", network_plans(holdout))

    holdout, networks = trained(level)
    tested = holdout.layouts[0].gaps[holdout.layouts[0].is_test]
    other, other_networks = trained(level + 5 * covered(tested, len(level)))
    np.testing.assert_array_equal(other.gaussian.tide.coefficients, holdout.gaussian.tide.coefficients)
    np.testing.assert_array_equal(other.gaussian.spectrum.bins, holdout.gaussian.spectrum.bins)
    np.testing.assert_equal(vars(other_networks[0]) | {"scores": {}}, vars(networks[0]) | {"scores": {}})

    tried = HiddenFills.joined([try_out(holdout, networks, trial) for trial in holdout.trials()])
    assert (tried.hours["is_test"] == covered(tested, len(level))[tried.hours["index"]]).all()
    spoilt = replace(tried, hours=tried.hours.eval("truth = truth + 5 * is_test"))
    honest, misled = (calibrate(holdout, networks, [each], holdout.gaussian) for each in (tried, spoilt))
    np.testing.assert_array_equal(misled.model.interval_factors, honest.model.interval_factors)
    assert (misled.skill.by_length["fill"] > 4).all()


def test_neighbours_help_at_their_lag_through_their_own_gaps_and_a_stranger_is_left_out():
    surge, rng = LEVEL - synthetic.tide().predict(HOURS), np.random.default_rng(1)
    early, late = (
        synthetic.tide().predict(HOURS + 1) + 0.7 * np.roll(surge, lag) + rng.normal(0, 0.004, len(HOURS))
        for lag in (5, -9)
    )
    guides = {"early": early[:8000], "late": with_gaps(late, (0, 9000)), "stranger": record(730, seed=9)[1]}
    result, model, _ = filled(known(with_gaps(LEVEL, *DAYS), **guides))
    assert [guide.name for guide in model.gaussian.guides] == ["early", "late"]
    assert error(result) < 0.025
    width = result.upper - result.lower
    assert width[8300 + 36] > 2 * width[5300 + 36]  # neither neighbour saw the first
    assert coverage(result) > 0.88


def test_a_guide_that_is_no_gauge_gives_one_series_in_any_unit():
    pressure_hpa = 1013 - 100 * (LEVEL - synthetic.tide().predict(HOURS))[:5000]
    pressure_hpa += np.random.default_rng(0).normal(0, 0.4, 5000)
    result, model, _ = filled(known(with_gaps(LEVEL[:5000], *DAYS), GuideKind.WEATHER, pressure=pressure_hpa))
    assert model.gaussian.spectrum.bins.shape[1:] == (2, 2)
    assert error(result) < 0.01


@pytest.mark.slow
def test_the_lstm_learns_a_nonlinear_interaction_that_the_gaussian_estimate_cannot():
    tide, surge = synthetic.tide().predict(HOURS), 3 * synthetic.weather(len(HOURS), np.random.default_rng(2))
    truth = tide + surge + 0.8 * np.abs(surge) * (tide > 1.9)
    settings = Fill(scenario_1={"max_steps": 300, "units": 16, "look_back": "72 h"})
    gappy = known(with_gaps(truth, *DAYS), offshore=tide + surge)
    result, model, skill = filled(gappy, settings, networks=True)
    alone = rms((components(model, gappy, settings).gaussian - truth)[gappy.missing])
    assert error(result, truth) < 0.95 * alone
    assert skill.by_scenario.loc[1, "gain"] > 0.05


def test_a_correction_that_is_noise_gets_no_weight():
    rng, at = np.random.default_rng(0), np.flatnonzero(np.arange(9000) % 30 < 20)
    truth, noise = rng.normal(size=(2, len(at)))
    assert lstm_weight(at, truth, noise) == 0
    assert lstm_weight(at, truth, truth + noise) == pytest.approx(0.5, abs=0.05)


EVERY_ROUTE = Record(record(900)[0], 4, with_gaps(record(900)[1], (500, 3), (1000, 48), (3000, 800), (9000, 2500)))


@pytest.fixture(scope="module")
def every_network():
    with pytest.MonkeyPatch.context() as patch:
        patch.setattr("tidemend.fill.lstm.hybrid._LEAST_GAIN", 0)  # three steps teach it nothing
        holdout = hold_out(EVERY_ROUTE, QUICK)
        return replace(
            holdout.uncalibrated(train_networks(Inline(), "test", network_plans(holdout))),
            interval_factors=np.ones((2, 6)),
        )


def with_biases(model, weights, bias_of):
    """The model with networks that each give a constant."""
    networks = []
    for network in model.networks:
        output = {"output.weight": 0 * network.weights["output.weight"], "output.bias": np.float32([bias_of(network)])}
        networks.append(replace(network, weights=network.weights | output))
    return fill_gaps(replace(model, networks=tuple(networks), lstm_weights=np.array(weights)), EVERY_ROUTE, QUICK)


def test_each_scenarios_network_moves_its_own_gaps_by_its_weight(every_network):
    plain = with_biases(every_network, [0, 0, 0], lambda network: 1)
    full = with_biases(every_network, [1, 1, 1], lambda network: 1).level - plain.level
    weighed = with_biases(every_network, [0.2, 0.5, 1], lambda network: 4 - network.scenario).level - plain.level
    middles = [501, 1024, 3400, 10000]
    assert plain.routes[middles].tolist() == [1, 2, 3, 4]
    assert (full[middles[1:]] > 0.02).all()
    np.testing.assert_allclose(weighed[middles], full[middles] * [0, 0.2 * 3, 0.5 * 2, 1], atol=5e-4)
    assert not full[plain.routes <= Route.INTERPOLATION].any()


def test_scenario_3_has_24_models_and_no_saw_tooth(every_network):
    assert {network.hour for network in every_network.networks_of(3)} == {None, *range(24)}
    plain = with_biases(every_network, [1, 1, 1], lambda network: 0)
    alternating = with_biases(every_network, [1, 1, 1], lambda n: 0 if n.hour is None else (-1) ** n.hour)
    assert np.abs(np.diff((alternating.level - plain.level)[9100:11400], 2)).max() < 0.002


def test_every_scenario_that_is_trained_is_tested_and_24_models_need_something_to_learn():
    holdout = hold_out(EVERY_ROUTE, QUICK)
    calibrated = train(holdout)
    assert [network.name for network in calibrated.model.networks] == ["scenario_1", "scenario_2", "scenario_3"]
    assert calibrated.skill.by_length.loc[[720, 800, 2500], "route"].tolist() == [f"scenario_{n}" for n in (1, 2, 3)]
    one_year = hold_out(known(with_gaps(LEVEL[:12000], (1000, 48), (3000, 800), (8000, 2500))), QUICK)
    assert [plan.scenario for plan in network_plans(one_year)] == [1]


@pytest.mark.parametrize("seed", range(8))
def test_four_gappy_years_have_room_to_test_every_scenario(seed):
    rng, size = np.random.default_rng(seed), 4 * 8766
    short = [(start, rng.choice([5, 24, 168], p=[0.6, 0.3, 0.1])) for start in rng.integers(1, size - 200, 150)]
    level = with_gaps(np.ones(size), *short, (5000, rng.integers(730, 1900)), (20_000, rng.integers(2200, 5000)))
    gappy = Record(START + np.arange(size), 4, level)
    holdout = Holdout(gappy, QUICK, (1, 2, 3), layouts(gappy, QUICK, (1, 2, 3), rng), None)
    assert [holdout.can_test(scenario) for scenario in (1, 2, 3)] == [True] * 3


def test_the_hidden_lengths_follow_the_routing_settings():
    settings = Fill(interpolation_below="3 h", scenario_1_up_to="2 days", scenario_2_up_to="6 days")
    holdout = hold_out(known(with_gaps(LEVEL[:6000], (500, 2), (1000, 40), (2000, 100))), settings)
    assert {2, 40, 100} <= {length for layout in holdout.layouts for length in layout.lengths}


def test_a_gap_is_filled_alike_from_the_whole_record_and_from_the_years_around_it():
    hours = START + np.arange(4 * 8766)
    tide, surge = synthetic.tide().predict(hours), synthetic.weather(len(hours), np.random.default_rng(2))
    surge += np.linspace(-0.5, 0.5, len(hours))
    gappy = Record(hours, 4, with_gaps(tide + surge * (1 - 0.5 * (tide - 1.6)), (900, 72), (34000, 72)))
    whole, model, _ = filled(gappy)
    late = fill_gaps(model, gappy, QUICK, wanted=gappy.missing & (hours > hours[20000]))
    assert np.isnan(late.level[900])
    np.testing.assert_allclose(late.level[20000:], whole.level[20000:], atol=0.004)
    np.testing.assert_allclose(late.upper[20000:], whole.upper[20000:], atol=0.008)
    np.testing.assert_allclose(
        estimate(model.gaussian, gappy.part(slice(25000, None))).interaction[5000:],
        estimate(model.gaussian, gappy).interaction[30000:],
        atol=0.002,
    )


def test_a_gap_across_an_unresolved_step_says_so():
    stepped = with_gaps(LEVEL + 0.6 * (np.arange(len(HOURS)) >= 12020), (12000, 40), (3000, 40), (15000, 40))
    result = filled(checked(readings(HOURS, stepped)).record)[0]
    for extra, start in ((0, 12000), (0.6, 12000), (0, 3000), (0.6, 15000)):
        gap = slice(start, start + 40)
        assert np.mean((result.lower[gap] < LEVEL[gap] + extra) & (LEVEL[gap] + extra < result.upper[gap])) > 0.8
    assert np.nanmax((result.upper - result.lower)[15000:]) < 0.4


def test_a_doubtful_reading_stays_as_it_is_and_anchors_no_fill():
    is_wild = np.arange(3000) == 1500
    gappy = known(with_gaps(LEVEL[:3000] + 2 * is_wild, (1450, 50), (1501, 50)))
    result = filled(replace(gappy, is_doubtful=is_wild))[0]
    assert result.level[1500] == LEVEL[1500] + 2
    assert error(result) < 0.1


@pytest.mark.parametrize("kept", ["turns", "every third", "scattered"])
def test_the_intervals_of_sparse_records_hold(kept, hurricane_year):
    hours, truth = to_hours(hurricane_year.index).astype(int), hurricane_year.to_numpy()
    turns = np.concatenate([find_peaks(sign * truth, distance=8)[0] for sign in (1, -1)])
    is_read = {
        "turns": np.isin(hours - hours[0], turns),
        "every third": hours % 3 == 0,
        "scattered": np.random.default_rng(0).random(len(hours)) < 0.1,
    }[kept]
    sparse = checked(readings(hours[is_read], truth[is_read])).record
    assert coverage(filled(sparse)[0], truth[sparse.hours - hours[0]]) > 0.9


RIVER = 4 + 12 * synthetic.weather(len(HOURS), np.random.default_rng(3)) + 0.01 * LEVEL
HARD = {
    "a month": (LEVEL[:720], [(300, 60), (500, 2)]),
    "two months a year apart": (LEVEL[:9500], [(720, 8000)]),
    "more gap than data": (LEVEL[:9000], [(start, 500) for start in range(200, 8400, 700)]),
    "no complete look-back": (LEVEL[:5000], [(start, 8) for start in range(20, 4900, 30)]),
    "a gap next to the start": (LEVEL[:5000], [(1, 800)]),
    "a river": (RIVER[:5000], [(start, 12) for start in range(500, 4800, 300)]),
}
LEARNING = {"units": 16, "max_steps": 200, "learning_rate": 0.02, "dropout": 0, "look_back": "26 h"}


@pytest.mark.parametrize("case", HARD)
@pytest.mark.parametrize("method", ["hybrid", "paper"])
def test_hard_records_get_fills_far_better_than_a_flat_line(case, method):
    truth, gaps = HARD[case]
    # A network that is fed its own output cannot hold the tide for weeks. Those gaps go to scenario 3, which has no
    # look-back in these records, and so test the paper's fallback.
    paper = Fill(method="paper", scenario_1=LEARNING, scenario_1_up_to="2 days", scenario_2_up_to="2 days")
    paper = paper.model_copy(update={"one_daily_model": True, "scenario_3": QUICK.scenario_3})
    settings = paper if method == "paper" else QUICK
    result = filled(known(with_gaps(truth, *gaps)), settings, networks=True)[0]
    flat_line = rms(truth[result.routes > 0] - truth[result.routes == 0].mean())
    assert np.isfinite(result.level).all()
    assert error(result, truth) < 0.5 * flat_line
    assert coverage(result, truth) > 0.8


def test_fallbacks_are_recorded_and_too_little_data_is_refused():
    assert filled(known(with_gaps(LEVEL[:720], (300, 30))), networks=True)[0].routes[300] == Route.GAUSSIAN
    paper = Fill(method="paper", **TINY)
    assert filled(known(with_gaps(LEVEL[:720], (1, 30))), paper, networks=True)[0].routes[1] == Route.GAUSSIAN
    result = filled(known(with_gaps(LEVEL[:1500], (600, 241))), Fill(max_gap="10 days"))[0]
    assert (result.routes[600], np.isnan(result.level).sum()) == (Route.NONE, 241)
    with pytest.raises(TidemendError, match="only 190 hours"):
        filled(known(with_gaps(LEVEL[:200], (50, 10))))


@pytest.mark.slow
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
    gappy = known(with_gaps(LEVEL, (2000, 3), (2200, 12), (2500, 48), (2900, 96)))
    result, model, _ = filled(gappy, settings, networks=True)
    assert result.routes[[2000, 2200, 2500, 2900]].tolist() == [1, 2, 3, 4]
    np.testing.assert_allclose(result.level[1999:2004], np.linspace(LEVEL[1999], LEVEL[2003], 5), atol=1e-4)
    assert [network.scores["test"]["rmse"] < 0.15 for network in model.networks] == [True] * 3
    assert error(result) < 0.5 * np.std(LEVEL)
