"""What a version says of its last hours, so that the network's health can be told without reading any arrays."""

import numpy as np

from tidemend.quality.limits import FEW
from tidemend.records.findings import FindingKind
from tidemend.records.flags import Check, Flag, fails
from tidemend.records.hours import HOURS_PER_WEEK, hour_of
from tidemend.stages.station import Result
from tidemend.store.health import LastHours

_OF_SPANS = (FindingKind.FAILURE, FindingKind.EXTREME, FindingKind.CLOCK)
_OF_THE_ZERO = {FindingKind.STEP: Check.STEP, FindingKind.DRIFT: Check.DRIFT}


def last_hours(result: Result) -> LastHours:
    checked, raw = result.checked, np.asarray(result.record.raw)
    read = np.flatnonzero(np.isfinite(raw))
    last_hour = int(result.record.hours[read[-1]])
    week = slice(max(0, read[-1] + 1 - HOURS_PER_WEEK), read[-1] + 1)
    waiting = [finding for finding in result.findings if finding.is_open]
    going_on = [each.id for each in waiting if each.kind in _OF_SPANS and hour_of(each.end) >= last_hour - FEW]
    for kind, check in _OF_THE_ZERO.items():
        shifts = sorted((each for each in waiting if each.kind == kind), key=lambda each: hour_of(each.start))
        if fails(checked.failed_checks[read[-1]], check):
            going_on += [each.id for each in shifts[-1:]]
    is_rejected = checked.flag[read] == Flag.BAD
    return LastHours(
        last_hour=last_hour,
        centimetres=[round(100 * level) if np.isfinite(level) else None for level in raw[week]],
        flags="".join(map(str, checked.flag[week])),
        faults=going_on,
        rejected_hours=int(np.argmin(np.r_[is_rejected[::-1], False])),
    )
