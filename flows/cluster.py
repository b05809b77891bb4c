"""The Dask cluster of a flow run. It starts when the first task needs it."""

import asyncio
import logging
import threading
import warnings
from collections.abc import Callable, Iterator
from contextlib import contextmanager
from typing import Any, ParamSpec, TypeVar

import dask
from dask.system import CPU_COUNT
from prefect import Task
from prefect.events.worker import EventsWorker
from prefect.logging.handlers import APILogWorker
from prefect.utilities.callables import get_call_parameters
from prefect_dask import DaskTaskRunner
from prefect_dask.task_runners import PrefectDaskFuture

from tidemend.errors import TidemendError

P = ParamSpec("P")
R = TypeVar("R")
_MOST_DEFAULT_WORKERS = 8


class Cluster:
    def __init__(self, runner: DaskTaskRunner, width: int) -> None:
        self.width = width
        self.started = False
        self._runner = runner
        self._lock = threading.Lock()

    def submit(self, task: Task[P, R], *args: P.args, **kwargs: P.kwargs) -> Callable[[], R]:
        """Start a task on a worker. Calling what is returned waits for its result."""
        with self._lock:
            if not self.started:
                try:
                    self._runner.client  # noqa: B018
                except OSError as error:
                    raise TidemendError(f"cannot reach the Dask cluster: {error}") from error
                self.started = True
        # The runner's own submit would hash every array to name the task.
        parameters = get_call_parameters(task.fn, args, kwargs)
        future = self._runner.client.submit(task, parameters=parameters, return_type="state", pure=False)
        return PrefectDaskFuture[R](wrapped_future=future, task_run_id=future.task_run_id).result

    def run(self, task: Task[P, R], *args: P.args, **kwargs: P.kwargs) -> R:
        return self.submit(task, *args, **kwargs)()

    def abandon(self) -> None:
        """Make every wait for a result fail."""
        if self.started:
            self._runner.client.close()


async def _flush_records() -> None:
    await asyncio.to_thread(EventsWorker.drain_all)
    await asyncio.to_thread(APILogWorker.drain_all)


@contextmanager
def dask_cluster(*, workers: int | None, address: str | None) -> Iterator[Cluster]:
    """Local worker processes have one thread each: with more, seeded results would not repeat."""
    width = workers or min(CPU_COUNT, _MOST_DEFAULT_WORKERS)
    local: dict[str, Any] = {
        "n_workers": width,
        "threads_per_worker": 1,
        "host": "127.0.0.1",
        "dashboard_address": None,
        "scheduler_kwargs": {"dashboard": False, "dashboard_address": "127.0.0.1:0"},
        "worker_dashboard_address": "127.0.0.1:0",
        "memory_limit": 0,
        "silence_logs": logging.CRITICAL,
    }
    warnings.filterwarnings("ignore", "Sending large graph")  # hourly arrays are what tasks are given
    runner = DaskTaskRunner(address=address) if address else DaskTaskRunner(cluster_kwargs=local)
    # Dask's profiler and its eager return of memory to the system both slow training markedly.
    tuning = {
        "distributed.worker.profile.enabled": False,
        "distributed.nanny.pre-spawn-environ.MALLOC_TRIM_THRESHOLD_": None,
    }
    with dask.config.set(tuning), runner:
        cluster = Cluster(runner, width)
        yield cluster
        if cluster.started and not address:
            runner.client.run(_flush_records, on_error="ignore")
