"""Things that were found in a record, or done to it."""

from typing import Any, Literal

import yaml
from pydantic import BaseModel

Kind = Literal["offset", "step", "clock", "censored", "correction", "input", "unfilled", "harmonic"]


class Finding(BaseModel, frozen=True):
    kind: Kind
    start: str | None = None  # ISO, UTC
    end: str | None = None
    size: float | None = None  # metres; minutes for a clock; hours for an unfilled gap
    applied: bool = False
    evidence: str
    correction: dict[str, Any] | None = None  # the catalog entry that would mend it

    @property
    def is_open(self) -> bool:
        """Whether it waits for a person's decision."""
        return self.kind in ("step", "clock", "censored", "harmonic") and not self.applied

    @property
    def catalog_lines(self) -> str:
        return "corrections:\n  - " + yaml.safe_dump(
            self.correction, default_flow_style=True, sort_keys=False, width=999
        )
