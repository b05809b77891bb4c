"""Downloads of whole files, through a cache that only a whole, readable file can enter."""

import hashlib
import json
import math
import re
import shutil
import tempfile
import time
from collections.abc import Callable, Mapping
from contextlib import suppress
from dataclasses import dataclass, field
from pathlib import Path
from typing import Any

import httpx
from filelock import FileLock

from tidemend.disk import replacing, sync
from tidemend.environment import masked
from tidemend.errors import TidemendError
from tidemend.records.hours import SECONDS_PER_HOUR, iso
from tidemend.sources.files import MOST_BYTES, NoReadings, digest
from tidemend.sources.web import Manners, Reply, Web

FOR_FILES = Manners(most_bytes=MOST_BYTES)
_SCRATCH = "partial-"
_LONGEST_NAME = 100
_GONE = (httpx.codes.NOT_FOUND, httpx.codes.GONE)
Check = Callable[[Path], object]  # it raises TidemendError if a file is not what was asked for


class NotFound(TidemendError):
    """The server has no such file, or only one without readings."""


@dataclass(frozen=True)
class Download:
    path: Path
    stale: str | None = None  # why an older copy stands in
    is_withdrawn: bool = False  # the server no longer has it


@dataclass(frozen=True)
class Cache:
    folder: Path
    web: Web = field(default_factory=Web)

    def folder_for(self, key: str) -> Path:
        return self.folder / hashlib.sha256(key.encode()).hexdigest()[:12]

    def path(self, url: str) -> Path:
        """It has the file's own name, by which some formats are known, and nothing of the query."""
        name = re.sub(r"[^\w.-]", "_", url.partition("?")[0].rpartition("/")[2])[-_LONGEST_NAME:].lstrip(".")
        return self.folder_for(url) / (name or "download")

    def fetch(
        self, url: str, check: Check, manners: Manners = FOR_FILES, *, unless_since: float = math.inf
    ) -> Download:
        """The server is not asked if it has confirmed the cached copy since the hour `unless_since`."""
        path = self.path(url)
        path.parent.mkdir(parents=True, exist_ok=True)
        ledger = path.with_name(".download.json")
        with FileLock(path.with_name(".download.lock")):
            for leftover in path.parent.glob(f".{_SCRATCH}*"):  # of a run that was killed
                shutil.rmtree(leftover)
            known = _known(path, ledger, check)
            if known.get("checked", -math.inf) >= unless_since:
                return Download(path)
            conditions = {"If-None-Match": known.get("etag"), "If-Modified-Since": known.get("last-modified")}
            try:
                reply = self.web.get(url, manners, headers={name: value for name, value in conditions.items() if value})
                if reply.status != httpx.codes.NOT_MODIFIED or not known:
                    known = _take(reply, path, check)
            except TidemendError as error:
                return _instead(url, path, known, error)
            with replacing(ledger) as scratch:
                scratch.write_text(json.dumps(known | {"checked": time.time() / SECONDS_PER_HOUR}))
        return Download(path)


def _take(reply: Reply, path: Path, check: Check) -> dict[str, Any]:
    """Put it in the cache, and give what the ledger is to say of it."""
    if reply.status != httpx.codes.OK:
        raise (NotFound if reply.status in _GONE else TidemendError)(str(reply))
    with tempfile.TemporaryDirectory(prefix=f".{_SCRATCH}", dir=path.parent) as scratch:
        fresh = Path(scratch, path.name)
        fresh.write_bytes(reply.body)
        check(fresh)
        sync(fresh)
        fresh.replace(path)
    return {name: reply.headers.get(name) for name in ("etag", "last-modified")} | {"sha256": digest(path)}


def _instead(url: str, path: Path, known: Mapping[str, Any], error: TidemendError) -> Download:
    said = masked(f"could not download {url} ({error})")
    if not path.exists():
        kind = NotFound if isinstance(error, NotFound | NoReadings) else TidemendError
        raise kind(f"{said}, and there is no copy in the cache") from None
    when = iso(known["checked"])[:10] if "checked" in known else "an earlier run"
    return Download(path, f"stale: {said}, so the copy of {when} was used", isinstance(error, NotFound))


def _known(path: Path, ledger: Path, check: Check) -> dict[str, Any]:
    """What the ledger says of the cached file. Where they disagree the file is read, and deleted if it is damaged."""
    if not path.exists():
        return {}
    with suppress(OSError, ValueError, KeyError, TypeError):
        known = json.loads(ledger.read_bytes())
        if known["sha256"] == digest(path):
            return known
    try:
        check(path)
    except TidemendError:
        path.unlink()
    return {}
