"""Check YEARS of three sensors at one minute, and write the seconds to YEARS.txt. `run.py` calls it."""

import sys
import time
from pathlib import Path

import numpy as np
import pandas as pd

import tidemend
from tidemend import synthetic
from tidemend.records.hours import HOURS_PER_YEAR, hour_of, to_times


def readings(years: int) -> pd.DataFrame:
    rng, hours = np.random.default_rng(0), hour_of("2010-01-01") + np.arange(years * HOURS_PER_YEAR + 1)
    minutes = hours[0] + np.arange(years * HOURS_PER_YEAR * 60) / 60
    sea = synthetic.tide().predict(minutes) + np.interp(minutes, hours, synthetic.weather(len(hours), rng))
    frame = pd.DataFrame(index=pd.DatetimeIndex(to_times(minutes)))
    for zero, name in enumerate(("float", "radar", "pressure")):
        frame[name] = (sea + zero + rng.normal(0, 0.004, len(sea)) + 2 * (rng.random(len(sea)) < 0.001)).round(3)
    frame.iloc[len(frame) // 2 :, 0] -= 0.3
    return frame


if __name__ == "__main__":
    given, started = readings(int(sys.argv[1])), time.monotonic()
    tidemend.analyse(given, latitude=4)
    Path(f"{sys.argv[1]}.txt").write_text(str(time.monotonic() - started))
