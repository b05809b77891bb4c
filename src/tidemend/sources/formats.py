"""Read a file by the reader of its format, which its content shows."""

from dataclasses import replace
from typing import Protocol

from tidemend.catalog.feeds import TableFormat
from tidemend.errors import TidemendError
from tidemend.sources.files import InputFile, reading
from tidemend.sources.merging import FileRows
from tidemend.sources.parsed import Parsed, as_rows
from tidemend.sources.providers import (
    bodc,
    cf_netcdf,
    dia,
    gesla,
    jma,
    knmi,
    marked_tables,
    noaa_json,
    toa5,
    uhslc_monthly,
    usgs_rdb,
    zrxp,
)
from tidemend.sources.table.series import refuse_where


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
    knmi,
    uhslc_monthly,
)
_WITHOUT_COLUMNS = (noaa_json, dia, jma, uhslc_monthly)


def parse(file: InputFile, given: TableFormat) -> Parsed:
    """The values of `given.level`, be they levels or a driver's. A file that no format recognises is a table."""
    known = next((each for each in FORMATS if each.recognises(file)), None)
    if not known:
        return marked_tables.read(file, given)
    if known in _WITHOUT_COLUMNS:
        refuse_where(given.where)
    try:
        parsed = known.read(file, given)
    except (ValueError, LookupError, OverflowError) as error:
        cause = str(error).partition(". You might")[0]  # pandas goes on with advice for programmers
        raise TidemendError(f"it starts as {known.NAME}, but is cut short or altered ({cause})") from error
    return replace(parsed, notes=(known.NAME, *parsed.notes))


def read_levels(file: InputFile, given: TableFormat) -> FileRows:
    with reading(file):
        return as_rows(file.name, parse(file, given), given)
