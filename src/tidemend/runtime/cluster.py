"""The Dask cluster of a flow run. It starts when the first task needs it."""

import asyncio
import logging
import os
import threading
import time
import warnings
from collections.abc import Callable, Coroutine, Iterator
from concurrent.futures import CancelledError, wait
from contextlib import contextmanager, suppress
from typing import Any, Generic, TypeVar

import dask
from dask.system import CPU_COUNT
from distributed import Client, Future, KilledWorker
from prefect import Task
from prefect.events.worker import EventsWorker
from prefect.logging.handlers import APILogWorker
from prefect.utilities.callables import get_call_parameters
from prefect_dask import DaskTaskRunner

from tidemend.errors import ClusterFailed
from tidemend.runtime.lifetime import SERVE_LOCK
from tidemend.runtime.warm_start import load_libraries

R = TypeVar("R")
Part = TypeVar("Part")
_MOST_DEFAULT_WORKERS = 8  # each takes up to 2 GB
_WORKER_SECONDS = 90  # for a worker to start, or to return after its death
_FIRST_WORKER_SECONDS = 20  # of a cluster that is already there
_POLL_SECONDS = 3


class Remote(Generic[R]):
    """A task's result, which stays on the workers until it is asked for. Another task can take it as an argument."""

    def __init__(self, future: Future, cluster: "Cluster") -> None:
        self.future = future
        self._cluster = cluster

    def result(self) -> R:
        async def fetch() -> R:
            return await self.future

        return self._patiently(fetch())

    def checked(self) -> "Remote[R]":
        """Wait for it without fetching it, and raise what its task raised."""

        async def check() -> None:
            if error := await self.future.exception():
                raise error

        self._patiently(check())
        return self

    def part(self, take: Callable[[R], Part]) -> "Remote[Part]":
        """What `take` makes of it where it lies. That is plain Dask, and costs only milliseconds."""
        return Remote(self.future.client.submit(take, self.future, pure=False), self._cluster)

    def _patiently(self, question: Coroutine[None, None, Part]) -> Part:
        """Await it on the client's loop, while there are workers. Dask itself would wait for ever without any.

        Its timeouts are no help. They cancel a fetch that is under way, and with it those of other threads.
        """
        pending = asyncio.run_coroutine_threadsafe(question, self.future.client.loop.asyncio_loop)
        while not wait([pending], _POLL_SECONDS).done:
            self._cluster.require_workers()
        try:
            return pending.result()
        except KilledWorker as error:
            raise ClusterFailed(
                "one Dask worker after another died while it ran, which usually means too little memory"
            ) from error
        except CancelledError as error:
            raise ClusterFailed(f"the Dask cluster has dropped its task ({error})") from error


def _for_dask(argument: Any) -> Any:
    if isinstance(argument, list):
        return [_for_dask(item) for item in argument]
    return argument.future if isinstance(argument, Remote) else argument


class Cluster:
    def __init__(self, runner: DaskTaskRunner, width: int) -> None:
        self.width = width
        self.client: Client | None = None
        self._runner = runner
        self._lock = threading.Lock()
        self._failure: str | None = None  # every later task fails with it at once
        self._empty_since: float | None = None

    def submit(self, task: Task[..., R], *arguments: Any) -> Remote[R]:
        """Start a task on a worker. An argument, or an item of a list, may be a Remote in place of its value."""
        with self._lock:
            if not self.client and not self._failure:
                self._start()
        if self._failure:
            raise ClusterFailed(self._failure)
        # The runner's own submit would hash every array to name the task.
        parameters = get_call_parameters(task.fn, tuple(map(_for_dask, arguments)), {})
        return Remote(self._runner.client.submit(task, parameters=parameters, pure=False), self)

    def require_workers(self) -> None:
        """Raise ClusterFailed if it has had none for too long, or cannot be reached."""
        try:
            self._empty_since = None if self._runner.client.nthreads() else self._empty_since or time.monotonic()
        except (OSError, RuntimeError, CancelledError) as error:
            self._failure = self._failure or f"lost the Dask scheduler: {error}"
        if self._empty_since and time.monotonic() - self._empty_since > _WORKER_SECONDS:
            self._failure = f"the Dask cluster has had no worker for {_WORKER_SECONDS} s: they died, and none came back"
        if self._failure:
            raise ClusterFailed(self._failure)

    def _start(self) -> None:
        try:
            self.client = self._runner.client
        except (OSError, RuntimeError, ValueError) as error:
            verb = "reach" if self._runner.address else "start"
            self._failure = f"cannot {verb} the Dask cluster: {error.__cause__ or error}"
            return
        with suppress(TimeoutError):
            self.client.wait_for_workers(1, _FIRST_WORKER_SECONDS)
        if not (threads := self.client.nthreads()):
            self._failure = "the Dask cluster has no workers"
        elif max(threads.values()) > 1:
            self._failure = (
                "the Dask cluster's workers have several threads, and torch, netCDF and matplotlib need one. "
                "Start them with --nthreads 1"
            )

    def run(self, task: Task[..., R], *arguments: Any) -> R:
        return self.submit(task, *arguments).result()

    def abandon(self) -> None:
        """Make every wait for a result fail."""
        self._failure = "the run was stopped"
        if self.client:
            self.client.close()


async def _flush_records() -> None:
    await asyncio.to_thread(EventsWorker.drain_all)
    await asyncio.to_thread(APILogWorker.drain_all)


@contextmanager
def dask_cluster(*, workers: int | None, address: str | None) -> Iterator[Cluster]:
    """Local worker processes have one thread each: with more, seeded results would not repeat."""
    if SERVE_LOCK in os.environ:  # the other commands have done this while their server started
        load_libraries(has_own_workers=not address)
    width = workers or min(CPU_COUNT, _MOST_DEFAULT_WORKERS)
    local: dict[str, Any] = {
        "n_workers": width,
        "threads_per_worker": 1,
        "host": "127.0.0.1",
        "dashboard_address": None,
        "scheduler_kwargs": {"dashboard": False, "dashboard_address": "127.0.0.1:0"},
        "worker_dashboard_address": "127.0.0.1:0",
        "memory_limit": 0,
        "death_timeout": _WORKER_SECONDS,
        "silence_logs": logging.CRITICAL,
    }
    warnings.filterwarnings("ignore", "Sending large graph")  # hourly arrays are what tasks are given
    runner = DaskTaskRunner(address=address) if address else DaskTaskRunner(cluster_kwargs=local)
    tuning = {
        # Or Dask gives up for good a worker that is not back 15 s after its death.
        "distributed.deploy.lost-worker-timeout": f"{_WORKER_SECONDS}s",
        # Dask's profiler and its eager return of memory to the system both slow training markedly.
        "distributed.worker.profile.enabled": False,
        "distributed.nanny.pre-spawn-environ.MALLOC_TRIM_THRESHOLD_": None,
    }
    with dask.config.set(tuning), runner:
        cluster = Cluster(runner, width)
        yield cluster
        if cluster.client and not address:
            cluster.client.run(_flush_records, on_error="ignore")
