"""Notes on a station's files that spare the next run work. One that is lost, damaged or outdated costs only time."""

import hashlib
import json
import time
from collections.abc import Iterable
from contextlib import suppress
from pathlib import Path

from tidemend.disk import write_atomically
from tidemend.errors import TidemendError
from tidemend.sources.files import digest

_SETTLED_SECONDS = 3  # a file that is changed again sooner may keep its times, since disks round them


def notes_folder(store: Path, station_id: str) -> Path:
    return store / "cache" / "stations" / station_id


def recall(path: Path, key: str) -> str | None:
    """The text that was remembered with that `key`."""
    try:
        seal, _, text = path.read_text(encoding="utf-8").partition("\n")
    except (OSError, UnicodeError):
        return None
    return text if seal == _seal(key, text) else None


def remember(path: Path, key: str, text: str) -> None:
    with suppress(OSError, TidemendError):
        write_atomically(path, f"{_seal(key, text)}\n{text}")


def _seal(key: str, text: str) -> str:
    return hashlib.sha256(f"{key}\n{text}".encode()).hexdigest()


class Digests:
    """The SHA-256 of files. As in git's index, one is not read again while its size, times and inode are the same."""

    def __init__(self, folder: Path, *, is_trusted: bool = True) -> None:
        self._path = folder / "digests"
        self._before: dict[str, str] = json.loads((is_trusted and recall(self._path, "")) or "{}")
        self._now: dict[str, str] = {}

    def of(self, paths: Iterable[Path]) -> tuple[tuple[str, str], ...]:
        """Each file's name and SHA-256."""
        return tuple((path.name, self._digest(path)) for path in paths)

    def save(self) -> None:
        if self._now != self._before:
            remember(self._path, "", json.dumps(self._now))

    def _digest(self, path: Path) -> str:
        status = path.stat()
        is_settled = time.time() - max(status.st_mtime, status.st_ctime) > _SETTLED_SECONDS
        key = f"{path} {status.st_size} {status.st_mtime_ns} {status.st_ctime_ns} {status.st_ino}"
        known = self._now.get(key) or self._before.get(key) or digest(path)
        if is_settled:
            self._now[key] = known
        return known
