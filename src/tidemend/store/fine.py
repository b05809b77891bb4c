"""The group that holds a station's levels at their own resolution. It is absent if all are on the hour."""

from pathlib import Path

import pandas as pd
import xarray as xr

from tidemend.records.hours import to_hours, to_times
from tidemend.store.reading import has_group, load_group


def load_fine(path: Path) -> pd.Series:
    """As `Harmonized.fine`."""
    if not has_group(path, "fine"):
        return pd.Series(dtype=float)
    group = load_group(path, "fine")
    return pd.Series(group["level"].values, to_hours(group["reading_time"].values))


def fine_group(fine: pd.Series) -> xr.Dataset:
    about = {"long_name": "reading on the station's datum, before the checks of its hour", "units": "m"}
    variables = {"reading_time": ("reading", to_times(fine.index)), "level": ("reading", fine.to_numpy(), about)}
    return xr.Dataset(variables)
