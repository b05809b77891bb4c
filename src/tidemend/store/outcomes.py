"""How the last run went for each entry."""

import os
from contextlib import suppress
from datetime import UTC, datetime
from pathlib import Path
from typing import Literal

from pydantic import BaseModel, Field

from tidemend.catalog.entries import EntryKind
from tidemend.disk import write_atomically
from tidemend.errors import TidemendError
from tidemend.store.versions import Entry

Arrival = tuple[float, float]  # in hours: when a version was made that had later readings, and the time of its last


def this_moment() -> str:
    """Finely enough to tell which of two runs came first."""
    return f"{datetime.now(UTC):%Y-%m-%dT%H:%M:%S.%f}Z"


class Outcome(BaseModel, frozen=True):
    kind: EntryKind
    id: str
    result: Literal["published", "current", "failed"]
    message: str = ""
    warnings: tuple[str, ...] = ()
    max_age_hours: int | None = None
    catalog: str | None = None  # the path, from the store, of the one that listed it
    is_only_silent: bool = False  # it failed, but there is nothing left for a run to do
    changes: tuple[str, ...] = ()  # to what was published before
    arrivals: tuple[Arrival, ...] = ()  # the latest
    time: str = Field(default_factory=this_moment)


def catalog_name(store: Path, catalog: Path | None) -> str:
    """As outcomes give it: from the store, so that the two may move together."""
    return os.path.relpath(catalog.resolve(), store.resolve()) if catalog else ""


def record_outcome(entry: Entry, outcome: Outcome) -> None:
    """If it cannot be written, the last one is deleted, which even a full disk allows. It must not pass for new."""
    path = entry.folder / "outcome.json"
    try:
        write_atomically(path, outcome.model_dump_json())
    except (TidemendError, OSError):
        with suppress(OSError):
            path.unlink()
        raise


def record_failure(failed: list[Entry], message: str) -> None:
    """Of a run that could not give them their turns, as far as the store takes it."""
    for entry in failed:
        last = last_outcome(entry)
        lasting = last.model_dump(include={"max_age_hours", "catalog", "arrivals"}) if last else {}
        outcome = Outcome(kind=entry.kind, id=entry.id, result="failed", message=message, **lasting)
        with suppress(TidemendError, OSError):
            record_outcome(entry, outcome)


def last_outcome(entry: Entry) -> Outcome | None:
    with suppress(OSError, ValueError):
        return Outcome.model_validate_json((entry.folder / "outcome.json").read_bytes())
    return None
