"""The Japan Meteorological Agency's hourly text: a day to a line of fixed width, in centimetres and Japan's time."""

import re

import numpy as np
import pandas as pd

from tidemend.catalog.feeds import TableFormat
from tidemend.errors import TidemendError
from tidemend.records.hours import HOURS_PER_DAY, SECONDS_PER_HOUR
from tidemend.records.statistics import rms
from tidemend.sources.files import InputFile
from tidemend.sources.local_time import seconds_of
from tidemend.sources.merging import skipped
from tidemend.sources.parsed import Parsed, Stated

NAME = "JMA hourly text"
# Hours 0 to 23, the date, the station; the high and low waters follow.
_ROW = re.compile(r"(?P<levels>(?:[ \d-]{2}[\d ]){24})(?P<date>(?:[ \d]\d){3})(?P<station>[A-Z][A-Z\d])")
_MISSING = 999
_FIRST_YEAR_OF_LAST_CENTURY = 60
# Over 20 days, the third differences of daily means are at least 0.9 cm at the calmest tropical gauges.
# A prediction has only its rounding and the fortnightly tide.
_LEAST_DAYS, _LEAST_WEATHER_CM = 20, 0.5


def recognises(file: InputFile) -> bool:
    return any(map(_ROW.match, file.head.splitlines()[:3]))


def read(file: InputFile, given: TableFormat) -> Parsed:
    lines = {number: _ROW.match(line) for number, line in enumerate(file.lines(given.encoding), 1) if line.strip()}
    rows = {number: row for number, row in lines.items() if row}
    if len(stations := {row["station"] for row in rows.values()}) > 1:
        raise TidemendError(f"it holds the stations {', '.join(sorted(stations))}, and a source is one. Split it")
    dates = [row["date"].replace(" ", "0") for row in rows.values()]
    dates = [("19" if int(date[:2]) >= _FIRST_YEAR_OF_LAST_CENTURY else "20") + date for date in dates]
    seconds = seconds_of(pd.to_datetime(dates, format="%Y%m%d"))[:, None] + np.arange(HOURS_PER_DAY) * SECONDS_PER_HOUR
    values = [float(cell.strip() or "nan") for row in rows.values() for cell in re.findall("...", row["levels"])]
    centimetres = pd.Series(values, seconds.ravel() // SECONDS_PER_HOUR).replace(_MISSING, np.nan)
    stated = Stated(
        "cm",
        "+09:00",
        (_MISSING,),
        credit="Japan Meteorological Agency",
        identity=tuple(("JMA station", station) for station in stations),
        other_quantity="it shows no weather, so it is one of JMA's tide tables" * _is_tide_alone(centimetres),
    )
    warnings = skipped(np.array([number for number in lines if number not in rows]), "that depart from the format")
    return Parsed(
        seconds.ravel(), np.array(values), np.repeat(list(rows), HOURS_PER_DAY), stated, warnings=tuple(warnings)
    )


def _is_tide_alone(centimetres: pd.Series) -> bool:
    """JMA writes its predictions in the very format of its observations. The index is of hours."""
    level = centimetres.groupby(level=0).first()
    level = level.reindex(np.arange(level.index.min(), level.index.max() + 1)) if len(level) else level
    for hours in (HOURS_PER_DAY, HOURS_PER_DAY, HOURS_PER_DAY + 1):  # Godin's filter
        level = level.rolling(hours).mean()
    changes = np.diff(level.iloc[::HOURS_PER_DAY], 3)
    return bool(np.isfinite(changes).sum() >= _LEAST_DAYS and rms(changes) < _LEAST_WEATHER_CM)
