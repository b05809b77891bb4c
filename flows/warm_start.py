"""Have the workers' libraries load while the Prefect server starts."""

import importlib
import multiprocessing.forkserver
import os
import sys

_ONE_THREAD = ("OMP_NUM_THREADS", "MKL_NUM_THREADS", "OPENBLAS_NUM_THREADS", "VECLIB_MAXIMUM_THREADS")
_PRELOADED = "tidemend.flows.preload"


def load_libraries() -> None:
    """On Linux, Dask's workers then fork from a process that has imported everything."""
    if sys.platform == "linux":
        os.environ.update(dict.fromkeys(_ONE_THREAD, "1"))
        os.environ.setdefault("MALLOC_TRIM_THRESHOLD_", "268435456")
        os.environ.setdefault("MALLOC_MMAP_THRESHOLD_", "33554432")
        os.environ["DASK_DISTRIBUTED__WORKER__MULTIPROCESSING_METHOD"] = "forkserver"
        multiprocessing.forkserver.set_forkserver_preload([_PRELOADED])
        multiprocessing.forkserver.ensure_running()
    importlib.import_module(_PRELOADED)
