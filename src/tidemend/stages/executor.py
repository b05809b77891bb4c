"""Where the stages run. `Inline` runs them in this process; `tasks/executor.py` has the one on Prefect and Dask."""

import logging
from collections.abc import Callable
from dataclasses import dataclass
from typing import Any, Generic, Protocol, TypeVar

R = TypeVar("R", covariant=True)
T = TypeVar("T")


class Pending(Protocol[R]):
    """A result that stays where it was computed. An executor takes it as an argument, or as an item of a list."""

    def result(self) -> R: ...

    def checked(self) -> "Pending[R]":
        """Wait for it without fetching it, and raise what its function raised."""


class Call(Protocol):
    """Runs a stage at once, where the caller is, and shows it under the function's name and the `label`."""

    def __call__(self, label: str, function: Callable[..., T], /, *arguments: Any) -> T: ...


class Executor(Protocol):
    width: int  # how many things it can do at once

    @property
    def logger(self) -> logging.Logger | logging.LoggerAdapter: ...

    @property
    def call(self) -> Call:
        """It can be passed to a submitted function, which so shows the stages within it."""

    def submit(self, label: str, function: Callable[..., T], *arguments: Any) -> Pending[T]:
        """Start a stage."""

    def submit_several(self, function: Callable[..., T], *arguments: Any) -> Pending[T]:
        """Start a function that runs several stages through `call`. It is not shown itself."""

    def compute(self, function: Callable[..., T], *arguments: Any) -> Pending[T]:
        """Start what is too slight to be shown as a stage."""

    def abandon(self) -> None:
        """Make every wait for a result fail."""


@dataclass(frozen=True)
class _Done(Generic[T]):
    value: T

    def result(self) -> T:
        return self.value

    def checked(self) -> "_Done[T]":
        return self


class Inline:
    """Each function runs when it is submitted, and an error is raised there."""

    width = 1
    logger = logging.getLogger("tidemend")

    def call(self, label: str, function: Callable[..., T], /, *arguments: Any) -> T:
        return function(*arguments)

    def submit(self, label: str, function: Callable[..., T], *arguments: Any) -> Pending[T]:
        return _Done(self.call(label, function, *map(_value, arguments)))

    def compute(self, function: Callable[..., T], *arguments: Any) -> Pending[T]:
        return _Done(function(*map(_value, arguments)))

    submit_several = compute

    def abandon(self) -> None:
        """Nothing ever waits."""


def _value(argument: Any) -> Any:
    if isinstance(argument, list):
        return list(map(_value, argument))
    return argument.value if isinstance(argument, _Done) else argument
