"""What was checked at a station and what could have been found, so that "no findings" has a meaning."""

from collections.abc import Sequence

import numpy as np

from tidemend.catalog.checks import TABLE, Checks
from tidemend.quality.assessment import Neighbour, Scope
from tidemend.quality.diagnosis import Diagnosis
from tidemend.quality.network.scale import sees_the_same_sea


def scopes(found: Diagnosis, checks: Checks, neighbours: Sequence[Neighbour]) -> list[Scope]:
    """One for each check, in the order of their table."""
    judges = [neighbour.id for neighbour in neighbours if neighbour.judges]
    against = {0: "from this record alone", 1: f"against {''.join(judges)}"}.get(
        len(judges), f"against {len(judges)} neighbours"
    )
    reach = found.step_reach
    # The smallest that this record can show, where that is not the threshold itself. NaN if it can show none.
    measured = {
        "sensors": (checks.sensors if found.harmonized.has_sensors else np.nan, "no two of its sources overlap"),
        "clock": (found.smallest_lag_minutes, "the tide is too small, or the record too short, to show the time"),
        "step": (np.maximum(reach.unbroken, np.nan_to_num(reach.across_outages)), "the record is too short"),
        "drift": (found.smallest_drift, "it takes a year beside a neighbour"),
    }
    remarks = dict.fromkeys(("excursion", "step", "drift", "scale"), f", {against}")
    if found.harmonized.has_sensors:  # a change of one sensor shows against the others, and much more closely
        remarks |= dict.fromkeys(("step", "drift"), f" that all its sensors share, {against}")
        measured["drift"] = found.smallest_drift, "one that all its sensors share takes a year beside a neighbour"
    if reach.across_outages > reach.unbroken:
        remarks["step"] += f". Away from its outages, steps of {reach.unbroken:.2f} m or more"
    if not sees_the_same_sea(neighbours):
        remarks["scale"] = ", where they are plain. To be sure takes a close neighbour"

    listed = []
    for name, about in TABLE.items():
        least, obstacle = measured.get(name, (checks.least(name), ""))
        if not getattr(checks, name):
            listed.append(Scope(name, False, "turned off in the catalog"))
        elif np.isnan(least):
            listed.append(Scope(name, False, obstacle))
        else:
            smallest = round(float(least), 3) if name in ("step", "drift") else None
            listed.append(Scope(name, True, about.finds.format(least=least) + remarks.get(name, ""), smallest))
    return listed
