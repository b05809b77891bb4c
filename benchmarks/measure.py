"""Time a command, and watch the memory of all its processes."""

import subprocess
import sys
import tempfile
import time
from contextlib import suppress
from dataclasses import dataclass
from pathlib import Path

import psutil

TIDEMEND = Path(sys.executable).with_name("tidemend")


@dataclass(frozen=True)
class Cost:
    seconds: float
    largest_process_gb: float
    all_processes_gb: float  # resident memory summed, so what they share counts several times

    def __str__(self) -> str:
        return (
            f"{self.seconds:.0f} s, largest process {self.largest_process_gb:.2f} GB, "
            f"all {self.all_processes_gb:.2f} GB"
        )


def tidemend(*arguments: object, cwd: Path) -> Cost:
    return measure([TIDEMEND, *arguments], cwd=cwd)


def measure(command: list[object], *, cwd: Path) -> Cost:
    started, largest, total = time.monotonic(), 0, 0
    with tempfile.TemporaryFile("w+") as log:
        process = psutil.Popen(list(map(str, command)), cwd=cwd, stdout=log, stderr=subprocess.STDOUT)
        while process.poll() is None:
            with suppress(psutil.Error):
                sizes = [member.memory_info().rss for member in (process, *process.children(recursive=True))]
                largest, total = max(largest, *sizes), max(total, sum(sizes))
            time.sleep(0.1)
        if process.returncode:
            log.seek(0)
            sys.exit(log.read())
    return Cost(time.monotonic() - started, largest / 1e9, total / 1e9)
