"""Remember a backfill until it has finished, so that running it again resumes it."""

import time
import uuid
from dataclasses import dataclass
from pathlib import Path

from tidemend.disk import write_atomically
from tidemend.records.hours import HOURS_PER_DAY, SECONDS_PER_HOUR
from tidemend.updates.provenance import fingerprint

# To mend what failed and resume. Later the same command is a new backfill, or one broken gauge would hold it for ever.
RESUMABLE_SECONDS = 3 * HOURS_PER_DAY * SECONDS_PER_HOUR


@dataclass(frozen=True)
class Backfill:
    store: Path
    request: str  # its entries and span

    @property
    def _marker(self) -> Path:
        return self.store / "backfills" / fingerprint(self.request)

    @property
    def _failed(self) -> Path:
        """Dated when it first ran to its end with failures."""
        return self._marker.with_suffix(".failed")

    def begin(self) -> str:
        """The token that marks the versions it makes: that of the same backfill if it is unfinished, else a new one."""
        if self._failed.exists() and time.time() - self._failed.stat().st_mtime > RESUMABLE_SECONDS:
            self.end(has_failures=False)
        token = self._marker.read_text(errors="replace") if self._marker.exists() else ""
        if not token.isalnum():
            write_atomically(self._marker, token := uuid.uuid4().hex)
        return token

    def end(self, *, has_failures: bool) -> None:
        if not has_failures:
            self._marker.unlink(missing_ok=True)
            self._failed.unlink(missing_ok=True)
        elif not self._failed.exists():
            self._failed.touch()
