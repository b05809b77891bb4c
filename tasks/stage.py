"""What every task has in common."""

from collections.abc import Callable
from dataclasses import dataclass
from typing import ParamSpec, TypeVar

from prefect import Task, task
from prefect.cache_policies import NO_CACHE

from tidemend.store.provenance import Provenance
from tidemend.store.versions import Entry

P = ParamSpec("P")
R = TypeVar("R")


@dataclass(frozen=True)
class Job:
    """The version that a run is making of one entry."""

    entry: Entry
    version: int
    run: str
    provenance: Provenance
    keep_versions: int


def stage(name: str, run_name: str) -> Callable[[Callable[P, R]], Task[P, R]]:
    """A task without Prefect's cache, whose keys fail on arrays. The store's fingerprints decide what is redone."""
    return task(name=name, task_run_name=run_name, cache_policy=NO_CACHE, persist_result=False)
