"""Products as CSV, under comment lines that say what they are."""

import io
import re
from typing import Any

import pandas as pd
import xarray as xr

from tidemend.exports.selection import Product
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


def to_csv(dataset: xr.Dataset, product: Product) -> str:
    table, about = dataset.to_dataframe().round(_DECIMALS).reset_index(), dataset.attrs | {"units": "m"}
    if product == "hourly":
        table["fill_method"] = table["fill_method"].map({route.value: route.label for route in Route})
        about["flag"] = " / ".join(f"{code} {name.replace('_', ' ')}" for name, code in meanings(Flag).items())
    elif product == "psmsl":
        columns = {
            "year": table["time"].dt.year,
            "month": table["time"].dt.month,
            "mean_mm": (table["mean"] * 1000).round().fillna(_PSMSL_NO_MEAN).astype(int),
            "missing_days": table["missing_days"],
        }
        table = pd.DataFrame(columns)
        about |= {"units": "mm", "no_mean": _PSMSL_NO_MEAN}
    return with_header(table, about)
