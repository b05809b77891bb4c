"""Read ERA5's surface weather at a position, in the forms that the Copernicus Climate Data Store delivers."""

import io
import zipfile
import zlib
from functools import partial

import numpy as np
import pandas as pd
import xarray as xr

from tidemend.errors import TidemendError
from tidemend.records.drivers import DriverReadings, Quantity
from tidemend.records.hours import to_hours
from tidemend.sources.files import InputFile, check_size
from tidemend.sources.netcdf import NETCDF_ERRORS, SIGNATURES, load_netcdf

# ERA5's names for each quantity, the best first.
_VARIABLES: dict[Quantity, tuple[str, ...]] = {
    "pressure": ("msl", "sp"),
    "wind_east": ("u10", "u10n", "u100"),
    "wind_north": ("v10", "v10n", "v100"),
    "precipitation": ("tp",),
}
_GRID_DEGREES = 0.25  # where a file has only one row or column of it


def read_era5(file: InputFile, latitude: float, longitude: float) -> list[DriverReadings]:
    """What each NetCDF file within it holds at the nearest grid point. A download of several is a zip."""
    try:
        points = [load_netcdf(data, partial(_near, latitude, longitude)) for data in _unzipped(file)]
        found = [DriverReadings(file.name, _series(xr.decode_cf(point))) for point in points]
    except TidemendError as error:
        raise TidemendError(f"{file.name} {error}") from error
    except (*NETCDF_ERRORS, zipfile.BadZipFile, zlib.error) as error:
        raise TidemendError(f"{file.name} is not a whole ERA5 NetCDF file ({error})") from error
    if not any(readings.series for readings in found):
        wanted = ", ".join(names[0] for names in _VARIABLES.values())
        raise TidemendError(f"{file.name} has no values of {wanted} at the station's position")
    return found


def _unzipped(file: InputFile) -> list[bytes]:
    if file.data.startswith(b"GRIB"):
        raise TidemendError("is GRIB. Ask the Climate Data Store for NetCDF")
    if file.data.startswith(SIGNATURES) or not file.data.startswith(b"PK"):
        return [file.data]
    archive = zipfile.ZipFile(io.BytesIO(file.data))
    check_size(file.name, sum(member.file_size for member in archive.infolist()))
    return [archive.read(name) for name in archive.namelist() if name.endswith(".nc")]


def _near(latitude: float, longitude: float, dataset: xr.Dataset) -> xr.Dataset:
    """The wanted variables within a cell of the position, along `point`, the nearest first."""
    for axis in {"latitude", "longitude"} - set(dataset.dims):
        dataset = dataset.expand_dims(axis)
    north, east = dataset["latitude"].values, dataset["longitude"].values
    rows, columns = _within_a_cell(north - latitude), _within_a_cell((east - longitude + 180) % 360 - 180)
    if not len(rows) or not len(columns):
        raise TidemendError(
            f"does not cover the station at latitude {latitude:g}, longitude {longitude:g}: it spans latitudes "
            f"{north.min():g} to {north.max():g} and longitudes {east.min():g} to {east.max():g}"
        )
    names = [name for names in _VARIABLES.values() for name in names if name in dataset]
    cells = dataset.isel(latitude=rows, longitude=columns)[names]
    return cells.stack(point=("latitude", "longitude"), create_index=False) if names else cells


def _within_a_cell(degrees_away: np.ndarray) -> np.ndarray:
    spacing = np.abs(np.diff(degrees_away)).min() if len(degrees_away) > 1 else _GRID_DEGREES
    order = np.argsort(np.abs(degrees_away))
    return order[np.abs(degrees_away[order]) <= spacing]


def _series(points: xr.Dataset) -> dict[Quantity, pd.Series]:
    time, series = "valid_time" if "valid_time" in points.dims else "time", {}
    for quantity, names in _VARIABLES.items():
        if name := next((name for name in names if name in points), None):
            # Final and preliminary values come as two `expver`s, each empty where the other is not.
            by_point = points[name].mean(set(points[name].dims) - {time, "point"}).transpose("point", time).values
            with_values = by_point[np.isfinite(by_point).any(axis=1)]  # ERA5-Land has none at sea
            if len(with_values):
                series[quantity] = pd.Series(with_values[0].astype(float), to_hours(points[time].values)).dropna()
    return series
