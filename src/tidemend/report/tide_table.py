"""A tide table as a page to print."""

import pandas as pd

from tidemend.report.rendering import render

_UNITS = {
    "m": {"name": "Metres", "spec": ".2f"},
    "cm": {"name": "Centimetres", "spec": ".0f"},
    "mm": {"name": "Millimetres", "spec": ".0f"},
    "ft": {"name": "Feet", "spec": ".1f"},
}


def tide_table_page(table: pd.DataFrame) -> str:
    """From the high and low waters that `products.tide_table` gives."""
    turns = table.assign(month=table["time"].dt.strftime("%B %Y"), day=table["time"].dt.date)
    months = {
        month: {day: own.to_dict("records") for day, own in in_month.groupby("day")}
        for month, in_month in turns.groupby("month", sort=False)
    }
    content = {"about": table.attrs, "months": months, "units": _UNITS[table.attrs["units"]]}
    return "<!doctype html>\n" + render("tide_table.html", content)
