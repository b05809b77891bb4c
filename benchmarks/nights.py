"""What a night costs, as ratios within one run on two cores.

    python benchmarks/nights.py [NAME...]

`neighbours` also runs release 0.2.0, from this repository's history. `long` needs ../shared.
"""

import io
import subprocess
import tarfile
import time
from collections.abc import Callable
from pathlib import Path
from statistics import median
from typing import NamedTuple

import pandas as pd
import sensors
import yaml
from measure import Cost, Results, run_all, tidemend
from stations import coast, real_record, table
from threadpoolctl import threadpool_limits

from tidemend.flows.turns import run_catalog
from tidemend.stages.executor import Inline
from tidemend.updates.decision import Request

RELEASE = "4381af7"
NIGHTS = 5
DAY = pd.Timedelta(days=1)
COPIES = 2  # of a station in one run, so that its cost stands out from that of starting the run
BRIEF = {f"scenario_{n}": {"max_steps": 50} for n in (1, 2, 3)}  # for where the training is not timed


def run(folder: Path, stations: dict, store: str = "store", source: Path | None = None) -> Cost:
    (folder / "catalog.yaml").write_text(yaml.safe_dump({"stations": stations}))
    return tidemend("run", "--catalog", "catalog.yaml", "--store", store, "--workers", 2, cwd=folder, source=source)


def released(folder: Path) -> Path:
    packed = subprocess.check_output(["git", "archive", RELEASE], cwd=Path(__file__).parents[1])
    with tarfile.open(fileobj=io.BytesIO(packed)) as files:
        files.extractall(folder / "release", filter="data")
    return folder / "release" / "src"


def neighbours(folder: Path) -> Results:
    """Eight stations of six years. The two programs take turns, so that both meet the same machine."""
    programs = {"then": released(folder), "now": None}

    def seconds(days_to_come: int) -> dict[str, float]:
        stations = coast(folder, 6, 8, short_by_hours=24 * days_to_come)
        return {name: run(folder, stations, name, source).seconds for name, source in programs.items()}

    cold, idle, nights = seconds(3), seconds(3), [seconds(days) for days in (2, 1, 0)]
    then, now = cold.values()
    yield f"eight neighbours from cold: {now:.0f} s, {now / then:.2f} of {then:.0f} s (budget 0.5)", now <= then / 2
    then, now = ((median(night[name] for night in nights) - idle[name]) / 8 for name in programs)
    yield f"a new day at each: {now:.2f} s, {now / then:.2f} of {then:.2f} s (budget 0.5)", now <= then / 2


class Night(NamedTuple):
    """What a new day costs one station."""

    seconds: float  # beyond an idle run. Starting the workers is much of it
    stage_seconds: float  # of the processor, in the stages alone
    growth: float  # the share that the nights add to the store

    def against(self, other: "Night") -> str:
        in_all, in_stages = self.seconds / other.seconds, self.stage_seconds / other.stage_seconds
        return (
            f"{self.seconds:.2f} s, {in_all:.2f} times (the stages: {self.stage_seconds:.2f} s, {in_stages:.2f} times)"
        )


def nightly(folder: Path, entry: dict, write: Callable[[int], None]) -> Night:
    """`write` gives the station's files as they are with so many days still to come."""
    folder.mkdir(exist_ok=True)
    stations = {f"s{number}": entry | {"fill": BRIEF} for number in range(COPIES)}
    write(2 * NIGHTS)
    run(folder, stations)
    idle, before = median(run(folder, stations).seconds for _ in range(3)), bytes_in(folder / "store")
    seconds, stage_seconds = [], []
    for days_to_come in reversed(range(NIGHTS, 2 * NIGHTS)):
        write(days_to_come)
        seconds.append(run(folder, stations).seconds)
    growth = bytes_in(folder / "store") / before - 1
    for days_to_come in reversed(range(NIGHTS)):
        write(days_to_come)
        with threadpool_limits(1):
            started = time.process_time()
            outcomes = run_catalog(folder / "catalog.yaml", folder / "store", Inline(), Request())
            stage_seconds.append(time.process_time() - started)
        assert {outcome.result for outcome in outcomes} == {"published"}
    return Night((median(seconds) - idle) / COPIES, median(stage_seconds) / COPIES, growth)


def bytes_in(folder: Path) -> int:
    """A file with several links counts once."""
    return sum({path.stat().st_ino: path.stat().st_size for path in folder.rglob("*") if path.is_file()}.values())


def long(folder: Path) -> Results:
    """Dakar's 27 years against its last three. Each is one file, which is written anew every night."""
    whole, latitude = real_record("dakar")

    def cost(name: str, level: pd.Series) -> Night:
        def write(days_to_come: int) -> None:
            level[: level.index[-1] - days_to_come * DAY].rename("level").to_csv(folder / name / "dakar.csv")

        return nightly(folder / name, {"latitude": latitude, "sources": [table("dakar.csv")]}, write)

    three, all_years = cost("three", whole["2016":]), cost("all", whole)
    is_met = all_years.seconds <= 1.3 * three.seconds
    yield f"a new day at 27 years, against three: {all_years.against(three)} (budget 1.3)", is_met
    yield f"five nights add {all_years.growth:.0%} to its store (budget 25%)", all_years.growth <= 0.25


def dense(folder: Path) -> Results:
    """Ten years of three sensors at one minute, against one of them by the hour. Each has a file for each month."""
    minutes = sensors.readings(10)[:"2019-12-20"]

    def cost(name: str, readings: pd.DataFrame) -> Night:
        def write(days_to_come: int) -> None:
            so_far = readings[: readings.index[-1] - days_to_come * DAY]
            changed = so_far if days_to_come == 2 * NIGHTS else so_far["2019-12":]
            for month, rows in changed.groupby(pd.Grouper(freq="MS")):
                for sensor, level in rows.items():
                    level.rename("level").to_csv(folder / name / f"{sensor}_{month:%Y%m}.csv", index_label="time")

        entry = {"latitude": 4, "sources": [table(f"{sensor}_*.csv") for sensor in readings]}
        return nightly(folder / name, entry, write)

    hourly, three = cost("hourly", minutes[["radar"]][::60]), cost("minutes", minutes)
    is_met = three.seconds <= 2 * hourly.seconds
    yield f"a new day at three sensors, against an hourly one: {three.against(hourly)} (budget 2)", is_met


if __name__ == "__main__":
    run_all([neighbours, long, dense])
