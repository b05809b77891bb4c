"""The stages and the store together, night after night, without Prefect."""

import shutil
import subprocess
import sys

import numpy as np
import pytest
import xarray as xr
import yaml
from support import (
    NO_FILL,
    TINY,
    Watching,
    night,
    outcome,
    record,
    station_entry,
    with_gaps,
    write_catalog,
    write_table,
)

import tidemend
from tidemend.catalog.entries import Station
from tidemend.errors import TidemendError
from tidemend.records.hours import iso
from tidemend.store.backfills import Backfill
from tidemend.updates.provenance import Provenance

HOURS, TRUTH = record(120)
EARLY, LATE = 500, 2500
LEVEL = with_gaps(TRUTH, (EARLY, 48), (1500, 3), (LATE, 48))


@pytest.fixture
def port(tmp_path):
    return lambda group=None: tidemend.open_station(tmp_path / "store", "port", group=group)


def changes(dataset):
    return "; ".join(Provenance.of(dataset.attrs).changes)


def fills(dataset, start):
    return dataset[["filled", "lower", "upper"]].isel(time=slice(start, start + 48)).to_dataarray().values


def test_a_night_does_only_what_changed(tmp_path, port):
    entry = station_entry(tmp_path / "port.csv", HOURS[:-24], LEVEL[:-24])
    write_catalog(tmp_path, stations={"port": entry})
    night(tmp_path)
    first = port()
    assert night(tmp_path) is None

    write_table(tmp_path / "port.csv", HOURS, LEVEL)
    night(tmp_path)
    second = port()
    assert "port.csv; 24 hours added; reused the models of version 1" in changes(second)
    np.testing.assert_array_equal(fills(second, EARLY), fills(first, EARLY))

    revised = LEVEL + 0.05 * ((HOURS[EARLY - 20] <= HOURS) & (HOURS[EARLY] > HOURS))
    write_table(tmp_path / "port.csv", HOURS, revised)
    night(tmp_path)
    assert "20 hours revised; checked in full" in changes(port())
    assert "reused the models" in changes(port())
    assert fills(port(), EARLY)[0, 0] - fills(first, EARLY)[0, 0] > 0.03
    np.testing.assert_array_equal(fills(port(), LATE), fills(second, LATE))

    write_catalog(tmp_path, stations={"port": entry | {"name": "Renamed"}})
    third, gaps = port(), port("gaps")
    night(tmp_path)
    xr.testing.assert_equal(port(), third)
    xr.testing.assert_equal(port("gaps"), gaps)

    write_catalog(tmp_path, stations={"port": entry | {"corrections": [{"kind": "offset", "add": 1}]}})
    night(tmp_path)
    assert "changed settings: corrections" in changes(port())
    assert "trained, because over 2%" in changes(port())
    assert port("gaps")["model_version"].values.tolist() == [5, 5, 5]
    assert float(port("readings")["level"].mean()) == pytest.approx(np.nanmean(revised))


def test_a_neighbour_whose_archive_is_damaged_is_tried_once_in_a_turn(tmp_path):
    stations = {
        "port": station_entry(tmp_path / "port.csv", HOURS[:600], TRUTH[:600], fill=NO_FILL, neighbours=["near"]),
        "near": station_entry(tmp_path / "near.csv", HOURS[:600], np.roll(TRUTH, 2)[:600], fill=NO_FILL),
    }
    write_catalog(tmp_path, stations=stations)
    night(tmp_path, "near")
    for batch in (tmp_path / "store" / "archive" / "near").glob("*.gz"):
        batch.write_bytes(b"damaged")
    write_table(tmp_path / "near.csv", HOURS[:624], np.roll(TRUTH, 2)[:624])
    called = []

    class Counting(Watching):
        def call(self, label, function, /, *arguments):
            called.append((function.__name__, label))
            return super().call(label, function, *arguments)

    ended = outcome(tmp_path, "port", Counting())
    assert "went on without the neighbour near" in " ".join(ended.warnings)
    assert called.count(("fetch", "near")) == 1


def test_a_neighbour_gives_observations_only_and_its_new_data_are_noticed(tmp_path, port):
    near = np.roll(TRUTH, 2)
    stations = {
        "port": station_entry(tmp_path / "port.csv", HOURS, LEVEL, neighbours=["near", "lost"]),
        "near": station_entry(tmp_path / "near.csv", HOURS, with_gaps(near, (LATE - 50, 150)), neighbours=["port"]),
        "lost": {"sources": [{"kind": "table", "path": "nothing.csv"}]},
    }
    write_catalog(tmp_path, stations=stations)
    assert "went on without the neighbour lost" in night(tmp_path).findings[0].evidence
    first = port()
    assert np.isnan(port("guides")["neighbour_level"][0, LATE])
    write_table(tmp_path / "near.csv", HOURS, near)
    night(tmp_path)
    assert "150 hours changed at neighbours" in changes(port())
    assert np.abs(fills(port(), LATE)[0] - TRUTH[LATE : LATE + 48]).max() < 0.03
    np.testing.assert_array_equal(fills(port(), EARLY), fills(first, EARLY))


def test_a_refusal_keeps_what_is_published(tmp_path, port):
    write_catalog(tmp_path, stations={"port": station_entry(tmp_path / "port.csv", HOURS, LEVEL, fill=NO_FILL)})
    night(tmp_path)
    write_table(tmp_path / "port.csv", HOURS, LEVEL * 100)
    with pytest.raises(TidemendError, match="by a factor of 100"):
        night(tmp_path)
    with pytest.raises(TidemendError, match="`units`"):
        night(tmp_path, accept_revision=True)
    assert (port().attrs["version"], int(port()["filled"].isnull().sum())) == (1, 99)


def test_a_backfill_keeps_the_fills_outside_its_span_and_is_done_once(tmp_path, port, monkeypatch):
    entry = station_entry(tmp_path / "port.csv", HOURS, LEVEL)
    write_catalog(tmp_path, stations={"port": entry})
    night(tmp_path)
    first = port()
    write_catalog(tmp_path, stations={"port": entry | {"fill": TINY | {"seed": 1}}})
    with monkeypatch.context() as interrupted:
        interrupted.setattr(Backfill, "end", lambda *_, **__: None)
        night(tmp_path, retrain=True, span=(float(HOURS[2000]), np.inf))
    np.testing.assert_array_equal(fills(port(), EARLY), fills(first, EARLY))
    assert not np.array_equal(fills(port(), LATE), fills(first, LATE))
    assert port("gaps")["model_version"].values.tolist() == [1, 1, 2]
    assert night(tmp_path, retrain=True, span=(float(HOURS[2000]), np.inf)) is None


def test_uhslcs_provisional_values_get_flag_2_and_an_outage_changes_nothing(tmp_path, uhslc, port):
    uhslc.put("h057b", HOURS[:600], TRUTH[:600])
    uhslc.put("h057", HOURS[400:900], TRUTH[400:900], last_research_hour=HOURS[599])
    entry = {"sources": [{"kind": "uhslc", "id": 57}], "fill": NO_FILL}
    write_catalog(tmp_path, stations={"port": entry}, uhslc_url=uhslc.url)
    night(tmp_path)
    assert (port().attrs["title"], port().attrs["longitude"]) == ("Testport", -9.5)
    assert port()["flag"].values.tolist() == [1] * 600 + [2] * 300
    uhslc.fault = lambda handler: handler.send_error(403) or True
    assert night(tmp_path) is None


def test_a_files_name_says_nothing_of_its_quality(tmp_path):
    entry = station_entry(tmp_path / "2018_provisional.csv", HOURS[:600], TRUTH[:600], fill=NO_FILL)
    write_catalog(tmp_path, stations={"port": entry})
    assert set(night(tmp_path).flag) == {1}


FILL = """
import sys
from tidemend.cli.main import app

app(sys.argv[1:], standalone_mode=False)
assert not {"prefect", "distributed"} & set(sys.modules)
"""


def test_fill_needs_no_server_and_writes_a_catalog_that_a_run_takes(tmp_path):
    write_table(tmp_path / "My Port.csv", HOURS[:1200], LEVEL[:1200])
    arguments = ["fill", "My Port.csv", "--latitude", "4", "--units", "m", "--timezone", "UTC"]
    done = subprocess.run([sys.executable, "-c", FILL, *arguments], cwd=tmp_path, capture_output=True, text=True)
    assert (done.returncode, done.stderr, "tidemend export my_port" in done.stdout) == (0, "", True)
    assert np.isfinite(tidemend.open_station(tmp_path / "store", "my_port")["filled"]).all()
    assert (tmp_path / "store" / "reports" / "stations" / "my_port.html").exists()
    shutil.copy(tmp_path / "store" / "catalogs" / "my_port.yaml", tmp_path / "catalog.yaml")
    assert night(tmp_path, "my_port") is None


NIGHT = """
import sys
from pathlib import Path
from tidemend.flows.turns import run_catalog
from tidemend.stages.executor import Inline
from tidemend.updates.decision import Request

[outcome] = run_catalog(Path("catalog.yaml"), Path("store"), Inline(), Request())
print(outcome.result, "torch" in sys.modules)
"""


def test_a_new_day_without_a_gap_does_not_load_torch(tmp_path):
    write_catalog(tmp_path, stations={"port": station_entry(tmp_path / "port.csv", HOURS[:-24], LEVEL[:-24])})
    night(tmp_path)
    write_table(tmp_path / "port.csv", HOURS, LEVEL)
    printed = subprocess.check_output([sys.executable, "-c", NIGHT], cwd=tmp_path, text=True)
    assert printed.split()[-2:] == ["published", "False"]
    assert (tmp_path / "store" / "reports" / "stations" / "port.html").exists()


def test_writing_out_defaults_or_indenting_otherwise_changes_nothing(tmp_path):
    entry = station_entry(tmp_path / "port.csv", HOURS[:600], TRUTH[:600], fill=NO_FILL)
    write_catalog(tmp_path, stations={"port": entry})
    night(tmp_path)
    written_out = Station(**entry).model_dump(mode="json", exclude={"sources", "fill"}, exclude_none=True)
    entry["sources"][0] |= {"join": "auto", "inverted": False}
    entry |= written_out | {"fill": NO_FILL | {"seed": 0}}
    (tmp_path / "catalog.yaml").write_text(yaml.safe_dump({"stations": {"port": entry}}, indent=4))
    assert night(tmp_path) is None


def test_a_short_record_with_a_gap_is_published_unfilled(tmp_path, port):
    level = with_gaps(TRUTH[:120], (60, 1))
    write_catalog(tmp_path, stations={"port": station_entry(tmp_path / "port.csv", HOURS[:120], level)})
    assert "its gaps stay empty" in night(tmp_path).findings[0].evidence
    np.testing.assert_array_equal(port()["filled"], level)


@pytest.mark.parametrize("how", ["dries", "stuck", "stuck and rejected"])
def test_a_gauge_that_is_mostly_dry_or_was_long_stuck_is_published(tmp_path, how):
    is_faulty = np.quantile(TRUTH, 0.55) > TRUTH if how == "dries" else HOURS[1700] > HOURS
    level = np.where(is_faulty, np.quantile(TRUTH, 0.55).round(3), TRUTH)
    corrections = [{"kind": "reject", "end": iso(HOURS[1700])}] * (how == "stuck and rejected")
    entry = station_entry(tmp_path / "port.csv", HOURS, level, fill=NO_FILL, corrections=corrections)
    write_catalog(tmp_path, stations={"port": entry})
    flag = night(tmp_path).flag
    assert ((flag[is_faulty] == 4).mean() > 0.95, (flag[~is_faulty] == 1).mean() > 0.9) == (True, True)


def test_a_range_that_rejects_most_readings_is_still_refused(tmp_path):
    entry = station_entry(tmp_path / "port.csv", HOURS[:600], TRUTH[:600], valid_range=[1.9, 5])
    write_catalog(tmp_path, stations={"port": entry})
    with pytest.raises(TidemendError, match="at most half"):
        night(tmp_path)
    assert len(tidemend.open_archive(tmp_path / "store", "port")) == 600


def test_the_papers_figures_are_stored(tmp_path, port):
    fill = {"method": "paper", "scenario_1": {"look_back": "12 h", "max_steps": 20}}
    write_catalog(tmp_path, stations={"port": station_entry(tmp_path / "port.csv", HOURS, LEVEL, fill=fill)})
    night(tmp_path)
    figures = port("skill")[["one_step_rmse", "one_step_mape", "one_step_r2"]].sel(split=["train", "test"])
    assert np.isfinite(figures.to_dataarray()).all()
    tree = xr.open_datatree(tmp_path / "store" / "stations" / "port.zarr", engine="zarr")
    assert {"readings", "gaps", "skill", "harmonics", "models", "daily", "monthly", "datums"} <= set(tree.children)
    port().to_netcdf(tmp_path / "port.nc")
