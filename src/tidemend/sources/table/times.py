"""Turn the parts of stamps into times on the file's own clock: the order of day and month, and midnight."""

from datetime import date

import numpy as np

from tidemend.errors import TidemendError
from tidemend.records.arrays import Array
from tidemend.sources.local_time import is_in_order
from tidemend.sources.parsed import LAST_YEAR
from tidemend.sources.table.stamps import ABSENT, HOUR, MINUTE, OPEN, ORDER, ORDERS, SECONDS, UNREADABLE

DAY = 86400
_FIRST_LIKELY_YEAR = 1500  # a date before the years that are read is still known for one


def days(fields: Array, order: str) -> Array:
    """Days since 1970, with open rows read in that order. NaN for a date that does not exist."""
    chosen = np.where(fields[:, ORDER] == OPEN, ORDERS.index(order), fields[:, ORDER])
    year, month, day = (np.choose(chosen, [fields[:, o.index(part)] for o in ORDERS], mode="clip") for part in "ymd")
    year = year.astype(np.int32)
    year = np.where(year >= 100, year, year + np.where(year <= date.today().year % 100 + 1, 2000, 1900))
    months = ((year - 1970) * 12 + month - 1).astype("datetime64[M]")
    first = months.astype("datetime64[D]").astype(np.int32)
    following = (months + np.timedelta64(1, "M")).astype("datetime64[D]").astype(np.int32)
    exists = (month >= 1) & (month <= 12) & (day >= 1) & (day <= following - first)
    exists &= (year >= _FIRST_LIKELY_YEAR) & (year <= LAST_YEAR)
    return np.where(exists & (chosen != UNREADABLE), first + day - 1, np.nan)


def seconds_of_day(fields: Array) -> Array:
    """NaN for a time that does not exist. 24:00 does, and a date without a time is midnight."""
    hour, minute, second = (np.where(fields[:, part] == ABSENT, 0, fields[:, part]) for part in (HOUR, MINUTE, SECONDS))
    alone = (fields[:, MINUTE] == ABSENT) & (hour > 0)
    if alone.any() and (hour[fields[:, MINUTE] >= 0] > 0).any() and (hour[alone] > 24).any():
        hour, minute = np.where(alone, 0, hour), np.where(alone, hour, minute)  # 30, in a column that goes on to 2330
    total = hour * 3600.0 + minute * 60.0 + second
    return np.where((minute < 60) & (second <= 60) & (total >= 0) & (total <= DAY), total, np.nan)


def date_order(fields: Array) -> str:
    """The only order in which the dates make sense."""
    undecided = fields[fields[:, ORDER] == OPEN]
    undecided = undecided[np.unique(undecided[:, :3].astype(np.int64) @ [10**8, 10**4, 1], return_index=True)[1]]
    if not len(undecided):
        return "ymd"
    readings = {order: days(undecided, order) for order in ORDERS}
    valid = {order: np.isfinite(values).sum() for order, values in readings.items()}
    extent = {
        o: np.ptp(np.nanpercentile(values, [10, 90])) + 1 if valid[o] else np.inf for o, values in readings.items()
    }

    def beats(one: str, other: str) -> bool:
        if valid[one] > valid[other] + 2 or (valid[one] > valid[other] and extent[one] <= extent[other]):
            return True
        # Days taken for two-digit years scatter a record over decades.
        return "ymd" in (one, other) and valid[one] >= valid[other] - 2 and extent[one] * 10 < extent[other]

    left = [order for order in ORDERS if not any(beats(other, order) for other in ORDERS)] or list(ORDERS)
    if all(np.array_equal(readings[left[0]], readings[order], equal_nan=True) for order in left):
        return left[0]
    example = undecided[-1]
    raise TidemendError(
        f"dates such as {example[0]:02}/{example[1]:02}/{example[2]:02} do not show whether the day or "
        "the month comes first. "
        f"Set `date_order` (--date-order) to {' or '.join(left)}"
    )


def local_seconds(day: Array, clock: Array) -> tuple[Array, bool]:
    """Seconds since 1970 on the file's own clock, and whether its midnights were dated to the day that ends."""
    direction = -1 if np.median(np.diff(day * DAY + clock, append=np.inf)) < 0 else 1
    day, clock = day[::direction], clock[::direction]
    follows_evening = np.r_[False, (day[1:] == day[:-1]) & (clock[:-1] > DAY / 2)]
    precedes_next_day = np.r_[(day[1:] > day[:-1]) & ((clock[1:] > 0) | (day[1:] > day[:-1] + 1)), True]
    ending = (clock == 0) & follows_evening & precedes_next_day & is_in_order(day * DAY + clock)
    return ((day + ending) * DAY + clock)[::direction], bool(ending.any())
