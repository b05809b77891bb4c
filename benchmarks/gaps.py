"""The errors of fills that the README gives, beside those of the tide plus a straight line through the residual.

    python benchmarks/gaps.py

Gaps are hidden in the real records of ../shared, and `tidemend.reconstruct` fills them with its defaults.
"""

from multiprocessing import Pool
from pathlib import Path

import numpy as np
import pandas as pd
import yaml
from drivers import QUANTITIES

import tidemend

BENCH = Path(__file__).resolve().parents[2] / "shared" / "bench"
# The suite, the case, and the length of the gaps in hours.
HEADLINES = [
    ("gaps", "dakar", 24),
    ("gaps", "pointe_noire_2013", 8760),
    ("gaps", "vlissingen", 720),
    ("gaps", "vlissingen_with_neighbour", 720),
    ("drivers", "hillarys_weather", 168),
]


def errors(suite: str, name: str, hours: int) -> pd.Series:
    """The RMSE in mm in the case's gaps of that length. Its gaps of the other lengths are hidden too."""

    def read(record: str) -> pd.DataFrame:
        return pd.read_csv(BENCH / suite / "records" / f"{record}.csv.gz", index_col="time", parse_dates=True)

    about = yaml.safe_load((BENCH / suite / "cases.yaml").read_text())
    case = about["cases"][name]
    truth = read(case["station"])["level_mm"] / 1000
    lengths = pd.Series(0, truth.index)
    for gap in pd.read_csv(BENCH / suite / "gaps.csv", parse_dates=["start"]).query("case == @name").itertuples():
        lengths[gap.start : gap.start + pd.Timedelta(hours=gap.hours - 1)] = gap.hours
    result = tidemend.reconstruct(
        truth.where(lengths == 0),
        latitude=about["stations"][case["station"]]["latitude"],
        neighbours={other: read(other)["level_mm"] / 1000 for other in case["neighbours"]},
        drivers=read(f"{case['station']}_weather").rename(columns=QUANTITIES) if case.get("weather") else None,
    ).to_dataframe()
    result = result.tz_localize(truth.index.tz).reindex(truth.index)
    residual = (result["observed"] - result["tide"]).interpolate()
    fills = pd.DataFrame({"tidemend": result["filled"], "tide and straight residual": result["tide"] + residual})
    error = fills.sub(truth, axis=0)[lengths == hours]
    return (1000 * np.sqrt((error**2).mean())).rename(f"{name}, {hours} h")


if __name__ == "__main__":
    with Pool(2) as pool:
        print(pd.DataFrame(pool.starmap(errors, HEADLINES, chunksize=1)).round().to_string())
