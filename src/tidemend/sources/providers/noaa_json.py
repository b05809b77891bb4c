"""A reply of NOAA's CO-OPS API in JSON. It states neither the product, the units nor the zone that were asked for."""

import json
import re
from collections.abc import Sequence
from typing import Any

import numpy as np
import pandas as pd

from tidemend.catalog.feeds import TableFormat
from tidemend.errors import TidemendError
from tidemend.records.readings import Quality
from tidemend.sources.files import InputFile
from tidemend.sources.local_time import seconds_of
from tidemend.sources.parsed import Parsed, Stated
from tidemend.sources.trees import check_tree_size

NAME = "NOAA CO-OPS JSON"
CREDIT = "NOAA CO-OPS"
_FIRST_ROW = r'(?s)\s*\{.*"(data|predictions)"\s*:\s*\[\s*\{(?=[^{}]*"t"\s*:\s*")(?=[^{}]*"[vs]"\s*:\s*")'
_ERROR = r'\s*\{\s*"error"\s*:\s*\{\s*"message"'
_FLAGS_OF_HOURLY_HEIGHTS = 2


def recognises(file: InputFile) -> bool:
    return bool(re.match(_FIRST_ROW, file.head) or re.match(_ERROR, file.head))


def read(file: InputFile, given: TableFormat) -> Parsed:
    check_tree_size(file)
    try:
        return _read(json.loads(file.text(given.encoding)), given)
    except (TypeError, AttributeError, RecursionError) as error:
        raise ValueError(error) from error


def _read(reply: dict[str, Any], given: TableFormat) -> Parsed:
    if "error" in reply:
        raise TidemendError(f"NOAA's reply has no observations: {reply['error']['message']}")
    about, rows = reply.get("metadata", {}), reply.get("data") or reply["predictions"]
    has_levels = "data" in reply and is_level(rows[0])
    field = "v" if given.IS_LEVEL else given.level
    if not given.IS_LEVEL and field not in rows[0]:
        raise TidemendError(f"{given.LEVEL_SETTING} names {field!r}, which is none of its fields: {', '.join(rows[0])}")
    other = "its rows are those of NOAA's weather or water temperature" if "data" in reply else "it is a prediction"
    stated = Stated(
        position=(float(about["lat"]), float(about["lon"])) if "lat" in about else None,
        credit=CREDIT,
        identity=(("NOAA station", str(about["id"])),) if "id" in about else (),
        other_quantity="" if has_levels else other,
    )
    seconds = seconds_of(pd.to_datetime([row["t"] for row in rows], format="ISO8601"))
    values = np.array([float(row.get(field) or "nan") for row in rows])
    quality = np.array([level_verdict(row) if has_levels else _weather_verdict(row) for row in rows], int)
    return Parsed(seconds, values, np.arange(len(rows)) + 1, stated, quality)


def is_level(row: dict[str, Any]) -> bool:
    """Six-minute levels have a tier, hourly ones two flags, and one-minute ones none. Other products have more."""
    return "v" in row and ("q" in row or len(row.get("f", "").split(",")) <= _FLAGS_OF_HOURLY_HEIGHTS)


def level_verdict(row: dict[str, Any]) -> Quality:
    """Hourly heights are all verified, and do not say so. One-minute values are all preliminary."""
    return verdict(row.get("f", "").split(","), is_verified=row.get("q", "v" if "f" in row else "p") == "v")


def _weather_verdict(row: dict[str, Any]) -> Quality:
    return Quality.DOUBTFUL if "1" in row.get("f", "") else Quality.FINAL


def verdict(flags: Sequence[str], *, is_verified: bool) -> Quality:
    """The first flag marks a verified level as inferred; the others say that a tolerance was exceeded."""
    first, *tolerances = flags
    if is_verified:
        return Quality.ESTIMATED if first == "1" else Quality.FINAL
    return Quality.DOUBTFUL if "1" in tolerances else Quality.PROVISIONAL
