"""A product as a table, for CSV and Parquet."""

from datetime import UTC
from typing import Any

import numpy as np
import pandas as pd
import xarray as xr

from tidemend.exports.products import PERIODS
from tidemend.exports.stations import Export
from tidemend.records.flags import Flag, Route, meanings

_DECIMALS = 7  # enough for a frequency, and few enough to hide the noise of floating point
_PSMSL_NO_MEAN = -99999


def as_table(dataset: xr.Dataset, export: Export) -> pd.DataFrame:
    """Of one station. Its moments are in the wanted zone."""
    product = export.wanted.product
    table = dataset.to_dataframe().reset_index() if dataset.dims else dataset.to_pandas().to_frame().T
    table = table.round(dict.fromkeys(table.select_dtypes(float), _DECIMALS))
    for name in table.select_dtypes("datetime"):
        is_period = name == "time" and product in PERIODS
        table[name] = table[name].dt.tz_localize(UTC).dt.tz_convert(UTC if is_period else export.wanted.zone)
    if PERIODS.get(product) == "Y":
        table.insert(0, "year", table.pop("time").dt.year)
    elif product in ("high-low", "peaks"):
        table.insert(2, "tide", np.where(table.pop("is_high"), "high", "low"))
    elif product == "hourly":
        table["fill_method"] = table["fill_method"].map({route.value: route.label for route in Route})
    elif product == "psmsl":
        columns = {
            "year": table["time"].dt.year,
            "month": table["time"].dt.month,
            "mean_mm": _whole_mm(table["mean"]),
            "missing_days": table["missing_days"],
            "annual_mean_mm": _whole_mm(table["annual_mean"]),
        }
        table = pd.DataFrame(columns)
    if export.is_network:
        table.insert(0, "station", dataset.attrs["station"])
    return table


def about(export: Export) -> dict[str, Any]:
    """What stands above the table. What only one station has comes under its id."""
    wanted, (shared, by_station) = export.wanted, export.attributes()
    shared |= {"time_zone": str(wanted.zone), "units": wanted.units or "m"}
    if wanted.product in PERIODS and wanted.zone != UTC:
        shared["periods"] = "months and years are those of UTC"
    if wanted.product == "trend":
        shared["units"] = f"{wanted.units or 'mm'} a year"
    elif wanted.product == "psmsl":
        shared |= {"units": "mm", "no_mean": _PSMSL_NO_MEAN}
    elif wanted.product in ("hourly", "readings"):
        shared["flag"] = " / ".join(f"{code} {name.replace('_', ' ')}" for name, code in meanings(Flag).items())
    for station, own in by_station.iterrows():
        shared |= {f"{station} {name}": value for name, value in own.dropna().items()}
    return {name: value for name, value in shared.items() if value != ""}


def _whole_mm(metres: pd.Series) -> pd.Series:
    return (metres * 1000).round().fillna(_PSMSL_NO_MEAN).astype(int)
