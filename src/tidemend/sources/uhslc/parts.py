"""What UHSLC's readers have in common: a file falls into parts, each of one version and one tier."""

import re
from collections.abc import Iterator
from dataclasses import dataclass, replace

import numpy as np

from tidemend.records.arrays import Array
from tidemend.records.hours import MINUTES_PER_HOUR
from tidemend.records.readings import Quality
from tidemend.sources.merging import FileRows

CREDIT = (
    "University of Hawaii Sea Level Center: Caldwell, Merrifield and Thompson (2015), "
    "Joint Archive for Sea Level, doi:10.7289/V5V40S7W"
)
FAST_DELIVERY = "fast delivery"
MISSING, MM_PER_METRE = -32767, 1000
RESEARCH_QUALITY = 4  # in the field `quality`, where 3 is fast delivery


@dataclass(frozen=True)
class Version:
    station: int
    letter: str  # none for fast delivery

    def __str__(self) -> str:
        """Versions share no benchmark, so this also names a datum."""
        return f"UHSLC {self.station:03}{self.letter or f' {FAST_DELIVERY}'}"

    @classmethod
    def of_name(cls, name: str) -> "Version | None":
        named = re.match(r"[hi](\d{3})([a-z]?)\b", name)
        return cls(int(named[1]), named[2]) if named else None

    @classmethod
    def of_record(cls, record_id: int) -> "Version":
        """2235 is the fifth version of station 223."""
        station, number = divmod(record_id, 10)
        return cls(station, chr(ord("a") + number - 1) if number else "")


@dataclass(frozen=True)
class Part:
    rows: FileRows
    version: Version | None
    tier: Quality = Quality.FINAL
    reference_offset: float = 0.0  # metres from their zero to the staff's


def by_tier(rows: FileRows, version: Version | None, is_research: Array) -> Iterator[Part]:
    for tier, chosen in ((Quality.FINAL, is_research), (Quality.PROVISIONAL, ~is_research)):
        if chosen.any():
            readings = rows.readings.part(chosen)
            readings = replace(readings, quality=np.maximum(readings.quality, np.uint8(tier)))
            yield Part(FileRows(readings, rows.lines[chosen]), version, tier)


def on_the_hour(hours: Array) -> Array:
    """UHSLC keeps time in fractions of a day, so a stamp may read 22:59:59."""
    return np.where(np.abs(hours - np.round(hours)) < 1 / MINUTES_PER_HOUR, np.round(hours), hours)
