"""Read a time-and-level table, however it was saved."""

import numpy as np
import pandas as pd

from tidemend.catalog.entries import TableFormat
from tidemend.catalog.fields import METRES_IN
from tidemend.catalog.zones import parse_zone
from tidemend.errors import TidemendError
from tidemend.records.arrays import Array
from tidemend.records.hours import HOURS_PER_DAY, SECONDS_PER_HOUR
from tidemend.records.readings import Readings, uniform_quality
from tidemend.sources.files import InputFile
from tidemend.sources.merging import FileRows, refuse_daily_values, skipped
from tidemend.sources.table import header, levels, times
from tidemend.sources.table.cells import SEPARATORS, Grid, grids, is_workbook, sheets
from tidemend.sources.table.layout import Layout, NoLayout, find_layout
from tidemend.sources.table.stamps import ABSENT, OFFSET, ORDER, UNREADABLE, take_apart

_CHUNK_LINES = 100_000
_LATEST_ROWS = 500  # that a last line is compared with
_MOST_UNREADABLE = 0.05  # of the rows; more means that the file was misunderstood


def read_table(file: InputFile, given: TableFormat) -> FileRows:
    try:
        contents = sheets(file, given.sheet)
        try:
            return _read(file, *_find_table(contents, given), given)
        except TidemendError as error:
            raise TidemendError(f"{file.name}: {error}") from error
    except MemoryError:
        raise TidemendError(f"{file.name} does not fit in memory: split it by years") from None


def _find_table(contents: dict[str, list[str]], given: TableFormat) -> tuple[Grid, Layout]:
    tables, refusals = {}, []
    for sheet, lines in contents.items():
        for grid in grids(lines):
            try:
                tables[sheet] = grid, find_layout(grid, given)
                break
            except NoLayout as refusal:
                refusals.append(refusal)
    if len(tables) > 1:
        raise TidemendError(f"several sheets hold readings. Set `sheet` (--sheet) to one of {', '.join(tables)}")
    if not tables:
        raise refusals[0] if refusals else NoLayout("found no rows with both a time and a level")
    return tables.popitem()[1]


def _cut(grid: Grid, layout: Layout, is_gesla: bool) -> tuple[Array, Array, Array, list[str]]:
    """For each line that is not empty: its number, its stamp's fields, and its level cells as codes; and the cells."""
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
    return np.concatenate(numbers), np.concatenate(fields), np.concatenate(codes), list(known)


def _read(file: InputFile, grid: Grid, layout: Layout, given: TableFormat) -> FileRows:
    preamble = grid.lines[: layout.first_line][-100:]
    has_header = any(layout.names)
    titles = [line for line in preamble if not has_header or len(grid.split(line)) < max(3, layout.width)]
    heading = " ".join(layout.headings[column] for column in layout.levels) if has_header else " ".join(preamble[-1:])
    units = header.settle_units(given.units, header.stated_units(heading, titles))
    stated_zone = header.stated_zone(" ".join(layout.headings[column] for column in layout.time), titles)
    is_gesla = layout.width == 5 and any("gesla" in line.lower() for line in preamble)
    lines, fields, codes, cells = _cut(grid, layout, is_gesla)
    is_open_ended = (
        file.ends_mid_line and not is_workbook(file) and len(grid.split(grid.lines[-1])) == layout.levels[0] + 1
    )
    grid.lines.clear()  # the text of a large file is most of the memory in use

    order = given.date_order or times.date_order(fields)
    day, clock = times.days(fields, order), times.seconds_of_day(fields)
    values = levels.to_numbers(cells, units=units, decimal=given.decimal)[codes]
    blank = np.array([levels.is_blank(cell) for cell in cells])[codes]
    dated = np.isfinite(day + clock)
    impossible = ~dated & ((fields[:, ORDER] != UNREADABLE) | np.isfinite(values).any(axis=1))
    garbled = dated & (np.isnan(values) & ~blank).any(axis=1)
    example = next((cells[code] for code in codes[garbled][(np.isnan(values) & ~blank)[garbled]][:1]), "")
    problems = skipped(lines[impossible], "with a date or time that cannot be read") + skipped(
        lines[garbled], f"with a level that is no number in {units}, such as {example[:20]!r}"
    )
    if not dated.any() or impossible.sum() + garbled.sum() > max(12, _MOST_UNREADABLE * len(lines)):
        raise TidemendError(
            f"too much of it is unreadable: {'; '.join(problems)}. Check `time`, `date_order`, `level` and `units`"
        )
    latest = np.flatnonzero(np.isfinite(values[:, 0]))[-_LATEST_ROWS:]
    is_open_ended = is_open_ended and len(latest) > 2 and latest[-1] == len(values) - 1
    if is_open_ended and levels.is_cut_short([cells[code] for code in codes[latest, 0]], values[latest, 0]):
        values[-1] = np.nan
        problems += skipped(lines[-1:], "that seems half-written: the file ends within it")
    notes = [f"cells between {SEPARATORS[grid.separator]}, from line {layout.first_line + 1}"]
    notes += [f"time from {layout.describe(layout.time)}", f"level from {layout.describe(layout.levels)}, in {units}"]
    notes += skipped(lines[~dated & ~impossible], "of text among or below the data")

    local, midnight_ends_day = times.local_seconds(day[dated], clock[dated])
    hours_of_day = np.arange(HOURS_PER_DAY) + layout.first_hour if len(layout.levels) > 1 else np.zeros(1)
    local = (local[:, None] + hours_of_day * SECONDS_PER_HOUR).ravel()
    lines, offsets = (np.repeat(part[dated], len(hours_of_day)) for part in (lines, fields[:, OFFSET]))
    values = values[dated].ravel()
    refuse_daily_values(local / SECONDS_PER_HOUR)
    if given.timezone and stated_zone:
        header.check_zone(
            given.timezone, stated_zone, pd.to_datetime(local[:: len(local) // 50 + 1], unit="s").to_pydatetime()
        )
    zone = given.timezone or stated_zone
    utc = times.to_utc(local, offsets, parse_zone(zone) if zone else None)
    notes.append(f"times in {zone}" if (offsets == ABSENT).any() else "times in the zone that each stamp gives")
    notes += ["midnight is dated to the day that ends"] * midnight_ends_day
    problems += skipped(lines[np.isnan(utc) & np.isfinite(values)], f"in an hour that {zone} skips or repeats")

    rows = np.flatnonzero(np.isfinite(utc + values))
    rows = rows[np.argsort(utc[rows], kind="stable")]
    rows = rows[
        ~(levels.sentinels(values[rows], units) if given.missing is None else np.isin(values[rows], given.missing))
    ]
    if len(rows) < len(values):
        notes.append(f"{len(values) - len(rows):,} values are blank, sentinels, marked by the provider or skipped")
    hours, metres = utc[rows] / SECONDS_PER_HOUR, values[rows] * METRES_IN[units]
    readings = Readings(
        file.name, hours, metres, uniform_quality(len(rows)), notes=tuple(notes), warnings=tuple(problems)
    )
    return FileRows(readings, lines[rows])
