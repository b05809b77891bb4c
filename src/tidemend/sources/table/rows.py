"""Find the table in a file, cut its rows into a stamp and some cells, and put the stamps in UTC."""

from dataclasses import dataclass

import numpy as np
import pandas as pd

from tidemend.catalog.entries import TableFormat
from tidemend.catalog.zones import parse_zone
from tidemend.errors import TidemendError
from tidemend.records.arrays import Array
from tidemend.records.hours import SECONDS_PER_HOUR
from tidemend.sources.merging import skipped
from tidemend.sources.table import header, times
from tidemend.sources.table.cells import Grid, grids
from tidemend.sources.table.layout import Layout, NoLayout, find_layout
from tidemend.sources.table.levels import is_number
from tidemend.sources.table.stamps import ABSENT, OFFSET, ORDER, UNREADABLE, take_apart

_CHUNK_LINES = 100_000
_ZONE_SAMPLES = 50
_FEW_ROWS, _MOST_UNREADABLE = 12, 0.05  # of the rows; more means that the file was misunderstood


@dataclass(frozen=True)
class Stamped:
    seconds: Array  # row × hour of the day, in UTC; NaN where there is no such time
    notes: list[str]
    problems: list[str]


@dataclass(frozen=True)
class Rows:
    """The lines that are not empty."""

    lines: Array  # their numbers
    fields: Array  # of their stamps
    codes: Array  # row × wanted column: the place of its text among the `cells`
    cells: list[str]

    @property
    def is_dated(self) -> Array:
        return self.fields[:, ORDER] != UNREADABLE

    def in_utc(self, given: TableFormat, stated_zone: str | None, hours_of_day: Array) -> Stamped:
        """Each row's time, with each of the `hours_of_day` added on the file's own clock."""
        day = times.days(self.fields, given.date_order or times.date_order(self.fields))
        clock = times.seconds_of_day(self.fields)
        dated = np.isfinite(day + clock)
        has_number = np.array([is_number(cell) for cell in self.cells])[self.codes].any(axis=1)
        impossible = ~dated & (self.is_dated | has_number)
        problems = skipped(self.lines[impossible], "with a date or time that cannot be read")
        self.refuse_if_many(impossible, problems, nothing_is_left=not dated.any())
        local, midnight_ends_day = times.local_seconds(day[dated], clock[dated])
        local = (local[:, None] + hours_of_day * SECONDS_PER_HOUR).ravel()
        if given.timezone and stated_zone:
            moments = pd.to_datetime(local[:: len(local) // _ZONE_SAMPLES + 1], unit="s").to_pydatetime()
            header.check_zone(given.timezone, stated_zone, moments)
        zone, offsets = given.timezone or stated_zone, np.repeat(self.fields[dated, OFFSET], len(hours_of_day))
        seconds = np.full((len(dated), len(hours_of_day)), np.nan)
        seconds[dated] = times.to_utc(local, offsets, parse_zone(zone) if zone else None).reshape(dated.sum(), -1)
        is_unplaced = dated & has_number & np.isnan(seconds).any(axis=1)
        problems += skipped(self.lines[is_unplaced], f"in an hour that {zone} skips or repeats")
        notes = skipped(self.lines[~dated & ~impossible], "of text among or below the data")
        notes.append(f"times in {zone}" if (offsets == ABSENT).any() else "times in the zone that each stamp gives")
        return Stamped(seconds, notes + ["midnight is dated to the day that ends"] * midnight_ends_day, problems)

    def refuse_if_many(self, unreadable: Array, problems: list[str], *, nothing_is_left: bool = False) -> None:
        if nothing_is_left or unreadable.sum() > max(_FEW_ROWS, _MOST_UNREADABLE * len(self.lines)):
            raise TidemendError(
                f"too much of it is unreadable: {'; '.join(problems)}. Check `time`, `date_order`, `level` and `units`"
            )


def find_table(contents: dict[str, list[str]], given: TableFormat, *, setting: str = "level") -> tuple[Grid, Layout]:
    """`contents` are the lines of each sheet, and `setting` is the one that `given.level` came from."""
    tables, refusals = {}, []
    for sheet, lines in contents.items():
        for grid in grids(lines):
            try:
                tables[sheet] = grid, find_layout(grid, given, setting)
                break
            except NoLayout as refusal:
                refusals.append(refusal)
    if len(tables) > 1:
        raise TidemendError(f"several sheets hold readings. Set `sheet` (--sheet) to one of {', '.join(tables)}")
    if not tables:
        raise refusals[0] if refusals else NoLayout("found no rows with both a time and a level")
    return tables.popitem()[1]


def cut(grid: Grid, layout: Layout, is_gesla: bool = False) -> Rows:
    known: dict[str, int] = {}
    numbers, fields, codes = [], [], []
    for start in range(layout.first_line, len(grid.lines), _CHUNK_LINES):
        kept, stamps, cells = [], [], []
        for number, line in enumerate(grid.lines[start : start + _CHUNK_LINES], start + 1):
            row = grid.split(line)
            if not row:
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
            marked = is_gesla and (row[3] not in ("0", "1") or row[4] == "0")
            kept.append(number)
            stamps.append(" ".join([row[column] for column in layout.time]).strip())
            for column in layout.levels:
                cells.append(
                    known.setdefault("(cells out of place)" if shifted else "" if marked else row[column], len(known))
                )
        numbers.append(np.array(kept, np.int32))
        fields.append(take_apart(stamps).astype(np.int16))
        codes.append(np.array(cells, np.int32).reshape(-1, len(layout.levels)))
    return Rows(np.concatenate(numbers), np.concatenate(fields), np.concatenate(codes), list(known))
