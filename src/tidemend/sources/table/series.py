"""Long tables, which hold several series one under the other: pick one, or refuse to mix them."""

import json
import re
from collections.abc import Collection, Mapping, Sequence

import numpy as np

from tidemend.errors import TidemendError
from tidemend.records.arrays import Array
from tidemend.sources.files import NoReadings
from tidemend.sources.merging import are_too_many_conflicts
from tidemend.sources.table.cells import Grid
from tidemend.sources.table.sample import Sample
from tidemend.sources.table.stamps import plain
from tidemend.sources.table.statements import PARAMETER, SENSOR, STATION, is_prediction, is_statement, words

_SHOWN = 8  # of a column's values in a message
_MOST_NUMERIC_LABELS = 30  # a column with more numbers holds measurements


def _listed(texts: Collection[str]) -> str:
    shown = ", ".join(map(repr, sorted(texts)[:_SHOWN]))
    return shown + (f" and {len(texts) - _SHOWN:,} more" if len(texts) > _SHOWN else "")


def keep_rows(grid: Grid, first_line: int, column: int, wanted: Sequence[str]) -> None:
    """Empty the lines whose cell in that column is none of those `wanted`. The others keep their numbers."""
    is_wanted: dict[str, bool] = {}
    for index in range(first_line, len(grid.lines)):
        cell = "".join(grid.split(grid.lines[index])[column : column + 1])
        if cell not in is_wanted:
            is_wanted[cell] = plain(cell) in map(plain, wanted)
        if not is_wanted[cell]:
            grid.lines[index] = ""
    if not any(is_wanted.values()):
        raise no_such_series(wanted, is_wanted.keys() - {""})


def refuse_where(where: Collection[str]) -> None:
    """For a format without columns."""
    if where:
        raise TidemendError("its format has no column for `where` (--where) to pick by")


def no_such_series(wanted: Collection[str], held: Collection[str]) -> NoReadings:
    return NoReadings(f"`where` (--where) asks for {_listed(wanted)}, but it has only {_listed(held)}")


def label_columns(sample: Sample) -> list[int]:
    """Those that may say what a row is of: by their names, or because a few texts recur in them."""

    def is_label(column: int) -> bool:
        distinct = set(sample.columns[column]) - {""}
        name, recur = sample.names[column], 1 < len(distinct) <= len(sample.rows) / 2
        if not sample.is_numeric(column) or re.fullmatch(STATION, words(name)):
            return is_statement(name) or recur
        are_codes = recur and all(map(str.isdigit, distinct))
        return len(distinct) <= _MOST_NUMERIC_LABELS and (is_statement(name) or are_codes)

    return list(filter(is_label, range(sample.width)))


def texts_among(codes: Array, cells: list[str]) -> set[str]:
    """The texts that the `codes` stand for. Of those that differ only in case, accents or a full stop, there is one."""
    texts = (cells[code] for code in np.flatnonzero(np.bincount(codes))[::-1])
    return set({plain(text).rstrip("."): text for text in texts if text}.values())


def refuse_several_series(
    labels: Mapping[str, Array], cells: list[str], seconds: Array, values: Array, *, may_repeat: bool
) -> None:
    """The arrays have an element for each value. `labels` has, by column, the place of its text among the `cells`."""
    by_likelihood = sorted(labels, key=lambda name: (not re.fullmatch(STATION, words(name)), not is_statement(name)))
    for name in by_likelihood:
        codes = labels[name]
        texts = texts_among(codes, cells)
        if len(texts) < 2:
            continue
        is_mixed = re.fullmatch(f"{STATION}|{PARAMETER}", words(name)) or any(is_prediction(name, t) for t in texts)
        if is_mixed or (not may_repeat and _run_side_by_side(name, codes, seconds, values)):
            raise several_series(name, texts)


def several_series(column: str, texts: Collection[str]) -> TidemendError:
    example = json.dumps({column: min(texts)}, ensure_ascii=False)
    return TidemendError(
        f"it holds several series, which its column {column!r} tells apart: {_listed(texts)}. "
        f"Pick one with `where` (--where COLUMN=VALUE), as in `where: {example}`"
    )


def _run_side_by_side(name: str, codes: Array, seconds: Array, values: Array) -> bool:
    """Whether the labels part different values at one time; or, if they name sensors or the like, take turns.

    One sensor that follows another, or that fills its gaps, is the same series.
    """
    order = np.argsort(seconds, kind="stable")
    changes = np.diff(codes[order]) != 0
    conflicts = (np.diff(seconds[order]) == 0) & (np.diff(values[order]) != 0)
    if are_too_many_conflicts(int((conflicts & changes).sum()), len(codes)):
        return True
    of_other_labels = len(codes) - np.bincount(codes).max()
    return bool(re.fullmatch(SENSOR, words(name)) and changes.sum() > max(2, of_other_labels / 2))
