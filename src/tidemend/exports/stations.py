"""One product of several stations. They are read one at a time, so that memory does not grow with their number."""

from collections.abc import Iterator, Mapping
from functools import lru_cache
from pathlib import Path
from typing import Any

import pandas as pd
import xarray as xr

from tidemend.errors import TidemendError
from tidemend.exports.selection import EmptySpan, Selection, select
from tidemend.products.vertical import DatumWithheld

_AT_THEIR_OWN_TIMES = ("readings", "high-low", "peaks")


class Export:
    """It reads every station once on creation, so that a writer knows the whole before it writes any of it."""

    def __init__(self, paths: Mapping[str, Path], wanted: Selection, *, is_network: bool, may_leave_out: bool) -> None:
        """With `may_leave_out`, a station that lacks the span or the datum does not stop the others."""
        self.wanted, self.is_network = wanted, is_network
        # The stations then share no axis, and each row stands for itself.
        self.is_ragged = wanted.product == "readings" or (is_network and wanted.product in _AT_THEIR_OWN_TIMES)
        self.first_rows: dict[str, xr.Dataset] = {}  # by station, with its attributes
        self.left_out: dict[str, str] = {}  # with the reasons
        self.axis: pd.Index | None = None  # every time, constituent, datum or return period that any station has
        self._select = lru_cache(maxsize=1)(lambda station: select(paths[station], wanted))
        for station in paths:
            try:
                self._take_in(station, self._select(station))
            except TidemendError as error:
                if not (may_leave_out and isinstance(error, EmptySpan | DatumWithheld)):
                    raise TidemendError(f"{station}: {error}") if is_network else error from None
                self.left_out[station] = str(error)
        if not self.first_rows:
            station, reason = next(iter(self.left_out.items()))
            raise TidemendError(f"every station is left out. For {station}, {reason}")

    def _take_in(self, station: str, dataset: xr.Dataset) -> None:
        self.first_rows[station] = dataset.head(1).copy(deep=True)
        for index in () if self.is_ragged else dataset.indexes.values():
            self.axis = index if self.axis is None else self.axis.union(index, sort=index.dtype.kind in "Mi" and None)

    def datasets(self) -> Iterator[xr.Dataset]:
        return map(self._select, self.first_rows)

    def attributes(self) -> tuple[dict[str, Any], pd.DataFrame]:
        """Those of the whole file, and a table of those that each station has for itself."""
        table = pd.DataFrame({station: row.attrs for station, row in self.first_rows.items()}, dtype=object).T
        table = table[list(dict.fromkeys(name for row in self.first_rows.values() for name in row.attrs))]
        is_shared = table.nunique(dropna=False) == 1
        if not self.is_network:
            return table.iloc[0].to_dict(), table[[]]
        is_shared[is_shared.index.isin(["station", "title", "latitude", "longitude"])] = False
        shared = {"title": f"{len(table)} station(s)"} | table.iloc[0][is_shared].to_dict()
        left_out = "; ".join(f"{station} ({reason})" for station, reason in self.left_out.items())
        return shared | {"left_out": left_out}, table.loc[:, ~is_shared].drop(columns="station")
