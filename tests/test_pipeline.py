"""The flow, on a real Prefect server and a separately started Dask cluster."""

import json
from datetime import datetime

import httpx
import numpy as np
import pandas as pd
import pytest
import xarray as xr
from support import TINY, cli, record, station_entry, wait_for, with_gaps, write_catalog, write_table

import tidemend
from tidemend.series import iso
from tidemend.store.provenance import Provenance

HOURS, TRUTH = record(300)
EARLY, LATE = 1000, 6900
LEVEL = with_gaps(TRUTH, (EARLY, 48), (3000, 3), (LATE, 48))


@pytest.fixture
def port(tmp_path):
    return lambda group=None, name="port": tidemend.open_station(tmp_path / "store", name, group=group)


def changes(dataset):
    return "; ".join(Provenance.of(dataset.attrs).changes)


def fills(dataset, start):
    return dataset[["filled", "lower", "upper"]].isel(time=slice(start, start + 48)).to_dataarray().values


def test_nightly_does_only_what_changed(run, tmp_path, port):
    entry = station_entry(tmp_path / "port.csv", HOURS[:-24], LEVEL[:-24])
    write_catalog(tmp_path, stations={"port": entry})
    assert run()["port"].result == "published"
    first = port()
    assert set(port("gaps")["route"].values) == {"interpolation", "scenario_1"}
    assert port("skill")["rmse"].sel(estimator="fill", gap_hours=1) < 0.02

    (tmp_path / "store" / "reports" / "stations" / "port.html").unlink()
    assert run()["port"].result == "current"
    assert port().attrs["version"] == 1
    assert (tmp_path / "store" / "reports" / "stations" / "port.html").exists()

    write_table(tmp_path / "port.csv", HOURS, LEVEL)
    run()
    assert "port.csv; 24 hours added; reused the models of version 1" in changes(port())
    np.testing.assert_array_equal(fills(port(), EARLY), fills(first, EARLY))

    revised = LEVEL + 0.05 * ((HOURS[EARLY - 20] <= HOURS) & (HOURS[EARLY] > HOURS))
    write_table(tmp_path / "port.csv", HOURS, revised)
    second = port()
    run()
    assert "20 hours revised; reused" in changes(port())
    assert fills(port(), EARLY)[0, 0] - fills(first, EARLY)[0, 0] > 0.03
    np.testing.assert_array_equal(fills(port(), LATE), fills(second, LATE))

    write_catalog(tmp_path, stations={"port": entry | {"corrections": [{"kind": "offset", "add": 1}]}})
    run()
    assert "changed settings: corrections" in changes(port())
    assert "trained, because over 2%" in changes(port())
    assert port("gaps")["model_version"].values.tolist() == [4, 4, 4]
    assert float(port("readings")["level"].mean()) == pytest.approx(np.nanmean(revised))


def test_neighbours_may_name_each_other_and_their_new_data_are_noticed(run, tmp_path, port):
    near = np.roll(TRUTH, 2)
    stations = {
        "port": station_entry(tmp_path / "port.csv", HOURS, LEVEL, neighbours=["near"]),
        "near": station_entry(tmp_path / "near.csv", HOURS, with_gaps(near, (LATE - 50, 150)), neighbours=["port"]),
    }
    write_catalog(tmp_path, stations=stations)
    assert [outcome.result for outcome in run().values()] == ["published"] * 2
    first = port()
    assert np.isnan(port("guides")["neighbour_level"][0, LATE])  # not the neighbour's fill
    write_table(tmp_path / "near.csv", HOURS, near)
    assert list(run(stations=["port"])) == ["port"]
    assert "150 hours changed at neighbours" in changes(port())
    assert np.abs(fills(port(), LATE)[0] - TRUTH[LATE : LATE + 48]).max() < 0.02
    np.testing.assert_array_equal(fills(port(), EARLY), fills(first, EARLY))


def test_failures_keep_what_is_published_and_fail_the_run_after_the_others(run, tmp_path, port, api):
    none = {"fill": {"method": "none"}}
    stations = {
        name: station_entry(tmp_path / f"{name}.csv", HOURS, LEVEL, **none)
        for name in ("port", "halved", "sound", "silent")
    }
    write_catalog(tmp_path, stations=stations)
    run()
    assert np.isnan(port()["filled"]).sum() == 99
    write_table(tmp_path / "port.csv", HOURS, LEVEL * 100)
    write_table(tmp_path / "halved.csv", HOURS[:3600], LEVEL[:3600])
    stations["sound"]["name"] = "<b>Sound</b> | [x](y)"
    stations["silent"]["max_age"] = "3 days"
    stations["absent"] = {"latitude": 1, "sources": [{"kind": "table", "path": "<i>nothing</i>*.csv"}]}
    write_catalog(tmp_path, stations=stations)
    outcomes = run()
    reasons = {
        "port": "expect_column_stdev_to_be_between",
        "halved": "--accept-fewer",
        "silent": "is silent",
        "absent": "no file matches",
    }
    assert {name: reason in outcomes[name].message for name, reason in reasons.items()} == dict.fromkeys(reasons, True)
    assert [port(name=name).attrs["version"] for name in ("port", "halved", "sound")] == [1, 1, 2]

    [flow_run] = httpx.post(f"{api}/flow_runs/filter", json={"sort": "START_TIME_DESC", "limit": 1}).json()
    assert flow_run["state_type"] == "FAILED"
    of_run = {"flow_runs": {"id": {"any_": [flow_run["id"]]}}}
    wait_for(
        lambda: "publish sound" in {task["name"] for task in httpx.post(f"{api}/task_runs/filter", json=of_run).json()}
    )
    artifacts = {
        artifact["key"]: artifact["data"] for artifact in httpx.post(f"{api}/artifacts/filter", json=of_run).json()
    }
    assert artifacts.keys() >= {"summary", "findings"}
    assert "<i>" not in artifacts["summary"]
    assert "<b>Sound" not in (tmp_path / "store" / "reports" / "index.html").read_text()

    status = cli("status", "--store", tmp_path / "store", "--json")
    listed = {entry["id"]: entry for entry in json.loads(status.stdout)}
    assert (status.returncode, [name for name, entry in listed.items() if entry["healthy"]]) == (1, ["sound"])
    assert (listed["sound"]["last_observation"], listed["sound"]["completeness"]) == (
        iso(HOURS[-1]),
        pytest.approx(1 - 99 / 7200),
    )

    assert run(stations=["halved"], accept_fewer=True)["halved"].result == "published"
    listing = cli("versions", "halved", "--store", tmp_path / "store", "--restore", 1, "--pin", 1)
    assert "current, pinned" in listing.stdout
    assert port(name="halved").sizes["time"] == 7200


def test_a_backfill_resumes_and_keeps_fills_outside_its_span(run, tmp_path, port):
    stations = {"port": station_entry(tmp_path / "port.csv", HOURS, LEVEL)}
    write_catalog(tmp_path, stations=stations)
    run()
    first = port()
    stations["port"]["fill"] = TINY | {"seed": 1}
    stations["late"] = station_entry(tmp_path / "late.csv", HOURS, LEVEL, fill={"method": "none"})
    write_catalog(tmp_path, stations=stations)
    (tmp_path / "late.csv").rename(tmp_path / "elsewhere.csv")
    backfill = {"retrain": True, "start": datetime(2018, 6, 1)}
    assert {name: outcome.result for name, outcome in run(**backfill).items()} == {
        "port": "published",
        "late": "failed",
    }
    np.testing.assert_array_equal(fills(port(), EARLY), fills(first, EARLY))
    assert not np.array_equal(fills(port(), LATE), fills(first, LATE))
    assert port("gaps")["model_version"].values.tolist() == [1, 1, 2]
    (tmp_path / "elsewhere.csv").rename(tmp_path / "late.csv")
    assert {name: outcome.result for name, outcome in run(**backfill).items()} == {
        "port": "current",
        "late": "published",
    }
    assert run(**backfill, stations=["late"])["late"].result == "published"


def test_uhslc_stations_need_no_entry_and_survive_an_outage(run, tmp_path, uhslc, port, monkeypatch):
    monkeypatch.setenv("TIDEMEND_UHSLC_URL", uhslc.url)
    uhslc.put("h057b", HOURS[:600], TRUTH[:600])
    uhslc.put("h057", HOURS[400:900], TRUTH[400:900], last_research_hour=HOURS[599])
    assert run(catalog=None, uhslc_countries=["congo"], retrain=True)["uhslc_057"].result == "published"
    station = port(name="uhslc_057")
    assert (station.attrs["title"], station.attrs["longitude"]) == ("Testport", -9.5)
    assert station["flag"].values.tolist() == [1] * 600 + [2] * 300
    uhslc.fault = lambda handler: handler.send_error(403) or True
    outcome = run(catalog=None, uhslc_ids=[57])["uhslc_057"]
    assert (outcome.result, outcome.warnings[0][:5]) == ("current", "stale")


def test_the_papers_figures_are_stored_and_reported(run, tmp_path, port):
    fill = {"method": "paper", "scenario_1": {"look_back": "12 h", "max_steps": 20}}
    write_catalog(tmp_path, stations={"port": station_entry(tmp_path / "port.csv", HOURS, LEVEL, fill=fill)})
    run()
    assert np.isfinite(
        port("skill")[["one_step_rmse", "one_step_mape", "one_step_r2"]].sel(split=["train", "test"]).to_dataarray()
    ).all()
    assert "One step ahead" in (tmp_path / "store" / "reports" / "stations" / "port.html").read_text()
    tree = xr.open_datatree(tmp_path / "store" / "stations" / "port.zarr", engine="zarr")
    assert {"readings", "gaps", "skill", "harmonics", "models", "daily", "monthly", "datums"} <= set(tree.children)
    port().to_netcdf(tmp_path / "port.nc")


def test_evaluate_scores_every_method_on_the_same_gaps(dask_address, tmp_path):
    from tidemend.flows.evaluation import evaluation

    catalog = write_catalog(
        tmp_path,
        stations={"port": station_entry(tmp_path / "port.csv", HOURS, TRUTH, fill={"method": "paper", **TINY})},
    )
    tables = evaluation(
        "port", str(catalog), str(tmp_path / "store"), trials=2, methods=["paper_2"], dask_address=dask_address
    )
    table = pd.read_csv(
        tmp_path / "store" / "evaluations" / "port" / "injected_gaps.csv", index_col=["gap_hours", "method"]
    )
    assert set(table.index.unique("method")) == {"paper_2", "straight_line", "tide", "tide_plus_residual"}
    assert table.loc[24, "gaps"].tolist() == [30] * 4
    assert table.loc[(24, "tide_plus_residual"), "rmse_mean"] < 0.1 < table.loc[(24, "straight_line"), "rmse_mean"]
    assert (table.loc[24, "rmse_std"] > 0).all()
    assert tables["growing_gap"]["gap_days"].tolist() == [1, 7, 14, 28, 84]
