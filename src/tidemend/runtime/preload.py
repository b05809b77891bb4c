"""Importing this loads what tasks need, once, in the process that the workers fork from."""

import gc
import importlib

# Collections would walk these millions of lasting objects again and again, and unshare their pages after a fork.
gc.disable()
for _name in (
    "tidemend.flows.pipeline",
    "tidemend.store.writing",
    "tidemend.cli.main",
    "dask.array",
    "matplotlib.backends.backend_svg",
):
    importlib.import_module(_name)
importlib.import_module("xarray").backends.list_engines()
gc.freeze()
gc.enable()
