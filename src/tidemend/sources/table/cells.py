"""Cut a text file or a workbook into cells of text."""

import csv
import io
import re
from collections import Counter
from collections.abc import Iterator
from dataclasses import dataclass
from datetime import datetime, time, timedelta
from pathlib import Path

from python_calamine import CalamineError, CalamineWorkbook

from tidemend.errors import TidemendError
from tidemend.sources.files import read_bytes, to_lines

SEPARATORS = {"\t": "tabs", ";": "semicolons", "|": "bars", ",": "commas", " ": "spaces"}
_SAMPLE_LINES = 2500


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
        cells = [cell.strip() for cell in cells]
        while cells and not cells[-1]:
            cells.pop()
        return cells

    def sample(self) -> dict[int, list[str]]:
        """By line index: the rows with digits at the top and throughout."""
        count = len(self.lines)
        chosen = sorted({*range(min(count, _SAMPLE_LINES)), *range(0, count, count // _SAMPLE_LINES + 1)})
        return {index: self.split(self.lines[index]) for index in chosen if _is_numeric(self.lines[index])}


def _is_numeric(line: str) -> bool:
    return not line.startswith("#") and len(re.findall(r"\d", line[:200])) >= 4


def usual_width(rows: list[list[str]]) -> int:
    return Counter(map(len, rows)).most_common(1)[0][0]


def grids(lines: list[str]) -> Iterator[Grid]:
    """The ways to cut the lines, likeliest first. A comma comes late, since it may be a decimal one."""
    numeric = [line for line in lines[:: len(lines) // 500 + 1] if _is_numeric(line)]
    # In "10/02/2020 13 1,25" the comma would leave the 1 to the time, and make 25 the level.
    ends_in_decimal_comma = (
        sum(bool(re.search(r"\d\s+[+-]?\d{1,3},\d+\s*$", line)) for line in numeric) > len(numeric) / 2
    )
    for separator in "\t;| ," if ends_in_decimal_comma else SEPARATORS:
        if sum(separator in line for line in numeric) > len(numeric) / 2:
            yield Grid(lines, separator)


def sheets(path: Path, wanted: str | None) -> dict[str, list[str]]:
    """The lines of each sheet, with tabs between cells. A text file is one sheet without a name."""
    data = read_bytes(path)
    if not {".xlsx", ".xlsm", ".xls", ".ods"} & {suffix.lower() for suffix in path.suffixes}:
        return {"": to_lines(data, path)}
    try:
        book = CalamineWorkbook.from_filelike(io.BytesIO(data))
        if wanted is not None and wanted not in book.sheet_names:
            raise TidemendError(f"{path.name} has no sheet {wanted!r}, only {', '.join(book.sheet_names)}")
        return {
            name: [
                "\t".join(map(_text, row))
                for row in book.get_sheet_by_name(name, load_merged_cells=False).to_python(skip_empty_area=False)
            ]
            for name in ([wanted] if wanted else book.sheet_names)
        }
    except CalamineError as error:
        raise TidemendError(f"{path.name} is not a readable workbook: {error}") from error


def _text(cell: object) -> str:
    """Times are rounded to the second: a spreadsheet holds them as fractions of a day."""
    if isinstance(cell, time):
        cell = timedelta(hours=cell.hour, minutes=cell.minute, seconds=cell.second, microseconds=cell.microsecond)
    if isinstance(cell, datetime) and cell.year <= 1900:  # how 24:00 comes back
        cell = timedelta(days=1) + (cell - datetime.combine(cell, time()))
    if isinstance(cell, timedelta):
        minutes, seconds = divmod(round(cell.total_seconds()), 60)
        return f"{minutes // 60:02}:{minutes % 60:02}:{seconds:02}"
    if isinstance(cell, datetime):
        return f"{cell + timedelta(milliseconds=500):%Y-%m-%d %H:%M:%S}"
    return f"{cell:.15g}" if isinstance(cell, float) else " ".join(str(cell).replace('"', "").split())
