"""Runs that did not start, or did not end. They leave no outcome, so each is known by a mark in STORE/runs."""

import uuid
from bisect import bisect
from collections.abc import Iterator, Sequence
from contextlib import contextmanager, suppress
from pathlib import Path

from filelock import FileLock, Timeout
from pydantic import BaseModel

from tidemend.disk import write_atomically
from tidemend.records.hours import hour_of, iso
from tidemend.store.outcomes import Outcome, last_outcome, this_moment
from tidemend.store.silence import now
from tidemend.store.versions import Entry, entries

_GRACE_HOURS = 0.5  # for a scheduled run to begin


class Lapse(BaseModel, frozen=True):
    """A run that some entries are owed."""

    time: str
    catalog: str  # as outcomes name it
    ids: tuple[str, ...] = ()  # by default all of the catalog's
    text: str = ""

    def concerns(self, entry: Entry, last: Outcome | None) -> bool:
        if last and hour_of(last.time) >= hour_of(self.time):
            return False
        return entry.id in self.ids if self.ids else bool(last and last.catalog == self.catalog)

    def concerned(self, store: Path) -> list[Entry]:
        return [each for each in entries(store) if not each.is_retired and self.concerns(each, last_outcome(each))]


class Schedule(BaseModel, frozen=True):
    """The nightly runs that Prefect has planned for `serve`."""

    catalog: str
    times: tuple[str, ...]  # in order

    @property
    def overdue_hours(self) -> list[float]:
        """At which each counts as missed, if it has not begun."""
        return [hour_of(time) + _GRACE_HOURS for time in self.times]


def note_schedule(store: Path, catalog: str, planned: Sequence[float]) -> None:
    """The hours that are `planned` take the place of all that were still to come."""
    before, present = schedule_of(store), now()
    past = [time for time in before.times if hour_of(time) <= present] if before and before.catalog == catalog else []
    overdue = sum(hour_of(time) + _GRACE_HOURS <= present for time in past)
    times = sorted({*past[max(0, overdue - 1) :], *map(iso, planned)})
    if (schedule := Schedule(catalog=catalog, times=tuple(times))) != before:
        write_atomically(store / "runs" / "schedule.json", schedule.model_dump_json())


def schedule_of(store: Path) -> Schedule | None:
    with suppress(OSError, ValueError):
        return Schedule.model_validate_json((store / "runs" / "schedule.json").read_bytes())
    return None


@contextmanager
def marked(store: Path, catalog: str, ids: Sequence[str]) -> Iterator[None]:
    """For the whole of a run. If that is stopped or killed, its mark stays, and the system frees its lock."""
    for path, lapse in _marks(store).items():
        if not _is_under_way(path) and not lapse.concerned(store):
            _remove(path)
    began = this_moment()
    text = f"the run of {began[:19]}Z was stopped, or killed, before it was done"
    path = store / "runs" / f"{uuid.uuid4().hex}.begun"
    path.parent.mkdir(parents=True, exist_ok=True)
    with FileLock(path.with_suffix(".lock")):
        path.write_text(Lapse(time=began, catalog=catalog, ids=tuple(ids), text=text).model_dump_json())
        yield
        _remove(path)


def lapses(store: Path) -> list[Lapse]:
    """The latest first."""
    marks = _marks(store)
    under_way = [lapse for path, lapse in marks.items() if _is_under_way(path)]
    found = [lapse for lapse in marks.values() if lapse not in under_way]
    schedule = schedule_of(store)
    if schedule and (overdue := bisect(schedule.overdue_hours, now())):
        due = schedule.times[overdue - 1]
        has_begun = any(each.catalog == schedule.catalog and not each.ids for each in under_way)
        has_begun |= any(
            each.catalog == schedule.catalog and not each.ids and hour_of(each.time) >= hour_of(due) for each in found
        )
        if not has_begun:
            text = f"the nightly run of {due} did not start. Is `tidemend serve` running?"
            found.append(Lapse(time=due, catalog=schedule.catalog, text=text))
    return sorted(found, key=lambda lapse: lapse.time, reverse=True)


def _marks(store: Path) -> dict[Path, Lapse]:
    marks = {}
    for path in (store / "runs").glob("*.begun"):
        with suppress(OSError, ValueError):  # its run has just ended, or just begun
            marks[path] = Lapse.model_validate_json(path.read_bytes())
    return marks


def _is_under_way(path: Path) -> bool:
    """On a store that is read-only, every run may be."""
    try:
        with FileLock(path.with_suffix(".lock"), blocking=False):
            return not path.exists()
    except (Timeout, OSError):
        return True


def _remove(path: Path) -> None:
    path.unlink(missing_ok=True)
    path.with_suffix(".lock").unlink(missing_ok=True)
