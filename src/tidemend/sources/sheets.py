"""The lines of each sheet of a file, whose content tells what it is: text, a workbook, Parquet, JSON, XML or HTML."""

import html
import re

from tidemend.catalog.feeds import TableLayout
from tidemend.errors import TidemendError
from tidemend.sources import parquet
from tidemend.sources.contained import cell_text
from tidemend.sources.files import InputFile, reading
from tidemend.sources.trees import is_json, is_xml, read_tree
from tidemend.sources.workbook import read_workbook

_WORKBOOK_SIGNATURES = (b"PK\x03\x04", b"\xd0\xcf\x11\xe0")
_EXPORT, _UNPACK = "Export it as CSV from its own program", "Unpack it first"
_NOT_READ = {
    b"DHI_DFS_": f"a binary file of DHI's MIKE, such as dfs0. {_EXPORT}",
    b"MATLAB ": f"a MATLAB file. {_EXPORT}",
    b"SQLite format": f"an SQLite database, as some loggers write. {_EXPORT}",
    b"GRIB": "GRIB. Ask for NetCDF",
    b"%PDF": "a PDF document. Ask for the readings as a table",
    b"ARROW1": "an Arrow or Feather file. Save it as Parquet",
    b"\x1f\x8b": "gzipped. Give it a name that ends in .gz",
    b"BZh": f"packed with bzip2. {_UNPACK}",
    b"\xfd7zXZ": f"packed with xz. {_UNPACK}",
    b"7z\xbc\xaf": f"a 7-Zip archive. {_UNPACK}",
    b"Rar!": f"a RAR archive. {_UNPACK}",
}
_GLANCE = 512  # characters
_MOST_CONTROL_SHARE = 0.05  # of the characters of a text


def has_records(file: InputFile) -> bool:
    """Whether its format names the columns. They are then on the first line."""
    return file.data.startswith(parquet.SIGNATURE) or is_json(file) or is_xml(file)


def is_plain_text(file: InputFile) -> bool:
    is_page = re.search(r"(?i)<(table|html)\b", file.head)
    return not (file.data.startswith(_WORKBOOK_SIGNATURES) or has_records(file) or is_page)


def sheets(file: InputFile, given: TableLayout) -> dict[str, list[str]]:
    """By name; all but a workbook have one sheet without any. Cells that had no separator get tabs between them."""
    with reading(file):
        if file.data.startswith(_WORKBOOK_SIGNATURES):
            return read_workbook(file.data, given.sheet)
        if file.data.startswith(parquet.SIGNATURE):
            return {"": parquet.read_parquet(file.data)}
        _refuse_binary(file, given)
        if has_records(file):
            return {"": read_tree(file, given.encoding)}
        if is_plain_text(file):
            return {"": file.lines(given.encoding)}
        return {"": [_cells(row) for row in re.split(r"(?i)<tr\b", file.text(given.encoding))]}


def _refuse_binary(file: InputFile, given: TableLayout) -> None:
    for signature, what in _NOT_READ.items():
        if file.data.startswith(signature):
            raise TidemendError(f"it is {what}")
    start = re.sub("\0{16,}", "", file.head)[:_GLANCE]  # a logger that loses power leaves runs of zeros in its text
    controls = re.findall("[\0-\x08\x0e-\x19\x1c-\x1f]", start)
    if not given.encoding and len(controls) > _MOST_CONTROL_SHARE * len(start):
        raise TidemendError(
            f"it is a binary file of a kind that is not read. {_EXPORT}. "
            "If it is text, set `encoding` (--encoding), such as utf-16-le"
        )


def _cells(row: str) -> str:
    cells = (re.sub(r"<[^<>]*>", " ", f"<{cell}") for cell in re.split(r"(?i)<t[dh]\b", row)[1:])
    return "\t".join(cell_text(html.unescape(cell)) for cell in cells)
