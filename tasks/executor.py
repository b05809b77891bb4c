"""The executor of a flow run: each stage is a Prefect task on Dask. The cluster starts when the first one needs it."""

import asyncio
import logging
import os
import threading
import time
import warnings
from collections.abc import Callable, Coroutine, Iterator
from concurrent.futures import CancelledError, wait
from contextlib import contextmanager, suppress
from functools import cached_property, lru_cache, partial
from typing import Any, Generic, TypeVar

import cloudpickle
import dask
from dask.system import CPU_COUNT
from distributed import Client, Future, KilledWorker
from prefect import Task, get_run_logger, task
from prefect.cache_policies import NO_CACHE
from prefect.context import SettingsContext, hydrated_context, serialize_context
from prefect.events.worker import EventsWorker
from prefect.logging.handlers import APILogWorker
from prefect.utilities.annotations import quote
from prefect_dask import DaskTaskRunner

from tidemend.errors import ClusterFailed
from tidemend.runtime.stopping import OWNS_PROCESS
from tidemend.runtime.warm_start import prepare_workers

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


def _run(function: Callable[..., R], arguments: list[Any]) -> R:
    return function(*arguments)


def _call(label: str, function: Callable[..., R], /, *arguments: Any) -> R:
    """Prefect's cache is off, since its keys fail on arrays. The store's fingerprints decide what is redone."""
    title = function.__name__.strip("_").replace("_", " ")
    as_task = task(name=title, task_run_name=f"{title} {label}", cache_policy=NO_CACHE, persist_result=False)
    stage: Task = as_task(_run)
    return stage(function, quote(list(arguments)))


@lru_cache(maxsize=1)
def _unpacked(context: bytes) -> dict[str, Any]:
    """Prefect would validate all its settings anew for each task, which takes longer than most stages of a night."""
    unpacked = cloudpickle.loads(context)
    return unpacked | {"settings_context": dict(SettingsContext(**unpacked["settings_context"]))}


def _in_flow_run(context: bytes, function: Callable[..., R], *arguments: Any) -> R:
    with hydrated_context(_unpacked(context)):
        return function(*arguments)


def _for_dask(argument: Any) -> Any:
    if isinstance(argument, list):
        return [_for_dask(item) for item in argument]
    return argument.future if isinstance(argument, Remote) else argument


class Cluster:
    call = staticmethod(_call)

    def __init__(self, runner: DaskTaskRunner, width: int) -> None:
        self.width = width
        self.client: Client | None = None
        self._runner = runner
        self._lock = threading.Lock()
        self._failure: str | None = None  # every later task fails with it at once
        self._empty_since: float | None = None

    @property
    def logger(self) -> logging.Logger | logging.LoggerAdapter:
        return get_run_logger()

    def submit(self, label: str, function: Callable[..., R], *arguments: Any) -> Remote[R]:
        # The runner's own submit would hash every array to name the task, and pack all Prefect's settings anew.
        return self.submit_several(partial(_call, label, function), *arguments)

    def submit_several(self, function: Callable[..., R], *arguments: Any) -> Remote[R]:
        return self.compute(partial(_in_flow_run, self._flow_run, function), *arguments)

    @cached_property
    def _flow_run(self) -> bytes:
        """What a worker needs in order to show stages as this flow run's tasks."""
        return cloudpickle.dumps(serialize_context())

    def compute(self, function: Callable[..., R], *arguments: Any) -> Remote[R]:
        """Plain Dask, which costs only milliseconds."""
        future = self._started().submit(function, *map(_for_dask, arguments), pure=False)
        return Remote(future, self)

    def _started(self) -> Client:
        with self._lock:
            if not self.client and not self._failure:
                self._start()
        if self._failure:
            raise ClusterFailed(self._failure)
        return self._runner.client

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
        if OWNS_PROCESS in os.environ and not self._runner.address:  # `run` has done this while its server started
            prepare_workers()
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

    def abandon(self) -> None:
        """Make every wait for a result fail."""
        self._failure = "the run was stopped"
        if self.client:
            self.client.close()


async def _flush_records() -> None:
    """Prefect has no public way to wait for the records that a worker has yet to send."""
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
        # Its processes would take their own pulse 50 times a second, which costs a tenth of a core.
        "distributed.admin.tick.interval": "1s",
        "distributed.admin.system-monitor.interval": "10s",
    }
    with dask.config.set(tuning), runner:
        cluster = Cluster(runner, width)
        yield cluster
        if cluster.client and not address:
            cluster.client.run(_flush_records, on_error="ignore")
