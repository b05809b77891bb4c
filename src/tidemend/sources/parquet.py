"""Turn a Parquet file into lines of text."""

import io
import re
from functools import partial

import pyarrow as pa
from pyarrow import compute, csv, parquet

from tidemend.errors import TidemendError
from tidemend.sources.contained import read_contained
from tidemend.sources.files import MOST_LINES, check_size
from tidemend.sources.table.cells import MOST_COLUMNS

SIGNATURE = b"PAR1"
_MOST_CELLS = 100_000_000  # a constant column takes no room in the file, however long it is
_NO_READINGS = re.compile("list<|struct<|map<|binary|extension<")  # Arrow's types for such things as a geometry


def read_parquet(data: bytes) -> list[str]:
    """The names of its columns, and then its rows, with tabs between cells."""
    return read_contained(partial(_text, data), "Parquet file").decode(errors="replace").split("\n")


def _text(data: bytes) -> bytes:
    pa.set_memory_pool(pa.system_memory_pool())  # the default one reserves much of the limit on memory
    about = parquet.read_metadata(pa.BufferReader(data))
    rows, columns = about.num_rows, about.num_columns
    if rows > MOST_LINES or columns > MOST_COLUMNS or rows * columns > _MOST_CELLS:
        raise TidemendError(
            f"it has {rows:,} rows of {columns:,} columns. The limits for a Parquet file are {MOST_LINES:,} rows, "
            f"{MOST_COLUMNS:,} columns and {_MOST_CELLS:,} cells: split it"
        )
    check_size("it", sum(about.row_group(number).total_byte_size for number in range(about.num_row_groups)))
    names = [field.name for field in about.schema.to_arrow_schema() if not _NO_READINGS.search(str(field.type))]
    file = parquet.ParquetFile(pa.BufferReader(data), read_dictionary=names, pre_buffer=False)
    text = io.BytesIO()
    for number, batch in enumerate(file.iter_batches(columns=names, use_threads=False)):
        check_size("it", text.tell() + sum(map(_unpacked_bytes, batch.columns)))
        cells = pa.record_batch(list(map(_as_cells, batch.columns)), batch.schema.names)
        csv.write_csv(cells, text, csv.WriteOptions(include_header=not number, delimiter="\t", quoting_style="none"))
    return text.getvalue()


def _unpacked_bytes(column: pa.Array) -> int:
    """Texts come as a dictionary, which holds each of them once."""
    if not pa.types.is_dictionary(column.type):
        return column.nbytes
    return compute.sum(compute.binary_length(column.dictionary).take(column.indices), min_count=0).as_py()


def _as_cells(column: pa.Array) -> pa.Array:
    if pa.types.is_dictionary(column.type):
        return compute.replace_substring_regex(column.dictionary, r'[\s"]+', " ").take(column.indices)
    if pa.types.is_timestamp(column.type):  # Arrow holds those with a zone in UTC
        seconds = compute.round_temporal(column.cast(pa.timestamp(column.type.unit)), unit="second")
        return seconds.cast(pa.timestamp("s", column.type.tz and "UTC"))
    return column
