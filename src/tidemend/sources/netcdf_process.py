"""The process in which the netCDF and HDF5 libraries read, which is this module run as a script.

One wrong byte can make them loop for ever, where no signal reaches Python, and they crash if two threads are in them
at once. The process is kept for the next file, since it takes a second to start. It ends with its parent.
"""

import os
import pickle
import signal
import subprocess
import sys
import threading
from collections.abc import Callable
from contextlib import suppress
from functools import cache
from typing import IO, TypeVar

R = TypeVar("R")
_ONE_CALL = threading.Lock()


def call_apart(function: Callable[[], R], seconds: float) -> R:
    """Give its result or raise its error. If it crashes, or takes more processor time than that, raise OSError."""
    with _ONE_CALL:
        process = _process_of(os.getpid())
        if process.poll() is not None:
            _process_of.cache_clear()
            process = _process_of(os.getpid())
        assert process.stdin and process.stdout
        try:
            _send((function, seconds), process.stdin)
            result, error = pickle.load(process.stdout)
        except (EOFError, BrokenPipeError, pickle.UnpicklingError):
            raise OSError(_cause_of_death(process.wait())) from None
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


def _cause_of_death(status: int) -> str:
    if status == -signal.SIGPROF:
        return "the NetCDF library never finishes reading it, so it is damaged"
    return f"the NetCDF library ended with status {status}: the file is damaged, or there is too little memory"


def _send(message: object, pipe: IO[bytes]) -> None:
    pipe.write(pickle.dumps(message))
    pipe.flush()


def _outcome(function: Callable[[], R], seconds: float) -> tuple[R | None, Exception | None]:
    signal.setitimer(signal.ITIMER_PROF, seconds)  # its signal has no handler, and so ends the process
    try:
        return function(), None
    except Exception as error:
        return None, error
    finally:
        signal.setitimer(signal.ITIMER_PROF, 0)


def _answer_calls() -> None:
    answers = os.fdopen(os.dup(sys.stdout.fileno()), "wb")
    os.dup2(sys.stderr.fileno(), sys.stdout.fileno())  # what a library prints must not get among the answers
    with suppress(EOFError):  # the parent has gone
        while True:
            _send(_outcome(*pickle.load(sys.stdin.buffer)), answers)


if __name__ == "__main__":
    _answer_calls()
