"""Write files so that a kill, a power cut or a full disk leaves either the old one or the new one."""

import os
import re
import shutil
import tempfile
from collections.abc import Iterator
from contextlib import contextmanager
from pathlib import Path

from filelock import FileLock

from tidemend.errors import TidemendError

REPORTS_URL = "TIDEMEND_REPORTS_URL"  # the variable that says where a store's folder of reports is served
_PROBE_BYTES = 2**20


def local_store(store: str | Path) -> Path:
    """A store's folder. Publishing needs links and locks, which object stores lack."""
    if re.match(r"[a-zA-Z][a-zA-Z0-9+.-]+:/", str(store)):
        raise TidemendError(
            f"a store is a folder, and {str(store).partition(':')[0]}:// is not supported. "
            "Publish to a folder, and copy it from there"
        )
    return Path(store)


def sync(path: Path) -> None:
    """Put a file, or a folder's list of names, on the disk."""
    descriptor = os.open(path, os.O_RDONLY)
    try:
        os.fsync(descriptor)
    finally:
        os.close(descriptor)


@contextmanager
def replacing(path: Path) -> Iterator[Path]:
    """Yield a path to write to, which takes the place of `path` once it is whole."""
    if path.exists() and not path.is_file():  # a pipe or a device
        yield path
        return
    target = path.resolve()
    scratch = target.with_name(f".{target.name}.partial")  # one name, so that the next write replaces what a kill left
    try:
        scratch.touch()
        if target.exists():
            shutil.copymode(target, scratch)
        yield scratch
        sync(scratch)
        scratch.replace(target)
        sync(target.parent)
    except OSError as error:
        raise TidemendError(f"could not write {path}: {error.strerror or error}") from error
    finally:
        scratch.unlink(missing_ok=True)


def write_atomically(path: Path, text: str) -> None:
    """For a file of the store, which several runs may write at once."""
    path.parent.mkdir(parents=True, exist_ok=True)
    with FileLock(path.with_name(f".{path.name}.lock")), replacing(path) as scratch:
        scratch.write_text(text, encoding="utf-8")


def require_room(folder: Path) -> None:
    """Make the folder, and stop with the cause if nothing can be written there."""
    try:
        folder.mkdir(parents=True, exist_ok=True)
        with tempfile.TemporaryFile(dir=folder) as probe:
            probe.write(os.urandom(_PROBE_BYTES))
            probe.flush()
    except OSError as error:
        raise TidemendError(f"could not write to {folder}: {error.strerror}") from error


def require_links(folder: Path) -> None:
    """Stop with the cause if the folder's disk has no symbolic links, by which versions are published."""
    with tempfile.TemporaryDirectory(dir=folder, prefix=".probe-") as scratch:
        try:
            Path(scratch, "link").symlink_to(".")
        except OSError as error:
            raise TidemendError(
                f"{folder} is on a disk without symbolic links ({error.strerror}), which a store needs. "
                "Give --store a folder on another disk"
            ) from error
