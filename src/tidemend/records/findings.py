"""Things that were found in a record, or done to it."""

import math
from enum import StrEnum
from typing import Any

import yaml
from pydantic import BaseModel


class FindingKind(StrEnum):
    FAILURE = "failure"  # a span in which the gauge was broken
    EXTREME = "extreme"  # what cannot be told from a fault
    SPIKES = "spikes"
    STEP = "step"
    DRIFT = "drift"
    SCALE = "scale"  # the units or the sign seem wrong
    CLOCK = "clock"
    CENSORED = "censored"
    HARMONIC = "harmonic"  # the fill failed the harmonic check
    REVISION = "revision"  # final readings came again with other values
    OFFSET = "offset"  # a join of two sources
    CORRECTION = "correction"  # from the catalog
    INPUT = "input"  # something was left out, or is stale
    UNFILLED = "unfilled"  # a gap over `max_gap`


class Finding(BaseModel, frozen=True):
    id: str = ""  # it lasts from version to version
    kind: FindingKind
    start: str | None = None  # ISO, UTC
    end: str | None = None
    size: float | None = None  # docs/store.md gives each kind's unit
    source: int | None = None  # the one that it blames, counted from 1; none for the whole station
    applied: bool = False  # it has been dealt with
    evidence: str
    correction: dict[str, Any] | None = None  # the catalog entry that would mend or confirm it
    dismissal: dict[str, Any] | None = None  # the one that would overrule it
    effect: str = ""  # of an open one: what its decision would do to the results
    weight: float = 0  # the same as a number, which serves only to rank findings
    first_version: int = 0  # that had it

    @staticmethod
    def on_input(evidence: str, *, start: str | None = None, end: str | None = None) -> "Finding":
        return Finding(kind=FindingKind.INPUT, start=start, end=end, applied=True, evidence=evidence)

    @property
    def is_open(self) -> bool:
        """Whether it waits for a person's decision."""
        return not self.applied and self.kind != FindingKind.UNFILLED


def dismissal(kind: FindingKind, start: str | None = None, end: str | None = None) -> dict[str, Any]:
    """The catalog entry that dismisses findings of one kind within a span, or throughout."""
    span = {"start": start, "end": end} if start else {}
    return {"kind": "accept", "finding": kind.value, **span}


def catalog_line(correction: dict[str, Any]) -> str:
    """One of a station's `corrections` in YAML."""
    return yaml.safe_dump(correction, default_flow_style=True, sort_keys=False, width=math.inf).strip()
