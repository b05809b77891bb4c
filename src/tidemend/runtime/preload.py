"""Importing this loads what every night needs, which torch is not, in the process that the workers fork from."""

import xarray

from tidemend.runtime.warm_start import FLOW_MODULES, import_for_good

_ON_WORKERS = (
    "tidemend.quality.gate",
    "tidemend.report.station",
    "tidemend.store.writing",
    "matplotlib.backends.backend_svg",
    "dask.array",
)
import_for_good([*FLOW_MODULES, *_ON_WORKERS])
xarray.backends.list_engines()
