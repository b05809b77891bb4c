"""What a new version can say of a group, so that it need not hold what the version before it has."""

from collections.abc import Mapping
from dataclasses import dataclass
from typing import Any

import numpy as np
import xarray as xr

from tidemend.store.chunks import is_in_order


@dataclass(frozen=True)
class Kept:
    """The group is as it was, if there was one."""


@dataclass(frozen=True)
class Continued:
    """The group's rows from before a moment are as they were, and the `tail` follows them. It has the attributes."""

    tail: xr.Dataset  # on one dimension
    by: str  # the variable of times that orders the rows
    since: np.datetime64

    def __post_init__(self) -> None:
        times = self.tail[self.by]
        if any(variable.dims != times.dims for variable in self.tail.variables.values()):
            raise ValueError(f"a tail's variables must all lie on the dimension of {self.by}")
        if not is_in_order(times.values) or (times.values[:1] < self.since).any():
            raise ValueError(f"a tail's rows must be in the order of {self.by}, and none may be before {self.since}")


Group = xr.Dataset | Kept | Continued


def root_attributes(groups: Mapping[str, Group]) -> dict[str, Any]:
    root = groups[""]
    if isinstance(root, Kept):
        raise ValueError("the root names its version, so it cannot be kept")
    return root.tail.attrs if isinstance(root, Continued) else root.attrs
