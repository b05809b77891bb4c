"""Turn a file that a library must unpack into lines of text, within limits.

A small file can make these libraries take any amount of memory, and some then abort their process. So they run apart.
"""

from collections.abc import Callable
from functools import partial
from typing import TypeVar

from tidemend.errors import TidemendError
from tidemend.sources.apart import call_apart

R = TypeVar("R")
_MOST_MEMORY_BYTES = 2 * 10**9
_MOST_SECONDS = 300  # of processor time


def read_contained(read: Callable[[], R], kind: str, advice: str = "Split it by years") -> R:
    """The result of `read`, which must pickle. `kind` names the format, and `advice` says how to need less memory."""
    try:
        return call_apart(partial(_refusing, read, kind), seconds=_MOST_SECONDS, memory_bytes=_MOST_MEMORY_BYTES)
    except TimeoutError as error:
        raise TidemendError(f"it is not a readable {kind}: {error}") from error
    except (ChildProcessError, MemoryError) as error:
        raise TidemendError(
            f"it takes over {_MOST_MEMORY_BYTES / 1e9:g} GB of memory, the limit for one {kind}, or is malformed. "
            + advice
        ) from error


def _refusing(read: Callable[[], R], kind: str) -> R:
    try:
        return read()
    except (TidemendError, MemoryError):
        raise
    except Exception as error:  # each library has its own, and Python adds more
        cause = str(error)
    # Some of them do not pickle, not even as the context of another error.
    raise TidemendError(f"it is not a readable {kind}: {cause}")


def cell_text(value: object) -> str:
    """As a cell between tabs."""
    return " ".join(str(value).replace('"', "").split())
