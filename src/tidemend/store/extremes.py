"""The groups that hold the return levels of high and of low waters, and the peaks that they were fitted to."""

import numpy as np
import pandas as pd
import xarray as xr

from tidemend.products.extremes import ReturnLevels, in_design_year
from tidemend.products.long_term import LongTerm
from tidemend.products.peaks import STORM_DAYS
from tidemend.records.harmonized import LEVEL_DECIMALS
from tidemend.records.spans import clusters
from tidemend.store.variables import metres, plain, times

_DISTRIBUTIONS = {"gev": "generalized extreme value", "gumbel": "Gumbel", "pot": "generalized Pareto"}
_OF_RETURN_PERIODS = {
    "level": "return level",
    "lower": "lower end of the return level's 95% interval",
    "upper": "upper end of the return level's 95% interval",
    "level_without_doubted": "return level without the peaks that are in doubt",
}


def extremes_groups(found: LongTerm) -> dict[str, xr.Dataset]:
    return {
        "extremes": _group(found.highest, found, "maximum"),
        "low_extremes": _group(found.lowest, found, "minimum"),
        "peaks": _peaks(found),
    }


def _group(levels: ReturnLevels, found: LongTerm, extreme: str) -> xr.Dataset:
    years = levels.years
    variables = {
        f"annual_{extreme}": metres("year", years["level"], f"{extreme} of the year's readings"),
        f"{extreme}_time": times("year", years["hour"], "time of that reading"),
        "is_doubted": plain("year", years["is_doubted"], "that reading is suspect"),
        "observed_share": plain("year", years["observed_share"].round(LEVEL_DECIMALS), "share of the year observed"),
        "may_lie_in_gap": plain("year", years["may_lie_in_gap"], "a greater tide or storm may lie in a gap"),
        "known_peak": metres("year", years["known"], "peak that the catalog gives; the gauge did not measure it"),
        f"adjusted_{extreme}": metres(
            "year", years["adjusted"], "as it counted, on the reference year's mean level; none if the year did not"
        ),
    }
    for name, values in levels.table.items():
        variables[name] = metres("return_period", values, f"{_OF_RETURN_PERIODS[name]}, in the reference year")
    for year in found.settings.design_years if not levels.withheld and not found.trend.withheld else ():
        for name, values in in_design_year(levels, found.trend, year).items():
            long_name = f"{_OF_RETURN_PERIODS[name]}, in {year} if the trend goes on"
            variables[f"{name}_{year}"] = metres("return_period", values, long_name)
    periods = ("return_period", levels.table.index.to_numpy(int), {"long_name": "return period", "units": "year"})
    about = {"distribution": "", "reference_year": levels.reference_year, "withheld": levels.withheld}
    if not levels.withheld:
        about |= _method(levels, found.settings.distribution, extreme)
    return xr.Dataset(variables, {"year": years.index.to_numpy(int), "return_period": periods}, about)


def _method(levels: ReturnLevels, distribution: str, extreme: str) -> dict[str, object]:
    years = levels.years
    used, read = years.index[years["adjusted"].notna()], years.index[years["observed_share"] > 0]
    sample = "the peaks beyond a threshold" if distribution == "pot" else f"each year's {extreme}"
    return {
        "distribution": _DISTRIBUTIONS[distribution],
        "method": f"maximum likelihood on {sample}, with storms over {STORM_DAYS} days apart; "
        "the interval is the same model's profile likelihood",
        "years_used": _ranges(used),
        "years_left_out": _ranges(pd.RangeIndex(read[0], read[-1] + 1).difference(used)),
        "doubted_peaks": int(levels.peaks["is_doubted"].sum()),
        "known_peaks": int(levels.peaks["is_known"].sum()),
        **{name: round(value, LEVEL_DECIMALS) for name, value in levels.method.items()},
    }


def _ranges(years: pd.Index) -> str:
    """Such as "1938, 1947 to 1956"."""
    parts = clusters(years.to_numpy(), 1)
    return ", ".join(f"{part[0]} to {part[-1]}" if len(part) > 1 else f"{part[0]}" for part in parts) or "none"


def _peaks(found: LongTerm) -> xr.Dataset:
    sides = [found.highest.peaks.assign(is_high=True), found.lowest.peaks.assign(is_high=False)]
    peaks = pd.concat(sides).sort_values("hour")
    variables = {
        "peak_time": times("peak", peaks["hour"], "time of the peak"),
        "level": metres("peak", peaks["level"], "level of the peak"),
        "adjusted_level": metres("peak", peaks["adjusted"], "as it was fitted: on the reference year's mean level"),
        "is_high": plain("peak", peaks["is_high"], "it is a high water"),
        "is_doubted": plain("peak", peaks["is_doubted"], "its reading is suspect"),
        "is_known": plain("peak", peaks["is_known"], "the catalog gives it; the gauge did not measure it"),
        "note": ("peak", np.array(peaks["note"], str), {"long_name": "the catalog's note on a known peak"}),
    }
    return xr.Dataset(variables, attrs={"withheld": found.highest.withheld if peaks.empty else ""})
