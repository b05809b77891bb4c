"""The names of what can be exported. The command's help needs them, so this imports nothing slow."""

from typing import Literal

Product = Literal[
    "hourly",
    "readings",
    "daily",
    "monthly",
    "annual",
    "psmsl",
    "gesla",
    "constituents",
    "datums",
    "trend",
    "high-low",
    "maxima",
    "minima",
    "peaks",
    "extremes",
    "low-extremes",
]
# Their `time` names a month or a year of UTC, and is no moment. By NumPy's unit for it.
PERIODS = {"monthly": "M", "psmsl": "M", "annual": "Y", "maxima": "Y", "minima": "Y"}
