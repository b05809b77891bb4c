"""Have the workers' libraries load while the Prefect server starts."""

import gc
import importlib
import multiprocessing.forkserver
import multiprocessing.resource_tracker
import os
import signal
import sys
from collections.abc import Sequence
from functools import cache

FLOW_MODULES = ("tidemend.flows.pipeline", "tidemend.cli.main")
_ONE_THREAD = ("OMP_NUM_THREADS", "MKL_NUM_THREADS", "OPENBLAS_NUM_THREADS", "VECLIB_MAXIMUM_THREADS")
_PRELOADED = "tidemend.runtime.preload"
# Training frees and takes large arrays at every step. With these, glibc keeps the memory instead of returning it.
_KEPT_MEMORY = {"MALLOC_TRIM_THRESHOLD_": str(256 * 2**20), "MALLOC_MMAP_THRESHOLD_": str(32 * 2**20)}


def load_libraries(*, has_own_workers: bool = True) -> None:
    if has_own_workers:
        prepare_workers()
    import_for_good(FLOW_MODULES)


@cache
def prepare_workers() -> None:
    """On Linux, our own workers then fork from a process that has imported everything."""
    if sys.platform != "linux":
        return
    os.environ.update(_KEPT_MEMORY | os.environ | dict.fromkeys(_ONE_THREAD, "1"))
    multiprocessing.forkserver.set_forkserver_preload([_PRELOADED])
    # What is started now says nothing of what a stopped run left behind, and is deaf to Ctrl-C.
    sys.warnoptions.append("ignore:resource_tracker")
    multiprocessing.resource_tracker.ensure_running()
    blocked = signal.pthread_sigmask(signal.SIG_BLOCK, [signal.SIGINT])
    multiprocessing.forkserver.ensure_running()
    signal.pthread_sigmask(signal.SIG_SETMASK, blocked)
    importlib.import_module("dask").config.set({"distributed.worker.multiprocessing-method": "forkserver"})


def import_for_good(names: Sequence[str]) -> None:
    """Collections would walk their millions of lasting objects again and again, and unshare pages after a fork."""
    gc.disable()
    for name in names:
        importlib.import_module(name)
    gc.freeze()
    gc.enable()
