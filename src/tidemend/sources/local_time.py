"""From a file's own clock to UTC."""

from datetime import tzinfo

import numpy as np
import pandas as pd

from tidemend.errors import TidemendError
from tidemend.records.arrays import Array

_LEAST_ORDERED_SHARE = 0.85


def is_in_order(seconds: Array) -> bool:
    return bool(np.mean(np.diff(seconds, append=np.inf) >= 0) > _LEAST_ORDERED_SHARE)


def seconds_of(times: pd.DatetimeIndex) -> Array:
    """Since 1970; NaN for no time."""
    return np.where(times.isna(), np.nan, times.round("s").as_unit("s").asi8)


def to_utc(local: Array, zone: tzinfo) -> Array:
    """Seconds since 1970. NaN in an hour that the zone skips, or repeats without the order showing which pass it is."""
    direction = 1 if is_in_order(local) else -1
    local = local[::direction]
    stamps = pd.DatetimeIndex(local.astype("int64").astype("datetime64[s]"))
    utc, late = (
        seconds_of(stamps.tz_localize(zone, ambiguous=np.full(len(local), dst), nonexistent="NaT").tz_convert(None))
        for dst in (True, False)
    )
    skipped, repeated = stamps[np.isnan(utc)], np.flatnonzero(np.abs(late - utc) > 0)
    passes = pd.Series(repeated).groupby(local[repeated])
    twice = (passes.transform("size") == 2).to_numpy() & is_in_order(local)
    first, second = np.sort([utc[repeated], late[repeated]], axis=0)
    utc[repeated] = np.where(twice, np.where(passes.cumcount() == 0, first, second), np.nan)
    if len(skipped) and not twice.any():
        raise TidemendError(
            f"it has a reading at {skipped[0]}, a time that {zone} skips, so its clock seems not to keep summer time. "
            "Set `timezone` (--timezone) to its fixed offset, such as '+01:00'"
        )
    return utc[::direction]
