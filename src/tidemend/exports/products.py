"""The names of what can be exported. The command's help needs them, so this imports nothing slow."""

from typing import Literal

Product = Literal[
    "hourly",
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
    "extremes",
]
