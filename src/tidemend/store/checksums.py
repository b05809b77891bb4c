"""The SHA-256 of each file of a version. Zarr reads a lost chunk as empty values, so only these show the loss."""

import hashlib
import os
from collections.abc import Mapping
from functools import lru_cache
from pathlib import Path

from tidemend.errors import TidemendError

MANIFEST = "SHA256SUMS"  # as `sha256sum --check` reads it. Its last line is a comment with the digest of the rest

WholeFiles = set[tuple[int, int, str]]  # the device, inode and digest of each file that has been found whole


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


class CheckedFiles:
    """The files that a version's manifest lists. Reading one that is not as it was written raises Damaged."""

    def __init__(self, version: Path) -> None:
        self.version = version
        try:
            self.digests, self.arrays = _listed(self._unchecked(MANIFEST))
        except ValueError as error:
            raise Damaged(version, f"{MANIFEST} has changed") from error

    def read(self, name: str) -> bytes:
        content = self._unchecked(name)
        if digest_of(content) != self.digests[name]:
            raise Damaged(self.version, f"{name} has changed")
        return content

    def check(self, whole: WholeFiles) -> None:
        """Read all but those that are known to be `whole`, since another version shares them. Add them to those."""
        for name, digest in self.digests.items():
            try:
                found = os.stat(f"{self.version}/{name}")  # noqa: PTH116  Making a Path takes longer than this
            except OSError as error:
                raise self._unreadable(name, error) from error
            identity = found.st_dev, found.st_ino, digest
            if identity not in whole:
                self.read(name)
                whole.add(identity)

    def _unchecked(self, name: str) -> bytes:
        try:
            with open(f"{self.version}/{name}", "rb", buffering=0) as file:  # noqa: PTH123
                return file.readall()
        except OSError as error:
            raise self._unreadable(name, error) from error

    def _unreadable(self, name: str, error: OSError) -> Damaged:
        return Damaged(self.version, f"{name} cannot be read ({error.strerror})")


def digest_of(content: bytes) -> str:
    return hashlib.sha256(content).hexdigest()


def manifest_of(digests: Mapping[str, str]) -> bytes:
    lines = "".join(f"{digests[name]}  {name}\n" for name in sorted(digests)).encode()
    return lines + _seal(lines)


def has_manifest(version: Path) -> bool:
    return (version / MANIFEST).exists()


@lru_cache(maxsize=2)  # a version's groups are read one after another
def _listed(manifest: bytes) -> tuple[Mapping[str, str], tuple[str, ...]]:
    """Each file's digest, by its path within the version; and the folders of the arrays."""
    lines, mark, seal = manifest.rpartition(b"#")
    if mark + seal != _seal(lines):
        raise ValueError("the seal does not fit")
    pairs = (line.split("  ", 1) for line in lines.decode().splitlines())
    digests = {name: digest for digest, name in pairs}
    return digests, tuple(name.removesuffix("/.zarray") for name in digests if name.endswith("/.zarray"))


def _seal(lines: bytes) -> bytes:
    return f"# {digest_of(lines)}\n".encode()
