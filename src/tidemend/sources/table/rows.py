"""Cut each row of a table into its stamp and the cells that are wanted."""

from dataclasses import dataclass
from itertools import repeat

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


def cut(grid: Grid, layout: Layout, columns: list[int]) -> Rows:
    known: dict[str, int] = {}
    numbers, fields, codes, width = [], [], [], layout.width
    for start in range(layout.first_line, len(grid.lines), _CHUNK_LINES):
        lines = grid.lines[start : start + _CHUNK_LINES]
        kept, cells = _even_cells(lines, grid.separator, width) or _any_cells(lines, grid, layout, columns)
        stamps = list(map(str.strip, map(" ".join, zip(*(cells[c::width] for c in layout.time), strict=True))))
        stamps = list(map(as_clock, stamps)) if layout.has_decimal_hours else stamps
        numbers.append(start + 1 + kept)
        fields.append(take_apart(stamps, layout.time_format).astype(np.int16))
        codes.append(np.array([[known.setdefault(t, len(known)) for t in cells[c::width]] for c in columns], "i4").T)
    return Rows(np.concatenate(numbers), np.concatenate(fields), np.concatenate(codes), list(known))


def _even_cells(lines: list[str], separator: str, width: int) -> tuple[Array, list[str]] | None:
    """As `_any_cells`, but all at once. That is possible if the lines are plain and full, as most tables' are."""
    text = separator.join(lines)
    if separator == " " or '"' in text or set(map(str.count, lines, repeat(separator))) != {width - 1}:
        return None
    cells = list(map(str.strip, text.split(separator)))
    return (np.arange(len(lines), dtype=np.int32), cells) if all(cells[::width]) else None


def _any_cells(lines: list[str], grid: Grid, layout: Layout, columns: list[int]) -> tuple[Array, list[str]]:
    """The places of the lines that are not empty, and their cells, row after row."""
    kept, cells = [], []
    for place, line in enumerate(lines):
        if row := grid.split(line):
            kept.append(place)
            cells += row if len(row) == layout.width else _evened(row, grid.separator, layout, columns)
    return np.array(kept, np.int32), cells


def _evened(row: list[str], separator: str, layout: Layout, columns: list[int]) -> list[str]:
    """At the table's width. Between spaces a lost cell moves the others, and between commas a decimal comma does."""
    is_shifted = separator == " " and max(layout.levels) < len(row)
    if separator == "," and len(row) > layout.width:
        is_shifted = row[layout.width].isdigit() and "." not in row[layout.levels[0]]
    row = (row + [""] * layout.width)[: layout.width]
    return ["(cells out of place)" if is_shifted and c in columns else cell for c, cell in enumerate(row)]
