"""What was checked at a station and what could have been found, so that "no findings" has a meaning."""

from collections.abc import Sequence
from dataclasses import dataclass

import numpy as np

from tidemend.catalog.checks import Checks
from tidemend.quality.diagnosis import Diagnosis
from tidemend.quality.network.choice import Neighbour
from tidemend.quality.network.scale import sees_the_same_sea


@dataclass(frozen=True)
class Scope:
    check: str  # as the catalog names it
    ran: bool
    finds: str  # or why it did not run
    smallest: float | None = None  # metres, for steps and drifts


def scopes(found: Diagnosis, checks: Checks, neighbours: Sequence[Neighbour]) -> list[Scope]:
    """One for each check."""
    judges = [neighbour.id for neighbour in neighbours if neighbour.judges]
    against = {0: "from this record alone", 1: f"against {''.join(judges)}"}.get(
        len(judges), f"against {len(judges)} neighbours"
    )
    finds = {
        "spike": f"hours that jump out and back by {checks.spike:g} m or more, and far beyond the sea around them",
        "flat_line": f"{checks.flat_line:g} or more equal readings while the tide moves",
        "clipping": "a ceiling or floor at which three or more tides stop",
        "noise": f"days on which the readings scatter by {checks.noise:g} m or more, and by six times the usual",
        "damping": f"days on which the tide is {checks.damping:.0%} or more off its size",
        "excursion": f"a level that leaps, sinks or stands {checks.excursion:g} m or more from the sea's, {against}",
        "censored": "gaps that follow the tide or the hour so as to bias a result",
        "scale": f"wrong units and an inverted sensor, {against}"
        if sees_the_same_sea(neighbours)
        else "units far too small, and at some stations an inverted sensor; to be sure takes a close neighbour",
    }
    listed = {name: Scope(name, True, text) for name, text in finds.items()} | {
        "clock": _of_clock(found.smallest_lag_minutes),
        "step": _with_size("step", found.smallest_step, against, "the record is too short"),
        "drift": _with_size("drift", found.smallest_drift, against, "it takes a year beside a neighbour"),
    }
    off = "turned off in the catalog"
    return [listed[name] if getattr(checks, name) else Scope(name, False, off) for name in Checks.model_fields]


def _of_clock(minutes: float) -> Scope:
    if not np.isfinite(minutes):
        return Scope("clock", False, "the tide is too small, or the record too short, to show the time")
    summer = "and summer time, if the tide is large enough to show the days of change"
    return Scope("clock", True, f"stamps that are about {minutes:.0f} minutes or more out for weeks; {summer}")


def _with_size(check: str, metres: float, against: str, obstacle: str) -> Scope:
    if not np.isfinite(metres):
        return Scope(check, False, obstacle)
    return Scope(check, True, f"{check}s of about {metres:.2f} m or more, {against}", round(metres, 3))
