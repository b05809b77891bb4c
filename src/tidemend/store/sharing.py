"""The files of a new version, which are hard links to those of the version before it where they are the same."""

import os
from concurrent.futures import ThreadPoolExecutor
from contextlib import suppress
from pathlib import Path

from tidemend.disk import sync
from tidemend.store.checksums import MANIFEST, CheckedFiles, Damaged, digest_of, manifest_of

_SYNCS_AT_ONCE = 16  # a disk commits those that wait together in one go


class NewFiles:
    """Names are paths within the version."""

    def __init__(self, version: Path, previous: CheckedFiles | None) -> None:
        self.version, self.previous = version, previous
        self._digests: dict[str, str] = {}
        self._folders: set[str] = set()
        self._written: list[str] = []

    def add(self, name: str, content: bytes) -> None:
        digest = digest_of(content)
        if self.previous and self.previous.digests.get(name) == digest:
            with suppress(Damaged):
                self.previous.read(name)  # a file that has been damaged is not shared
                self.take_over(self.previous, name)
                return
        self._digests[name] = digest
        self._write(name, content)

    def take_over(self, previous: CheckedFiles, name: str) -> None:
        """It keeps the digest that it was written with, so damage to it shows in this version too."""
        self._digests[name] = previous.digests[name]
        self._make_folder_for(name)
        try:
            os.link(f"{previous.version}/{name}", f"{self.version}/{name}")
        except OSError:  # the disk has no hard links, or allows no more, or the file is another user's
            self._write(name, previous.read(name))

    def finish(self) -> None:
        """Add the manifest, and put everything on the disk, where the files that are shared already are."""
        self._write(MANIFEST, manifest_of(self._digests))
        with ThreadPoolExecutor(_SYNCS_AT_ONCE) as threads:
            list(threads.map(sync, [self.version / name for name in [*self._written, *self._folders]]))

    def _write(self, name: str, content: bytes) -> None:
        self._make_folder_for(name)
        with (self.version / name).open("xb") as file:  # never through a link, into another version
            file.write(content)
        self._written.append(name)

    def _make_folder_for(self, name: str) -> None:
        folder = name.rpartition("/")[0]
        if folder not in self._folders:
            (self.version / folder).mkdir(parents=True, exist_ok=True)
            self._folders.add(folder)
