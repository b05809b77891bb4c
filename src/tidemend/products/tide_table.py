"""A station's predicted tide as a table."""

from collections.abc import Mapping
from datetime import UTC, tzinfo
from typing import Any

import numpy as np
import pandas as pd

from tidemend.errors import TidemendError
from tidemend.products.vertical import VerticalScale
from tidemend.records.hours import HOURS_PER_YEAR, MINUTES_PER_HOUR, stepped_hours, to_times
from tidemend.tides.extremes import predicted_extremes
from tidemend.tides.station import StationTide

MOST_YEARS = 100
_ABOUT = ("station", "title", "version", "datum", "credit")
_DECIMALS = {"m": 3, "cm": 1, "mm": 0, "ft": 3}


def tide_table(
    its: StationTide,
    about: Mapping[Any, Any],
    span: tuple[float, float],
    *,
    zone: tzinfo,
    step_minutes: int | None,
    scale: VerticalScale,
) -> pd.DataFrame:
    """The high and low waters within a `span` of hours, or with a step the level. Its `attrs` say what it rests on.

    It has `time` in the `zone`, to the minute, and `level` on the `scale`. `about` are the station's attributes.
    """
    first, last = span
    if not 0 < last - first <= MOST_YEARS * HOURS_PER_YEAR:
        raise TidemendError(f"the end must come after the start, by at most {MOST_YEARS} years")
    if its.withheld:
        raise TidemendError(f"the tide of {about['station']} cannot be predicted: {its.withheld}")
    if step_minutes:
        hours = stepped_hours(first, last - 1 / MINUTES_PER_HOUR / 2, step_minutes)
        table = pd.DataFrame({"hour": hours, "level": its.tide.predict(hours)})
    else:
        table = predicted_extremes(its.tide, first, last)
        table["tide"] = np.where(table.pop("is_high"), "high", "low")
    decimals = _DECIMALS[scale.units]
    table.insert(
        0, "time", pd.DatetimeIndex(to_times(table.pop("hour"))).round("min").tz_localize(UTC).tz_convert(zone)
    )
    table["level"] = scale.level(table["level"]).round(decimals)
    inferred = f", of which {len(its.tide.inferred)} are inferred" if its.tide.inferred else ""
    error = f"{scale.length(its.expected_error):.{max(0, decimals - 1)}f} {scale.units}"
    table.attrs = {name: about[name] for name in _ABOUT if name in about} | {
        **scale.attributes,
        "time_zone": str(zone),
        "units": scale.units,
        "mean_level": f"{scale.level(its.tide.mean):.{decimals}f} {scale.units}: {its.mean_level}",
        "expected_error": f"{error} RMS with the weather",
        "note": f"predicted from {len(its.tide.names)} constituents{inferred}; not measured, and not for navigation",
    }
    if table.empty:
        table.attrs["withheld"] = "the span has no high or low water: the tide is too small, or the span too short"
    return table
