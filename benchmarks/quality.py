"""What share of planted faults the checks find, by kind and size, and how often they raise a false alarm.

    python benchmarks/quality.py [KIND... | claims | sound]

The records are public ones in ../shared/bench. docs/accuracy.md describes the trials.
"""

import sys
from collections import defaultdict
from collections.abc import Callable
from concurrent.futures import ProcessPoolExecutor
from functools import cache

import numpy as np
import pandas as pd
from stations import real_record
from threadpoolctl import threadpool_limits

from tidemend.catalog.entries import StationSettings
from tidemend.harmonize.station import harmonize_readings
from tidemend.quality.diagnosis import Diagnosis, diagnose
from tidemend.quality.network.reference import Reference
from tidemend.quality.station import Checked, check_station
from tidemend.records.hours import HOURS_PER_YEAR, hour_of
from tidemend.sources.in_memory import read_series

# The first of five years in each. Their providers have checked these records.
QUIET = {"fortaleza": 2009, "pohnpei": 2006, "port_kembla": 2012}
STORMY = {"vlissingen": 1988, "hoek_van_holland": 1980, "astoria": 2005, "money_point": 2014, "hillarys": 2010}
SET_ASIDE = {"la_jolla": 0, "lowestoft": 0, "pointe_noire": 2009, "chatham": 2005}  # no limit was chosen by these
SOUND = (*SET_ASIDE, *QUIET, *STORMY, "vancouver_wa")
NETWORK = ("westkapelle", "europlatform", "haringvliet10", "q11", "k13a", "zeebruggewielingendok", "l91", "k141")
PLANTED_IN_NETWORK = NETWORK[:5]
TRIALS = 3  # for each station, kind and size
DAY = pd.Timedelta(days=1)

Plant = Callable[[pd.Series, pd.Timestamp, float], pd.Series]


record = cache(real_record)


def diagnosed(level: pd.Series, latitude: float) -> Diagnosis:
    station = StationSettings(latitude=latitude)
    harmonized = harmonize_readings(station, [read_series("trial", level.round(3))])
    return diagnose(harmonized, station.checks, latitude=latitude, offset_hours=0)


@cache
def witness(name: str) -> Reference:
    return Reference.of(name, diagnosed(*record(name)))


def checked(name: str, level: pd.Series) -> Checked:
    others = [witness(other) for other in NETWORK if other != name and name in NETWORK]
    return check_station(diagnosed(level, record(name)[1]), StationSettings().checks, witnesses=others)


def progress(level: pd.Series, start: pd.Timestamp, days: float) -> np.ndarray:
    """From 0 to 1 within a span, and NaN outside it."""
    share = ((level.index - start) / DAY / days).to_numpy()
    return np.where((share >= 0) & (share < 1), share, np.nan)


def noise(level: pd.Series, start: pd.Timestamp, metres: float) -> pd.Series:
    return level + np.isfinite(progress(level, start, 10)) * np.random.default_rng(0).normal(0, metres, len(level))


def sinking(level: pd.Series, start: pd.Timestamp, metres: float) -> pd.Series:
    return level - metres * np.nan_to_num(progress(level, start, 5))


def damping(level: pd.Series, start: pd.Timestamp, share: float) -> pd.Series:
    tide = level - level.rolling(25, center=True, min_periods=1).mean()
    return level - share * tide * np.isfinite(progress(level, start, 20))


def clipping(level: pd.Series, start: pd.Timestamp, share: float) -> pd.Series:
    inside = np.isfinite(progress(level, start, 20))
    return level.mask(inside, level.clip(upper=level[inside].quantile(1 - share)))


def dead(level: pd.Series, start: pd.Timestamp, jitter: float) -> pd.Series:
    still = level[start] + np.random.default_rng(0).normal(0, jitter, len(level))
    return level.mask(np.isfinite(progress(level, start, 5)) & level.notna(), still)


def lone(level: pd.Series, start: pd.Timestamp, metres: float) -> pd.Series:
    return level.mask(np.isfinite(progress(level, start - 5 * DAY, 10)) & (level.index != start)) - metres * (
        level.index == start
    )


def step(level: pd.Series, start: pd.Timestamp, metres: float) -> pd.Series:
    return level + metres * (level.index >= start)


def drift(level: pd.Series, start: pd.Timestamp, metres: float) -> pd.Series:
    return level + metres * np.clip((level.index - start) / DAY / 730, 0, 1)


def late(level: pd.Series, minutes: np.ndarray) -> pd.Series:
    moved = level.set_axis(level.index + pd.to_timedelta(np.nan_to_num(minutes), "min").round("min"))
    return moved[~moved.index.duplicated()]


def clock(level: pd.Series, start: pd.Timestamp, minutes: float) -> pd.Series:
    return late(level, minutes * np.isfinite(progress(level, start, 60)))


def clock_drift(level: pd.Series, start: pd.Timestamp, minutes: float) -> pd.Series:
    return late(level, minutes * progress(level, start, 120))


def summer_time(level: pd.Series, start: pd.Timestamp, minutes: float) -> pd.Series:
    local = level.index.tz_localize("UTC").tz_convert("Europe/London").tz_localize(None)
    return late(level, minutes * (local != level.index))


# Each fault, with the kind of finding that it must give and its sizes.
ALONE: dict[Plant, tuple[str, tuple[float, ...]]] = {
    noise: ("failure", (0.1, 0.2, 0.5)),
    sinking: ("failure", (0.5, 1, 2)),
    damping: ("failure", (0.25, 0.5, 0.8)),
    clipping: ("failure", (0.1, 0.2, 0.4)),
    dead: ("failure", (0.002, 0.01, 0.02)),
    lone: ("failure", (1, 2, 3)),
    step: ("step", (0.1, 0.2, 0.4)),
    clock: ("clock", (15, 30, 60)),
    clock_drift: ("clock", (20, 40, 80)),
    summer_time: ("clock", (60,)),
}
IN_NETWORK: dict[Plant, tuple[str, tuple[float, ...]]] = {
    sinking: ("failure", (0.5, 1, 2)),
    step: ("step", (0.05, 0.1, 0.2)),
    drift: ("drift", (0.1, 0.2, 0.4)),
}


def some_years(name: str) -> pd.Series:
    level, first = record(name)[0], (QUIET | STORMY | SET_ASIDE).get(name)
    return level[str(first) : str(first + 4)] if first else level


def a_place(level: pd.Series, name: str, number: int, room: int) -> pd.Timestamp:
    """A seeded one with readings around it, and `room` days after it."""
    whole = level.notna().rolling(24 * 40, center=True).mean() > 0.95
    places = level.index[whole & level.notna() & (level.index > level.index[0] + 150 * DAY)]
    rng = np.random.default_rng([number, *name.encode()])
    return pd.Timestamp(rng.choice(places[places < level.index[-1] - room * DAY]))


def trial(name: str, plant: Plant, kind: str, size: float, number: int) -> bool:
    level = some_years(name)
    start = a_place(level, name, number, 730 if plant is drift else 150)
    days = {step: 15, drift: 365, clock_drift: 120, summer_time: np.inf}.get(plant, 20)
    return any(
        abs(hour_of(finding.start) - hour_of(start)) <= 24 * days
        and (kind == "failure" or abs(finding.size - size) <= 0.4 * size)
        for finding in checked(name, plant(level, start, size)).findings
        if finding.kind == kind
    )


def claim_holds(name: str, number: int) -> tuple[float, bool]:
    """The smallest step that the report claims, and whether it is found. Every second lies in an outage of 3 days."""
    level = some_years(name)
    start = a_place(level, name, number, 30)
    level = level.mask((level.index < start) & (level.index >= start - 3 * DAY * (number % 2)))
    [claim] = (scope.smallest for scope in checked(name, level).basis.scopes if scope.check == "step")
    findings = checked(name, step(level, start, claim * (-1) ** (number // 2))).findings
    return claim, any(f.kind == "step" and abs(hour_of(f.start) - hour_of(start)) <= 24 * 15 for f in findings)


def false_alarms(name: str) -> tuple[list[str], float]:
    level = record(name)[0]
    return [f.kind.value for f in checked(name, level).findings if f.is_open], level.count() / HOURS_PER_YEAR


def main() -> None:
    groups = {"set aside": (SET_ASIDE, ALONE), "quiet": (QUIET, ALONE), "stormy": (STORMY, ALONE)}
    groups["network"] = PLANTED_IN_NETWORK, IN_NETWORK
    with ProcessPoolExecutor(2, initializer=threadpool_limits, initargs=(1,)) as pool:
        for group, (names, faults) in groups.items():
            for plant, (kind, sizes) in faults.items():
                if sys.argv[1:] and plant.__name__ not in sys.argv[1:]:
                    continue
                trials = defaultdict(list)
                for size in sizes:
                    for name in names:
                        count = 1 if plant is summer_time else TRIALS
                        trials[size] += [pool.submit(trial, name, plant, kind, size, n) for n in range(count)]
                found = (f"{size:g}: {sum(t.result() for t in each)}/{len(each)}" for size, each in trials.items())
                print(group, plant.__name__, *found, sep="   ", flush=True)
        for group, (names, _) in groups.items() if not sys.argv[1:] or "claims" in sys.argv[1:] else ():
            trials = [pool.submit(claim_holds, name, number) for name in names for number in range(8)]
            claims, held = zip(*(each.result() for each in trials), strict=True)
            print(group, f"claims of {min(claims):.2f} to {max(claims):.2f} m: {sum(held)}/{len(held)}", flush=True)
        if not sys.argv[1:] or "sound" in sys.argv[1:]:
            for name, (kinds, years) in zip(SOUND, pool.map(false_alarms, SOUND), strict=True):
                print(f"{name}: {years:.1f} years, open findings: {kinds}")


if __name__ == "__main__":
    main()
