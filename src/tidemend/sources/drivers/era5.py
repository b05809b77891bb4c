"""Read ERA5's surface weather at a position, in the forms that the Copernicus Climate Data Store delivers."""

import io
import re
import zipfile
import zlib
from functools import partial

import numpy as np
import pandas as pd
import xarray as xr

from tidemend.catalog.feeds import DriverColumn
from tidemend.errors import TidemendError
from tidemend.records.drivers import DriverReadings, Quantity
from tidemend.records.hours import HOURS_PER_DAY, to_hours
from tidemend.sources.files import InputFile, check_size, reading
from tidemend.sources.formats import parse
from tidemend.sources.netcdf import NETCDF_ERRORS, load_netcdf
from tidemend.sources.parsed import utc_hours

CREDIT = "ERA5 (Hersbach et al., 2020): contains modified Copernicus Climate Change Service information"
# ERA5's names for each quantity, the best first.
_VARIABLES: dict[Quantity, tuple[str, ...]] = {
    "pressure": ("msl", "sp"),
    "wind_east": ("u10", "u10n", "u100"),
    "wind_north": ("v10", "v10n", "v100"),
    "precipitation": ("tp",),
}
_NAMES = [name for names in _VARIABLES.values() for name in names]
_GRID_DEGREES = 0.25  # where a file has only one row or column of it
# Rain that is summed over each day falls back only by its rounding, and it shows so within some wet steps.
_MOST_FALL_SHARE, _LEAST_WET_STEPS = 0.01, 6

Variables = dict[str, pd.Series]  # by ERA5's names, on hours


def read_era5(file: InputFile, latitude: float, longitude: float) -> list[DriverReadings]:
    """The best variable for each quantity, at the nearest grid point. A download of several files is a zip."""
    with reading(file):
        try:
            members = [_read_member(member, latitude, longitude) for member in _unzipped(file)]
        except (*NETCDF_ERRORS, zipfile.BadZipFile, zlib.error, EOFError) as error:
            raise TidemendError(f"it is not a whole ERA5 NetCDF file ({error})") from error
    series, identity = {}, []
    for quantity, names in _VARIABLES.items():
        if name := next((name for name in names if any(name in member for member in members)), None):
            values = pd.concat(member[name] for member in members if name in member).groupby(level=0).last()
            series[quantity] = _rain_of_each_step(values) if quantity == "precipitation" else values
            identity.append((f"{quantity} variables", name))
    if not series:
        wanted = ", ".join(names[0] for names in _VARIABLES.values())
        raise TidemendError(f"{file.name} has no values of {wanted} at the station's position")
    return [DriverReadings(file.name, series, credit=CREDIT, identity=tuple(identity))]


def _unzipped(file: InputFile) -> list[InputFile]:
    if file.data.startswith(b"GRIB"):
        raise TidemendError("it is GRIB. Ask the Climate Data Store for NetCDF")
    if not file.data.startswith(b"PK"):
        return [file]
    archive = zipfile.ZipFile(io.BytesIO(file.data))
    check_size(file.name, sum(member.file_size for member in archive.infolist()))
    names = [name for name in archive.namelist() if name.endswith((".nc", ".csv")) and not name.startswith("__MACOSX")]
    return [InputFile(file.name, archive.read(name), "") for name in names]


def _read_member(file: InputFile, latitude: float, longitude: float) -> Variables:
    if not re.match(r'[\w",;\t ]*valid_time\b', file.head):
        return _of_points(xr.decode_cf(load_netcdf(file.data, partial(_near, latitude, longitude))))
    variables = {}
    for name in set(_NAMES).intersection(re.findall(r"\w+", file.head.partition("\n")[0])):
        given = DriverColumn(level=name, time=("valid_time",), timezone="UTC")
        parsed = parse(file, given)
        if parsed.stated.position is None:
            raise TidemendError("it does not give one latitude and longitude. Ask for the time series at a point")
        north, east = np.array([parsed.stated.position]).T
        _cells_near(latitude, longitude, north, east)
        variables[name] = pd.Series(parsed.values, utc_hours(parsed, given)).dropna()
    return {name: values for name, values in variables.items() if len(values)}


def _near(latitude: float, longitude: float, dataset: xr.Dataset) -> xr.Dataset:
    """The wanted variables within a cell of the position, along `point`, the nearest first."""
    for axis in {"latitude", "longitude"} - set(dataset.dims):
        dataset = dataset.expand_dims(axis)
    rows, columns = _cells_near(latitude, longitude, dataset["latitude"].values, dataset["longitude"].values)
    names = [name for name in _NAMES if name in dataset]
    cells = dataset.isel(latitude=rows, longitude=columns)[names]
    return cells.stack(point=("latitude", "longitude"), create_index=False) if names else cells


def _cells_near(
    latitude: float, longitude: float, north: np.ndarray, east: np.ndarray
) -> tuple[np.ndarray, np.ndarray]:
    """The rows and the columns of a grid. Raises TidemendError if it has none."""
    rows, columns = _within_a_cell(north - latitude), _within_a_cell((east - longitude + 180) % 360 - 180)
    if not len(rows) or not len(columns):
        raise TidemendError(
            f"it does not cover the station at latitude {latitude:g}, longitude {longitude:g}: it spans latitudes "
            f"{north.min():g} to {north.max():g} and longitudes {east.min():g} to {east.max():g}"
        )
    return rows, columns


def _within_a_cell(degrees_away: np.ndarray) -> np.ndarray:
    spacing = np.abs(np.diff(degrees_away)).min() if len(degrees_away) > 1 else _GRID_DEGREES
    order = np.argsort(np.abs(degrees_away))
    return order[np.abs(degrees_away[order]) <= spacing]


def _of_points(points: xr.Dataset) -> Variables:
    time, variables = "valid_time" if "valid_time" in points.dims else "time", {}
    for name in (name for name in _NAMES if name in points):
        # Final and preliminary values come as two `expver`s, each empty where the other is not.
        by_point = points[name].mean(set(points[name].dims) - {time, "point"}).transpose("point", time).values
        with_values = by_point[np.isfinite(by_point).any(axis=1)]  # ERA5-Land has none at sea
        if len(with_values):
            variables[name] = pd.Series(with_values[0].astype(float), to_hours(points[time].values)).dropna()
    return variables


def _rain_of_each_step(rain: pd.Series) -> pd.Series:
    """ERA5-Land sums its rain from 00:00 to 24:00 UTC, and ERA5 does not. Only the values show which a file has."""
    hours = rain.index.to_numpy()
    day_starts = (np.ceil(hours / HOURS_PER_DAY) - 1) * HOURS_PER_DAY
    changes = rain.groupby(day_starts).diff()
    rounding = _MOST_FALL_SHARE * rain.max()
    is_summed = -changes.clip(upper=0).sum() <= _MOST_FALL_SHARE * changes.clip(lower=0).sum()
    if not is_summed or (changes.notna() & (rain > rounding)).sum() < _LEAST_WET_STEPS:
        return rain
    is_first_step = hours - day_starts <= np.median(np.diff(hours))
    return changes.mask(is_first_step, rain).clip(lower=0).dropna()
