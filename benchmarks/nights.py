"""What a night costs, as ratios within one run on two cores.

    python benchmarks/nights.py [NAME...]

`neighbours` also runs release 0.2.0, from this repository's history. `long` needs ../shared.
"""

import io
import subprocess
import tarfile
import time
from collections.abc import Callable
from dataclasses import dataclass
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
NIGHTS = 5  # over which the store's growth is taken
TIMED_RUNS, TIMED_STAGES = 11, 5  # nights. A run's time varies more than that of its stages
FIRST_DAYS_TO_COME = TIMED_RUNS + TIMED_STAGES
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


@dataclass(frozen=True)
class Case:
    folder: Path
    entry: dict
    write: Callable[[int], None]  # gives the station's files as they are with so many days still to come

    def run_seconds(self) -> float:
        return run(self.folder, {f"s{number}": self.entry | {"fill": BRIEF} for number in range(COPIES)}).seconds

    def stage_seconds(self) -> float:
        with threadpool_limits(1):
            started = time.process_time()
            outcomes = run_catalog(self.folder / "catalog.yaml", self.folder / "store", Inline(), Request())
            seconds = time.process_time() - started
        assert {outcome.result for outcome in outcomes} == {"published"}
        return seconds


def nightly(*cases: Case) -> list[Night]:
    """The cases take turns, and an idle run follows each night, since a machine's speed drifts within minutes."""
    rows = []
    for night in range(FIRST_DAYS_TO_COME + 1):
        for number, case in enumerate(cases):
            case.folder.mkdir(exist_ok=True)
            case.write(FIRST_DAYS_TO_COME - night)
            if night == 0:
                timed = {"first": case.run_seconds()}
            elif night <= TIMED_RUNS:
                with_new_day, idle = case.run_seconds(), case.run_seconds()
                timed = {"beyond_idle": with_new_day - idle}
            else:
                timed = {"stages": case.stage_seconds()}
            rows.append({"case": number, "night": night, "bytes": bytes_in(case.folder / "store"), **timed})
    return [
        Night(
            own["beyond_idle"].median() / COPIES,
            own["stages"].median() / COPIES,
            own["bytes"][NIGHTS] / own["bytes"][0] - 1,
        )
        for _, own in pd.DataFrame(rows).set_index("night").groupby("case")
    ]


def bytes_in(folder: Path) -> int:
    """A file with several links counts once."""
    return sum({path.stat().st_ino: path.stat().st_size for path in folder.rglob("*") if path.is_file()}.values())


def long(folder: Path) -> Results:
    """Dakar's 27 years against its last three. Each is one file, which is written anew every night."""
    whole, latitude = real_record("dakar")

    def case(name: str, level: pd.Series) -> Case:
        def write(days_to_come: int) -> None:
            level[: level.index[-1] - days_to_come * DAY].rename("level").to_csv(folder / name / "dakar.csv")

        return Case(folder / name, {"latitude": latitude, "sources": [table("dakar.csv")]}, write)

    three, all_years = nightly(case("three", whole["2016":]), case("all", whole))
    is_met = all_years.seconds <= 1.3 * three.seconds
    yield f"a new day at 27 years, against three: {all_years.against(three)} (budget 1.3)", is_met
    yield f"five nights add {all_years.growth:.0%} to its store (budget 25%)", all_years.growth <= 0.25


def dense(folder: Path) -> Results:
    """Ten years of three sensors at one minute, against one of them by the hour. Each has a file for each month."""
    minutes = sensors.readings(10)[:"2019-12-20"]

    def case(name: str, readings: pd.DataFrame) -> Case:
        def write(days_to_come: int) -> None:
            so_far = readings[: readings.index[-1] - days_to_come * DAY]
            changed = so_far if days_to_come == FIRST_DAYS_TO_COME else so_far["2019-12":]
            for month, rows in changed.groupby(pd.Grouper(freq="MS")):
                for sensor, level in rows.items():
                    level.rename("level").to_csv(folder / name / f"{sensor}_{month:%Y%m}.csv", index_label="time")

        entry = {"latitude": 4, "sources": [table(f"{sensor}_*.csv") for sensor in readings]}
        return Case(folder / name, entry, write)

    hourly, three = nightly(case("hourly", minutes[["radar"]][::60]), case("minutes", minutes))
    is_met = three.seconds <= 2 * hourly.seconds
    yield f"a new day at three sensors, against an hourly one: {three.against(hourly)} (budget 2)", is_met


if __name__ == "__main__":
    run_all([neighbours, long, dense])
