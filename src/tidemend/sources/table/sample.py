"""A sample of a table's rows, with its header, from which its layout is worked out."""

import re

import numpy as np

from tidemend.catalog.feeds import TableLayout
from tidemend.errors import TidemendError
from tidemend.records.arrays import Array
from tidemend.sources.table import levels, times
from tidemend.sources.table.cells import Grid, usual_width
from tidemend.sources.table.stamps import ORDERS, plain, take_apart

LEVEL_WORDS = (
    r"level|height|elev|nive[al]|livello|hauteur|altura|altezza|(water|vand|vann|vatten|wasser)stand|pegel|"
    r"\b(sl|slev|wl|ssh|observed|verified)\b"
)
TIME_WORDS = r"time|dat[aeou]|fecha|h?ora\b|heure|year|\byy"
_MOST_HEADER_LINES = 4


class Sample:
    def __init__(self, grid: Grid, given: TableLayout) -> None:
        self.grid, self.time_format, self.has_decimal_hours = grid, given.time_format, False
        self.rows = grid.sample(given.header_row or 0)
        self.usual = usual_width(list(self.rows.values()))
        self.width = max(self.usual, int(np.percentile([len(row) for row in self.rows.values()] or [0], 90)))
        self.names = self.headings = [""] * self.width
        self.take(self.rows)

    def take(self, rows: dict[int, list[str]]) -> None:
        """Look at these rows from now on."""
        self.rows = rows
        self.columns = [[row[c] if c < len(row) else "" for row in rows.values()] for c in range(self.width)]

    def stamps(self, columns: list[int], every: int = 1) -> Array:
        texts = [" ".join(cells).strip() for cells in zip(*(self.columns[c][::every] for c in columns), strict=True)]
        return take_apart(list(map(as_clock, texts)) if self.has_decimal_hours else texts, self.time_format)

    def dated(self, columns: list[int], every: int = 1) -> Array:
        fields = self.stamps(columns, every)
        has_day = np.isfinite([times.days(fields, order) for order in ORDERS]).any(axis=0)
        return has_day & np.isfinite(times.seconds_of_day(fields))

    def share(self, column: int, pattern: str) -> float:
        return float(np.mean([bool(re.fullmatch(pattern, cell)) for cell in self.columns[column]]))

    def values(self, column: int) -> Array:
        values = levels.to_numbers(self.columns[column], units=None, decimal=None)
        return values[np.isfinite(values)]

    def is_numeric(self, column: int) -> bool:
        cells = [cell for cell in self.columns[column] if not levels.is_blank(cell)]
        return sum(map(levels.is_number, cells)) > 0.6 * len(cells)

    def read_header(self, first_line: int, header_row: int | None, wanted: str | None) -> None:
        """The names are on the line above the data that reads most like them. Those below it add to the headings."""
        lines = self.grid.lines[header_row - 1 if header_row else max(0, first_line - 20) : first_line]
        above = [cells for line in lines if re.search(r"\w", "".join(cells := self.grid.split(line.lstrip("#% "))))]
        if self.grid.separator == " ":
            above = [re.findall(r"[^\s(\[]+(?: ?[(\[].*?[)\]])?", " ".join(cells)) or cells for cells in above]
        if not header_row:
            above = above[-_MOST_HEADER_LINES:]
            widest = self.usual if self.grid.separator == " " else np.inf
            fitting = [number for number, cells in enumerate(above) if self.usual <= len(cells) <= widest]
            has_decimal_commas = self.grid.separator == "," and self.share(self.width - 1, r"\d*") > 0.9
            if not fitting and has_decimal_commas and above and 1 < len(above[-1]) == self.width - 1:
                raise TidemendError(
                    "its rows have one more cell than its header, "
                    "as when commas are both separator and decimal mark. Save it with semicolons"
                )
            above = above[max(fitting, key=lambda n: (_likeness(above[n], wanted), n), default=len(above)) :]
        if above:
            self.width = max(self.width, len(above[0]) if self.grid.separator != " " else 0)
            self.take(self.rows)
            block = [(cells + [""] * self.width)[: self.width] for cells in above[:_MOST_HEADER_LINES]]
            self.names, self.headings = block[0], [" ".join(parts).strip() for parts in zip(*block, strict=True)]


def _likeness(cells: list[str], wanted: str | None) -> tuple[bool, int, int]:
    known = sum(any(re.search(words, plain(cell)) for cell in cells) for words in (LEVEL_WORDS, TIME_WORDS))
    return wanted in cells and not str(wanted).isdigit(), known, len({c for c in cells if re.match(r"[^\W\d]{2}", c)})


def as_clock(stamp: str) -> str:
    """With the decimal hours at its end as hours and minutes."""
    if match := re.search(r"(?<=\s)\d\d?([.,]\d+)?$", stamp):
        return "{}{:02}:{:02}".format(
            stamp[: match.start()], *divmod(round(60 * float(match[0].replace(",", "."))), 60)
        )
    return stamp
