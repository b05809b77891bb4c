"""Load a NetCDF file. The netCDF and HDF5 libraries crash the process if two threads are in them at once."""

import io
import threading
from collections.abc import Callable
from typing import TYPE_CHECKING

from tidemend.sources.files import check_size

if TYPE_CHECKING:
    import xarray as xr

SIGNATURES = (b"CDF", b"\x89HDF")
NETCDF_ERRORS = (OSError, ValueError, KeyError, TypeError, IndexError, RuntimeError, AttributeError, OverflowError)
_CLASSIC = (b"CDF\x01", b"CDF\x02")
_ONE_THREAD = threading.Lock()


def load_netcdf(data: bytes, select: Callable[["xr.Dataset"], "xr.Dataset"] = lambda whole: whole) -> "xr.Dataset":
    """The part that is selected, with its times not yet decoded."""
    import xarray as xr

    # netCDF4 reads zeros past the end of a classic file that was cut off, where scipy refuses it.
    content, engine = (io.BytesIO(data), "scipy") if data.startswith(_CLASSIC) else (data, "netcdf4")
    with _ONE_THREAD, xr.open_dataset(content, engine=engine, decode_times=False) as dataset:
        part = select(dataset)
        check_size("its content", part.nbytes)
        return part.load()
