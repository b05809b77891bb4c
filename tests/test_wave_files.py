import gzip

import numpy as np
import pytest

from tidemend.catalog.entries import WaveRun
from tidemend.errors import TidemendError
from tidemend.sources.tank.basin import read_basin
from tidemend.sources.tank.hos_nwt import read_probes
from tidemend.sources.tank.wave_run import wave_files
from tidemend.stages.waves import ingest_and_validate
from tidemend.waves.sea import Sea, resample, start_up_s, to_full_scale
from tidemend.waves.theory import group_velocity

SECONDS = np.arange(400) / 16.7
WAVES = 0.02 * np.sin(2 * np.pi * np.c_[SECONDS, SECONDS - 0.3])
UNIT = np.sqrt(5 / 9.81)
HEADER = "# Depth:: h:: 5.0E+00\n# Ramp:: Tramp:: 5.0E+00\n# Output frequency:: f_out:: 1.67E+01\n"
OLD_HEADER = (
    f"#    5.000 ! constant depth(m) of the wavetank\n#    5.000 ! ramp duration\n#   {16.7 * UNIT:.5f}       ! f_out\n"
)


def probes_dat(rows, names=("time", "p1", "p2"), header=HEADER):
    body = "".join("".join(f"{value:13.4E}".replace("E", "D") for value in row) + "\n" for row in rows)
    return header + 'TITLE="Probes"\nVARIABLES = ' + " ".join(f'"{name}"' for name in names) + "\n" + body


PLAIN = probes_dat(np.c_[SECONDS, WAVES])


@pytest.mark.parametrize(
    "text",
    [
        PLAIN,
        PLAIN + "  2.3952D+01  1.23",
        PLAIN.replace("0.0000D+00", "0.92826-115"),
        probes_dat(np.c_[SECONDS / UNIT, WAVES / 5], ("time*sqrt(g/h)", "p1/h", "p2/h")),
        probes_dat(np.c_[SECONDS, WAVES, WAVES * 900], ("time", "etap1", "etap2", "Pressp1", "Pressp2")),
        probes_dat(np.c_[SECONDS, WAVES], header=OLD_HEADER),
    ],
    ids=["plain", "stopped", "tiny exponent", "nondimensional", "pressures", "oldest"],
)
def test_every_variant_gives_the_same_sea(tmp_path, text):
    (tmp_path / "probes.dat.gz").write_bytes(gzip.compress(text.encode()))
    tank = read_probes(tmp_path / "probes.dat.gz")
    assert (tank.probes, tank.ramp_s, tank.depth) == (("p1", "p2"), 5, 5)
    np.testing.assert_allclose(tank.seconds, SECONDS, atol=1e-4)
    np.testing.assert_allclose(tank.elevation, WAVES, atol=1e-6)


@pytest.mark.parametrize(
    ("rows", "message"),
    [
        (np.c_[SECONDS, np.where(SECONDS[:, None] >= 10, np.nan, WAVES)], r"diverged at 10\.00 s"),
        (np.delete(np.c_[SECONDS, WAVES], 50, axis=0), "rows may be missing"),
    ],
)
def test_a_broken_run_is_refused(tmp_path, rows, message):
    (tmp_path / "probes.dat").write_text(probes_dat(rows))
    with pytest.raises(TidemendError, match=message):
        read_probes(tmp_path / "probes.dat")


def test_a_hos_nwt_run_takes_its_positions_from_prob_inp(tmp_path):
    seconds = np.arange(2000) / 16.7
    (tmp_path / "probes.dat").write_text(
        probes_dat(np.c_[seconds, 0.02 * np.sin(2 * np.pi * np.c_[seconds, seconds - 0.3])])
    )
    (tmp_path / "prob.inp").write_text("2.0D+00 0.5\n\n4.5,0.5\n")
    run = WaveRun(
        kind="hos_nwt", path="probes.dat", positions="prob.inp", scale=100, targets=["p2"], history_s=20, horizon_s=10
    )
    sea = ingest_and_validate(run, wave_files(run, tmp_path)).windows.sea
    assert (sea.positions.tolist(), sea.depth) == ([200, 450], 500)
    assert sea.start_s == pytest.approx(10 * (5 + 4.5 / (9.81 / 4 / np.pi)), rel=0.1)  # the ramp, and the way to p2
    (tmp_path / "prob.inp").write_text("2.0 0.5\n")
    with pytest.raises(TidemendError, match="2 probes, but `positions` gives 1"):
        ingest_and_validate(run, wave_files(run, tmp_path))


def test_a_basin_table_as_a_spreadsheet_saves_it(tmp_path):
    rows = [
        f"{time:.4f};{one * 100:.3f};{two * 100:.3f}".replace(".", ",")
        for time, (one, two) in zip(SECONDS, WAVES, strict=True)
    ]
    (tmp_path / "basin.csv").write_text("\r\n".join(["Essai 12", "t (s);g1 (cm);g2 (cm)", *rows[:7], *rows[8:], ";;"]))
    tank = read_basin(tmp_path / "basin.csv", "cm")
    assert tank.probes == ("g1", "g2")
    np.testing.assert_allclose(tank.elevation, np.where(np.arange(400)[:, None] == 7, np.nan, WAVES), atol=1e-5)
    with pytest.raises(TidemendError, match="in cm, but `units`"):
        read_basin(tmp_path / "basin.csv", "m")


def test_froude_scaling_and_start_up():
    tank, positions = Sea(("p1", "p2"), WAVES, 1 / 16.7, depth=5, ramp_s=5), np.array([2.0, 4.0])
    assert start_up_s(tank, positions) == pytest.approx(5 + 4 / (9.81 / 4 / np.pi), rel=0.1)
    sea = to_full_scale(tank, positions, scale=100, step_s=0.5, drop_s=10)
    assert (sea.seconds[0], sea.positions.tolist(), sea.depth) == (pytest.approx(100), [200, 400], 500)
    np.testing.assert_allclose(sea.elevation[20:-20, 0], 2 * np.sin(2 * np.pi * sea.seconds[20:-20] / 10), atol=0.01)


def test_resampling_does_not_alias_and_refuses_to_lose_waves():
    seconds = np.arange(8000)[:, None] * 0.05
    swell, ripple = np.sin(2 * np.pi * seconds / 9), np.sin(2 * np.pi * 1.9 * seconds)
    np.testing.assert_allclose(resample(swell + 0.1 * ripple, 0.05, 0.5)[20:-20], swell[::10][20:-20], atol=0.005)
    with pytest.raises(TidemendError, match=r"would lose 20\.0%.*step_s: 0\.2"):
        to_full_scale(Sea(("p1",), swell + 0.5 * ripple, 0.05), np.zeros(1), scale=1, step_s=0.5, drop_s=0)


def test_group_velocity_in_deep_and_shallow_water():
    assert group_velocity(np.array([0.1]), None) == pytest.approx(9.81 * 10 / 4 / np.pi)
    assert group_velocity(np.array([0.001]), 4) == pytest.approx(np.sqrt(9.81 * 4), rel=1e-3)
