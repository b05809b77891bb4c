"""Cut each row of a table into its stamp and the cells that are wanted."""

from dataclasses import dataclass

import numpy as np

from tidemend.records.arrays import Array
from tidemend.sources.table.cells import Grid
from tidemend.sources.table.layout import Layout
from tidemend.sources.table.sample import as_clock
from tidemend.sources.table.stamps import take_apart

_CHUNK_LINES = 100_000


@dataclass(frozen=True)
class Rows:
    """The lines that are not empty."""

    lines: Array  # their numbers
    fields: Array  # of their stamps
    codes: Array  # row × wanted column: the place of its text among the `cells`
    cells: list[str]


def cut(grid: Grid, layout: Layout, columns: list[int], time_format: str | None) -> Rows:
    known: dict[str, int] = {}
    numbers, fields, codes = [], [], []
    for start in range(layout.first_line, len(grid.lines), _CHUNK_LINES):
        kept, stamps, cells = [], [], []
        for number, line in enumerate(grid.lines[start : start + _CHUNK_LINES], start + 1):
            if not (row := grid.split(line)):
                continue
            count = len(row)
            row += [""] * (layout.width - count)
            # Between spaces a lost cell moves the others, and between commas a decimal comma does.
            shifted = (grid.separator == " " and max(layout.levels) < count != layout.width) or (
                grid.separator == ","
                and count > layout.width
                and row[layout.width].isdigit()
                and "." not in row[layout.levels[0]]
            )
            kept.append(number)
            stamps.append(" ".join([row[column] for column in layout.time]).strip())
            for column in columns:
                cells.append(known.setdefault("(cells out of place)" if shifted else row[column], len(known)))
        stamps = list(map(as_clock, stamps)) if layout.has_decimal_hours else stamps
        numbers.append(np.array(kept, np.int32))
        fields.append(take_apart(stamps, time_format).astype(np.int16))
        codes.append(np.array(cells, np.int32).reshape(-1, len(columns)))
    return Rows(np.concatenate(numbers), np.concatenate(fields), np.concatenate(codes), list(known))
