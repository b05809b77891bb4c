"""Have the workers' libraries load while the Prefect server starts."""

import importlib
import multiprocessing.forkserver
import os
import sys

_ONE_THREAD = ("OMP_NUM_THREADS", "MKL_NUM_THREADS", "OPENBLAS_NUM_THREADS", "VECLIB_MAXIMUM_THREADS")
_PRELOADED = "tidemend.runtime.preload"
# Training frees and takes large arrays at every step. With these, glibc keeps the memory instead of returning it.
_KEPT_MEMORY = {"MALLOC_TRIM_THRESHOLD_": str(256 * 2**20), "MALLOC_MMAP_THRESHOLD_": str(32 * 2**20)}


def load_libraries() -> None:
    """On Linux, Dask's workers then fork from a process that has imported everything."""
    if sys.platform == "linux":
        os.environ.update(_KEPT_MEMORY | os.environ | dict.fromkeys(_ONE_THREAD, "1"))
        os.environ["DASK_DISTRIBUTED__WORKER__MULTIPROCESSING_METHOD"] = "forkserver"
        multiprocessing.forkserver.set_forkserver_preload([_PRELOADED])
        multiprocessing.forkserver.ensure_running()
    importlib.import_module(_PRELOADED)
