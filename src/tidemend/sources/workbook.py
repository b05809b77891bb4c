"""Turn a workbook's sheets into lines of text."""

import io
import zipfile
from datetime import datetime, time, timedelta
from functools import partial

from python_calamine import CalamineWorkbook

from tidemend.errors import TidemendError
from tidemend.sources.contained import cell_text, read_contained

MOST_UNPACKED_BYTES = 500 * 10**6  # a sheet with a million rows takes about a third of it
_INDEXES = {"[Content_Types].xml", "mimetype"}  # of Office's zip files, and of OpenDocument's


def read_workbook(data: bytes, wanted: str | None) -> dict[str, list[str]]:
    """The lines of the `wanted` sheet, or of each, with tabs between cells."""
    advice = "Delete any stray cells far from the table, or save it as CSV"  # the library lays a sheet out in full
    return read_contained(partial(_sheets, data, wanted), "workbook", advice)


def _sheets(data: bytes, wanted: str | None) -> dict[str, list[str]]:
    if zipfile.is_zipfile(io.BytesIO(data)):
        archive = zipfile.ZipFile(io.BytesIO(data))
        if not _INDEXES.intersection(archive.namelist()):
            raise TidemendError("it is a zip archive. Unpack it, and give the files within")
        if sum(member.file_size for member in archive.infolist()) > MOST_UNPACKED_BYTES:
            raise TidemendError(
                f"it unpacks to over {MOST_UNPACKED_BYTES / 1e6:g} MB, the limit for a workbook: split it"
            )
    book = CalamineWorkbook.from_filelike(io.BytesIO(data))
    if wanted is not None and wanted not in book.sheet_names:
        raise TidemendError(f"it has no sheet {wanted!r}, only {', '.join(book.sheet_names)}")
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
    return f"{cell:.15g}" if isinstance(cell, float) else cell_text(cell)
