"""Harmonize, validate and fill tide-gauge records; forecast wave-tank seas."""

from tidemend.api import analyse, open_archive, open_forecaster, open_network, open_station, predict, reconstruct
from tidemend.errors import TidemendError
from tidemend.version import __version__

__all__ = [
    "TidemendError",
    "__version__",
    "analyse",
    "open_archive",
    "open_forecaster",
    "open_network",
    "open_station",
    "predict",
    "reconstruct",
]
