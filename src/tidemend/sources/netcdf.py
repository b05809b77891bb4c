"""Load a NetCDF file."""

from __future__ import annotations

import io
from collections.abc import Callable
from functools import partial
from typing import TYPE_CHECKING

from tidemend.sources.apart import call_apart
from tidemend.sources.files import check_size

if TYPE_CHECKING:
    import xarray as xr

SIGNATURES = (b"CDF", b"\x89HDF")
NETCDF_ERRORS = (OSError, ValueError, KeyError, TypeError, IndexError, RuntimeError, AttributeError, OverflowError)
_CLASSIC = (b"CDF\x01", b"CDF\x02")
_LEAST_SECONDS, _SECONDS_PER_MB = 10, 0.5  # of processor time, after which a file counts as damaged


def load_netcdf(data: bytes, select: Callable[[xr.Dataset], xr.Dataset] | None = None) -> xr.Dataset:
    """The part that is selected, with its times not yet decoded. `select` must pickle."""
    if data.startswith(_CLASSIC):  # netCDF4 reads zeros past the end of one that was cut off, where scipy refuses it
        return _load(io.BytesIO(data), "scipy", select)
    seconds = _LEAST_SECONDS + _SECONDS_PER_MB * len(data) / 1e6
    return call_apart(partial(_load, data, "netcdf4", select), seconds=seconds)


def _load(content: bytes | io.BytesIO, engine: str, select: Callable[[xr.Dataset], xr.Dataset] | None) -> xr.Dataset:
    import xarray as xr

    with xr.open_dataset(content, engine=engine, decode_times=False) as dataset:
        part = select(dataset) if select else dataset
        check_size("its content", part.nbytes)
        return part.load()
