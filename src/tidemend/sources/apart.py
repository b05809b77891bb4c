"""The process in which compiled libraries read NetCDF-4 and workbooks, which is this module run as a script.

One wrong byte can make them loop for ever, where no signal reaches Python. They crash if two threads are in them at
once, and abort if memory runs out. The process is kept for the next file, and ends with its parent.
"""

import os
import pickle
import signal
import subprocess
import sys
import threading
from collections.abc import Callable, Iterator
from contextlib import ExitStack, contextmanager, suppress
from functools import cache
from typing import IO, TypeVar

import psutil

R = TypeVar("R")
_ONE_CALL = threading.Lock()


def call_apart(function: Callable[[], R], *, seconds: float, memory_bytes: int | None = None) -> R:
    """Give its result or raise its error.

    Args:
        function: It must pickle.
        seconds: The processor time that it may take. Windows has no such limit.
        memory_bytes: The memory that it may take. Only Linux has such a limit.

    Raises:
        TimeoutError: It took too long.
        ChildProcessError: It crashed, as it does if it takes too much memory.
    """
    with _ONE_CALL:
        process = _process_of(os.getpid())
        if process.poll() is not None:
            _process_of.cache_clear()
            process = _process_of(os.getpid())
        assert process.stdin and process.stdout
        try:
            _send((function, seconds, memory_bytes), process.stdin)
            result, error = pickle.load(process.stdout)
        except (EOFError, BrokenPipeError, pickle.UnpicklingError):
            raise _cause_of_death(process.wait()) from None
        except BaseException:  # after an interrupt, its answer would be taken for the next file's
            process.kill()
            process.wait()
            raise
    if error:
        raise error
    return result


@cache
def _process_of(parent: int) -> subprocess.Popen[bytes]:
    """A parent that was forked gets its own."""
    command = [sys.executable, "-P", "-m", __name__]
    return subprocess.Popen(command, stdin=subprocess.PIPE, stdout=subprocess.PIPE, stderr=subprocess.DEVNULL)


def _cause_of_death(status: int) -> OSError:
    if sys.platform != "win32" and status == -signal.SIGPROF:
        return TimeoutError("the library never finishes reading it, so it is damaged")
    return ChildProcessError(f"the library ended with status {status}: it is damaged, or there is too little memory")


def _send(message: object, pipe: IO[bytes]) -> None:
    pipe.write(pickle.dumps(message))
    pipe.flush()


@contextmanager
def _limited(seconds: float, memory_bytes: int | None) -> Iterator[None]:
    with ExitStack() as undo:
        if sys.platform != "win32":
            signal.setitimer(signal.ITIMER_PROF, seconds)  # its signal has no handler, and so ends the process
            undo.callback(signal.setitimer, signal.ITIMER_PROF, 0)
        if sys.platform == "linux" and memory_bytes:
            process = psutil.Process()
            process.rlimit(psutil.RLIMIT_CORE, (0, 0))
            present, most = process.rlimit(psutil.RLIMIT_AS)
            wanted = process.memory_info().vms + memory_bytes
            if present == psutil.RLIM_INFINITY or present > wanted:
                process.rlimit(psutil.RLIMIT_AS, (wanted, most))
                undo.callback(process.rlimit, psutil.RLIMIT_AS, (present, most))
        yield


def _outcome(function: Callable[[], R], seconds: float, memory_bytes: int | None) -> tuple[R | None, Exception | None]:
    try:
        with _limited(seconds, memory_bytes):
            return function(), None
    except Exception as error:
        return None, error


def _answer_calls() -> None:
    answers = os.fdopen(os.dup(sys.stdout.fileno()), "wb")
    os.dup2(sys.stderr.fileno(), sys.stdout.fileno())  # what a library prints must not get among the answers
    with suppress(EOFError):  # the parent has gone
        while True:
            _send(_outcome(*pickle.load(sys.stdin.buffer)), answers)


if __name__ == "__main__":
    _answer_calls()
