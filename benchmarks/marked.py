"""The verdicts on raw readings that people have marked, beside those of ioos_qc's QARTOD tests.

    pip install ioos_qc
    python benchmarks/marked.py

tidemend runs with its defaults. QARTOD leaves its thresholds to the operator, so here each record gets those that
agree best with its own marks. That favours QARTOD. The records are public ones in ../shared/bench.
"""

from itertools import product
from pathlib import Path

import numpy as np
import pandas as pd
from ioos_qc import qartod

from tidemend.catalog.entries import StationSettings
from tidemend.harmonize.station import harmonize_readings
from tidemend.quality.diagnosis import diagnose
from tidemend.quality.station import check_station
from tidemend.records.flags import Flag
from tidemend.sources.in_memory import read_series

BENCH = Path(__file__).resolve().parents[2] / "shared" / "bench"
LATITUDES = {
    "quality_2/aberdeen": 57.14,
    "readings/records/pituffik_2": 76.54,
    "readings/records/nuuk": 64.17,
    "readings/records/upernavik_october": 72.79,
    "readings/records/mayaguez": 18.22,
    "readings/records/richmond": 51.46,
    "quality/dover": 51.11,
    "quality_2/whitby": 54.49,
}
METRES = (0.03, 0.05, 0.1, 0.2, 0.5, 1, 100)  # the last turns a test off


def good_by_tidemend(level: pd.Series, latitude: float) -> np.ndarray:
    station, readings = StationSettings(latitude=latitude), read_series("marked", level)
    found = diagnose(harmonize_readings(station, [readings]), station.checks, latitude=latitude, offset_hours=0)
    flag, _ = check_station(found, station.checks).verdicts(0, len(readings.hours))
    return np.isin(level.index, pd.to_datetime(readings.hours[flag <= Flag.PROBABLY_GOOD] * 3600, unit="s").round("s"))


def good_by_qartod(level: pd.Series, verdict: pd.Series) -> np.ndarray:
    """By the tests of gross range, flat line, attenuated signal, spike and rate of change."""

    def passes(flags: np.ndarray) -> np.ndarray:
        return ~np.isin(flags, [qartod.QartodFlags.SUSPECT, qartod.QartodFlags.FAIL])

    values, times = level.to_numpy(), level.index.to_numpy("datetime64[ns]")
    seconds = np.median(np.diff(times)) / np.timedelta64(1, "s")
    low, high = level[verdict == "passed"].quantile([0.0001, 0.9999])
    fixed = passes(qartod.gross_range_test(values, (low - 0.2, high + 0.2)))
    fixed &= passes(qartod.flat_line_test(values, times, 3 * 3600, 6 * 3600, tolerance=0.005))
    spikes = [passes(qartod.spike_test(values, metres, metres)) for metres in METRES]
    rates = [passes(qartod.rate_of_change_test(values, times, metres / seconds)) for metres in METRES]
    day = {"test_period": 25 * 3600, "min_period": 12 * 3600}
    sizes = [share * level[verdict == "passed"].std() for share in (0, 0.2, 0.4, 0.6)]
    signals = [passes(qartod.attenuated_signal_test(values, times, size, size, **day)) for size in sizes]
    choices = (fixed & spike & rate & signal for spike, rate, signal in product(spikes, rates, signals))
    is_gross, is_passed = (verdict == "gross").to_numpy(), (verdict == "passed").to_numpy()
    return min(choices, key=lambda good: good[is_gross].mean() - good[is_passed].mean())


def main() -> None:
    rows = {}
    for name, latitude in LATITUDES.items():
        table = pd.read_csv(BENCH / f"{name}.csv.gz", index_col="time", parse_dates=True).dropna(subset="level_mm")
        level, verdict = table["level_mm"] / 1000, table["verdict"]
        row = {"gross": (verdict == "gross").sum()}
        for method, good in (
            ("tidemend", good_by_tidemend(level, latitude)),
            ("QARTOD", good_by_qartod(level, verdict)),
        ):
            row[f"{method}: % caught"] = round(100 * (~good[verdict == "gross"]).mean(), 1)
            row[f"{method}: % false"] = round(100 * (~good[verdict == "passed"]).mean(), 2)
        rows[Path(name).name] = row
    print(pd.DataFrame(rows).T.to_string())


if __name__ == "__main__":
    main()
