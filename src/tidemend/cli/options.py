"""Options that several commands share."""

from datetime import datetime
from pathlib import Path
from typing import Annotated

from typer import Argument, Option

from tidemend.catalog import zones
from tidemend.disk import local_store

DEFAULT_CATALOG, DEFAULT_STORE = Path("data_catalog.yaml"), Path("store")

CatalogFile = Annotated[Path, Option("--catalog", help="The catalog.")]
Store = Annotated[Path, Option("--store", callback=local_store, help="Folder of the Zarr store and the reports.")]
StationId = Annotated[str, Argument(help="A station's id.")]
Stations = Annotated[list[str] | None, Option("--station", help="Only this station; may be repeated.")]
WaveRuns = Annotated[list[str] | None, Option("--wave-run", help="Only this wave run; may be repeated.")]
Workers = Annotated[int | None, Option("--workers", min=1, help="Local Dask workers. By default one a core, up to 8.")]
DaskAddress = Annotated[
    str | None, Option("--dask-address", help="An existing Dask scheduler that shares the store's filesystem.")
]
AcceptRevision = Annotated[bool, Option("--accept-revision", help="Take files and edits that contradict the archive.")]
EntryId = Annotated[str, Argument(metavar="ID", help="A station's or wave run's id.")]
IsWaveRun = Annotated[bool, Option("--wave-run", help="The id is a wave run's.")]
Start = Annotated[str | None, Option("--start", help="From this date or time, such as 2020-03-02 or 2020-03-02T09:00.")]
End = Annotated[str | None, Option("--end", help="Up to, but not including, this date or time.")]
Version = Annotated[int | None, Option("--version", help="A kept version. By default the current one.")]
Output = Annotated[Path | None, Option("--output", "-o", help="File to write. By default CSV goes to the terminal.")]


def moment(text: str | None) -> datetime | None:
    return None if text is None else zones.moment(text)
