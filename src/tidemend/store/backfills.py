"""Remember a backfill until it has finished, so that running it again resumes it."""

import uuid
from dataclasses import dataclass
from pathlib import Path

from tidemend.store.versions import write_atomically
from tidemend.updates.provenance import fingerprint


@dataclass(frozen=True)
class Backfill:
    store: Path
    request: str  # its entries and span

    @property
    def _marker(self) -> Path:
        return self.store / "backfills" / fingerprint(self.request)

    def begin(self) -> str:
        """The token that marks the versions it makes: that of the same backfill if it is unfinished, else a new one."""
        if not self._marker.exists():
            write_atomically(self._marker, uuid.uuid4().hex)
        return self._marker.read_text()

    def end(self) -> None:
        self._marker.unlink(missing_ok=True)
