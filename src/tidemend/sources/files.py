"""Find input files, and turn them into bytes and lines."""

import glob
import gzip
import hashlib
import io
import zlib
from collections.abc import Iterable, Iterator
from contextlib import contextmanager
from dataclasses import dataclass
from functools import cached_property
from pathlib import Path

from bs4 import UnicodeDammit

from tidemend.errors import TidemendError

MOST_BYTES = 10**9  # unpacked; 20 years of one-minute readings take about a quarter of it
MOST_LINES = 15_000_000
MOST_LINE_BYTES = 20_000
_BLOCK_BYTES, _HEAD_BYTES = 2**24, 2**14


class NoReadings(TidemendError):
    """A file holds nothing of the series, or not yet. Among others that do, it is skipped."""


@dataclass(frozen=True)
class InputFile:
    """A file as it was at one moment."""

    name: str
    data: bytes  # unpacked
    digest: str  # the SHA-256 of the file itself

    @cached_property
    def head(self) -> str:
        """Enough of its text to tell its format."""
        return _decoded(self.data[:_HEAD_BYTES]).replace("\r\n", "\n").replace("\r", "\n")

    def text(self, encoding: str | None = None) -> str:
        try:
            return self.data.decode(encoding).removeprefix("\ufeff") if encoding else _decoded(self.data)
        except UnicodeError as error:
            raise TidemendError(f"{self.name} is not in the `encoding` (--encoding) {encoding}: {error}") from error

    def lines(self, encoding: str | None = None) -> list[str]:
        if max(self.data.count(b"\n"), self.data.count(b"\r")) > MOST_LINES:
            raise TidemendError(f"{self.name} has over {MOST_LINES:,} lines, the limit for one file: split it by years")
        start = 0
        while start + MOST_LINE_BYTES < len(self.data):
            start = max(self.data.rfind(end, start, start + MOST_LINE_BYTES + 1) for end in (b"\n", b"\r")) + 1
            if not start:
                raise TidemendError(f"{self.name} has a line of over {MOST_LINE_BYTES:,} bytes, the limit for one line")
        return self.text(encoding).splitlines()

    @property
    def ends_mid_line(self) -> bool:
        return not self.data.rstrip(b"\x00").endswith((b"\n", b"\r"))


def _decoded(data: bytes) -> str:
    return UnicodeDammit(data, user_encodings=["utf-8", "windows-1252", "latin-1"]).unicode_markup or ""


@contextmanager
def reading(file: InputFile) -> Iterator[None]:
    """Name the file in each refusal."""
    try:
        yield
    except MemoryError:
        raise TidemendError(f"{file.name} does not fit in memory: split it by years") from None
    except TidemendError as error:
        if str(error).startswith(file.name):
            raise
        raise type(error)(f"{file.name}: {error}") from error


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


def check_size(name: str, size: int) -> None:
    if size > MOST_BYTES:
        raise TidemendError(f"{name} holds over {MOST_BYTES / 1e9:g} GB, the limit for one file: split it by years")


def digest(path: Path) -> str:
    check_size(path.name, path.stat().st_size)
    with path.open("rb") as file:
        return hashlib.file_digest(file, "sha256").hexdigest()


def read_file(path: Path) -> InputFile:
    try:
        check_size(path.name, path.stat().st_size)
        with path.open("rb") as file:
            packed = _read_within_limit(file, path.name)
        is_packed = path.suffix.lower() == ".gz"
        data = _read_within_limit(gzip.GzipFile(fileobj=io.BytesIO(packed)), path.name) if is_packed else packed
    except (OSError, EOFError, zlib.error) as error:
        raise TidemendError(f"cannot read {path}: {getattr(error, 'strerror', None) or error}") from error
    if not data or data.isspace():
        raise NoReadings(f"{path.name} is empty")
    return InputFile(path.name, data, hashlib.sha256(packed).hexdigest())


def _read_within_limit(file: io.BufferedIOBase, name: str) -> bytes:
    content = io.BytesIO()
    while block := file.read(_BLOCK_BYTES):
        check_size(name, content.tell() + len(block))
        content.write(block)
    return content.getvalue()
