"""Load a NetCDF file. The netCDF and HDF5 libraries crash the process if two threads are in them at once."""

import io
import threading
from typing import TYPE_CHECKING

if TYPE_CHECKING:
    import xarray as xr

SIGNATURES = (b"CDF", b"\x89HDF")
_CLASSIC = (b"CDF\x01", b"CDF\x02")
_ONE_THREAD = threading.Lock()


def load_netcdf(data: bytes) -> "xr.Dataset":
    """All of it, with its times not yet decoded."""
    import xarray as xr

    if data.startswith(_CLASSIC):  # netCDF4 reads zeros past the end of one that was cut off, where scipy refuses it
        return xr.load_dataset(io.BytesIO(data), engine="scipy", decode_times=False)
    with _ONE_THREAD:
        return xr.load_dataset(data, engine="netcdf4", decode_times=False)
