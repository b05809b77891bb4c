"""The lines of each sheet of a file: a workbook, a web page's table, or plain text. Its content tells which."""

import html
import re

from tidemend.catalog.entries import TableLayout
from tidemend.errors import TidemendError
from tidemend.sources.files import InputFile
from tidemend.sources.workbook import Unreadable, read_workbook

_WORKBOOK_SIGNATURES = (b"PK\x03\x04", b"\xd0\xcf\x11\xe0")


def is_plain_text(file: InputFile) -> bool:
    return not file.data.startswith(_WORKBOOK_SIGNATURES) and not re.search(r"(?i)<(table|html)\b", file.head)


def sheets(file: InputFile, given: TableLayout) -> dict[str, list[str]]:
    """By name; a text file is one sheet without any. Cells that had no separator get tabs between them."""
    if is_plain_text(file):
        return {"": file.lines(given.encoding)}
    if not file.data.startswith(_WORKBOOK_SIGNATURES):
        return {"": [_cells(row) for row in re.split(r"(?i)<tr\b", file.text(given.encoding))]}
    try:
        return read_workbook(file.data, given.sheet)
    except Unreadable as error:
        raise TidemendError(f"{file.name} {error}") from error


def _cells(row: str) -> str:
    cells = (re.sub(r"<[^<>]*>", " ", f"<{cell}") for cell in re.split(r"(?i)<t[dh]\b", row)[1:])
    return "\t".join(" ".join(html.unescape(cell).replace('"', "").split()) for cell in cells)
