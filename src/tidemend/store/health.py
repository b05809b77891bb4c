"""How each entry is now: whether its last run went well, and whether its gauge works."""

import json
from collections.abc import Mapping, Sequence
from dataclasses import dataclass, field
from pathlib import Path
from typing import Any, Literal

from pydantic import BaseModel

from tidemend.catalog.entries import EntryKind
from tidemend.errors import TidemendError
from tidemend.records.finding_ids import stored_findings
from tidemend.records.findings import Finding, FindingKind
from tidemend.records.flags import Flag
from tidemend.records.hours import HOURS_PER_DAY, HOURS_PER_WEEK, hour_of, iso
from tidemend.store import silence
from tidemend.store.lapses import Lapse, lapses
from tidemend.store.outcomes import Outcome, last_outcome
from tidemend.store.versions import Entry, entries

Trouble = Literal["failed", "silent", "faulty"]
_UNRECORDED = "no outcome is recorded: its run is under way or was killed, or the disk was full"
_LEAST_REJECTED_HOURS = 3  # fewer are spikes
_FAULTS = {
    FindingKind.FAILURE: "has failed since",
    FindingKind.EXTREME: "may be faulty: its readings cannot be told from a fault since",
    FindingKind.CLOCK: "has had a wrong clock since",
    FindingKind.STEP: "has been off its zero since a step at",
    FindingKind.DRIFT: "has been off its zero since a drift from",
}


class LastHours(BaseModel, frozen=True):
    """A version's last week of readings, and what is wrong with the newest."""

    last_hour: int
    centimetres: list[int | None]
    flags: str  # a digit for each of those hours
    faults: list[str]  # the ids of the open findings that go on to the end
    rejected_hours: int  # in a row, at the end

    def until(self, hour: float, count: int) -> list[tuple[int | None, int]]:
        """The level and the flag of so many hours, up to the last whole one before that `hour`."""
        known = list(zip(self.centimetres, map(int, self.flags), strict=True))
        after = int(hour) - self.last_hour
        places = range(len(known) + after - count, len(known) + after)
        return [known[place] if 0 <= place < len(known) else (None, Flag.MISSING) for place in places]

    def completeness(self, hour: float, count: int) -> float:
        return sum(flag <= Flag.SUSPECT for _, flag in self.until(hour, count)) / count


@dataclass(frozen=True)
class Status:
    """docs/morning.md describes the fields, which `status --json` prints."""

    kind: EntryKind
    id: str
    name: str
    healthy: bool
    outcome: str
    message: str
    troubles: dict[Trouble, str]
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
    last_day: float | None = None  # its completeness, up to the last run; none for a closed record
    last_week: float | None = None
    new_findings: list[str] = field(default_factory=list)
    changes: list[str] = field(default_factory=list)


@dataclass(frozen=True)
class Health:
    """An entry's status, with what a page shows besides."""

    entry: Entry
    status: Status
    attributes: Mapping[str, Any]  # of its current version
    waiting: list[Finding]  # the open ones, by their effect
    week: list[tuple[int | None, int]]  # as `LastHours.until` gives it; empty for a closed record


def network_health(store: Path) -> list[Health]:
    owed = lapses(store)
    return [health(entry, owed) for entry in entries(store)]


def status(entry: Entry) -> Status:
    return health(entry, lapses(entry.store)).status


def health(entry: Entry, owed: Sequence[Lapse]) -> Health:
    last = last_outcome(entry)
    outcome, message = (last.result, last.message) if last else ("unfinished", _UNRECORDED)
    try:
        attributes = entry.attributes() or {}
    except TidemendError as error:
        attributes, outcome, message = {}, "failed", message if outcome == "failed" else str(error)
    if lapse := next((each for each in owed if each.concerns(entry, last)), None):
        outcome, message = "unfinished", lapse.text
    has_failed = outcome in ("failed", "unfinished") and not (last and last.is_only_silent and message == last.message)
    troubles: dict[Trouble, str] = {"failed": message} if has_failed else {}
    waiting = sorted((each for each in stored_findings(attributes) if each.is_open), key=lambda each: -each.weight)
    gauge = _Gauge(attributes, last)
    troubles |= gauge.troubles(waiting)
    if (too_old := gauge.over_max_age) and not has_failed:  # whether or not runs go on
        outcome, message = "failed", too_old
    if entry.is_retired:
        outcome, message, troubles, waiting = "retired", "", {}, []
        last = last.model_copy(update={"warnings": (), "changes": ()}) if last else None
    summary = json.loads(attributes.get("summary", "{}"))
    latest, version = summary.get("last_observation"), attributes.get("version")
    recent = gauge.last_hours if gauge.is_watched and not entry.is_retired else None
    ran = hour_of(last.time) if last else silence.now()
    is_new = bool(last and last.result == "published" and (version or 0) > 1)
    now = Status(
        kind=entry.kind,
        id=entry.id,
        name=attributes.get("title", entry.id),
        healthy=not troubles,
        outcome=outcome,
        message=message,
        troubles=troubles,
        warnings=list(last.warnings) if last else [],
        last_run=f"{last.time[:19]}Z" if last else None,
        version=version,
        first_observation=summary.get("first_observation"),
        last_observation=latest,
        age_hours=round(silence.now() - hour_of(latest), 1) if latest else None,
        completeness=summary.get("completeness"),
        reconstructed=summary.get("reconstructed"),
        open_findings=summary.get("open_findings"),
        summary=summary.get("headline", ""),
        last_day=recent.completeness(ran, HOURS_PER_DAY) if recent else None,
        last_week=recent.completeness(ran, HOURS_PER_WEEK) if recent else None,
        new_findings=[finding.id for finding in waiting if is_new and finding.first_version == version],
        changes=list(last.changes) if last else [],
    )
    return Health(entry, now, attributes, waiting, recent.until(ran, HOURS_PER_WEEK) if recent else [])


class _Gauge:
    def __init__(self, attributes: Mapping[str, Any], last: Outcome | None) -> None:
        max_age = last.max_age_hours if last else None
        self.over_max_age = silence.over_max_age(attributes, max_age)
        self.last_hours = (
            LastHours.model_validate_json(attributes["last_hours"]) if "last_hours" in attributes else None
        )
        self._last_reading = silence.last_reading(attributes)
        self._patience = max_age or silence.patience(silence.with_arrival(last.arrivals if last else (), attributes))
        self.is_watched = bool(self._patience and self._last_reading)

    def troubles(self, waiting: Sequence[Finding]) -> dict[Trouble, str]:
        if not self._patience or not self._last_reading:
            return {}
        age = silence.now() - self._last_reading
        if age > self._patience:
            said = f"the gauge is silent: its last reading is {age / HOURS_PER_DAY:,.0f} days old"
            return {"silent": self.over_max_age or f"{said}, from {iso(self._last_reading)}"}
        if fault := self._fault(waiting):
            return {"faulty": fault}
        return {"silent": self.over_max_age} if self.over_max_age else {}

    def _fault(self, waiting: Sequence[Finding]) -> str:
        if not self.last_hours:
            return ""
        said = []
        for finding in (finding for finding in waiting if finding.id in self.last_hours.faults):
            sensor = (finding.dismissal or {}).get("source")
            who = f"the sensor {sensor}" if sensor else "the gauge"
            said.append(f"{who} {_FAULTS[finding.kind]} {finding.start} (finding {finding.id})")
        if not said and self.last_hours.rejected_hours >= _LEAST_REJECTED_HOURS:
            said.append(f"the gauge's last {self.last_hours.rejected_hours:,} hours are all rejected")
        return "; ".join(said)
