"""The type of every series. A docstring gives each array's shape and unit."""

from typing import Any

from numpy.typing import NDArray

Array = NDArray[Any]
