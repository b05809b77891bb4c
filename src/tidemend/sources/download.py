"""Downloads through a cache that only a whole, readable file can enter."""

import hashlib
import json
import shutil
import tempfile
import threading
import time
from collections.abc import Callable, Iterator
from contextlib import contextmanager, suppress
from dataclasses import dataclass
from datetime import UTC, datetime
from email.utils import mktime_tz, parsedate_tz
from pathlib import Path
from typing import Any

import httpx
from filelock import FileLock
from tenacity import RetryCallState, retry, retry_if_exception, stop_after_attempt, wait_exponential

from tidemend.disk import replacing, sync
from tidemend.errors import TidemendError
from tidemend.sources.files import check_size, digest

_SCRATCH = "partial-"
_TIMEOUT = httpx.Timeout(60, connect=10)
DEADLINE_SECONDS = 600  # for a whole reply, however steadily it drips
_LONGEST_PAUSE_SECONDS = 120  # a server that asks for more is not asked again in this run


class NotFound(TidemendError):
    """The server has no such file, and neither has the cache."""


@dataclass(frozen=True)
class Download:
    path: Path
    stale: str | None = None  # why an older copy stands in


@dataclass(frozen=True)
class Cache:
    folder: Path

    def path(self, url: str) -> Path:
        return self.folder / hashlib.sha256(url.encode()).hexdigest()[:12] / url.rpartition("/")[2]

    def fetch(self, url: str, check: Callable[[Path], object]) -> Download:
        """`check` raises TidemendError if a file is not what was asked for."""
        path = self.path(url)
        path.parent.mkdir(parents=True, exist_ok=True)
        with FileLock(path.with_name("download.lock")):
            for leftover in path.parent.glob(f"{_SCRATCH}*"):  # of a run that was killed
                shutil.rmtree(leftover)
            return self._refresh(url, path, check)

    def _refresh(self, url: str, path: Path, check: Callable[[Path], object]) -> Download:
        ledger = path.with_name("download.json")
        known = _known(path, ledger, check)
        conditions = {"If-None-Match": known.get("etag"), "If-Modified-Since": known.get("last-modified")}
        with tempfile.TemporaryDirectory(prefix=_SCRATCH, dir=path.parent) as scratch:
            fresh = Path(scratch, path.name)
            try:
                response = _get(url, {name: value for name, value in conditions.items() if value}, fresh)
                if response.status_code != httpx.codes.NOT_MODIFIED:
                    check(fresh)
                    known = {name: response.headers.get(name) for name in ("etag", "last-modified")}
                    known["sha256"] = digest(fresh)
                    sync(fresh)
                    fresh.replace(path)
            except (httpx.HTTPError, TidemendError) as error:
                status = error.response.status_code if isinstance(error, httpx.HTTPStatusError) else None
                reason = f"HTTP {status}" if status else str(error) or type(error).__name__
                if path.exists():
                    return Download(
                        path,
                        f"stale: could not download {url} ({reason}), "
                        f"so the copy of {known.get('checked', 'an earlier run')} was used",
                    )
                raise (NotFound if status == 404 else TidemendError)(
                    f"could not download {url} ({reason}), and there is no copy in the cache"
                ) from error
        with replacing(ledger) as scratch_ledger:
            scratch_ledger.write_text(json.dumps(known | {"checked": f"{datetime.now(UTC):%Y-%m-%d}"}))
        return Download(path)


def _known(path: Path, ledger: Path, check: Callable[[Path], object]) -> dict[str, Any]:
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


def _pause_asked(error: BaseException | None) -> float:
    """The seconds of a reply's Retry-After, which is a number or a date."""
    asked = error.response.headers.get("Retry-After", "") if isinstance(error, httpx.HTTPStatusError) else ""
    date = parsedate_tz(asked)
    return float(asked) if asked.isdecimal() else mktime_tz(date) - time.time() if date else 0.0


def _may_pass(error: BaseException) -> bool:
    if isinstance(error, httpx.HTTPStatusError):
        is_busy = error.response.is_server_error or error.response.status_code == httpx.codes.TOO_MANY_REQUESTS
        return is_busy and _pause_asked(error) <= _LONGEST_PAUSE_SECONDS
    return isinstance(error, httpx.TransportError)


def _pause(state: RetryCallState) -> float:
    return max(wait_exponential(0.5)(state), _pause_asked(state.outcome.exception() if state.outcome else None))


@retry(retry=retry_if_exception(_may_pass), stop=stop_after_attempt(3), wait=_pause, reraise=True)
def _get(url: str, headers: dict[str, str], target: Path) -> httpx.Response:
    with (
        _client_until_deadline() as client,
        client.stream("GET", url, headers=headers) as response,
        target.open("wb") as file,
    ):
        if response.status_code != httpx.codes.NOT_MODIFIED or not headers:
            response.raise_for_status()
            for chunk in response.iter_bytes():
                file.write(chunk)
                check_size(target.name, file.tell())
    return response


@contextmanager
def _client_until_deadline() -> Iterator[httpx.Client]:
    """The timeouts of httpx start anew with each byte, so a timer closes its connections."""
    with httpx.Client(timeout=_TIMEOUT, follow_redirects=True) as client:
        timer = threading.Timer(DEADLINE_SECONDS, client.close)
        timer.daemon = True
        timer.start()
        try:
            yield client
        except httpx.TransportError:
            if not client.is_closed:
                raise
        finally:
            timer.cancel()
        if client.is_closed:
            raise TidemendError(f"the reply took over {DEADLINE_SECONDS:g} seconds")
