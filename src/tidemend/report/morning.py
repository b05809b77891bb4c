"""Last night in a few lines, as the network's page, the commands, a run's summary and the alerts give it."""

from collections import Counter
from collections.abc import Sequence
from dataclasses import dataclass
from typing import get_args

from tidemend.records.findings import Finding
from tidemend.report.findings import headline
from tidemend.report.rendering import moment
from tidemend.store.health import Health, Trouble

_NAMES_SHOWN = 5
_LINES_SHOWN = 10  # of the new findings, and of the changes


@dataclass(frozen=True)
class Matter:
    """One thing that is wrong, at one entry or at several."""

    kind: Trouble
    text: str
    entries: list[Health]

    def __str__(self) -> str:
        ids = [each.status.id for each in self.entries]
        others = f" and {len(ids) - _NAMES_SHOWN} more" if len(ids) > _NAMES_SHOWN else ""
        return f"{', '.join(ids[:_NAMES_SHOWN])}{others}{' failed' * (self.kind == 'failed')}: {self.text}"


@dataclass(frozen=True)
class Morning:
    network: Sequence[Health]

    @property
    def matters(self) -> list[Matter]:
        """The failures first. Entries with the same trouble are told together."""
        found: dict[tuple[Trouble, str], list[Health]] = {}
        for kind in get_args(Trouble):
            for each in self.network:
                if text := each.status.troubles.get(kind):
                    found.setdefault((kind, text), []).append(each)
        return [Matter(kind, text, entries) for (kind, text), entries in found.items()]

    @property
    def new_findings(self) -> list[tuple[Health, Finding]]:
        new = [(each, found) for each in self.network for found in each.waiting if found.id in each.status.new_findings]
        return sorted(new, key=lambda pair: -pair[1].weight)

    @property
    def changed(self) -> list[Health]:
        return [each for each in self.network if each.status.changes]

    @property
    def verdict(self) -> str:
        counts = Counter(kind for each in self.network for kind in each.status.troubles)
        said = [f"{counts[kind]} {kind}" for kind in get_args(Trouble) if counts[kind]]
        total = f"{len(self.network)} {'entry' if len(self.network) == 1 else 'entries'}"
        last_run = max((each.status.last_run or "" for each in self.network), default="")
        when = f" The last run was at {moment(last_run)} UTC." if last_run else ""
        return f"{total}: {', '.join(said) or 'none failed, silent or faulty'}.{when}"

    def lines(self) -> list[str]:
        new = [f"New at {each.status.id}: {headline(found)} ({found.id})" for each, found in self.new_findings]
        changed = [f"Changed at {each.status.id}: {'; '.join(each.status.changes)}" for each in self.changed]
        return [self.verdict, *map(str, self.matters), *_first(new, "new findings"), *_first(changed, "have changed")]


def _first(lines: list[str], what: str) -> list[str]:
    more = len(lines) - _LINES_SHOWN
    return lines[:_LINES_SHOWN] + [f"{more} more {what}: see the network's page"] * (more > 0)
