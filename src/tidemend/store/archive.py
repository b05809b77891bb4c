"""Every reading and driver value that ever arrived at a station. docs/archive.md gives the format.

STORE/archive/ID/index.json       the sources and their batches. Replacing it is what commits a change
STORE/archive/ID/SHA256.npy.gz    the rows that one batch added to one series
"""

import gzip
import hashlib
import io
import json
from collections.abc import Callable, Iterable
from dataclasses import dataclass
from pathlib import Path
from typing import Any

import numpy as np
from filelock import FileLock
from pydantic import BaseModel, Field

from tidemend.catalog.entries import Station
from tidemend.disk import replacing
from tidemend.errors import TidemendError
from tidemend.records.archived import ArchivedSource, Batch, Delivery, Tables, in_use, overlaid
from tidemend.records.arrays import Array
from tidemend.store.reading import FORMAT_VERSION
from tidemend.updates.provenance import fingerprint

_SUFFIX = ".npy.gz"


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
        has_rows = any(self.folder.glob(f"*{_SUFFIX}"))
        if not has_rows and not self._index_file.exists():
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
            scratch.write_text(json.dumps({"seal": fingerprint(content), "index": content}, indent=1))

    def write(self, tables: Tables, files: Iterable[str] = ()) -> Batch:
        """It is part of the archive once an index that lists it is committed."""
        if not self._index_file.exists():  # so that rows without an index always mean damage
            self.commit(Index())
        digests = {}
        for series, rows in tables.items():
            np.save(plain := io.BytesIO(), rows)
            packed = gzip.compress(plain.getbuffer(), compresslevel=1, mtime=0)
            digests[series] = hashlib.sha256(packed).hexdigest()
            with replacing(self.folder / f"{digests[series]}{_SUFFIX}") as scratch:
                scratch.write_bytes(packed)
        return Batch(tables=digests, files=list(files))

    def read(self, batch: Batch) -> Tables:
        return {series: self._rows(digest) for series, digest in batch.tables.items()}

    def newest(self, source: ArchivedSource, use: str = "used") -> Tables:
        """For each series and time, the row of the last batch of that use."""
        return overlaid(*(self.read(batch) for batch in source.batches if batch.use == use))

    def held(self, source: ArchivedSource) -> Delivery:
        """The rows in use, as if they had all come at once."""
        tables = in_use(self.newest(source))
        in_order = {series: tables[series] for series in source.descriptions if series in tables}
        return Delivery(source.files, in_order, source.descriptions)

    def check(self) -> None:
        """Raise TidemendError unless every batch is whole."""
        for source in self.index().sources:
            for batch in source.batches:
                self.read(batch)

    def forget(self, index: Index, source: ArchivedSource, is_doomed: Callable[[Array], Array]) -> None:
        """Remove for good the rows of a source at the times that `is_doomed` picks."""
        for batch in source.batches:
            spared = {}
            for series, rows in self.read(batch).items():
                is_spared = ~is_doomed(rows["time"])
                if is_spared.any():
                    spared[series] = rows[is_spared]
            batch.tables = self.write(spared).tables
        source.batches = [batch for batch in source.batches if batch.tables]
        source.files = ()  # what they still hold is read again
        self.commit(index)
        wanted = {digest for each in index.sources for batch in each.batches for digest in batch.tables.values()}
        for path in self.folder.glob(f"*{_SUFFIX}*"):
            if path.name.removesuffix(_SUFFIX) not in wanted:
                path.unlink()

    def _rows(self, digest: str) -> Array:
        try:
            packed = (self.folder / f"{digest}{_SUFFIX}").read_bytes()
        except OSError as error:
            raise self._damaged(f"{digest}{_SUFFIX} cannot be read ({error.strerror})") from error
        if hashlib.sha256(packed).hexdigest() != digest:
            raise self._damaged(f"{digest}{_SUFFIX} has changed")
        return np.load(io.BytesIO(gzip.decompress(packed)))

    def _damaged(self, fault: str) -> TidemendError:
        return TidemendError(
            f"the archive {self.folder} is damaged: {fault}. Copy that file back from a backup. Without one, move the "
            "folder out of the store, and the next run starts it again from the current version and the files"
        )


def archives(store: Path) -> list[Archive]:
    return [Archive(store, folder.name) for folder in sorted((store / "archive").glob("*/"))]
