"""What every task has in common."""

from collections.abc import Callable
from typing import ParamSpec, TypeVar

from prefect import Task, task
from prefect.cache_policies import NO_CACHE

P = ParamSpec("P")
R = TypeVar("R")


def stage(name: str, subject: str) -> Callable[[Callable[P, R]], Task[P, R]]:
    """A task whose runs are called by its name and `subject`, a format string on its arguments.

    Prefect's cache is off, since its keys fail on arrays. The store's fingerprints decide what is redone.
    """
    return task(name=name, task_run_name=f"{name} {subject}", cache_policy=NO_CACHE, persist_result=False)
