"""Whether the intervals of return levels hold, and the errors that a short record states.

    python benchmarks/products.py [intervals | short]

The records are public ones in ../shared/bench. docs/accuracy.md describes the trials.
"""

import sys
from itertools import product

import numpy as np
import pandas as pd
from quality import record
from scipy import stats

from tidemend.products.datums import Datums, tidal_datums
from tidemend.products.return_levels import Fit, Sample
from tidemend.records.censoring import Bias
from tidemend.records.hours import to_hours
from tidemend.records.statistics import rms
from tidemend.tides.station import StationTide, station_tide

TRIALS, STORMS_A_YEAR = 400, 3
STATIONS = ("fortaleza", "chatham", "pohnpei", "port_kembla", "hillarys", "astoria", "money_point", "vlissingen")
SEASONS = {"whole years": range(1, 13), "April to October": range(4, 11), "June to September": range(6, 10)}


def interval_holds(method: str, shape: float, years: int, rng: np.random.Generator) -> bool:
    """On one sample, for the 100-year level."""
    if method == "pot":
        storms = stats.genpareto(shape, 2, 0.2)
        peaks = np.sort(storms.rvs(rng.poisson(12 * years), rng))[-STORMS_A_YEAR * years - 1 :]
        sample, truth = Sample.over_threshold(peaks[1:], peaks[0], years), storms.isf(-np.log(0.99) / 12)
    else:
        maxima = stats.genextreme(-shape, 2, 0.2)
        sample, truth = Sample.of_annual_maxima(maxima.rvs(years, rng)), maxima.isf(0.01)
    [found] = Fit.of(sample, has_shape=method != "gumbel").table(np.array([100])).itertuples()
    return bool(found.lower <= truth <= found.upper)


def intervals() -> None:
    for method, shape in [("gumbel", 0), *product(("gev", "pot"), (-0.2, 0, 0.2))]:
        rng = np.random.default_rng(0)
        held = (np.mean([interval_holds(method, shape, years, rng) for _ in range(TRIALS)]) for years in (25, 50, 100))
        print(f"{method}, shape {shape:g}, from 25, 50 and 100 years:", *(f"{share:.1%}" for share in held), flush=True)


def analysed(level: pd.Series, latitude: float) -> tuple[StationTide, Datums]:
    level = level.dropna().asfreq("h")
    hours, values = to_hours(level.index).astype(int), level.to_numpy()
    its = station_tide(hours, values, latitude=latitude, is_censored=False)
    return its, tidal_datums(hours, values, np.isfinite(values), its.tide, biases=Bias.NONE)


def short() -> None:
    """A tide table is held against the next year, and the datums against those of the whole record."""
    rows = []
    for name in STATIONS:
        level, latitude = record(name)
        whole = analysed(level, latitude)[1].table["mean"]
        counts = level.groupby(level.index.year).count()
        full = set(counts.index[counts > 7500])
        firsts = [year for year in sorted(full) if full >= set(range(year, year + 5))]
        for first, years, season in product(firsts[:: max(1, len(firsts) - 1)], (1, 4), SEASONS):
            part, following = level[str(first) : str(first + years - 1)], level[str(first + years)]
            its, datums = analysed(part[part.index.month.isin(SEASONS[season])], latitude)
            missed = rms(following.to_numpy() - its.tide.predict(to_hours(following.index)))
            off = rms((datums.table["mean"] - whole)[["MHHW", "MHW", "MSL", "MLW", "MLLW"]].to_numpy())
            rows.append((years, season, missed / its.expected_error, off / datums.expected_error, off))
    table = pd.DataFrame(rows, columns=["years", "season", "table / stated", "datums / stated", "datums (m)"])
    print(table.groupby(["years", "season"]).agg([lambda each: rms(each.to_numpy()), "max"]).round(2).to_string())


if __name__ == "__main__":
    for part in (intervals, short):
        if part.__name__ in (sys.argv[1:] or [part.__name__]):
            part()
