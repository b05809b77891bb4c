"""How the last run went for each entry, and each entry's health."""

import json
import time
from dataclasses import asdict, dataclass
from pathlib import Path
from typing import Literal

from tidemend.catalog.entries import EntryKind
from tidemend.records.hours import hour_of, iso
from tidemend.store.versions import Entry, entries, write_atomically


@dataclass(frozen=True)
class Outcome:
    kind: EntryKind
    id: str
    result: Literal["published", "current", "failed"]
    message: str = ""
    warnings: tuple[str, ...] = ()
    max_age_hours: int | None = None


def record_outcome(entry: Entry, outcome: Outcome) -> None:
    write_atomically(entry.folder / "outcome.json", json.dumps(asdict(outcome) | {"time": iso(time.time() / 3600)}))


@dataclass(frozen=True)
class Status:
    kind: EntryKind
    id: str
    name: str
    healthy: bool
    outcome: str
    message: str
    warnings: list[str]
    last_run: str | None
    version: int | None
    first_observation: str | None
    last_observation: str | None
    age_hours: float | None
    completeness: float | None
    reconstructed: float | None
    open_findings: int | None
    summary: str


def silence(entry: Entry, max_age_hours: int | None) -> str | None:
    """Why the entry counts as failed, if its last observation is too old."""
    last = json.loads((entry.attributes() or {}).get("summary", "{}")).get("last_observation")
    if last and max_age_hours and time.time() / 3600 - hour_of(last) > max_age_hours:
        return f"the gauge is silent: its last observation, {last}, is older than its max_age of {max_age_hours} h"
    return None


def status(entry: Entry) -> Status:
    path, attributes = entry.folder / "outcome.json", entry.attributes() or {}
    last = json.loads(path.read_bytes()) if path.exists() else {}
    summary = json.loads(attributes.get("summary", "{}"))
    # A gauge goes silent whether or not runs go on.
    silent = silence(entry, last.get("max_age_hours"))
    outcome = "failed" if silent else last.get("result", "unfinished")
    latest = summary.get("last_observation")
    return Status(
        entry.kind,
        entry.id,
        attributes.get("title", entry.id),
        outcome in ("published", "current"),
        outcome,
        last.get("message", "") if last.get("result") == "failed" else silent or last.get("message", ""),
        last.get("warnings", []),
        last.get("time"),
        attributes.get("version"),
        summary.get("first_observation"),
        latest,
        round(time.time() / 3600 - hour_of(latest), 1) if latest else None,
        summary.get("completeness"),
        summary.get("reconstructed"),
        summary.get("open_findings"),
        summary.get("headline", ""),
    )


def network_status(store: Path) -> list[Status]:
    return [status(entry) for entry in entries(store)]
