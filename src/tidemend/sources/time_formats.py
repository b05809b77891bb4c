"""Times whose `time_format` is given."""

import re
from collections.abc import Sequence

import pandas as pd

from tidemend.errors import TidemendError

# For numbers: the seconds in their unit, their value at the start of 1970, and the least that is no mere count of rows.
NUMBERED = {"excel": (86400, 25569, 3660), "matlab": (86400, 719529, 620_000), "unix": (1, 0, 10**8)}
_MOST_SECONDS = 8e9  # from 1970


def formatted_times(texts: Sequence[str], time_format: str) -> pd.DatetimeIndex:
    """To the second, and NaT where a text does not fit. They have a zone if the format says which."""
    if time_format in NUMBERED:
        unit, origin, least = NUMBERED[time_format]
        numbers = pd.to_numeric(pd.Series(texts).str.replace(",", "."), errors="coerce").astype(float)
        seconds = ((numbers - origin) * unit).round()
        seconds = seconds.where((numbers.abs() >= least) & (seconds.abs() < _MOST_SECONDS))
        return pd.DatetimeIndex(pd.to_datetime(seconds, unit="s", utc=time_format == "unix"))
    try:
        has_zone = bool(re.search("%[zZ]", time_format))
        return pd.to_datetime(list(texts), format=time_format, errors="coerce", utc=has_zone).round("s")
    except (ValueError, re.error) as error:
        raise TidemendError(f"`time_format` (--time-format) is no pattern such as %d/%m/%Y %H:%M: {error}") from error
