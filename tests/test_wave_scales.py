"""A stored forecaster on files at model scale and at full scale, and its score on other runs."""

import re
from dataclasses import replace

import numpy as np
import pandas as pd
import pytest
from support import Watching, command, refusal, table, write_catalog
from test_wave_files import probes_dat

import tidemend
from tidemend import TidemendError, synthetic
from tidemend.flows.turns import run_catalog
from tidemend.report.pages import report
from tidemend.store.versions import Entry
from tidemend.updates.decision import Request

SCALE, RATE = 64, 16.7  # times scale by 8, so a row is 0.479 s at full scale, and the forecaster's step is 1 s
POSITIONS = np.array([0, 0.4, 0.8, 1.2, 1.6, 2.0])
PROBES = ["p1", "p2", "p3", "p4", "p5", "p6"]
SETTINGS = {"scale": SCALE, "targets": ["p3", "p6"], "step_s": 1, "history_s": 30, "horizon_s": 12}


def tank(rows, *, rate=RATE, positions=POSITIONS, **sea):
    """In metres and seconds at model scale."""
    seconds = np.arange(rows) / rate
    waves = synthetic.sea(seconds * 8, positions * SCALE, **sea) + np.random.default_rng(0).normal(0, 0.01, (rows, 1))
    return pd.DataFrame(waves / SCALE, pd.Index(seconds, name="time"), PROBES[: len(positions)])


def at_full_scale(waves):
    return waves.set_axis(waves.index * 8) * SCALE


def as_hos_nwt(folder, waves, positions=POSITIONS):
    (folder / "probes.dat").write_text(probes_dat(waves.reset_index().to_numpy(), ("time", *waves)))
    np.savetxt(folder / "prob.inp", positions)
    return folder / "probes.dat"


def header(text):
    return dict(re.findall(r"^# (\w+): (.*)", text, re.MULTILINE))


TRAINING, OTHER = tank(3500), tank(1000, seed=1)
HISTORY = OTHER.iloc[:200]


@pytest.fixture(scope="module")
def folder(tmp_path_factory):
    """Its store has `basin`, from a table in centimetres, and `hos`, from the same waves in HOS-NWT's layout."""
    folder = tmp_path_factory.mktemp("tank")
    (TRAINING * 100).to_csv(folder / "basin.csv")
    OTHER.to_csv(folder / "other.csv")
    as_hos_nwt(folder, TRAINING)
    trained = SETTINGS | {"models": ["gaussian"], "max_steps": 1, "positions": "prob.inp"}
    runs = {
        "basin": trained | {"kind": "table", "path": "basin.csv", "units": "cm"},
        "hos": trained | {"kind": "hos_nwt", "path": "probes.dat"},
        "other": trained | {"kind": "table", "path": "other.csv", "units": "m", "start_up_s": 4},
    }
    catalog = write_catalog(folder, wave_runs=runs)
    with pytest.MonkeyPatch.context() as patch:  # a brief study
        for name in ("TRIALS", "LEAST_FORECASTS", "_FORECASTS_OVER_TIME"):
            patch.setattr(f"tidemend.waves.study.{name}", 2)
        outcomes = run_catalog(catalog, folder / "store", Watching(), Request(), wave_runs=["basin", "hos"])
    assert [outcome.result for outcome in outcomes] == ["published"] * 2
    return folder


@pytest.fixture(scope="module")
def forecaster(folder):
    return tidemend.open_forecaster(folder / "store", "basin")


@pytest.mark.parametrize(("run", "units"), [("basin", "cm"), ("hos", "m")])
def test_a_file_like_the_one_that_trained_is_forecast_at_its_own_scale(folder, tmp_path, run, units):
    (HISTORY * 100).to_csv(tmp_path / "basin.csv")
    file = tmp_path / "basin.csv" if run == "basin" else as_hos_nwt(tmp_path, HISTORY)
    text = command("forecast", run, file, "--store", folder / "store")
    assert (header(text)["scale"], header(text)["input_units"], header(text).get("warning")) == ("1:64", units, None)
    rows = table(text).query("probe == 'p6'")
    np.testing.assert_allclose(rows["lead"], np.arange(1, 13) / 8)
    truth = synthetic.sea((HISTORY.index[-1] + rows["lead"].to_numpy()) * 8, POSITIONS[-1:] * SCALE, seed=1) / SCALE
    assert np.abs(rows["mean"] - truth[:, 0]).mean() < 0.15 * np.abs(truth).mean()


def test_a_full_scale_file_needs_no_option_and_gives_the_same_forecast_scaled(folder, tmp_path):
    at_full_scale(HISTORY).to_csv(tmp_path / "full.csv")
    HISTORY.mul(1000).add_suffix(" (mm)").to_csv(tmp_path / "model.csv")
    full, model = (
        table(command("forecast", "basin", tmp_path / name, "--tolerance", tolerance, "--store", folder / "store"))
        for name, tolerance in (("full.csv", 0.128), ("model.csv", 0.002))
    )
    assert full["lead"].max() == 12
    assert 0 < full["trusted"].mean() < 1
    assert model["trusted"].equals(full["trusted"])
    np.testing.assert_allclose(model[["mean", "upper"]] * SCALE, full[["mean", "upper"]], atol=2e-4)


def test_a_wrong_scale_is_named_as_the_cause(folder):
    message = refusal("forecast", "basin", folder / "basin.csv", "--scale", 1, "--store", folder / "store")
    assert re.search(r"scale is in doubt.* s if it is at 1:1,.*The run's was 64", message)


@pytest.mark.parametrize(
    ("history", "options", "message"),
    [
        (at_full_scale(HISTORY), {"scale": 64}, "scale is in doubt"),
        (HISTORY.set_axis(HISTORY.index * 3), {}, "scale is in doubt"),
        (HISTORY.iloc[:8], {}, "too few waves to tell its scale"),
        (HISTORY.reset_index(drop=True), {"scale": 64}, "needs two rows or more, and a column `time`"),
        (HISTORY * 1000, {}, "units are in doubt"),
        (HISTORY, {"scale": 0}, "must be over 0"),
        (HISTORY, {"units": "inch"}, "must be one of"),
        (HISTORY.iloc[::10], {"scale": 64}, r"4\.79 s apart, which cannot show"),
        (HISTORY.rename(columns={"p1": "g1"}), {}, "has g1, but the run's probes are"),
        (HISTORY.rename(columns={"p1": "p2"}), {}, "a name of its own"),
        (HISTORY.assign(note="calm"), {}, "must hold a probe's elevations"),
        (HISTORY, {"positions": POSITIONS + 0.1}, "no probe stands where"),
        (HISTORY, {"positions": POSITIONS[1:]}, "6 probes, but `positions` gives 5"),
        (HISTORY, {"positions": POSITIONS, "scale": 50}, r"same tank, give `scale` \(--scale\) 64"),
    ],
)
def test_what_cannot_be_matched_is_refused(forecaster, history, options, message):
    with pytest.raises(TidemendError, match=message):
        forecaster.predict(history, **options)


def test_scales_too_close_to_tell_apart_are_asked_for(forecaster):
    near_full = replace(forecaster, scale=1.5)
    with pytest.raises(TidemendError, match=r"at 1:1 and .* at 1:1\.5"):
        near_full.predict(at_full_scale(HISTORY))
    assert near_full.predict(at_full_scale(HISTORY), scale=1).attrs["scale"] == 1


def test_a_table_without_times_is_at_full_scale_and_low_waves_are_doubted(forecaster):
    on_step = tank(30, rate=8, seed=1)
    with_times = forecaster.predict(at_full_scale(on_step))
    assert forecaster.predict(at_full_scale(on_step).reset_index(drop=True)).identical(with_times)
    with pytest.warns(UserWarning, match="as low as at 1:64"):
        assert forecaster.predict(on_step.reset_index(drop=True))["unfamiliar_sea"]


def test_failed_probes_and_still_water_are_not_taken_for_a_model(forecaster):
    noise = np.diff(np.random.default_rng(0).normal(0, 0.01, (61, 6)), axis=0)
    still = pd.DataFrame(noise, columns=PROBES).rename_axis("time")
    assert (forecaster.predict(still * np.nan)["horizon"] == 0).all()
    on_step = forecaster.predict(still)
    assert (on_step.attrs["scale"], bool(on_step["unfamiliar_sea"])) == (1, True)
    with pytest.raises(TidemendError, match="scale is in doubt"):
        forecaster.predict(still.set_axis(still.index / 2))


def test_sampling_that_changes_the_waves_is_told(forecaster):
    assert "1.44 s apart" in forecaster.predict(OTHER.iloc[::3]).attrs["warnings"][0]
    rippled = OTHER.add(0.005 * np.sin(2 * np.pi * 6 * OTHER.index.to_numpy()), axis=0)
    assert "too short for the forecaster's step" in forecaster.predict(rippled).attrs["warnings"][0]


def test_a_score_is_that_of_the_forecasts_that_a_user_gets(forecaster):
    run = tank(43, rate=8, seed=2)  # a history, the row to forecast from, and a horizon
    truth = run[["p3", "p6"]].iloc[31:].to_numpy()
    forecast, scored = forecaster.predict(run.iloc[:31]), forecaster.score(run)
    assert scored.attrs["forecasts"] == 1
    np.testing.assert_allclose(scored["mae_by_lead"], np.abs(forecast["mean"] - truth), atol=1e-9)
    np.testing.assert_allclose(scored["flat_sea"], np.abs(truth - run[["p3", "p6"]].mean().values).mean(axis=0))
    np.testing.assert_allclose(
        scored["coverage"], ((forecast["lower"] < truth) & (truth < forecast["upper"])).mean("lead")
    )
    np.testing.assert_allclose(scored["horizon"], forecast["horizon"])
    with pytest.raises(TidemendError, match=r"lasts 5\.0 s after its start-up, .* need over 5\.2 s"):
        forecaster.score(run.iloc[:40])


def test_score_takes_a_run_of_the_catalog_or_a_file(folder):
    where = ("--forecasts", 40, "--store", folder / "store", "--catalog", folder / "catalog.yaml")
    text = command("score", "hos", "other", *where)
    mean = table(text).set_index("probe").loc["mean"]
    assert mean["flat_sea"] == pytest.approx(OTHER.abs().mean().mean(), rel=0.1)
    assert mean["mae"] < 0.2 * mean["flat_sea"]
    assert 0.88 < mean["coverage"] < 0.995
    assert (header(text)["probes"], header(text).get("warning")) == ("matched by position", None)
    from_file = command("score", "hos", folder / "other.csv", "--start-up", 4, *where)
    assert table(from_file).equals(table(text))
    assert header(from_file)["probes"] == "matched by name"
    assert "not a file, and not a wave run" in refusal("score", "hos", "otter", *where)


def test_probes_of_another_layout_are_matched_by_position(folder, tmp_path):
    positions = np.array([0.4, 0.6, 0.8, 1.2, 1.6])
    file = as_hos_nwt(tmp_path, tank(700, positions=positions, seed=1), positions)
    text = command("score", "hos", file, "--forecasts", 20, "--store", folder / "store")
    rows = table(text).set_index("probe")
    assert rows.index.tolist() == ["p3", "mean"]
    assert rows.at["p3", "mae"] < 0.6 * rows.at["p3", "flat_sea"]
    assert re.search("p1 is p2 / the run lacks p1, p6 .* no readings at p6", header(text)["warning"])
    assert float(header(text)["forecasts"].split()[-2]) > 5  # the start-up is longer than the ramp


def test_a_tank_of_another_size_is_scored_at_its_own_scale(forecaster):
    quarter = OTHER.set_axis(OTHER.index / 2) / 4
    scored = forecaster.score(quarter, scale=4 * SCALE, positions=POSITIONS / 4, forecasts=5)
    usual = forecaster.score(OTHER, forecasts=5)
    np.testing.assert_allclose(scored["mae"], usual["mae"] / 4)
    np.testing.assert_allclose(scored["horizon"], usual["horizon"] / 2)


def test_a_score_tells_of_an_unfamiliar_sea_and_of_waves_that_trained(forecaster):
    rough = forecaster.score(OTHER * 8, units="m", forecasts=10)
    assert rough.attrs["unfamiliar_share"] == 1
    assert rough.attrs["seen_share"] == 0
    assert "unlike the one" in rough.attrs["warnings"][0]
    longer = forecaster.score(tank(4000).iloc[3000:], forecasts=5)
    assert longer.attrs["seen_share"] == pytest.approx(0.5, abs=0.01)
    assert "50% of the run repeats" in longer.attrs["warnings"][0]


def test_lost_readings_count_in_no_score(forecaster):
    whole = forecaster.score(OTHER, forecasts=30)
    holed = forecaster.score(OTHER.assign(p6=OTHER["p6"].where(OTHER.index < 30)), forecasts=30)
    np.testing.assert_allclose(holed["coverage"], whole["coverage"], atol=0.06)
    with pytest.raises(TidemendError, match="no readings at the forecaster's targets"):
        forecaster.score(OTHER[["p1", "p2"]])


def test_the_report_gives_each_target_its_own_horizon_and_explains_its_errors(folder):
    entry = Entry(folder / "store", "waves", "basin")
    report(entry)
    page = entry.report.read_text()
    near, far = entry.open("study")["tau_s"].median("forecast").values[0]
    assert far > near + 2
    assert f"trust it for about {near:.0f} s at p3, {far:.0f} s at p6" in page
    assert f"<td>{far / 8:.2f}<td>" in page
    assert "The validation MAE only chooses the model" in page
