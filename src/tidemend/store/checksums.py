"""The SHA-256 of each file of a version. Zarr reads a lost chunk as empty values, so only these show the loss."""

import hashlib
from collections.abc import Iterator
from pathlib import Path

from tidemend.errors import TidemendError

MANIFEST = "SHA256SUMS"  # as `sha256sum --check` reads it. Its last line is a comment with the digest of the rest


class Damaged(TidemendError):
    """A version's files are not those that were written."""

    def __init__(self, version: Path, fault: str) -> None:
        super().__init__(version, fault)
        self.version, self.fault = version, fault

    def __str__(self) -> str:
        return (
            f"{self.version} is damaged: {self.fault}. If it is the current version, the next run rebuilds it from "
            "the archive; otherwise copy it back from a backup, or delete it"
        )


def write_manifest(version: Path) -> None:
    files = sorted(path for path in version.rglob("*") if path.is_file())
    lines = "".join(f"{_digest(path)}  {path.relative_to(version).as_posix()}\n" for path in files).encode()
    (version / MANIFEST).write_bytes(lines + _seal(lines))


def has_manifest(version: Path) -> bool:
    return (version / MANIFEST).exists()


def listed_files(version: Path) -> dict[str, str]:
    """Each file's digest, by its path within the version."""
    try:
        lines, mark, seal = (version / MANIFEST).read_bytes().rpartition(b"#")
    except OSError as error:
        raise Damaged(version, f"{MANIFEST} cannot be read ({error.strerror})") from error
    if mark + seal != _seal(lines):
        raise Damaged(version, f"{MANIFEST} has changed")
    return {name: digest for digest, name in (line.split("  ", 1) for line in lines.decode().splitlines())}


def checked_files(version: Path, prefixes: tuple[str, ...] = ("",)) -> Iterator[tuple[str, bytes]]:
    """The names and contents of the files whose paths start so. Raise Damaged at one that is not as it was written."""
    for name, digest in listed_files(version).items():
        if name.startswith(prefixes):
            try:
                content = (version / name).read_bytes()
            except OSError as error:
                raise Damaged(version, f"{name} cannot be read ({error.strerror})") from error
            if hashlib.sha256(content).hexdigest() != digest:
                raise Damaged(version, f"{name} has changed")
            yield name, content


def check_files(version: Path, prefixes: tuple[str, ...] = ("",)) -> None:
    for _ in checked_files(version, prefixes):
        pass


def _digest(path: Path) -> str:
    with path.open("rb") as file:
        return hashlib.file_digest(file, "sha256").hexdigest()


def _seal(lines: bytes) -> bytes:
    return f"# {hashlib.sha256(lines).hexdigest()}\n".encode()
