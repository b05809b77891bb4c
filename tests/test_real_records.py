"""Public records from ../shared, against their providers' own products."""

import json

import numpy as np
import pandas as pd
import pytest
from support import NO_FILL, found, night, write_catalog

import tidemend
from tidemend.errors import TidemendError
from tidemend.records.hours import to_times
from tidemend.records.statistics import rms
from tidemend.sources.tank.hos_nwt import read_probes


@pytest.fixture
def load(shared, tmp_path):
    def run(latitude=None, *, path, **source):
        sources = [{"kind": "uhslc", "path": str(shared / path)} | source]
        write_catalog(tmp_path, stations={"real": {"latitude": latitude, "sources": sources, "fill": NO_FILL}})
        result = night(tmp_path, "real")
        return result.checked, result.analysis

    return run


@pytest.mark.parametrize(
    ("path", "name"), [("h223e.nc", "dakar"), ("h234.nc", "pointe_noire"), ("h231.nc", "takoradi")]
)
def test_constituents_agree_with_ticon(load, shared, path, name):
    tide = load(path=f"uhslc/{path}")[1].whole.truth
    published = json.loads(next((shared / "constants").glob(f"{name}-*")).read_text())["harmonic_constituents"]
    theirs = {row["name"]: row["amplitude"] * np.exp(-1j * np.radians(row["phase"])) for row in published}
    ours = dict(zip(tide.names, tide.coefficients, strict=True))
    assert max(abs(ours[name] - theirs[name]) for name in ("M2", "S2", "N2", "K1", "O1")) < 0.005
    assert abs(abs(ours["M2"]) - abs(theirs["M2"])) < 0.003
    assert abs(np.angle(ours["M2"] / theirs["M2"], deg=True)) < 0.5


def test_daily_means_agree_with_uhslcs(load, shared):
    checked, analysis = load(64.17, path="uhslc/h820.csv")
    ours = analysis.means.daily["mean"]
    table = pd.read_csv(shared / "uhslc" / "d820.csv", names=["year", "month", "day", "mm"], na_values=-32767)
    theirs = table["mm"].set_axis(pd.to_datetime(table[["year", "month", "day"]]) + pd.Timedelta(hours=12)) / 1000
    assert not found(checked, "step")  # its level jumps several times, but no jump lasts
    assert (ours - theirs).count() > 0.95 * theirs.count() > 1900
    assert rms((ours - theirs).to_numpy()) < 0.015
    with pytest.raises(TidemendError, match="daily"):
        load(64.17, path="uhslc/d820.csv")


def test_lytteltons_1994_is_reported_and_suspect(load):
    checked, _ = load(path="uhslc/h667a/*")
    [step] = found(checked, "step")
    assert (step.start[:10], step.size) == ("1994-12-31", pytest.approx(0.3, abs=0.05))
    assert set(checked.flag[to_times(checked.harmonized.hours) < np.datetime64("1994-12-31")]) == {3, 9}


@pytest.mark.parametrize(("path", "zone"), [("tables/derby-*", "UTC"), ("tables/mongla_*", "Asia/Dhaka")])
def test_censored_gauges_get_no_biased_products(load, path, zone):
    checked, analysis = load(20, kind="table", path=path, units="m", timezone=zone)
    assert checked.record.censored
    assert analysis.means.monthly["mean"].isna().all()
    assert analysis.datums.table.loc[["MSL", "MLW", "MLLW", "LAT"], "mean"].isna().all()


def test_every_hos_nwt_sample(shared):
    samples = shared / "hos_nwt" / "samples"
    with pytest.raises(TidemendError, match="diverged at"):
        read_probes(samples / "blow_up" / "probes.dat")
    tanks = {path.name: read_probes(path / "probes.dat") for path in samples.iterdir() if path.name != "blow_up"}
    np.testing.assert_allclose(tanks["nondimensional"].elevation, tanks["dimensional"].elevation, atol=5e-6)
    assert tanks["older_sloshing"].step_s == pytest.approx(0.05, rel=1e-3)
    assert tanks["pressure_probes"].probes == ("p1", "p2")


def analysed(path, latitude, span=slice(None), column="level"):
    level = pd.read_csv(path, index_col="time", parse_dates=True)[column][span]
    return tidemend.analyse(level / (1000 if column == "level_mm" else 1), latitude=latitude)


def datum(products, name):
    return products["datums"]["mean"].sel(datum=name).item()


def test_fortalezas_range_is_the_same_from_either_end_of_the_19_years(shared):
    path = shared.parent / "bench" / "gaps" / "records" / "fortaleza.csv.gz"
    years = [analysed(path, -3.72, slice(year, year), "level_mm") for year in ("2009", "2015")]
    assert np.ptp([datum(year, "MHW") - datum(year, "MLW") for year in years]) < 0.01


def test_port_townsends_lower_low_water(shared):
    assert datum(analysed(shared / "cases" / "mixed_port_townsend.csv.gz", 48.1), "MLLW") == pytest.approx(
        1.03, abs=0.01
    )
