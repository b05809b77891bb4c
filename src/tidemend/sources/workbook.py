"""Turn a workbook's sheets into lines of text.

The library lays a sheet out in full, and aborts its process if that takes too much memory: one stray cell in a far
corner is enough. So it runs in a process of its own, which is this module run as a script.
"""

import io
import json
import resource
import subprocess
import sys
import zipfile
from datetime import datetime, time, timedelta

from python_calamine import CalamineError, CalamineWorkbook

MOST_UNPACKED_BYTES = 500 * 10**6  # a sheet with a million rows takes about a third of it
_MOST_MEMORY_BYTES = 2 * 10**9


class Unreadable(Exception):
    """Its message completes a sentence that starts with the file's name."""


def read_workbook(data: bytes, wanted: str | None) -> dict[str, list[str]]:
    """The lines of the `wanted` sheet, or of each, with tabs between cells."""
    command = [sys.executable, "-P", __file__, *([] if wanted is None else [wanted])]
    done = subprocess.run(command, input=data, capture_output=True)
    if done.returncode:
        raise Unreadable(
            f"takes over {_MOST_MEMORY_BYTES / 1e9:g} GB of memory, the limit for a workbook, or is malformed. "
            "Delete any stray cells far from the table, or save it as CSV"
        )
    answer = json.loads(done.stdout)
    if isinstance(answer, str):
        raise Unreadable(answer)
    return answer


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


def _answer(wanted: str | None = None) -> dict[str, list[str]] | str:
    resource.setrlimit(resource.RLIMIT_CORE, (0, 0))
    present, most = resource.getrlimit(resource.RLIMIT_AS)
    if sys.platform == "linux" and not 0 <= present < _MOST_MEMORY_BYTES:  # macOS has no such limit
        resource.setrlimit(resource.RLIMIT_AS, (_MOST_MEMORY_BYTES, most))
    try:
        return _sheets(sys.stdin.buffer.read(), wanted)
    except Unreadable as error:
        return str(error)
    except (CalamineError, zipfile.BadZipFile) as error:
        return f"is not a readable workbook: {error}"


if __name__ == "__main__":
    json.dump(_answer(*sys.argv[1:]), sys.stdout)
