"""Find input files, and turn them into bytes and lines."""

import glob
import gzip
import hashlib
import zlib
from collections.abc import Iterable
from pathlib import Path

from bs4 import UnicodeDammit

from tidemend.errors import TidemendError

MOST_BYTES = 10**9  # unpacked; 20 years of one-minute readings take about a quarter of it
MOST_LINES = 15_000_000


def find_files(patterns: Iterable[str], base: Path) -> list[Path]:
    """The files that paths or globs name, relative to `base`."""
    found: list[Path] = []
    for pattern in patterns:
        path = base / Path(pattern).expanduser()
        matches = glob.glob(str(Path(pattern).expanduser()), root_dir=base, recursive=True)  # noqa: PTH207 (it may be absolute)
        names = [str(path.absolute())] if path.is_file() else matches
        # Office leaves a lock file beside each workbook that is open.
        files = sorted(
            base / name for name in names if (base / name).is_file() and not Path(name).name.startswith("~$")
        )
        if not files:
            raise TidemendError(
                f"{path} is a folder: name its files, as in {pattern}/*" if path.is_dir() else f"no file matches {path}"
            )
        found += files
    return list(dict.fromkeys(found))


def check_size(path: Path, size: int) -> None:
    if size > MOST_BYTES:
        raise TidemendError(
            f"{path.name} holds over {MOST_BYTES / 1e9:g} GB, the limit for one file: split it by years"
        )


def digest(path: Path) -> str:
    check_size(path, path.stat().st_size)
    with path.open("rb") as file:
        return hashlib.file_digest(file, "sha256").hexdigest()


def read_bytes(path: Path) -> bytes:
    try:
        check_size(path, path.stat().st_size)
        with gzip.open(path) if path.suffix.lower() == ".gz" else path.open("rb") as file:
            data = file.read(MOST_BYTES + 1)
    except (OSError, EOFError, zlib.error) as error:
        raise TidemendError(f"cannot read {path}: {getattr(error, 'strerror', None) or error}") from error
    check_size(path, len(data))
    if not data or data.isspace():
        raise TidemendError(f"{path.name} is empty")
    return data


def to_lines(data: bytes, path: Path) -> list[str]:
    if max(data.count(b"\n"), data.count(b"\r")) > MOST_LINES:
        raise TidemendError(f"{path.name} has over {MOST_LINES:,} lines, the limit for one file: split it by years")
    return (UnicodeDammit(data, user_encodings=["utf-8", "windows-1252", "latin-1"]).unicode_markup or "").splitlines()
