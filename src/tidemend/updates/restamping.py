"""Move a source's archived rows along with its files, when their stamps come to be understood otherwise.

That happens when the catalog says where the stamps stand, and on the first reading by a release that heeds what a file
says of them. Rows that only the archive holds would otherwise keep the old error.
"""

from collections.abc import Mapping
from typing import Any

import numpy as np

from tidemend.records.archived import ArchivedSource, Delivery, State, Tables, in_use, newest
from tidemend.records.hours import MINUTES_PER_HOUR, SECONDS_PER_HOUR

_SETTINGS = ("stamps", "interval_minutes")


def hours_to_move(source: ArchivedSource, delivery: Delivery, way_of_reading: Mapping[str, Any]) -> dict[str, float]:
    """By series, for those that must move."""
    is_edited = any(source.way_of_reading.get(key) != way_of_reading.get(key) for key in _SETTINGS)
    moves = {}
    for series in delivery.descriptions.keys() & source.descriptions.keys():
        before, now = source.descriptions[series].moved_hours, delivery.descriptions[series].moved_hours
        if before is None or (is_edited and source.way_of_reading):
            moves[series] = (now or 0) - (before or 0)
    return {series: hours for series, hours in moves.items() if hours}


def restamped(archived: Tables, moves: Mapping[str, float]) -> Tables:
    """The rows to add: each in use at its new time, and superseded at its old one."""
    tables = {}
    for series, rows in in_use({series: archived[series] for series in moves if series in archived}).items():
        moved = rows.copy()
        moved["time"] += np.timedelta64(round(moves[series] * SECONDS_PER_HOUR), "s")
        rows["state"] = State.SUPERSEDED
        tables[series] = newest([rows, moved])
    return tables


def account(moves: Mapping[str, float]) -> str:
    """For the run's output. It follows the source's name."""
    minutes = " and ".join(sorted({f"{hours * MINUTES_PER_HOUR:+g}" for hours in moves.values()}))
    return (
        f"has stamps that are now understood otherwise, so its archived values have moved by {minutes} minutes, "
        "as those in its files have. If a `clock` correction made up for this, take it out"
    )
