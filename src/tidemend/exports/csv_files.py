"""Products as CSV, under comment lines that say what they are."""

import re
from collections.abc import Iterator
from typing import Any

import numpy as np
import pandas as pd

from tidemend.exports.stations import Export
from tidemend.exports.tables import about, as_table
from tidemend.records.arrays import Array
from tidemend.records.text import printable

_ROWS_AT_A_TIME = 200_000


def as_text(value: object) -> str:
    """On one line, and not a formula to a spreadsheet, wherever that splits it."""
    cells = re.split("(?<=[,;])", printable(" ".join(str(value).split())))
    return "".join(f"'{cell}" if cell.lstrip(' "').startswith(("=", "+", "@", "-")) else cell for cell in cells)


def with_header(table: pd.DataFrame, above: dict[Any, Any]) -> str:
    lines = (
        f"# {name}: {as_text(value) if isinstance(value, str) else value}\n"
        for name, value in above.items()
        if value != ""
    )
    return "".join(lines) + _rows(table, header=True)


def to_csv(export: Export) -> Iterator[str]:
    """The text, piece by piece."""
    columns = list(dict.fromkeys(name for row in export.first_rows.values() for name in as_table(row, export)))
    yield with_header(pd.DataFrame(columns=columns), about(export))
    for dataset in export.datasets():
        table = as_table(dataset, export).reindex(columns=columns)
        if "note" in table:
            table["note"] = table["note"].map(as_text).str.replace("#", "no. ")  # readers take it for a comment
        for first in range(0, len(table), _ROWS_AT_A_TIME):
            yield _rows(table[first : first + _ROWS_AT_A_TIME], header=False)


def _rows(table: pd.DataFrame, *, header: bool) -> str:
    moments = {name: _iso(times) for name, times in table.select_dtypes("datetimetz").items()}
    return table.assign(**moments).to_csv(index=False, header=header, lineterminator="\n")


def _iso(times: pd.Series) -> Array:
    """Such as 2020-03-02T09:00:00+01:00. pandas would take ten times as long."""
    local = times.dt.tz_localize(None)
    ahead = local - times.dt.tz_convert(None)
    _, first, which = np.unique(ahead.to_numpy(), return_index=True, return_inverse=True)
    zones = [time.isoformat()[len("2020-03-02T09:00:00") :].replace("+00:00", "Z") for time in times.iloc[first]]
    text = np.char.add(np.datetime_as_string(local.to_numpy(), "s"), np.array(zones, str)[which])
    return np.where(times.isna(), "", text)
