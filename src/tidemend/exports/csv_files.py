"""Products as CSV, under comment lines that say what they are."""

import io
import re
from typing import Any

import numpy as np
import pandas as pd
import xarray as xr

from tidemend.exports.products import Product
from tidemend.records.flags import Flag, Route, meanings
from tidemend.records.text import printable

_DECIMALS = 7  # enough for a frequency, and few enough to hide the noise of floating point
_PSMSL_NO_MEAN = -99999


def as_text(value: object) -> str:
    """On one line, and not a formula to a spreadsheet, wherever that splits it."""
    cells = re.split("(?<=[,;])", printable(" ".join(str(value).split())))
    return "".join(f"'{cell}" if cell.lstrip(' "').startswith(("=", "+", "@", "-")) else cell for cell in cells)


def with_header(table: pd.DataFrame, about: dict[Any, Any]) -> str:
    text = io.StringIO()
    for name, value in about.items():
        if value != "":
            text.write(f"# {name}: {as_text(value) if isinstance(value, str) else value}\n")
    table.to_csv(text, index=False, date_format="%Y-%m-%dT%H:%M:%SZ", lineterminator="\n")
    return text.getvalue()


def _whole_mm(metres: pd.Series) -> pd.Series:
    return (metres * 1000).round().fillna(_PSMSL_NO_MEAN).astype(int)


def to_csv(dataset: xr.Dataset, product: Product) -> str:
    about = dataset.attrs | {"units": "mm a year" if product == "trend" else "m"}
    table = dataset.to_dataframe().reset_index() if dataset.dims else dataset.to_pandas().to_frame().T
    table = table.round(dict.fromkeys(table.select_dtypes(float), _DECIMALS))
    if product in ("annual", "maxima"):
        table.insert(0, "year", table.pop("time").dt.year)
    elif product == "high-low":
        table.insert(2, "tide", np.where(table.pop("is_high"), "high", "low"))
    elif product == "hourly":
        table["fill_method"] = table["fill_method"].map({route.value: route.label for route in Route})
        about["flag"] = " / ".join(f"{code} {name.replace('_', ' ')}" for name, code in meanings(Flag).items())
    elif product == "psmsl":
        columns = {
            "year": table["time"].dt.year,
            "month": table["time"].dt.month,
            "mean_mm": _whole_mm(table["mean"]),
            "missing_days": table["missing_days"],
            "annual_mean_mm": _whole_mm(table["annual_mean"]),
        }
        table = pd.DataFrame(columns)
        about |= {"units": "mm", "no_mean": _PSMSL_NO_MEAN}
    return with_header(table, about)
