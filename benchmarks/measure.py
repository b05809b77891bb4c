"""Time a command, and watch the memory of all its processes."""

import os
import subprocess
import sys
import tempfile
import time
from collections.abc import Callable, Iterator, Sequence
from contextlib import suppress
from dataclasses import dataclass
from pathlib import Path

import psutil

TIDEMEND = Path(sys.executable).with_name("tidemend")
Results = Iterator[tuple[str, bool]]  # each a sentence, and whether its budget is met


@dataclass(frozen=True)
class Cost:
    seconds: float
    largest_process_gb: float
    all_processes_gb: float  # what they share counts once

    def __str__(self) -> str:
        return (
            f"{self.seconds:.0f} s, largest process {self.largest_process_gb:.2f} GB, "
            f"all {self.all_processes_gb:.2f} GB"
        )


def tidemend(*arguments: object, cwd: Path, source: Path | None = None) -> Cost:
    """With the code in the folder `source`, if it is not to be this checkout's."""
    return measure([TIDEMEND, *arguments], cwd=cwd, env={"PYTHONPATH": str(source)} if source else {})


def measure(command: list[object], *, cwd: Path, env: dict[str, str] | None = None) -> Cost:
    started, largest, total, next_search, next_total = time.monotonic(), 0, 0, 0.0, 0.0
    with tempfile.TemporaryFile("w+") as log:
        process = psutil.Popen(
            list(map(str, command)), cwd=cwd, env=os.environ | (env or {}), stdout=log, stderr=subprocess.STDOUT
        )
        while process.poll() is None:
            with suppress(psutil.Error):
                if time.monotonic() > next_search:  # it takes from the cores that are being measured
                    members, next_search = [process, *process.children(recursive=True)], time.monotonic() + 1
                largest = max(largest, *(member.memory_info().rss for member in members))
                if time.monotonic() > next_total:  # this reading is slow
                    total = max(total, sum(member.memory_full_info().pss for member in members))
                    next_total = time.monotonic() + 3
            time.sleep(0.1)
        if process.returncode:
            log.seek(0)
            sys.exit(log.read())
    return Cost(time.monotonic() - started, largest / 1e9, max(total, largest) / 1e9)


def run_all(benchmarks: Sequence[Callable[[Path], Results]]) -> None:
    """Those that the command line names, or else all. Each gets an empty folder. Exits with 1 if a budget is missed."""
    known = {benchmark.__name__: benchmark for benchmark in benchmarks}
    if unknown := set(sys.argv[1:]) - set(known):
        sys.exit(f"no benchmark {', '.join(unknown)}; there are {', '.join(known)}")
    missed = 0
    for name in sys.argv[1:] or known:
        with tempfile.TemporaryDirectory() as folder:
            for text, met in known[name](Path(folder)):
                print("ok    " if met else "MISSED", text, flush=True)
                missed += not met
    sys.exit(int(missed > 0))
