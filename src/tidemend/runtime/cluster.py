"""The Dask cluster of a flow run. It starts when the first task needs it."""

import asyncio
import logging
import threading
import warnings
from collections.abc import Callable, Iterator
from contextlib import contextmanager
from typing import Any, Generic, TypeVar

import dask
from dask.system import CPU_COUNT
from distributed import Future
from prefect import Task
from prefect.events.worker import EventsWorker
from prefect.logging.handlers import APILogWorker
from prefect.utilities.callables import get_call_parameters
from prefect_dask import DaskTaskRunner

from tidemend.errors import TidemendError

R = TypeVar("R")
Part = TypeVar("Part")
_MOST_DEFAULT_WORKERS = 8  # each takes up to 2 GB


class Remote(Generic[R]):
    """A task's result, which stays on the workers until it is asked for. Another task can take it as an argument."""

    def __init__(self, future: Future) -> None:
        self.future = future

    def result(self) -> R:
        return self.future.result()

    def checked(self) -> "Remote[R]":
        """Wait for it without fetching it, and raise what its task raised."""
        if error := self.future.exception():
            raise error
        return self

    def part(self, take: Callable[[R], Part]) -> "Remote[Part]":
        """What `take` makes of it where it lies. That is plain Dask, and costs only milliseconds."""
        return Remote(self.future.client.submit(take, self.future, pure=False))


def _for_dask(argument: Any) -> Any:
    if isinstance(argument, list):
        return [_for_dask(item) for item in argument]
    return argument.future if isinstance(argument, Remote) else argument


class Cluster:
    def __init__(self, runner: DaskTaskRunner, width: int) -> None:
        self.width = width
        self.started = False
        self._runner = runner
        self._lock = threading.Lock()

    def submit(self, task: Task[..., R], *arguments: Any) -> Remote[R]:
        """Start a task on a worker. An argument, or an item of a list, may be a Remote in place of its value."""
        with self._lock:
            if not self.started:
                try:
                    self._runner.client  # noqa: B018
                except OSError as error:
                    raise TidemendError(f"cannot reach the Dask cluster: {error}") from error
                self.started = True
        # The runner's own submit would hash every array to name the task.
        parameters = get_call_parameters(task.fn, tuple(map(_for_dask, arguments)), {})
        return Remote(self._runner.client.submit(task, parameters=parameters, pure=False))

    def run(self, task: Task[..., R], *arguments: Any) -> R:
        return self.submit(task, *arguments).result()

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
