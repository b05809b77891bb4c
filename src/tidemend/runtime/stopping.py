"""Stop at once. The store is safe against a kill at any moment, whereas unwinding Prefect and Dask can hang."""

import os
import signal
import sys
import threading
from collections.abc import Callable, Iterator
from contextlib import contextmanager, suppress
from typing import NoReturn

import psutil

OWNS_PROCESS = "TIDEMEND_OWNS_PROCESS"  # set by the commands. A flow in another program leaves its signals alone
_LAST_WORD_SECONDS = 3
_SHOW_CURSOR = "\x1b[?25h"  # progress bars hide it
_SIGNALS = (signal.SIGINT, signal.SIGTERM)


def stop(message: str, status: int, last_word: Callable[[], None] = lambda: None) -> NoReturn:
    """End this process and its workers, after a moment for `last_word`. It may be called from any thread."""
    with suppress(OSError):
        cursor = f"{_SHOW_CURSOR}\n" if sys.__stderr__ and sys.__stderr__.isatty() else ""
        os.write(2, f"{cursor}{message}\n".encode())
    os.dup2(os.open(os.devnull, os.O_WRONLY), 2)  # the other threads are about to complain
    telling = threading.Thread(target=last_word, daemon=True)
    telling.start()
    telling.join(_LAST_WORD_SECONDS)
    for child in psutil.Process().children(recursive=True):
        with suppress(psutil.Error, ProcessLookupError):
            if os.getpgid(child.pid) == os.getpgrp():  # the server has a group of its own, and follows by itself
                child.terminate()
    os._exit(status)


@contextmanager
def stops_on_signals(last_word: Callable[[], None] = lambda: None) -> Iterator[None]:
    """Within it, Ctrl-C and SIGTERM stop the process. Only the main thread can ask for that."""

    def handle(number: int, _: object) -> None:
        stop("Stopped. What was published is whole, and the next run goes on from there.", 128 + number, last_word)

    is_main = threading.current_thread() is threading.main_thread()
    before = {number: signal.signal(number, handle) for number in _SIGNALS if is_main}
    try:
        yield
    finally:
        for number, handler in before.items():
            signal.signal(number, handler)
