"""How the last run went for each entry, and each entry's health."""

import json
import time
from contextlib import suppress
from dataclasses import dataclass
from pathlib import Path
from typing import Any, Literal

from pydantic import BaseModel, Field

from tidemend.catalog.entries import EntryKind
from tidemend.disk import write_atomically
from tidemend.errors import TidemendError
from tidemend.records.hours import SECONDS_PER_HOUR, hour_of, iso
from tidemend.store.versions import Entry, entries

_UNRECORDED = "no outcome is recorded: its run is under way or was killed, or the disk was full"


class Outcome(BaseModel, frozen=True):
    kind: EntryKind
    id: str
    result: Literal["published", "current", "failed"]
    message: str = ""
    warnings: tuple[str, ...] = ()
    max_age_hours: int | None = None
    catalog: str | None = None  # the path, from the store, of the one that listed it
    is_only_silent: bool = False  # it failed, but there is nothing left for a run to do
    time: str = Field(default_factory=lambda: iso(time.time() / SECONDS_PER_HOUR))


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
        lasting = last.model_dump(include={"max_age_hours", "catalog"}) if last else {}
        outcome = Outcome(kind=entry.kind, id=entry.id, result="failed", message=message, **lasting)
        with suppress(TidemendError, OSError):
            record_outcome(entry, outcome)


def last_outcome(entry: Entry) -> Outcome | None:
    with suppress(OSError, ValueError):
        return Outcome.model_validate_json((entry.folder / "outcome.json").read_bytes())
    return None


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


def silence(attributes: dict[str, Any], max_age_hours: int | None) -> str | None:
    """Why a version counts as failed, if its last observation is too old."""
    last = json.loads(attributes.get("summary", "{}")).get("last_observation")
    if last and max_age_hours and time.time() / SECONDS_PER_HOUR - hour_of(last) > max_age_hours:
        return f"the gauge is silent: its last observation, {last}, is older than its max_age of {max_age_hours} h"
    return None


def status(entry: Entry) -> Status:
    last = last_outcome(entry)
    try:
        attributes = entry.attributes() or {}
        problem = silence(attributes, last.max_age_hours if last else None)  # whether or not runs go on
    except TidemendError as error:
        attributes, problem = {}, str(error)
    outcome, message = (last.result, last.message) if last else ("unfinished", _UNRECORDED)
    if entry.is_retired:
        outcome, message = "retired", ""
    elif problem and outcome != "failed":
        outcome, message = "failed", problem
    summary = json.loads(attributes.get("summary", "{}"))
    latest = summary.get("last_observation")
    return Status(
        kind=entry.kind,
        id=entry.id,
        name=attributes.get("title", entry.id),
        healthy=outcome in ("published", "current", "retired"),
        outcome=outcome,
        message=message,
        warnings=list(last.warnings) if last and not entry.is_retired else [],
        last_run=last.time if last else None,
        version=attributes.get("version"),
        first_observation=summary.get("first_observation"),
        last_observation=latest,
        age_hours=round(time.time() / SECONDS_PER_HOUR - hour_of(latest), 1) if latest else None,
        completeness=summary.get("completeness"),
        reconstructed=summary.get("reconstructed"),
        open_findings=summary.get("open_findings"),
        summary=summary.get("headline", ""),
    )


def network_status(store: Path) -> list[Status]:
    return [status(entry) for entry in entries(store)]
