"""`tidemend.reconstruct`, as a notebook calls it."""

import json
import re
import subprocess
import sys
from pathlib import Path

import numpy as np
import pandas as pd
import pytest
import xarray as xr
from support import NO_FILL, TINY, as_series, night, record, station_entry, with_gaps, write_catalog

from tidemend import TidemendError, open_station, reconstruct, synthetic
from tidemend.records.hours import to_hours

HOURS, TRUTH = record(100)
SERIES = as_series(HOURS, with_gaps(TRUTH + 2 * (HOURS[300] == HOURS), (500, 48), (1500, 3)))
NEAR = as_series(HOURS, np.roll(TRUTH, 2))


def quickly(series, **arguments):
    return reconstruct(series, **{"latitude": 4, "fill": NO_FILL} | arguments)


@pytest.fixture(scope="module")
def plain():
    return quickly(SERIES)


def test_it_gives_what_a_run_stores(tmp_path):
    stations = {
        "port": station_entry(tmp_path / "port.csv", HOURS, SERIES.to_numpy(), neighbours=["near"]),
        "near": station_entry(tmp_path / "near.csv", HOURS, NEAR.to_numpy()),
    }
    write_catalog(tmp_path, stations=stations)
    night(tmp_path)
    result = reconstruct(SERIES.dropna(), latitude=4, neighbours={"near": NEAR}, fill=TINY)
    xr.testing.assert_allclose(result, open_station(tmp_path / "store", "port"), atol=2e-4)
    assert result["flag"].values[[299, 300, 500]].tolist() == [1, 8, 8]
    assert np.abs(result["filled"] - TRUTH).max() < 0.04


@pytest.mark.parametrize(
    "variant",
    [
        SERIES.dropna(),
        SERIES.tz_localize("UTC").tz_convert("Europe/Rome"),
        SERIES.sample(frac=1, random_state=0),
        pd.concat([SERIES, SERIES[:9]]),
        SERIES.astype("Float64"),
        SERIES.astype(object),
        SERIES.fillna(-9999),
        SERIES.fillna(np.inf),
        SERIES.set_axis(SERIES.index.as_unit("ns")),
        SERIES.set_axis(SERIES.index.where(SERIES.notna())),
        SERIES.to_xarray().assign_attrs(units="m"),
        SERIES.to_xarray().expand_dims("record_id"),
    ],
    ids="absent zoned shuffled repeated nullable object sentinel infinite ns NaT xarray record".split(),  # noqa: SIM905
)
def test_a_series_as_people_hold_it_gives_the_same(plain, variant):
    xr.testing.assert_equal(quickly(variant), plain)


def test_irregular_readings_between_the_hours_are_gridded():
    minutes = np.cumsum(np.random.default_rng(0).integers(4, 17, 3000))
    times = pd.Timestamp("2020-01-01") + pd.to_timedelta(minutes, "min")
    result = quickly(pd.Series(synthetic.tide().predict(to_hours(times)), times))
    np.testing.assert_allclose(result["observed"], synthetic.tide().predict(to_hours(result["time"])), atol=0.003)


def test_a_findings_correction_can_be_passed_back():
    stepped = as_series(HOURS, TRUTH + 0.6 * (np.arange(len(HOURS)) >= 1600))
    [step] = json.loads(quickly(stepped).attrs["findings"])
    mended = quickly(stepped, corrections=[step["correction"]])
    assert np.abs(mended["observed"] - TRUTH).max() < 0.05


@pytest.mark.parametrize(
    ("series", "arguments", "message"),
    [
        (SERIES.to_frame().to_xarray(), {}, "Series or an xarray DataArray, not Dataset: pick the column"),
        (pd.concat([SERIES, SERIES], axis=1), {}, "two columns of one name"),
        (SERIES.to_frame() * np.nan, {}, "no column holds a level"),
        (SERIES.to_numpy(), {}, "not ndarray"),
        (SERIES.reset_index(drop=True), {}, "index of times"),
        (SERIES.set_axis(SERIES.index.astype(str)), {}, "pandas.to_datetime"),
        (SERIES.astype(str), {}, "expected numbers"),
        (SERIES > 1, {}, "expected numbers"),
        (SERIES[:0], {}, "no readings"),
        (SERIES * np.nan, {}, "no readings"),
        (SERIES * 100, {}, "`units`"),
        (SERIES[::24], {}, "daily"),
        (SERIES.to_xarray().assign_attrs(units="mm"), {}, "expected metres"),
        (SERIES.to_xarray().expand_dims(gauge=2), {}, "one dimension"),
        (SERIES, {"latitude": None}, "latitude"),
        (SERIES, {"latitude": 140}, "latitude: .* 90"),
        (SERIES, {"latitude": np.nan}, "latitude"),
        (SERIES, {"fill": {"metod": "none"}}, "fill.metod: unknown key"),
        (SERIES, {"corrections": [{"kind": "reject", "source": 2}]}, "beyond the 1"),
        (SERIES, {"neighbours": [NEAR]}, "series by name"),
        (SERIES, {"neighbours": {"near": NEAR.to_frame()}}, r"neighbours\['near'\]: expected"),
        (SERIES, {"neighbours": {"near": NEAR * 1000}}, r"neighbours\['near'\]: .*`units`"),
    ],
)
def test_a_wrong_argument_is_told_what_is_expected(series, arguments, message):
    with pytest.raises(TidemendError, match=message):
        quickly(series, **arguments)


def test_a_record_too_short_to_learn_from_comes_back_unfilled_and_says_so():
    result = quickly(SERIES[400:600], fill={})
    assert int(result["filled"].isnull().sum()) == 48
    assert "a fill needs 336 observed hours, and it has 152" in result.attrs["findings"]


def test_a_stamp_in_the_future_is_left_out_and_named(plain):
    ahead = pd.Timestamp.now().floor("h") + pd.Timedelta(days=20)
    recent = SERIES.set_axis(SERIES.index + (ahead - SERIES.index[-1] - pd.Timedelta(days=21)))
    result = quickly(pd.concat([recent, pd.Series([1.5], [ahead])]))
    assert result.sizes == plain.sizes
    assert "dated over a day in the future" in result.attrs["findings"]


def test_a_year_keeps_its_hurricane_and_fills_a_week(hurricane_year):
    truth = hurricane_year
    week = truth["2012-06-01":"2012-06-07"]
    result = reconstruct(truth.drop(week.index), latitude=41.807, fill=TINY).to_dataframe()
    assert result["observed"].max() == truth["2012-10-29":"2012-10-30"].max()
    assert (result["flag"].drop(week.index) == 1).mean() > 0.999
    fills = result.loc[week.index]
    assert (fills["filled"] - week).std() < 0.2 * week.std()
    assert week.between(fills["lower"], fills["upper"]).mean() > 0.8


BEFORE_EXAMPLE = """
import logging, os, sys, tempfile, warnings
import great_expectations as gx, numpy as np, threadpoolctl, torch
from great_expectations.data_context.data_context.context_factory import project_manager

def settings():
    return {
        "environment": dict(os.environ),
        "threads": (torch.get_num_threads(), threadpoolctl.threadpool_info()[0]["num_threads"]),
        "generators": (torch.get_rng_state().tolist(), np.random.get_state()[1].tolist()),
        "warnings": list(warnings.filters),
        "logging": (logging.root.level, list(logging.root.handlers)),
        "context": id(project_manager.get_current_project()),
        "files": [name for folder in (".", tempfile.gettempdir()) for name in os.listdir(folder)],
    }

gx.get_context(mode="ephemeral")
torch.set_num_threads(3)
before = settings()
"""
AFTER_EXAMPLE = """
assert not (changed := [name for name, now in settings().items() if now != before[name]]), changed
assert not {"prefect", "distributed"} & set(sys.modules)
assert result["filled"].notnull().all() and len(fills) == 72
"""


@pytest.mark.slow
def test_the_manuals_example_runs_without_prefect_and_leaves_the_process_as_it_was(tmp_path, plain_environment):
    page = (Path(__file__).parents[1] / "docs" / "python.md").read_text()
    example = "".join(re.findall(r"```python\n(.*?)```", page, re.DOTALL))
    done = subprocess.run(
        [sys.executable, "-c", BEFORE_EXAMPLE + example + AFTER_EXAMPLE],
        cwd=tmp_path,
        env=plain_environment | {"TMPDIR": str(tmp_path), "HOME": str(tmp_path)},
        capture_output=True,
        text=True,
    )
    assert not done.returncode, done.stderr
    assert not done.stderr
