"""The table of checks: what a station can set for each, and what its report and the manual say of it.

To add a check, add a line to `Checks` and a module of that name to `quality/checks/`, with a function
`find(series, least)` that returns events. The checks run in the order of the table.
"""

import math
from dataclasses import dataclass
from enum import Enum, auto
from typing import Annotated, Any, Literal

from pydantic import PositiveFloat, model_validator

from tidemend.catalog.fields import Strict

Threshold = Literal[False] | PositiveFloat


class Stage(Enum):
    READINGS = auto()  # each source's readings, before they are put on the hourly grid
    HOURS = auto()  # the station's hours, with steps and clock errors taken out


@dataclass(frozen=True)
class About:
    finds: str  # {least} stands for the threshold
    qartod: str  # the test of the QARTOD water level manual that it answers to
    stage: Stage | None = None  # none for a check that marks no events, and has a place of its own in the diagnosis


_STRAY = About(
    "readings that again and again lie {least:g} m or more from all of the sea's", "Gross range", Stage.READINGS
)
_SPIKE = About("readings that jump off the curve and back, by {least:g} m or more in an hour", "Spike", Stage.READINGS)
_CLIPPING = About(
    "a floor or a ceiling at which the level stops again and again, while the tide moves by {least:g} m",
    "Flat line",
    Stage.READINGS,
)
_FLAT_LINE = About(
    "{least:g} or more equal readings while the tide moves, and readings that only jitter about one level",
    "Flat line, attenuated signal",
    Stage.READINGS,
)
_NOISE = About("readings that scatter by {least:g} m or more, and far more than usual", "Spike", Stage.READINGS)
_JUMP = About(
    "a level that jumps by {least:g} m or more in an hour, and jumps back within a month",
    "Rate of change",
    Stage.READINGS,
)
_SENSORS = About("a sensor that is {least:g} m or more from the station's other sensors", "Neighbor")
_CLOCK = About("stamps that are {least:.0f} minutes or more early or late for weeks, and summer time", "None")
_STEP = About("steps of {least:.2f} m or more", "Rate of change, neighbor")
_DAMPING = About(
    "days on which the tide is {least:.0%} or more off its size or its time", "Attenuated signal", Stage.HOURS
)
_EXCURSION = About(
    "a level that is {least:g} m or more from the usual, and beyond this station's experience",
    "Climatology",
    Stage.HOURS,
)
_DRIFT = About("drifts of {least:.2f} m or more", "Neighbor")
_CENSORED = About("gaps that follow the tide or the hour so as to bias a result", "None")
_SCALE = About("wrong units and an inverted sensor", "Gross range")


class Checks(Strict):
    """The least that each check reports, or false for no check. A rough sea raises a threshold by itself."""

    stray: Annotated[Threshold, _STRAY] = 0.5  # metres
    spike: Annotated[Threshold, _SPIKE] = 0.15  # metres: more than a seiche's
    clipping: Annotated[Threshold, _CLIPPING] = 0.08  # metres
    flat_line: Annotated[Threshold, _FLAT_LINE] = 5.0  # more readings than a stand of the tide gives
    noise: Annotated[Threshold, _NOISE] = 0.1  # metres: more than a storm's waves leave in a reading
    jump: Annotated[Threshold, _JUMP] = 0.25  # metres: more than a squall's
    sensors: Annotated[Threshold, _SENSORS] = 0.1  # metres: more than waves and density put between two sensors
    clock: Annotated[Threshold, _CLOCK] = 10.0  # minutes
    step: Annotated[Threshold, _STEP] = 0.04  # metres: monthly means of sound neighbours differ by nearly as much
    damping: Annotated[Threshold, _DAMPING] = 0.2  # share of the tide's amplitude: more than the seasons take
    excursion: Annotated[Threshold, _EXCURSION] = 0.25  # metres
    drift: Annotated[Threshold, _DRIFT] = 0.08  # metres
    censored: Annotated[Threshold, _CENSORED] = 0.15  # difference in the share of hours missing
    scale: Annotated[bool, _SCALE] = True

    @model_validator(mode="before")
    @classmethod
    def _true_is_the_default(cls, given: Any) -> Any:
        if not isinstance(given, dict):
            return given
        return {name: value for name, value in given.items() if value is not True or name not in cls.model_fields}

    def least(self, name: str) -> float:
        """A check's threshold; infinite if it is off."""
        return float(getattr(self, name)) or math.inf


TABLE: dict[str, About] = {name: field.metadata[-1] for name, field in Checks.model_fields.items()}
