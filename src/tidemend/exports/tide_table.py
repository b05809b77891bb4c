"""A station's predicted tide as a table."""

from datetime import UTC, tzinfo
from pathlib import Path

import numpy as np
import pandas as pd

from tidemend.errors import TidemendError
from tidemend.exports.csv_files import with_header
from tidemend.records.hours import SECONDS_PER_HOUR, to_times
from tidemend.store.packing import load_tide
from tidemend.store.reading import read_attributes
from tidemend.tides.extremes import predicted_extremes

_NEEDED_CONSTITUENTS = {"M2", "S2", "K1", "O1"}


def tide_table(path: Path, first_hour: float, last_hour: float, *, zone: tzinfo, hourly: bool) -> str:
    """CSV of the high and low waters within a span, or of the `hourly` level, from the version at `path`."""
    tide, about = load_tide(path), read_attributes(path)
    if not set(tide.names) >= _NEEDED_CONSTITUENTS:
        raise TidemendError(
            f"the record of {about['station']} is too short to separate M2, S2, K1 and O1, "
            "so its tide cannot be predicted"
        )
    if hourly:
        hours = np.arange(first_hour, last_hour - 1 / SECONDS_PER_HOUR)
        table = pd.DataFrame({"hour": hours, "level": tide.predict(hours)})
    else:
        table = predicted_extremes(tide, first_hour, last_hour)
        table["tide"] = np.where(table.pop("is_high"), "high", "low")
    times = pd.DatetimeIndex(to_times(table.pop("hour"))).round("min").tz_localize(UTC).tz_convert(zone)
    table.insert(0, "time", [time.isoformat(timespec="minutes") for time in times])
    header = {name: about[name] for name in ("station", "title", "version", "datum", "credit")}
    note = f"predicted from {len(tide.names)} constituents; not measured, and not for navigation"
    return with_header(table.round(3), header | {"time_zone": str(zone), "units": "m", "note": note})
