"""The input files and catalog entries that the benchmarks run on."""

from pathlib import Path

import numpy as np
import pandas as pd
import yaml

from tidemend import synthetic
from tidemend.records.hours import HOURS_PER_YEAR, hour_of, to_times

SHARED = Path(__file__).resolve().parents[2] / "shared"


def table(path: str) -> dict:
    return {"kind": "table", "path": path, "units": "m", "timezone": "UTC"}


def real_record(name: str) -> tuple[pd.Series, float]:
    """A public hourly record in metres, and its latitude."""
    suites = (SHARED / "bench" / suite for suite in ("gaps", "drivers", "drivers_2"))
    suite = next(suite for suite in suites if (suite / "records" / f"{name}.csv.gz").exists())
    level = pd.read_csv(suite / "records" / f"{name}.csv.gz", index_col=0, parse_dates=True)["level_mm"] / 1000
    return level, yaml.safe_load((suite / "cases.yaml").read_text())["stations"][name]["latitude"]


def station(folder: Path, name: str, years: int, *, short_by_hours: int = 0, longest_gap: int = 2400) -> dict:
    """A synthetic record with gaps of every route, as many for each year whatever its length."""
    hours = int(hour_of("2024-01-01")) - np.arange(years * HOURS_PER_YEAR)[::-1]
    level = synthetic.sea_level(hours, seed=sum(name.encode()))
    for length, every in ((3, 900), (30, 2900), (1000, 35000), (2400, 45000)):
        for start in range(every // 2, len(hours) - 3000, every) if length <= longest_gap else ():
            level[start : start + length] = np.nan
    series = pd.Series(level, pd.Index(to_times(hours), name="time"), name="level")
    series.iloc[: len(hours) - short_by_hours].dropna().to_csv(folder / f"{name}.csv", float_format="%.3f")
    return {"latitude": 4, "sources": [table(f"{name}.csv")]}


def coast(folder: Path, years: int, count: int, *, short_by_hours: int = 0) -> dict:
    """Stations that share their weather, each with gaps of its own. The first lies in an estuary."""
    hours = int(hour_of("2024-01-01")) - np.arange(years * HOURS_PER_YEAR)[::-1]
    estuary, stations = synthetic.estuary(hours, neighbours=count - 1), {}
    estuary.drivers.drop(columns="discharge").to_csv(folder / "weather.csv", float_format="%.1f")
    for n, level in enumerate([estuary.level, *estuary.outside]):
        for length, every in ((3, 900), (30, 2900), *([(1000, 35000), (2400, 45000)] if n == 0 else [])):
            for start in range(every // 2 + 97 * n, len(hours) - 100, every):
                level[start : start + length] = np.nan
        series = pd.Series(level, estuary.drivers.index, name="level")[: len(hours) - short_by_hours]
        series.dropna().to_csv(folder / f"s{n}.csv", float_format="%.3f")
        stations[f"s{n}"] = {"latitude": 4, "longitude": n / 10, "sources": [table(f"s{n}.csv")]}
    return stations
