"""Turn a workbook's sheets into lines of text.

The library lays a sheet out in full, and aborts its process if that takes too much memory: one stray cell in a far
corner is enough. So it runs apart.
"""

import io
import zipfile
from datetime import datetime, time, timedelta
from functools import partial

from python_calamine import CalamineWorkbook

from tidemend.sources.apart import call_apart

MOST_UNPACKED_BYTES = 500 * 10**6  # a sheet with a million rows takes about a third of it
_MOST_MEMORY_BYTES = 2 * 10**9
_MOST_SECONDS = 300  # of processor time


class Unreadable(Exception):
    """Its message completes a sentence that starts with the file's name."""


def read_workbook(data: bytes, wanted: str | None) -> dict[str, list[str]]:
    """The lines of the `wanted` sheet, or of each, with tabs between cells."""
    try:
        return call_apart(partial(_read, data, wanted), seconds=_MOST_SECONDS, memory_bytes=_MOST_MEMORY_BYTES)
    except TimeoutError as error:
        raise Unreadable(f"is not a readable workbook: {error}") from error
    except (ChildProcessError, MemoryError) as error:
        raise Unreadable(
            f"takes over {_MOST_MEMORY_BYTES / 1e9:g} GB of memory, the limit for a workbook, or is malformed. "
            "Delete any stray cells far from the table, or save it as CSV"
        ) from error


def _read(data: bytes, wanted: str | None) -> dict[str, list[str]]:
    try:
        return _sheets(data, wanted)
    except (Unreadable, MemoryError):
        raise
    except Exception as error:  # the library's own errors do not pickle, and zipfile and Python add theirs
        raise Unreadable(f"is not a readable workbook: {error}") from None


def _sheets(data: bytes, wanted: str | None) -> dict[str, list[str]]:
    if zipfile.is_zipfile(io.BytesIO(data)):
        unpacked = sum(member.file_size for member in zipfile.ZipFile(io.BytesIO(data)).infolist())
        if unpacked > MOST_UNPACKED_BYTES:
            raise Unreadable(f"unpacks to over {MOST_UNPACKED_BYTES / 1e6:g} MB, the limit for a workbook: split it")
    book = CalamineWorkbook.from_filelike(io.BytesIO(data))
    if wanted is not None and wanted not in book.sheet_names:
        raise Unreadable(f"has no sheet {wanted!r}, only {', '.join(book.sheet_names)}")
    return {
        name: [
            "\t".join(map(_text, row)).rstrip("\t")
            for row in book.get_sheet_by_name(name, load_merged_cells=False).to_python(skip_empty_area=False)
        ]
        for name in ([wanted] if wanted else book.sheet_names)
    }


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
