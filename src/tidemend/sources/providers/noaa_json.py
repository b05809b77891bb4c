"""A reply of NOAA's CO-OPS API in JSON. It states neither the units nor the zone that were asked for."""

import json
import re
from typing import Any

import numpy as np
import pandas as pd

from tidemend.catalog.entries import TableFormat
from tidemend.errors import TidemendError
from tidemend.records.readings import Quality
from tidemend.sources.files import InputFile
from tidemend.sources.local_time import seconds_of
from tidemend.sources.parsed import Parsed, Stated

NAME = "NOAA CO-OPS JSON"


def recognises(file: InputFile) -> bool:
    return bool(re.match(r'\s*\{\s*"(metadata|data|predictions|error)"\s*:', file.head))


def read(file: InputFile, given: TableFormat) -> Parsed:
    try:
        reply = json.loads(file.text(given.encoding))
        if "data" not in reply:
            why = reply["error"]["message"] if "error" in reply else "it holds predictions, or nothing"
            raise TidemendError(f"NOAA's reply has no observations: {why}")
        about, rows = reply.get("metadata", {}), reply["data"]
        position = (float(about["lat"]), float(about["lon"])) if "lat" in about else None
        seconds = seconds_of(pd.to_datetime([row["t"] for row in rows], format="ISO8601"))
        values, quality = (
            np.array([float(row["v"] or "nan") for row in rows]),
            np.array([_verdict(r) for r in rows], int),
        )
    except (TypeError, AttributeError, RecursionError) as error:
        raise ValueError(error) from error
    return Parsed(seconds, values, np.arange(len(rows)) + 1, Stated(position=position, credit="NOAA CO-OPS"), quality)


def _verdict(row: dict[str, Any]) -> Quality:
    """The first flag marks a verified value as inferred; the others say that a tolerance was exceeded.

    Hourly heights are all verified, and do not say so. One-minute values are all preliminary, and have no flags.
    """
    first, *tolerances = row.get("f", "").split(",")
    if row.get("q", "v" if "f" in row else "p") == "v":
        return Quality.ESTIMATED if first == "1" else Quality.FINAL
    return Quality.DOUBTFUL if "1" in tolerances else Quality.PROVISIONAL
