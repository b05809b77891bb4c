"""What a source of weather, river flow or modelled levels yields."""

from dataclasses import dataclass, field
from typing import Literal, get_args

import pandas as pd

from tidemend.records.readings import Identity

Quantity = Literal[
    "pressure", "wind_east", "wind_north", "wind_speed", "wind_from", "discharge", "precipitation", "modelled_level"
]
QUANTITIES: tuple[Quantity, ...] = get_args(Quantity)
_WIND_PAIRS = ({"wind_east", "wind_north"}, {"wind_speed", "wind_from"})


@dataclass(frozen=True)
class DriverReadings:
    name: str  # for messages
    series: dict[Quantity, pd.Series]  # each in any one unit, on sorted and distinct hours, without NaN
    warnings: tuple[str, ...] = ()
    origin: str = ""  # its lasting name
    credit: str | None = None
    identity: Identity = ()
    # From where the stamps and the catalog's zone alone would put the values, typically.
    moved_hours: dict[Quantity, float] = field(default_factory=dict)


def check_quantities(given: set[str]) -> None:
    """Raise ValueError unless they make up whole drivers."""
    if unknown := given - set(QUANTITIES):
        raise ValueError(f"{', '.join(sorted(unknown))} is none of {', '.join(QUANTITIES)}")
    wind = {name for name in given if name.startswith("wind")}
    if wind and wind not in _WIND_PAIRS:
        raise ValueError("a wind is either wind_east and wind_north, or wind_speed and wind_from")
    if not given:
        raise ValueError(f"it names none of {', '.join(QUANTITIES)}")
