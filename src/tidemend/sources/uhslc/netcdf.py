"""UHSLC's NetCDF files, whole or as the subsets that its OPeNDAP server gives."""

from __future__ import annotations

import re
from collections.abc import Iterator
from typing import TYPE_CHECKING

import numpy as np
import pandas as pd

from tidemend.catalog.feeds import Where
from tidemend.errors import TidemendError
from tidemend.records.hours import HOURS_PER_DAY, hour_of, to_hours
from tidemend.records.readings import Readings, uniform_quality
from tidemend.sources.files import InputFile
from tidemend.sources.merging import FileRows, refuse_daily_values
from tidemend.sources.netcdf import NETCDF_ERRORS, load_netcdf
from tidemend.sources.table.series import refuse_where
from tidemend.sources.uhslc import tables
from tidemend.sources.uhslc.parts import MISSING, MM_PER_METRE, RESEARCH_QUALITY, Part, Version, by_tier, on_the_hour

if TYPE_CHECKING:
    import xarray as xr


def is_uhslcs(file: InputFile) -> bool:
    try:
        dataset = load_netcdf(file.data)
    except NETCDF_ERRORS:
        return False
    is_signed = {"uhslc_id", "record_id"} & set(dataset.variables) or "UHSLC" in str(dataset.attrs.get("title"))
    return "sea_level" in dataset and bool(is_signed)


def read(file: InputFile, where: Where) -> list[Part]:
    try:
        return list(_parts(file.name, load_netcdf(file.data), where))
    except NETCDF_ERRORS as error:
        raise TidemendError(f"it is not a whole UHSLC NetCDF file with `sea_level` on `time` ({error})") from error


def _parts(name: str, dataset: xr.Dataset, where: Where) -> Iterator[Part]:
    import xarray as xr

    units = dataset["sea_level"].attrs.get("units", "mm")
    if units not in ("mm", "millimeters", "millimetres"):
        raise TidemendError(f"it gives the level in {units}, and UHSLC's files are in millimetres")
    if dataset["sea_level"].dims == ("row",):
        return tables.read(_as_table(name, xr.decode_cf(dataset)), where)
    refuse_where(where)
    hours = on_the_hour(to_hours(xr.decode_cf(dataset[["time"]])["time"].values))
    records = dataset["sea_level"].transpose(..., "time").values.astype(float).reshape(-1, len(hours))
    if len(records) != 1:
        raise TidemendError(f"it holds {len(records)} records, and a source is one")
    refuse_daily_values(hours)
    version, is_named = _version(name, dataset)
    if "quality" in dataset:
        is_research = dataset["quality"].values.reshape(len(hours)) == RESEARCH_QUALITY
    elif last := _field(dataset, "last_rq_date"):
        epoch = hour_of(dataset["time"].attrs["units"].partition("since")[2].strip())
        is_research = hours <= np.round(epoch + HOURS_PER_DAY * float(last))
    else:
        is_research = np.full(len(hours), version is None or bool(version.letter))
    latitude, longitude = _field(dataset, "lat"), _field(dataset, "lon")
    at = np.flatnonzero(np.isfinite(records[0] + hours) & (records[0] != MISSING))
    readings = Readings(
        name,
        hours[at],
        records[0, at] / MM_PER_METRE,
        uniform_quality(len(at)),
        datum=str(version) if is_named else None,
        untied=((hours[0], hours[-1]),) if _field(dataset, "reference_code") == "X" else (),
        position=(float(latitude), (float(longitude) + 180) % 360 - 180) if latitude and longitude else None,
        notes=("UHSLC NetCDF",),
    )
    return by_tier(FileRows(readings, at + 1), version, is_research[at])


def _as_table(name: str, dataset: xr.Dataset) -> InputFile:
    """ERDDAP's `.nc` has the rows and the columns of its `.csv`."""
    columns = dict.fromkeys(["sea_level", "time", *dataset.variables])
    frame = pd.DataFrame({column: dataset[column].values for column in columns if dataset[column].dims == ("row",)})
    for column in (column for column in frame if isinstance(frame[column].iloc[0], bytes)):
        frame[column] = frame[column].str.decode("latin-1")
    text = frame.convert_dtypes().to_csv(index=False, date_format="%Y-%m-%dT%H:%M:%SZ")
    return InputFile(name, text.encode(), "")


def _field(dataset: xr.Dataset, name: str) -> str:
    values = dataset[name].values.ravel() if name in dataset.variables else np.zeros(0)
    return "".join(value.decode("latin-1") if isinstance(value, bytes) else str(value) for value in values).strip()


def _version(name: str, dataset: xr.Dataset) -> tuple[Version | None, bool]:
    """What the content says goes before the file's name. And whether more than the record's number says it."""
    named, record = Version.of_name(name), _field(dataset, "record_id")
    number, letter = _field(dataset, "uhslc_id"), _field(dataset, "version").lower()
    recorded = Version.of_record(int(record)) if re.fullmatch(r"\d\d+", record) else None
    known, numbered = named or recorded, recorded or named
    station = int(number) if number.isdigit() else numbered.station if numbered else None
    if station is None:
        return None, False
    is_fast = "Fast Delivery" in str(dataset.attrs.get("title"))
    return Version(station, "" if is_fast else letter or (known.letter if known else "")), bool(named or number)
