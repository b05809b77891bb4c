"""Read a file by the reader of its format, which its content shows."""

from dataclasses import replace
from typing import Protocol

from tidemend.catalog.entries import TableFormat
from tidemend.errors import TidemendError
from tidemend.sources.files import InputFile, reading
from tidemend.sources.merging import FileRows
from tidemend.sources.parsed import Parsed, as_rows
from tidemend.sources.providers import bodc, cf_netcdf, dia, gesla, jma, noaa_json, own_export, toa5, usgs_rdb, zrxp
from tidemend.sources.table.reader import read_table


class Format(Protocol):
    """A module of `providers`."""

    NAME: str

    def recognises(self, file: InputFile) -> bool: ...

    def read(self, file: InputFile, given: TableFormat) -> Parsed:
        """It may raise ValueError or LookupError for a file that departs from the format."""


FORMATS: tuple[Format, ...] = (
    cf_netcdf,
    noaa_json,
    gesla,
    bodc,
    usgs_rdb,
    toa5,
    zrxp,
    dia,
    jma,
    own_export,
)


def read_levels(file: InputFile, given: TableFormat) -> FileRows:
    """A file that no format recognises is a table."""
    with reading(file):
        known = next((each for each in FORMATS if each.recognises(file)), None)
        try:
            parsed = known.read(file, given) if known else read_table(file, given).parsed
        except (ValueError, LookupError, OverflowError) as error:
            if not known:
                raise
            cause = str(error).partition(". You might")[0]  # pandas goes on with advice for programmers
            raise TidemendError(f"it starts as {known.NAME}, but is cut short or altered ({cause})") from error
        notes = (known.NAME, *parsed.notes) if known else parsed.notes
        return as_rows(file.name, replace(parsed, notes=notes), given)
