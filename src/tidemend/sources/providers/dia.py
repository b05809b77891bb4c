"""Rijkswaterstaat's DIA: blocks of keys, each followed by values as `level/code:`. Its clock is always MET."""

import re
from dataclasses import replace

import numpy as np
import pandas as pd

from tidemend.catalog.feeds import TableFormat
from tidemend.errors import TidemendError
from tidemend.records.readings import Quality
from tidemend.sources.files import InputFile
from tidemend.sources.local_time import seconds_of
from tidemend.sources.parsed import Parsed, Stated, length_unit

NAME = "Rijkswaterstaat DIA"
_WATER_LEVEL = "WATHTE"
_CODES = {0: Quality.FINAL, **dict.fromkeys((10, 20, 25), Quality.ESTIMATED)}  # interpolated in space, time or both
_GAP = 99
_UNCHECKED = "O"


def recognises(file: InputFile) -> bool:
    return file.head.lstrip().startswith("[IDT;")


def read(file: InputFile, given: TableFormat) -> Parsed:
    blocks = file.text(given.encoding).replace("\r", "\n").split("[W3H]")[1:]
    levels = [
        block for block in blocks if re.search(rf"(?m)^(PAR|GHD);{_WATER_LEVEL};", block) and "\nMUX;" not in block
    ]
    if not levels:
        raise TidemendError(f"it has no series of measured water levels ({_WATER_LEVEL})")
    parts = [_block(block) for block in levels]
    if len({part.stated for part in parts}) > 1:
        raise TidemendError("its series differ in their place, units or datum, and a source is one. Split it")
    seconds, values, quality = (
        np.concatenate([getattr(p, name) for p in parts]) for name in ("seconds", "values", "quality")
    )
    return replace(parts[0], seconds=seconds, values=values, quality=quality, lines=np.arange(len(values)) + 1)


def _seconds(stamps: list[str]) -> np.ndarray:
    return seconds_of(pd.to_datetime(stamps, format="%Y%m%d%H%M"))


def _block(text: str) -> Parsed:
    header, _, body = text.partition("[WRD]")
    fields = [line.strip().split(";") for line in header.splitlines()]
    keys = {key: rest for key, *rest in fields}
    *entries, _ = (entry.replace("/", ";").split(";") for entry in "".join(body.split()).split(":"))
    values, codes = np.array([entry[-2:] for entry in entries], float).reshape(-1, 2).T
    if keys["TYP"][0] == "TE":  # equidistant
        first, last = _seconds(["".join(keys["TYD"][:2]), "".join(keys["TYD"][2:4])])
        seconds = (
            first + np.arange(len(values)) * float(keys["TYD"][4]) * {"min": 60, "s": 1, "cs": 0.01}[keys["TYD"][5]]
        )
        if not len(values) or seconds[-1] != last:
            raise ValueError(f"its {len(values):,} values do not end at the time that it states")
    else:
        seconds = _seconds(["".join(entry[:2]) for entry in entries])
    quality = np.select([codes == code for code in _CODES], list(_CODES.values()), Quality.DOUBTFUL)
    for status in (rest for key, *rest in fields if key == "STA" and rest[-1] == _UNCHECKED):
        first, last = _seconds(["".join(status[:2]), "".join(status[2:4])])
        quality[(seconds >= first) & (seconds <= last) & (quality == Quality.FINAL)] = Quality.PROVISIONAL
    units, datum = length_unit(keys["EHD"][1]), keys.get("HDH", [None])[0]
    identity = (("Rijkswaterstaat location", keys["LOC"][0]),)
    stated = Stated(units, "+01:00", None, _position(keys["LOC"]), datum, "Rijkswaterstaat", identity)
    return Parsed(seconds, np.where(codes == _GAP, np.nan, values), np.arange(len(values)), stated, quality)


def _position(location: list[str]) -> tuple[float, float] | None:
    """From centimetres on the Dutch national grid, by the leading terms of its series about Amersfoort."""
    if location[3:4] != ["RD"]:
        return None
    east, north = float(location[4]) / 1e7 - 1.55, float(location[5]) / 1e7 - 4.63  # in 100 km
    latitude = 52.155174 + (3235.654 * north - 32.583 * east**2 - 0.248 * north**2 - 0.85 * east**2 * north) / 3600
    longitude = 5.387206 + (5260.529 + 105.947 * north + 2.457 * north**2 - 0.819 * east**2) * east / 3600
    return latitude, longitude
