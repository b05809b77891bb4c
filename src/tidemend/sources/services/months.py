"""A service's rows as the cache keeps them: a file for each month, so that a night changes only the last."""

import gzip
import io
import json
from collections.abc import Iterable
from dataclasses import dataclass
from pathlib import Path
from typing import cast

import numpy as np
import pandas as pd

from tidemend.disk import replacing
from tidemend.errors import TidemendError
from tidemend.records.archived import NO_ROWS, Description, Tables, as_readings, newest
from tidemend.records.arrays import Array
from tidemend.records.drivers import DriverReadings, Quantity
from tidemend.records.hours import to_hours, to_times
from tidemend.records.readings import Quality
from tidemend.sources.files import InputFile, read_file
from tidemend.sources.merging import FileRows
from tidemend.sources.services.shape import Span

LEVEL = "level"
_SUFFIX = ".gz"


def read_month(file: InputFile) -> FileRows | DriverReadings:
    about, tables = _decoded(file)
    if LEVEL in tables:
        readings = as_readings(tables[LEVEL], about.model_copy(update={"name": f"{about.name} {file.name[:7]}"}))
        return FileRows(readings, np.arange(len(readings.hours)) + 1)
    series = {cast(Quantity, name): pd.Series(rows["value"], to_hours(rows["time"])) for name, rows in tables.items()}
    return DriverReadings(f"{about.name} {file.name[:7]}", series, credit=about.credit)


def _decoded(file: InputFile) -> tuple[Description, Tables]:
    content = io.BytesIO(file.data)
    try:
        head = json.loads(content.readline())
        return Description(**head["about"]), {series: np.load(content) for series in head["series"]}
    except (ValueError, EOFError, LookupError) as error:
        raise TidemendError(f"{file.name} in the cache is damaged") from error


@dataclass(frozen=True)
class Months:
    """One source's."""

    folder: Path

    @property
    def paths(self) -> tuple[Path, ...]:
        return tuple(sorted(self.folder.glob(f"[0-9]*{_SUFFIX}")))

    def add(self, tables: Tables, about: Description) -> bool:
        """Whether any row is new. None is ever taken out, and a final one does not give way to a provisional one."""
        has_changed = False
        for month in np.unique(np.concatenate([NO_ROWS, *tables.values()])["time"].astype("M8[M]")):
            before = self._read(month)
            after = dict(before)
            for series, rows in tables.items():
                old, new = before.get(series, NO_ROWS), rows[rows["time"].astype("M8[M]") == month]
                final = old["time"][old["quality"] == Quality.FINAL]
                new = new[~(np.isin(new["time"], final) & (new["quality"] == Quality.PROVISIONAL))]
                new["arrived"] = np.datetime64(0, "s")  # so that the same rows give the same file
                after[series] = newest([old, new])
            after = {series: rows for series, rows in after.items() if len(rows)}
            if any(rows.tobytes() != before.get(series, NO_ROWS).tobytes() for series, rows in after.items()):
                self._write(month, after, about)
                has_changed = True
        return has_changed

    def within(self, span: Span) -> list[Array]:
        """The rows of each series that has any in those months, from the span's start up to its end."""
        first, last = to_times(span)
        months = [self._read(month) for month in np.arange(first.astype("M8[M]"), last.astype("M8[M]") + 1)]
        names = dict.fromkeys(series for tables in months for series in tables)
        every = (newest([tables.get(series, NO_ROWS) for tables in months]) for series in names)
        return [rows[(rows["time"] >= first) & (rows["time"] < last)] for rows in every]

    def drop_damaged(self, names: Iterable[str]) -> list[Span]:
        """Of those files. Gives the spans of the ones that are damaged or gone."""
        months = [np.datetime64(name.removesuffix(_SUFFIX), "M") for name in names]
        return [(float(to_hours(month)), float(to_hours(month + 1))) for month in months if not self._read(month)]

    def _path(self, month: np.datetime64) -> Path:
        return self.folder / f"{month}{_SUFFIX}"

    def _read(self, month: np.datetime64) -> Tables:
        if not self._path(month).exists():
            return {}
        try:
            return _decoded(read_file(self._path(month)))[1]
        except TidemendError:
            self._path(month).unlink()
            return {}

    def _write(self, month: np.datetime64, tables: Tables, about: Description) -> None:
        content = io.BytesIO()
        content.write(json.dumps({"about": about.model_dump(), "series": list(tables)}).encode() + b"\n")
        for rows in tables.values():
            np.save(content, rows)
        with replacing(self._path(month)) as scratch:
            scratch.write_bytes(gzip.compress(content.getvalue(), compresslevel=1, mtime=0))
