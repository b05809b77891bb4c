"""Things that were found in a record, or done to it."""

from enum import StrEnum
from typing import Any

import yaml
from pydantic import BaseModel


class FindingKind(StrEnum):
    STEP = "step"
    CLOCK = "clock"
    CENSORED = "censored"
    HARMONIC = "harmonic"  # the fill failed the harmonic check
    OFFSET = "offset"  # a join of two sources
    CORRECTION = "correction"  # from the catalog
    INPUT = "input"  # something was left out, or is stale
    UNFILLED = "unfilled"  # a gap over `max_gap`


_FOR_A_PERSON = (FindingKind.STEP, FindingKind.CLOCK, FindingKind.CENSORED, FindingKind.HARMONIC)


class Finding(BaseModel, frozen=True):
    kind: FindingKind
    start: str | None = None  # ISO, UTC
    end: str | None = None
    size: float | None = None  # docs/store.md gives each kind's unit
    applied: bool = False
    evidence: str
    correction: dict[str, Any] | None = None  # the catalog entry that would mend it

    @staticmethod
    def on_input(evidence: str, *, start: str | None = None, end: str | None = None) -> "Finding":
        return Finding(kind=FindingKind.INPUT, start=start, end=end, applied=True, evidence=evidence)

    @property
    def is_open(self) -> bool:
        """Whether it waits for a person's decision."""
        return self.kind in _FOR_A_PERSON and not self.applied

    @property
    def catalog_lines(self) -> str:
        entry = yaml.safe_dump(self.correction, default_flow_style=True, sort_keys=False, width=float("inf"))
        return f"corrections:\n  - {entry}"
