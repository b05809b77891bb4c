"""When a gauge counts as silent.

With a `max_age`, that decides. Otherwise a gauge is watched once it has been seen to be current, or its record to grow.
It is silent when its last reading is twice as old as it usually gets before the next ones come.
"""

import json
import time
from collections.abc import Mapping, Sequence
from itertools import pairwise
from statistics import median_low
from typing import Any

from tidemend.records.hours import HOURS_PER_DAY, HOURS_PER_YEAR, SECONDS_PER_HOUR, hour_of
from tidemend.store.outcomes import Arrival

LEAST_PATIENCE_HOURS = 2 * HOURS_PER_DAY  # so that one late delivery is no alarm
_KEPT_ARRIVALS = 8


def now() -> float:
    return time.time() / SECONDS_PER_HOUR


def last_reading(attributes: Mapping[str, Any]) -> float | None:
    """The hour of a version's last, rejected or not. Older formats give only their last observation."""
    if "last_hours" in attributes:
        return json.loads(attributes["last_hours"])["last_hour"]
    last = json.loads(attributes.get("summary", "{}")).get("last_observation")
    return hour_of(last) if last else None


def with_arrival(arrivals: Sequence[Arrival], attributes: Mapping[str, Any]) -> tuple[Arrival, ...]:
    """With that of a version, if it has later readings."""
    last = last_reading(attributes)
    if last is None or (arrivals and last <= arrivals[-1][1]):
        return tuple(arrivals)
    return (*arrivals, (hour_of(attributes["date_created"]), last))[-_KEPT_ARRIVALS:]


def patience(arrivals: Sequence[Arrival]) -> float | None:
    """The age in hours at which a last reading is overdue. None for a closed record."""
    waits = [came - last_before for (_, last_before), (came, _) in pairwise(arrivals)]
    if waits:
        usual = median_low(waits)
        return max(LEAST_PATIENCE_HOURS, 2 * usual) if usual <= HOURS_PER_YEAR else None  # or old files are being added
    return LEAST_PATIENCE_HOURS if any(came - last <= LEAST_PATIENCE_HOURS for came, last in arrivals) else None


def over_max_age(attributes: Mapping[str, Any], max_age_hours: int | None) -> str | None:
    """Why a version counts as failed, if its last observation is too old."""
    last = json.loads(attributes.get("summary", "{}")).get("last_observation")
    if last and max_age_hours and now() - hour_of(last) > max_age_hours:
        return f"the gauge is silent: its last observation, {last}, is older than its max_age of {max_age_hours} h"
    return None
