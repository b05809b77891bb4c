"""A tide table as a page to print."""

import pandas as pd

from tidemend.report.rendering import render


def tide_table_page(table: pd.DataFrame) -> str:
    """From the high and low waters that `products.tide_table` gives."""
    turns = table.assign(month=table["time"].dt.strftime("%B %Y"), day=table["time"].dt.date)
    months = {
        month: {day: own.to_dict("records") for day, own in in_month.groupby("day")}
        for month, in_month in turns.groupby("month", sort=False)
    }
    return "<!doctype html>\n" + render("tide_table.html", {"about": table.attrs, "months": months})
