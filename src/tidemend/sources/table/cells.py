"""Cut lines into cells of text."""

import csv
import re
from collections import Counter
from collections.abc import Iterator
from dataclasses import dataclass
from itertools import islice

import numpy as np

from tidemend.errors import TidemendError

SEPARATORS = {"\t": "tabs", ";": "semicolons", "|": "bars", ",": "commas", " ": "spaces"}
MOST_COLUMNS = 1000
_SAMPLE_LINES = 1000
_FOUR_DIGITS = re.compile(r"(?:\D*+\d){4}")


@dataclass(frozen=True)
class Grid:
    lines: list[str]
    separator: str

    def split(self, line: str) -> list[str]:
        """A line at a time, so that a stray quote in a note cannot swallow the rows after it."""
        if self.separator == " ":
            line = " ".join(line.split())
        if '"' in line and len(line) < csv.field_size_limit():
            cells = next(csv.reader([line], delimiter=self.separator, skipinitialspace=True))
        else:
            cells = line.split(self.separator)
        cells = list(map(str.strip, cells))
        while cells and not cells[-1]:
            cells.pop()
        return cells

    def sample(self, start: int) -> dict[int, list[str]]:
        """By line index, from `start` on: the rows with digits at the top and throughout."""
        lines = start + np.flatnonzero(np.fromiter(map(bool, islice(self.lines, start, None)), bool))
        chosen = np.union1d(lines[:_SAMPLE_LINES], lines[:: len(lines) // _SAMPLE_LINES + 1]).tolist()
        rows = {}
        for index in (index for index in chosen if _is_numeric(self.lines[index])):
            rows[index] = self.split(self.lines[index])
            if len(rows[index]) > MOST_COLUMNS:
                raise TidemendError(f"line {index + 1} has over {MOST_COLUMNS:,} columns, the limit for a table")
        return rows


def _is_numeric(line: str) -> bool:
    return not line.startswith("#") and bool(_FOUR_DIGITS.match(line, 0, 2000))


def usual_width(rows: list[list[str]]) -> int:
    return Counter(map(len, rows)).most_common(1)[0][0] if rows else 0


def grids(lines: list[str]) -> Iterator[Grid]:
    """The ways to cut the lines, likeliest first. A comma comes late, since it may be a decimal one."""
    numeric = [line for line in lines[:: len(lines) // 500 + 1] if _is_numeric(line)]
    # In "10/02/2020 13 1,25" the comma would leave the 1 to the time, and make 25 the level.
    with_decimal_comma = sum(bool(re.search(r"\d\s+[+-]?\d{1,3},\d+\s*$", line)) for line in numeric)
    for separator in "\t;| ," if with_decimal_comma > len(numeric) / 2 else SEPARATORS:
        if sum(separator in line for line in numeric) > len(numeric) / 2:
            yield Grid(lines, separator)
