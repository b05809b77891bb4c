"""Importing this loads what tasks need, once, in the process that the workers fork from."""

import xarray

from tidemend.runtime.warm_start import FLOW_MODULES, import_for_good

_ON_WORKERS = (
    "tidemend.quality.gate",
    "tidemend.fill.lstm.corrector",
    "tidemend.report.station",
    "tidemend.store.writing",
    "matplotlib.backends.backend_svg",
    "dask.array",
)
import_for_good([*FLOW_MODULES, *_ON_WORKERS])
xarray.backends.list_engines()
