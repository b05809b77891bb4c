"""How well the intervals hold where the drivers fail together with the gauge.

    python benchmarks/drivers.py

The drivers are taken out of every second hidden gap of each length, in the real records of ../shared.
"""

import sys
from multiprocessing import Pool
from pathlib import Path

import numpy as np
import pandas as pd
import yaml

import tidemend

SUITE = Path(__file__).resolve().parents[2] / "shared" / "bench" / "drivers"
QUANTITIES = {
    "pressure_hpa": "pressure",
    "wind_u_ms": "wind_east",
    "wind_v_ms": "wind_north",
    "discharge_m3s": "discharge",
}
LEAST, MOST = 0.90, 0.985


def read(name: str) -> pd.DataFrame:
    return pd.read_csv(SUITE / "records" / f"{name}.csv.gz", index_col="time", parse_dates=True)


def coverage(name: str, case: dict, latitude: float) -> pd.Series:
    """With the drivers and without: the mean over the gap lengths of the share of the truth within its interval."""
    truth = read(case["station"])["level_mm"] / 1000
    drivers = read(f"{case['station']}_{'weather' if case.get('weather') else 'discharge'}").rename(columns=QUANTITIES)
    gaps = pd.read_csv(SUITE / "gaps.csv", parse_dates=["start"]).query("case == @name")
    hidden = pd.DataFrame({"hours": np.nan, "drivers": "with"}, truth.index)
    for gap in gaps.assign(rank=gaps.groupby("hours").cumcount()).itertuples():
        span = slice(gap.start, gap.start + pd.Timedelta(hours=gap.hours - 1))
        hidden.loc[span, "hours"] = gap.hours
        if gap.rank % 2:
            hidden.loc[span, "drivers"], drivers.loc[span] = "without", np.nan
    neighbours = {other: read(other)["level_mm"] / 1000 for other in case["neighbours"]}
    shown = truth.where(hidden["hours"].isna())
    result = tidemend.reconstruct(shown, latitude=latitude, neighbours=neighbours, drivers=drivers).to_dataframe()
    is_held = truth.between(*(result[end].reindex(truth.index) for end in ("lower", "upper")))
    return is_held.groupby([hidden["drivers"], hidden["hours"]]).mean().groupby("drivers").mean().rename(name)


def main() -> int:
    suite = yaml.safe_load((SUITE / "cases.yaml").read_text())
    cases = [
        (name, case, suite["stations"][case["station"]]["latitude"])
        for name, case in suite["cases"].items()
        if case.get("weather") or case.get("discharge")
    ]
    with Pool(2) as pool:
        table = pd.DataFrame(pool.starmap(coverage, cases[::-1], chunksize=1))
    print(table.to_string(float_format="{:.1%}".format))
    return int(not table.stack().between(LEAST, MOST).all())


if __name__ == "__main__":
    sys.exit(main())
