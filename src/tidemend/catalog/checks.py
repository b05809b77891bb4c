"""A station's thresholds for quality control."""

import math
from typing import Any, Literal

from pydantic import PositiveFloat, model_validator

from tidemend.catalog.fields import Strict

Threshold = Literal[False] | PositiveFloat


class Checks(Strict):
    """The least that each check reports, or false for no check. A rough sea raises a threshold by itself."""

    spike: Threshold = 0.15  # metres from one hour to the next: more than a seiche's
    flat_line: Threshold = 5.0  # equal readings: more than a stand of the tide gives
    clipping: Threshold = 0.08  # metres that the tide should have moved while the level stood at a limit
    noise: Threshold = 0.1  # metres from hour to hour, for a day: more than a storm's waves leave in a reading
    damping: Threshold = 0.2  # share of the tide's amplitude: more than the seasons or ice take
    excursion: Threshold = 0.25  # metres from the usual level
    step: Threshold = 0.04  # metres: monthly means of sound neighbours differ by nearly as much
    drift: Threshold = 0.08  # metres
    clock: Threshold = 10.0  # minutes
    censored: Threshold = 0.15  # difference in the share of hours missing
    scale: bool = True

    @model_validator(mode="before")
    @classmethod
    def _true_is_the_default(cls, given: Any) -> Any:
        if not isinstance(given, dict):
            return given
        return {name: value for name, value in given.items() if value is not True or name not in cls.model_fields}

    def least(self, name: str) -> float:
        """A check's threshold; infinite if it is off."""
        return float(getattr(self, name)) or math.inf
