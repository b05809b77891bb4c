"""Harmonize, validate and fill tide-gauge records; forecast wave-tank seas."""

from tidemend.api import open_forecaster, open_station, reconstruct
from tidemend.errors import TidemendError
from tidemend.version import __version__

__all__ = ["TidemendError", "__version__", "open_forecaster", "open_station", "reconstruct"]
