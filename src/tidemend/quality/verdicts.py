"""What a gate found. It stands apart from Great Expectations, which takes seconds to import and only workers need."""

from collections.abc import Sequence
from dataclasses import dataclass

from tidemend.errors import TidemendError


@dataclass(frozen=True)
class Verdict:
    gate: str
    expectation: str
    meaning: str
    passed: bool
    observed: str


def enforce(verdicts: Sequence[Verdict]) -> None:
    """Raise a TidemendError that names every verdict that failed."""
    if failed := [f"{verdict.meaning} (found {verdict.observed})" for verdict in verdicts if not verdict.passed]:
        raise TidemendError(f"the {verdicts[0].gate} fails the check that {' and that '.join(failed)}")
