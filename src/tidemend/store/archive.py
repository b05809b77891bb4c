"""Every reading and driver value that ever arrived at a station. docs/archive.md gives the format.

STORE/archive/ID/index.json       the sources, their blocks and their latest batches. Replacing it commits a change
STORE/archive/ID/SHA256.npy.gz    rows of one series: what a batch added to a block, or a block's newest rows
STORE/archive/ID/SHA256.json.gz   a page of older batches
"""

import gzip
import hashlib
import io
import json
import shutil
from collections.abc import Callable, Iterable
from dataclasses import dataclass
from itertools import chain
from pathlib import Path
from typing import Any

import numpy as np
from filelock import FileLock
from pydantic import BaseModel, Field, TypeAdapter

from tidemend.catalog.entries import Station
from tidemend.disk import replacing
from tidemend.errors import TidemendError
from tidemend.records.archived import ArchivedSource, Batch, Block, Delivery, Parts, Tables, in_use, newest, overlaid
from tidemend.records.arrays import Array
from tidemend.sources.remembering import notes_folder
from tidemend.store import blocks
from tidemend.store.reading import FORMAT_VERSION
from tidemend.updates.provenance import fingerprint

_ROWS, _PAGE = ".npy.gz", ".json.gz"
_BATCHES_IN_A_PAGE = 32
_BATCHES = TypeAdapter(list[Batch])


class Index(BaseModel):
    format_version: int = FORMAT_VERSION
    entry: dict[str, Any] | None = None  # the station's, in the catalog that was last accepted
    sources: list[ArchivedSource] = Field(default_factory=list)

    @property
    def station(self) -> Station | None:
        return Station.model_validate(self.entry) if self.entry else None

    @property
    def listed(self) -> dict[str, ArchivedSource]:
        """The sources and drivers of that entry, by their lasting names."""
        return {source.name: source for source in self.sources if source.standing == "listed"}

    def accept(self, station: Station, sources: dict[str, ArchivedSource]) -> None:
        """Take a catalog's entry, with the archived source for each of its lasting names."""
        for source in self.listed.values():
            source.standing = "unlisted"
        for name, source in sources.items():
            source.name, source.standing = name, "listed"
        self.entry = station.departures()


@dataclass(frozen=True)
class Archive:
    """One station's. Whoever changes it holds its lock. Readers need none, since a batch never changes."""

    store: Path
    id: str

    @property
    def folder(self) -> Path:
        return self.store / "archive" / self.id

    @property
    def _index_file(self) -> Path:
        return self.folder / "index.json"

    def lock(self) -> FileLock:
        self.folder.parent.mkdir(parents=True, exist_ok=True)
        return FileLock(self.folder.with_name(f".{self.id}.lock"))

    def index(self) -> Index:
        """An empty one if nothing has been archived."""
        if not self._index_file.exists() and not any(self.folder.glob(f"*{_ROWS}")):
            return Index()
        try:
            sealed = json.loads(self._index_file.read_bytes())
            content = sealed["index"]
            is_whole = sealed["seal"] == fingerprint(content)
        except (OSError, ValueError, KeyError, TypeError) as error:
            raise self._damaged("index.json cannot be read") from error
        if not is_whole:
            raise self._damaged("index.json has changed")
        if content["format_version"] > FORMAT_VERSION:
            raise TidemendError(
                f"{self.folder} has store format {content['format_version']}, which needs a newer tidemend"
            )
        return Index.model_validate(content)

    def commit(self, index: Index) -> None:
        content = index.model_dump(mode="json")
        self.folder.mkdir(parents=True, exist_ok=True)
        with replacing(self._index_file) as scratch:
            scratch.write_text(json.dumps({"seal": fingerprint(content), "index": content}))

    def write(self, tables: Tables) -> Parts:
        """They are part of the archive once an index that lists them is committed."""
        parts = {}
        for series, rows in tables.items():
            np.save(plain := io.BytesIO(), rows)
            parts[series] = [self._put(plain.getvalue(), _ROWS)]
        return parts

    def read(self, parts: Parts) -> Tables:
        return {series: newest([self._rows(digest) for digest in digests]) for series, digests in parts.items()}

    def add(self, source: ArchivedSource, rows: Tables, files: list[str], changed_from: int | None) -> None:
        """Add a batch for use. No batch of the source may be waiting."""
        before = source.in_use
        if len(source.batches) >= _BATCHES_IN_A_PAGE:
            source.pages.append(self._put(_BATCHES.dump_json(source.batches), _PAGE))
            source.batches = []
        source.blocks, parts = blocks.with_rows(self, source.blocks, rows)
        source.batches.append(_sealed(Batch(tables=parts, files=files, changed_from=changed_from), before))

    def batches(self, source: ArchivedSource) -> list[Batch]:
        """All of them, in the order of their arrival."""
        pages = [_BATCHES.validate_json(self._get(digest, _PAGE)) for digest in source.pages]
        return list(chain(*pages, source.batches))

    def newest(self, chosen: Iterable[Block]) -> Tables:
        """For each series and time in some blocks, the row of the last used batch."""
        return overlaid(*(self.read(block.tables) for block in chosen))

    def waiting(self, source: ArchivedSource) -> Tables:
        """For each series and time, the row of the last batch that waits."""
        return overlaid(*(self.read(batch.tables) for batch in source.batches if batch.use == "waiting"))

    def held(self, source: ArchivedSource, chosen: Iterable[Block] | None = None) -> Delivery:
        """The rows in use, of all blocks or of some, as if they had all come at once."""
        tables = in_use(self.newest(source.blocks if chosen is None else chosen))
        in_order = {series: tables[series] for series in source.descriptions if series in tables}
        return Delivery(source.files, in_order, source.descriptions)

    def check(self) -> None:
        """Raise TidemendError unless every batch and every block is whole."""
        for digest in self._digests_of_rows(self.index()):
            self._rows(digest)

    def forget(self, index: Index, source: ArchivedSource, is_doomed: Callable[[Array], Array]) -> None:
        """Remove for good the rows of a source at the times that `is_doomed` picks."""

        def spared(parts: Parts) -> Tables:
            tables = {series: rows[~is_doomed(rows["time"])] for series, rows in self.read(parts).items()}
            return {series: rows for series, rows in tables.items() if len(rows)}

        batches = self.batches(source)
        used: list[Batch] = []
        for batch in batches:
            batch.tables = blocks.joined(map(self.write, blocks.cut(spared(batch.tables))))
            if batch.use == "used":
                used.append(_sealed(batch, used))
        source.pages = []
        source.batches = batches if any(batch.tables for batch in batches) else []
        source.blocks = [each for block in source.blocks for each in blocks.packed(self, spared(block.tables))]
        source.files = ()  # what they still hold is read again
        self.commit(index)
        shutil.rmtree(notes_folder(self.store, self.id), ignore_errors=True)  # they hold excerpts of its files
        wanted = self._digests_of_rows(index).union(*(each.pages for each in index.sources))
        for path in self.folder.glob("*.gz*"):
            if path.name.partition(".")[0] not in wanted:
                path.unlink()

    def _digests_of_rows(self, index: Index) -> set[str]:
        every = [batch.tables for source in index.sources for batch in self.batches(source)]
        every += [block.tables for source in index.sources for block in source.blocks]
        return {digest for parts in every for digests in parts.values() for digest in digests}

    def _rows(self, digest: str) -> Array:
        return np.load(io.BytesIO(self._get(digest, _ROWS)))

    def _put(self, content: bytes, suffix: str) -> str:
        if not self._index_file.exists():  # so that rows without an index always mean damage
            self.commit(Index())
        packed = gzip.compress(content, compresslevel=1, mtime=0)
        digest = hashlib.sha256(packed).hexdigest()
        with replacing(self.folder / f"{digest}{suffix}") as scratch:
            scratch.write_bytes(packed)
        return digest

    def _get(self, digest: str, suffix: str) -> bytes:
        try:
            packed = (self.folder / f"{digest}{suffix}").read_bytes()
        except OSError as error:
            raise self._damaged(f"{digest}{suffix} cannot be read ({error.strerror})") from error
        if hashlib.sha256(packed).hexdigest() != digest:
            raise self._damaged(f"{digest}{suffix} has changed")
        return gzip.decompress(packed)

    def _damaged(self, fault: str) -> TidemendError:
        return TidemendError(
            f"the archive {self.folder} is damaged: {fault}. Copy that file back from a backup. Without one, move the "
            "folder out of the store, and the next run starts it again from the current version and the files"
        )


def _sealed(batch: Batch, before: list[Batch]) -> Batch:
    """Make a used batch follow the last of those `before` it."""
    count, seal = (before[-1].count, before[-1].seal) if before else (0, "")
    batch.count, batch.seal = count + 1, fingerprint(seal, batch.tables)
    return batch


def archives(store: Path) -> list[Archive]:
    return [Archive(store, folder.name) for folder in sorted((store / "archive").glob("*/"))]
