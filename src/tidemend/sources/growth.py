"""Read only the new lines of a file of text that has grown at its end.

They are read behind the file's header and its last weeks, as a short file. Its result counts only if it gives those
weeks exactly as the whole file did, and if the new lines call for no remark of their own. Otherwise the file is read
whole. So this knows nothing of formats, and no reader has to know of it.
"""

import hashlib
from dataclasses import replace

from pydantic import BaseModel

from tidemend.catalog.feeds import TableFormat
from tidemend.errors import TidemendError
from tidemend.records.archived import Description
from tidemend.records.hours import HOURS_PER_DAY
from tidemend.sources.files import MOST_LINES, InputFile
from tidemend.sources.formats import read_levels
from tidemend.sources.merging import FileRows

# Of the last lines that are read again. One of so many days is after the 12th, and so shows the order of a date.
_AGAIN_HOURS, _LEAST_LINES_AGAIN = 15 * HOURS_PER_DAY, 200
_LEAST_SAVING = 3  # times what is read again; it is read twice


class Ending(BaseModel):
    """Where a file ended when it was last read. Places are counted in bytes, after unpacking."""

    size: int
    digest: str  # of those bytes
    header_end: int  # where the line of the first reading begins
    again_from: int  # where the last lines begin
    lines_between: int
    last_line: int  # that gave a reading
    readings: str  # a hash of those on the last lines


def ending_of(file: InputFile, rows: FileRows) -> Ending | None:
    """After the whole file has given the `rows`. None if its next reading would not be much shorter."""
    if not len(rows.lines):
        return None
    after_header = file.data.split(b"\n", rows.lines.min() - 1)[-1]
    return _ending(file, rows, len(file.data) - len(after_header))


def added_rows(file: InputFile, ending: Ending, given: TableFormat) -> tuple[FileRows, Ending | None] | None:
    """The readings after that `ending`, and the new one. None if the file must be read whole."""
    if _digest(file.data, ending.size) != ending.digest or file.data.count(b"\n") > MOST_LINES:
        return None

    def read_up_to(stop: int) -> FileRows:
        short = replace(file, data=file.data[: ending.header_end] + file.data[ending.again_from : stop])
        rows = read_levels(short, given)
        return replace(rows, lines=rows.lines + ending.lines_between)

    try:
        before, now = read_up_to(ending.size), read_up_to(len(file.data))
    except TidemendError:
        return None
    is_new = now.lines > ending.last_line
    if _hash(now.part(~is_new)) != ending.readings or _hash(before) != ending.readings:
        return None
    if Description(**vars(now.readings)) != Description(**vars(before.readings)):
        return None
    counts = {what: count - before.counts[what] for what, count in now.counts.items()}
    return replace(now.part(is_new), counts=counts), _ending(file, now, ending.header_end)


def _ending(file: InputFile, rows: FileRows, header_end: int) -> Ending | None:
    """The `rows` are at least those of its last weeks."""
    data, hours = file.data, rows.readings.hours
    line_ends = data.count(b"\n")
    first_again = min(rows.lines[hours >= hours[-1] - _AGAIN_HOURS].min(), line_ends + 1 - _LEAST_LINES_AGAIN)
    again_from = len(data.rsplit(b"\n", max(0, line_ends + 2 - first_again))[0]) + 1
    if again_from - header_end < _LEAST_SAVING * (len(data) - again_from) or first_again > line_ends:
        return None
    return Ending(
        size=len(data),
        digest=_digest(data, len(data)),
        header_end=header_end,
        again_from=again_from,
        lines_between=first_again - 1 - data.count(b"\n", 0, header_end),
        last_line=rows.lines.max(),
        readings=_hash(rows.part(rows.lines >= first_again)),
    )


def _digest(data: bytes, size: int) -> str:
    return hashlib.sha256(memoryview(data)[:size]).hexdigest()


def _hash(rows: FileRows) -> str:
    columns = rows.lines.astype(int), rows.readings.hours, rows.readings.level, rows.readings.quality
    return hashlib.sha256(b"".join(column.tobytes() for column in columns)).hexdigest()
