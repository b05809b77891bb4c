"""Products as Parquet. pandas gives what stands above a CSV's table as the DataFrame's `attrs`."""

import json
from pathlib import Path

import pyarrow as pa
import pyarrow.parquet as pq
import xarray as xr

from tidemend.disk import replacing
from tidemend.exports.stations import Export
from tidemend.exports.tables import about, as_table


def to_parquet(export: Export, path: Path) -> None:
    def in_arrow(dataset: xr.Dataset) -> pa.Table:
        return pa.Table.from_pandas(as_table(dataset, export), preserve_index=False).replace_schema_metadata()

    no_rows = _joined(*map(in_arrow, export.first_rows.values())).slice(0, 0)
    schema = no_rows.schema.with_metadata({"PANDAS_ATTRS": json.dumps(about(export))})
    with replacing(path) as scratch, scratch.open("wb") as file, pq.ParquetWriter(file, schema) as writer:
        for dataset in export.datasets():
            writer.write_table(_joined(no_rows, in_arrow(dataset)))


def _joined(*tables: pa.Table) -> pa.Table:
    """A column that one of them lacks is empty there."""
    return pa.concat_tables(tables, promote_options="permissive")
