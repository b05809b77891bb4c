"""The demo: the whole pipeline on generated inputs whose truth is known."""

from pathlib import Path
from typing import Annotated

import numpy as np
import pandas as pd
from typer import Option

from tidemend.cli import options
from tidemend.errors import TidemendError
from tidemend.records.hours import to_hours

CATALOG = """\
# SYNTHETIC data, written by `tidemend demo`. Copy this folder as a start for your own.
stations:
  demo:
    name: Demo harbour (synthetic)
    latitude: 4.0
    longitude: 9.6
    datum: chart datum
    sources:  # the earlier one wins where they overlap
      - {kind: table, path: radar.csv, units: m, timezone: UTC, datum: chart datum, credit: synthetic}
      - {kind: table, path: float.csv, units: cm, timezone: "+01:00", datum: staff zero}
    drivers:
      - {kind: table, path: met.csv, timezone: UTC, columns: {pressure: Baro, wind_speed: WSPD, wind_from: WDIR}}
      - {kind: table, path: river.csv, columns: {discharge: Q}}
  demo_cape:  # near enough to be chosen as the harbour's neighbour
    name: Demo cape (synthetic)
    latitude: 3.8
    longitude: 9.4
    sources:
      - {kind: table, path: cape.csv, units: m, timezone: UTC, credit: synthetic}
    fill: {method: none}
wave_runs:
  demo_sea:
    name: Demo sea (synthetic)
    kind: table
    path: sea.csv
    units: m
    positions: [0, 40, 80, 200, 240, 300]
    scale: 1
    targets: [p5, p6]
    history_s: 60
    horizon_s: 30
    models: [gaussian]  # leave this out to train TiDE and the LSTM too, which takes minutes
"""
_STAFF_ZERO = 0.85  # metres below chart datum
_STORM = slice("2023-03-15", "2023-03-26")  # it takes the neighbour and the weather station out too
_GAP_HOURS = {
    "2021-03-04 07:00": 3,
    "2021-06-10 02:00": 48,
    "2021-11-02 15:00": 1,
    "2022-01-10 00:00": 45 * 24,
    "2023-01-21 11:00": 5,
    "2023-03-15 06:00": 10 * 24,
    "2023-08-20 00:00": 110 * 24,
    "2024-05-03 18:00": 14,
}


def _inputs() -> tuple[pd.Series, dict[str, str]]:
    """The true hourly level, and the text of each file."""
    from tidemend import synthetic

    times = pd.date_range("2021-01-01", "2024-12-31 23:00", freq="h", name="time")
    estuary = synthetic.estuary(to_hours(times))
    truth = pd.Series(estuary.level, times, name="level")
    rng = np.random.default_rng(1)
    measured = truth + rng.normal(0, 0.004, len(truth))
    measured.iloc[rng.choice(len(truth), 12, replace=False)] += rng.choice([-1, 1], 12) * rng.uniform(0.6, 1.5, 12)
    for start, hours in _GAP_HOURS.items():
        measured[pd.date_range(start, periods=hours, freq="h")] = np.nan
    old = (
        ((measured[:"2022-09-30"] + _STAFF_ZERO) * 100)
        .shift(1, freq="h")
        .fillna(-9999)
        .rename("Hauteur (cm)")
        .rename_axis("Date")
    )
    cape = pd.Series(estuary.outside[0], times, name="level").drop(truth[_STORM].index)
    wind = estuary.drivers["wind_east"] + 1j * estuary.drivers["wind_north"]
    met = pd.DataFrame(
        {"Baro": estuary.drivers["pressure"], "WSPD": wind.abs(), "WDIR": np.angle(-1j / wind, True) % 360}
    )
    met.loc[_STORM] = 9999
    river = estuary.drivers["discharge"].resample("D").mean().rename("Q").rename_axis("date")
    seconds, positions = np.arange(0, 3600, 0.5), np.array([0, 40, 80, 200, 240, 300])
    waves = synthetic.sea(seconds, positions) + rng.normal(0, 0.02, (len(seconds), len(positions)))
    sea = pd.DataFrame(waves, pd.Index(seconds, name="time"), [f"p{number}" for number in range(1, 7)])
    files = {
        "sea.csv": sea.to_csv(float_format="%.3f", lineterminator="\n"),
        "catalog.yaml": CATALOG,
        "cape.csv": cape.to_csv(float_format="%.3f", lineterminator="\n"),
        "met.csv": met.to_csv(float_format="%.1f", lineterminator="\n"),
        "river.csv": river.to_csv(float_format="%.0f", lineterminator="\n"),
        "radar.csv": measured["2022-09-01":].dropna().to_csv(float_format="%.3f", lineterminator="\n"),
        "float.csv": old.to_csv(
            sep=";", decimal=",", float_format="%.1f", date_format="%d/%m/%Y %H:%M", lineterminator="\n"
        ),
    }
    return truth, files


def _pier_files() -> dict[str, str]:
    """For the tutorial: a logger's file with spikes, a stuck sensor and a step, and that file a day later."""
    from tidemend import synthetic

    times = pd.date_range("2025-03-01", "2025-05-15 23:50", freq="10min", name="Time")
    hours, rng = to_hours(times), np.random.default_rng(2)
    weather = synthetic.weather(len(times) // 6 + 1, rng)
    sea = synthetic.tide().predict(hours) + np.interp(hours - hours[0], np.arange(len(weather)), weather)
    level = pd.Series(100 * (sea + rng.normal(0, 0.004, len(times))), times, name="Level")
    level.iloc[rng.choice(len(level), 9, replace=False)] += 150
    level["2025-03-20 06:00":"2025-03-21 11:50"] = level["2025-03-20 06:00"]
    level["2025-04-22 09:30":] += 35
    spans = {"pier.csv": level[:"2025-05-14"], "pier_next_day.csv": level["2025-05-09":]}
    return {name: part.to_csv(float_format="%.1f", lineterminator="\n") for name, part in spans.items()}


def demo(
    folder: Annotated[Path, Option(help="Where its inputs and its store go.")] = Path("demo"),
    workers: options.Workers = None,
    files_only: Annotated[bool, Option("--files-only", help="Write its inputs, and run nothing.")] = False,
) -> None:
    """Run the whole pipeline offline, on synthetic inputs, and print the true error of its fills."""
    from tidemend import open_station
    from tidemend.cli.runs import run_pipeline
    from tidemend.cli.terminal import print_table
    from tidemend.records.statistics import rms

    truth, files = _inputs()
    files |= _pier_files()
    for name, text in files.items():
        if (folder / name).exists() and (folder / name).read_bytes() != text.encode():
            raise TidemendError(f"{folder / name} exists and is not the demo's own. Choose another --folder")
    folder.mkdir(parents=True, exist_ok=True)
    for name, text in files.items():
        (folder / name).write_bytes(text.encode())
    print(f"Wrote synthetic inputs and their catalog to {folder}", flush=True)
    if files_only:
        return
    run_pipeline(folder / "catalog.yaml", folder / "store", workers=workers)
    station = open_station(folder / "store", "demo")
    hourly, rows = station.to_dataframe().assign(truth=truth), []
    for gap in open_station(folder / "store", "demo", group="gaps").to_dataframe().query("hours > 1").itertuples():
        part = hourly[gap.start :].head(gap.hours)
        error = f"{rms((part['filled'] - part['truth']).to_numpy()) * 1000:.0f}"
        held = f"{part['truth'].between(part['lower'], part['upper']).mean():.0%}"
        rows.append((gap.route, gap.hours, error, held, f"{gap.lstm_weight:.2f}", gap.guides))
    print("\nThe fills against the synthetic truth:")
    print_table(["Route", "Hours", "True RMSE (mm)", "In interval", "LSTM weight", "Guided by"], rows)
